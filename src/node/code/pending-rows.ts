import { checkBytes, checkRowCount, leastBytes } from '../../commit/room.ts';
import type { Staged, StagedTable } from '../../commit/staged.ts';
import { tupleKey } from '../../plan/tuple-key.ts';
import { type Cells, pickCells, sameCells } from '../../schema/cell.ts';
import { cellsFromEntry, entryOf } from '../../schema/entries.ts';
import type { ReferenceModel, TableModel } from '../../schema/model.ts';
import { describeKey } from '../../schema/values.ts';
import type { Overlay } from '../../storage/overlay.ts';
import type { Store } from '../../storage/store.ts';
import { Viewpoint } from '../../storage/viewpoint.ts';
import { keyError } from '../../wire/key-failure.ts';
import { type PendingRow, PendingTable } from './pending-table.ts';

/** A stamp at which a viewpoint shows every stored row. */
const PRESENT = Number.MAX_SAFE_INTEGER;

/** What a procedure has written so far, over the stored rows of its partition. Nothing here is stored or checked yet. */
export class PendingRows {
  private readonly tables: PendingTable[] = [];
  private readonly store: Store;
  private readonly partition: number;
  private count: number = 0;
  private bytes: number = 0;

  constructor(store: Store, partition: number) {
    this.store = store;
    this.partition = partition;
  }

  of(table: TableModel): PendingTable {
    const { tables } = this;
    for (let at = 0; at < tables.length; at++) if (tables[at].table === table) return tables[at];
    return tables[tables.push(new PendingTable(this.store.tables[table.index], this.partition)) - 1];
  }

  /** Null deletes it. Past the size of one write this throws, and the caller must not go on. */
  write(pending: PendingRow, row: Cells | null): void {
    const { of, written } = pending;
    if (written === undefined) checkRowCount(of.table, ++this.count);
    checkBytes(of.table, (this.bytes += (row ? leastBytes(row) : 0) - (written ? leastBytes(written) : 0)));
    pending.written = row;
    of.overlay = undefined;
  }

  /** Deletes facts of one table, and all that cascades from them. References that restrict are judged at the end. */
  delete(rows: readonly PendingRow[]): void {
    const levels = rows.length === 0 ? [] : [rows];
    for (const doomed of levels) {
      for (const row of doomed) this.write(row, null);
      for (const reference of doomed[0].of.table.referrers) {
        const children = reference.onDelete === 'cascade' ? this.childrenOf(reference, doomed) : [];
        if (children.length > 0) levels.push(children);
      }
    }
  }

  /** Shows the writes to these tables over the stored rows. */
  viewpoint(tables: readonly number[]): Viewpoint {
    const overlays: (Overlay | undefined)[] = [];
    for (const pending of this.tables) {
      const { index } = pending.table;
      if (tables.includes(index)) overlays[index] = pending.overlaid(this.store.partitionCount);
    }
    return new Viewpoint(this.store, PRESENT, PRESENT, overlays);
  }

  /** Call once, at the end. It adds the rows' unique entries, and throws for one that another partition would keep. */
  stage(): Staged {
    const tables: StagedTable[] = [];
    for (const pending of this.tables) {
      for (const entries of pending.table.entryTables) this.writeEntries(pending, this.of(entries));
      const staged = pending.stage();
      if (staged !== undefined) tables.push(staged);
    }
    return { tables, count: 0, returned: undefined };
  }

  private childrenOf(reference: ReferenceModel, parents: readonly PendingRow[]): PendingRow[] {
    const { from, columns } = reference;
    const pending = this.of(from);
    const viewpoint = new Viewpoint(this.store, PRESENT, PRESENT);
    const stored = parents.flatMap(({ key }) => viewpoint.children(reference, this.partition, key, from.key));
    const children = pending.atEach(stored.map(({ cells }) => cells)).filter(({ written }) => written === undefined);
    const names = new Set(parents.map(({ key }) => tupleKey(key, 0, key.length)));
    for (const child of pending.rows) {
      const parent = child.written && pickCells(child.written, columns);
      if (parent && !parent.includes(null) && names.has(tupleKey(parent, 0, parent.length))) children.push(child);
    }
    return children;
  }

  /** It looks only at each row's first and last state, so rows may swap their values. */
  private writeEntries({ table, rows }: PendingTable, pending: PendingTable): void {
    const entries = pending.table;
    const unique = entries.key.map((at) => entries.origin!.columns[at]);
    const name = table.uniques.find((each) => each.table === entries)?.name ?? 'its key';
    const claims: (readonly [key: Cells, entry: Cells])[] = [];
    for (const { key, written, stored } of rows.filter((row) => row.written !== undefined)) {
      const [before, after] = [stored, written].map((row) => (row ? entryOf(entries, row) : undefined));
      if (before === after || (before && after && sameCells(before, after))) continue;
      if (!table.partitionBy.every((column) => unique.includes(column))) {
        const cause = `${name} is unique across partitions, so only a transaction can add, change or remove it`;
        throw keyError('INVALID_QUERY', table, key, cause);
      }
      if (after) claims.push([key, after]);
      const former = before && pending.at(pickCells(before, entries.key));
      // While a migration fills the entries in, this one may be absent, or another row's.
      if (former?.exists && sameCells(former.row!, before!)) this.write(former, null);
    }
    for (const [key, entry] of claims) {
      const claimed = pending.at(pickCells(entry, entries.key));
      if (claimed.exists) {
        const rival = describeKey(table, cellsFromEntry(entries, claimed.row!, table.key));
        throw keyError('DUPLICATE_KEY', table, key, `${name} must be unique, and ${table.name} ${rival} has the same`);
      }
      this.write(claimed, entry);
    }
  }
}
