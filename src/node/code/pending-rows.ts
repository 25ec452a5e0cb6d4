import { checkBytes, checkRowCount, leastBytes } from '../../commit/room.ts';
import { tupleKey } from '../../plan/tuple-key.ts';
import { type Cells, hasCells, pickCells, sameCells } from '../../schema/cell.ts';
import { cellsFromEntry, entryOf } from '../../schema/entries.ts';
import type { ReferenceModel, TableModel } from '../../schema/model.ts';
import { describeKey } from '../../schema/values.ts';
import { Overlay } from '../../storage/overlay.ts';
import type { Store } from '../../storage/store.ts';
import { Viewpoint } from '../../storage/viewpoint.ts';
import { keyError } from '../../wire/key-failure.ts';
import type { TableChange } from '../../wire/transactions.ts';

/** A stamp at which a viewpoint shows every stored row. */
export const PRESENT = Number.MAX_SAFE_INTEGER;

interface Pending {
  readonly key: Cells;
  /** Undefined for a delete. */
  row: Cells | undefined;
}

/** What a procedure has written so far, over the stored rows of its partition. Nothing here is stored or checked yet. */
export class PendingRows {
  /** In the order first written. */
  private readonly tables: Map<TableModel, Map<unknown, Pending>> = new Map();
  private readonly overlays: (Overlay | undefined)[] = [];
  private readonly store: Store;
  private readonly partition: number;
  private count: number = 0;
  private bytes: number = 0;

  constructor(store: Store, partition: number) {
    this.store = store;
    this.partition = partition;
  }

  row(table: TableModel, key: Cells): Cells | undefined {
    const pending = this.tables.get(table)?.get(tupleKey(key, 0, key.length));
    return pending === undefined ? this.storedRow(table, key) : pending.row;
  }

  /** Past the size of one write it throws, and the caller must not go on. */
  write(table: TableModel, key: Cells, row: Cells | undefined): void {
    let rows = this.tables.get(table);
    if (rows === undefined) this.tables.set(table, (rows = new Map()));
    const name = tupleKey(key, 0, key.length);
    const earlier = rows.get(name);
    if (earlier === undefined) checkRowCount(table, ++this.count);
    this.bytes += (row ? leastBytes(row) : 0) - (earlier?.row ? leastBytes(earlier.row) : 0);
    checkBytes(table, this.bytes);
    rows.set(name, { key, row });
    if (table.index < this.overlays.length) this.overlays[table.index] = undefined;
  }

  /** Deletes facts and all that cascades from them. References that restrict are judged at the end. */
  delete(table: TableModel, keys: readonly Cells[]): void {
    const levels = [[table, keys] as const];
    for (const [parents, doomed] of levels) {
      for (const key of doomed) this.write(parents, key, undefined);
      for (const reference of parents.referrers) {
        const children = reference.onDelete === 'cascade' ? this.childrenOf(reference, doomed) : [];
        if (children.length > 0) levels.push([reference.from, children]);
      }
    }
  }

  /** Shows the writes to these tables, and perhaps others, over the stored rows. */
  viewpoint(tables: readonly number[]): Viewpoint {
    const { store, overlays } = this;
    for (const table of this.tables.keys()) {
      if (overlays[table.index] !== undefined || !tables.includes(table.index)) continue;
      const [, puts, deletes] = this.changeTo(table);
      overlays[table.index] = new Overlay(table, puts, deletes, store.partitionCount);
    }
    return new Viewpoint(store, PRESENT, PRESENT, overlays);
  }

  /** Call once, at the end. It adds the rows' unique entries, and throws for one that another partition would keep. */
  changes(): TableChange[] {
    for (const table of this.tables.keys()) for (const entries of table.entryTables) this.writeEntries(table, entries);
    return Array.from(this.tables.keys(), (table) => this.changeTo(table));
  }

  private changeTo(table: TableModel): TableChange {
    const puts: Cells[] = [];
    const deletes: Cells[] = [];
    for (const { key, row } of this.tables.get(table)!.values()) {
      if (row === undefined) deletes.push(key);
      else puts.push(row);
    }
    return [table.index, puts, deletes];
  }

  private storedRow(table: TableModel, key: Cells): Cells | undefined {
    const segment = this.store.tables[table.index].segments[this.partition];
    const slot = segment === undefined ? 0 : segment.find(key, segment.keyPositions);
    return slot === 0 ? undefined : segment!.read(slot);
  }

  private childrenOf(reference: ReferenceModel, parents: readonly Cells[]): Cells[] {
    const { from, columns } = reference;
    const written = this.tables.get(from);
    const viewpoint = new Viewpoint(this.store, PRESENT, PRESENT);
    const children = parents
      .flatMap((parent) => viewpoint.children(reference, this.partition, parent, from.key))
      .map(({ cells }) => pickCells(cells, from.key))
      .filter((key) => !written?.has(tupleKey(key, 0, key.length)));
    const names = new Set(parents.map((key) => tupleKey(key, 0, key.length)));
    for (const { key, row } of written?.values() ?? []) {
      const parent = row && pickCells(row, columns);
      if (parent && !parent.includes(null) && names.has(tupleKey(parent, 0, parent.length))) children.push(key);
    }
    return children;
  }

  /** It looks only at each row's first and last state, so rows may swap their values. */
  private writeEntries(table: TableModel, entries: TableModel): void {
    const isLocal = table.partitionBy.every((column) =>
      entries.key.some((at) => entries.origin!.columns[at] === column),
    );
    const claims: (readonly [key: Cells, entry: Cells])[] = [];
    for (const { key, row } of this.tables.get(table)!.values()) {
      const [before, after] = [this.storedRow(table, key), row].map(
        (each): Cells | undefined => each && entryOf(entries, each),
      );
      if (before === after || (before && after && sameCells(before, after))) continue;
      if (!isLocal) throw keyError('INVALID_QUERY', table, key, keptElsewhere(table, entries));
      if (after) claims.push([key, after]);
      const former = before && pickCells(before, entries.key);
      // While a migration fills the entries in, this one may be absent, or another row's.
      if (former && hasCells(this.row(entries, former), [...before.keys()], before))
        this.write(entries, former, undefined);
    }
    for (const [key, entry] of claims) {
      const value = pickCells(entry, entries.key);
      const rival = this.row(entries, value);
      if (rival !== undefined) {
        const other = describeKey(table, cellsFromEntry(entries, rival, table.key));
        const cause = `${uniqueName(table, entries)} must be unique, and ${table.name} ${other} has the same`;
        throw keyError('DUPLICATE_KEY', table, key, cause);
      }
      this.write(entries, value, entry);
    }
  }
}

function uniqueName({ uniques }: TableModel, entries: TableModel): string {
  return uniques.find((unique) => unique.table === entries)?.name ?? 'its key';
}

function keptElsewhere(table: TableModel, entries: TableModel): string {
  return `${uniqueName(table, entries)} is unique across partitions, so only a transaction can add, change or remove it`;
}
