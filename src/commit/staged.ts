import { type Cells, sameCell } from '../schema/cell.ts';
import type { TableModel } from '../schema/model.ts';
import type { Segment } from '../storage/segment.ts';
import type { TableStore } from '../storage/store.ts';
import type { RowBatch } from '../wire/requests.ts';
import type { TableChange } from '../wire/transactions.ts';

/** Up to this many rows, a search goes through them all. */
const FEW = 8;
const NO_KEYS: readonly Cells[] = [];

/** What a write will do to one table of one partition. */
export class StagedTable {
  readonly store: TableStore;
  readonly table: TableModel;
  readonly segment: Segment | undefined;
  readonly rows: Cells[] = [];
  readonly hashes: number[] = [];
  /** For each of `rows`, the slot that it overwrites; 0 for a new row, until it is stored. */
  readonly slots: number[] = [];
  /**
   * For each of `rows`, each reference's target: 0 for none, a slot, or for a fact that is itself staged, its
   * position among that table's rows as `~position`.
   */
  targets: number[] = [];
  readonly deletes: number[] = [];
  /** The same as a set, where the write stores rows too. */
  deleting: ReadonlySet<number> | undefined = undefined;
  /** Open addressing over positions in `rows`, plus one. */
  private readonly index: Int32Array | undefined;

  constructor(store: TableStore, partition: number, mostRows: number) {
    this.store = store;
    this.table = store.table;
    this.segment = store.segments[partition];
    this.index = mostRows <= FEW ? undefined : new Int32Array(2 ** (33 - Math.clz32(mostRows)));
  }

  add(row: Cells, hash: number, slot: number): void {
    this.rows.push(row);
    this.hashes.push(hash);
    this.slots.push(slot);
    const { index } = this;
    if (index === undefined) return;
    let at = startOf(hash, index);
    while (index[at] !== 0) at = (at + 1) & (index.length - 1);
    index[at] = this.rows.length;
  }

  /** The position of the staged row whose key is the cells at `positions`, or -1. */
  find(hash: number, cells: Cells, positions: readonly number[]): number {
    const { index } = this;
    if (index === undefined) {
      for (let at = 0; at < this.rows.length; at++) if (this.matches(at, hash, cells, positions)) return at;
      return -1;
    }
    for (let at = startOf(hash, index); index[at] !== 0; at = (at + 1) & (index.length - 1)) {
      if (this.matches(index[at] - 1, hash, cells, positions)) return index[at] - 1;
    }
    return -1;
  }

  findStored(hash: number, cells: Cells, positions: readonly number[]): number {
    return this.segment === undefined ? 0 : this.segment.findHashed(hash, cells, positions);
  }

  /** Whether the write deletes the row whose key is the cells at `positions`, and stores others. */
  isDeleting(cells: Cells, positions: readonly number[]): boolean {
    return (
      this.deleting !== undefined && this.deleting.size > 0 && this.deleting.has(this.segment!.find(cells, positions))
    );
  }

  /** Call before the deletes are applied. */
  change(): TableChange {
    const { table, segment } = this;
    const keys =
      this.deletes.length === 0 ? NO_KEYS : this.deletes.map((slot) => segment!.readColumns(slot, table.key));
    return [table.index, this.rows, keys];
  }

  private matches(at: number, hash: number, cells: Cells, positions: readonly number[]): boolean {
    if (this.hashes[at] !== hash) return false;
    const { key } = this.table;
    for (let part = 0; part < key.length; part++)
      if (!sameCell(this.rows[at][key[part]], cells[positions[part]])) return false;
    return true;
  }
}

export function stagedIn(tables: readonly StagedTable[], table: TableModel): StagedTable | undefined {
  for (let at = 0; at < tables.length; at++) if (tables[at].table === table) return tables[at];
  return undefined;
}

function startOf(hash: number, index: Int32Array): number {
  return Math.imul(hash, 0x9e3779b1) >>> Math.clz32(index.length - 1);
}

export interface Staged {
  /** The table that was called comes first. */
  readonly tables: StagedTable[];
  readonly count: number;
  readonly returned: readonly RowBatch[] | undefined;
}
