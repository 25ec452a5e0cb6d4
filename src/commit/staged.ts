import { type Cells, sameCell } from '../schema/cell.ts';
import type { TableModel } from '../schema/model.ts';
import type { Segment } from '../storage/segment.ts';
import type { TableStore } from '../storage/store.ts';
import { hashCells } from '../wire/hash.ts';
import type { RowBatch } from '../wire/requests.ts';
import type { TableChange } from '../wire/transactions.ts';

/** Up to this many rows, a search goes through them all. */
const FEW = 8;
const NONE: readonly never[] = [];

/** What a write will do to one table of one partition. */
export class StagedTable {
  readonly store: TableStore;
  readonly table: TableModel;
  readonly segment: Segment | undefined;
  readonly rows: readonly Cells[];
  readonly hashes: readonly number[];
  /** For each of `rows`, the slot that it overwrites; 0 for a new row, until it is stored. */
  readonly slots: number[];
  /**
   * For each of `rows`, each reference's target: 0 for none, a slot, or for a fact that is itself staged, its
   * position among that table's rows as `~position`.
   */
  targets: number[] = [];
  readonly deletes: readonly number[];
  private deleting: ReadonlySet<number> | undefined = undefined;
  /** Open addressing over positions in `rows`, plus one. */
  private index: Int32Array | undefined = undefined;

  /** Without `slots`, it looks each row up by its key. */
  constructor(
    store: TableStore,
    partition: number,
    rows: readonly Cells[],
    deletes: readonly number[] = NONE,
    slots?: number[],
  ) {
    const { key } = store.table;
    const segment = store.segments[partition];
    const hashes = rows.map((row) => hashCells(row, key));
    this.store = store;
    this.table = store.table;
    this.segment = segment;
    this.rows = rows;
    this.hashes = hashes;
    this.slots = slots ?? rows.map((row, at) => (segment === undefined ? 0 : segment.findHashed(hashes[at], row, key)));
    this.deletes = deletes;
  }

  /** The position of the first staged row whose key is the cells at `positions`, or -1. */
  find(hash: number, cells: Cells, positions: readonly number[]): number {
    const { rows, hashes } = this;
    if (rows.length <= FEW) {
      for (let at = 0; at < rows.length; at++) if (hashes[at] === hash && this.hasKey(at, cells, positions)) return at;
      return -1;
    }
    const index = (this.index ??= this.newIndex());
    return index[this.placeIn(index, hash, cells, positions)] - 1;
  }

  /** The position of the first row that has the same key as the one at `at`. */
  firstLike(at: number): number {
    return this.find(this.hashes[at], this.rows[at], this.table.key);
  }

  /** Whether the write deletes the row whose key is the cells at `positions`. */
  isDeleting(cells: Cells, positions: readonly number[]): boolean {
    return (
      this.deletes.length > 0 && (this.deleting ??= new Set(this.deletes)).has(this.segment!.find(cells, positions))
    );
  }

  /** Call before the deletes are applied. */
  change(): TableChange {
    const { table, segment } = this;
    const keys = this.deletes.length === 0 ? NONE : this.deletes.map((slot) => segment!.readColumns(slot, table.key));
    return [table.index, this.rows, keys];
  }

  /** It has each key once, or a put that repeats one would take quadratic time. */
  private newIndex(): Int32Array {
    const { rows, hashes, table } = this;
    const index = new Int32Array(2 ** (33 - Math.clz32(rows.length)));
    for (let at = 0; at < rows.length; at++) index[this.placeIn(index, hashes[at], rows[at], table.key)] ||= at + 1;
    return index;
  }

  /** Where the key is, or else the free place where it would go. */
  private placeIn(index: Int32Array, hash: number, cells: Cells, positions: readonly number[]): number {
    let place = Math.imul(hash, 0x9e3779b1) >>> Math.clz32(index.length - 1);
    for (; index[place] !== 0; place = (place + 1) & (index.length - 1)) {
      const at = index[place] - 1;
      if (this.hashes[at] === hash && this.hasKey(at, cells, positions)) break;
    }
    return place;
  }

  private hasKey(at: number, cells: Cells, positions: readonly number[]): boolean {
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

export interface Staged {
  /** The table that was called comes first. */
  readonly tables: StagedTable[];
  readonly count: number;
  readonly returned: readonly RowBatch[] | undefined;
}
