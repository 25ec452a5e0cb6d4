import { StagedTable } from '../../commit/staged.ts';
import { type Cells, pickCells, sameCells } from '../../schema/cell.ts';
import type { TableModel } from '../../schema/model.ts';
import { Overlay } from '../../storage/overlay.ts';
import type { Segment } from '../../storage/segment.ts';
import type { TableStore } from '../../storage/store.ts';
import { hashCells } from '../../wire/hash.ts';

/** Up to this many rows, a search goes through them all. */
const FEW = 8;

/** A key that a procedure has used, whether or not it has a row. */
export class PendingRow {
  readonly of: PendingTable;
  readonly key: Cells;
  readonly hash: number;
  /** Of the stored row; 0 if there is none. */
  readonly slot: number;
  /** Null for a delete, and undefined while the procedure has left it alone. */
  written: Cells | null | undefined = undefined;

  constructor(of: PendingTable, key: Cells, hash: number) {
    this.of = of;
    this.key = key;
    this.hash = hash;
    this.slot = of.segment === undefined ? 0 : of.segment.findHashed(hash, key, of.segment.keyPositions);
  }

  get exists(): boolean {
    return this.written === undefined ? this.slot !== 0 : this.written !== null;
  }

  get stored(): Cells | undefined {
    return this.slot === 0 ? undefined : this.of.segment!.read(this.slot);
  }

  get row(): Cells | undefined {
    return this.written === undefined ? this.stored : (this.written ?? undefined);
  }
}

/** The keys of one table that a procedure has used. Each is hashed and looked up in the store once. */
export class PendingTable {
  readonly table: TableModel;
  readonly segment: Segment | undefined;
  readonly rows: PendingRow[] = [];
  /** Undefined after each write. */
  overlay: Overlay | undefined = undefined;
  private readonly store: TableStore;
  private readonly partition: number;
  private byHash: Map<number, PendingRow[]> | undefined = undefined;

  constructor(store: TableStore, partition: number) {
    this.store = store;
    this.table = store.table;
    this.segment = store.segments[partition];
    this.partition = partition;
  }

  at(key: Cells, hash: number = hashCells(key, this.store.copies.keyPositions)): PendingRow {
    const candidates = this.byHash === undefined ? this.rows : (this.byHash.get(hash) ?? []);
    for (const known of candidates) if (known.hash === hash && sameCells(known.key, key)) return known;
    const added = new PendingRow(this, key, hash);
    if (this.rows.push(added) === FEW) for (const each of this.rows) this.index(each);
    else if (this.byHash !== undefined) this.index(added);
    return added;
  }

  /** For whole rows. Their places in the key index are touched together, so that the cache misses overlap. */
  atEach(rows: readonly Cells[]): PendingRow[] {
    const { segment, table } = this;
    const hashes = rows.map((row) => hashCells(row, table.key));
    if (segment !== undefined) touchAll(segment, hashes);
    return rows.map((row, at) => this.at(pickCells(row, table.key), hashes[at]));
  }

  /** Undefined if nothing has been written. */
  overlaid(partitionCount: number): Overlay | undefined {
    if (this.overlay !== undefined) return this.overlay;
    const puts = this.rows.flatMap(({ written }) => (written ? [written] : []));
    const deletes = this.rows.flatMap(({ written, key }) => (written === null ? [key] : []));
    if (puts.length + deletes.length === 0) return undefined;
    return (this.overlay = new Overlay(this.table, puts, deletes, partitionCount));
  }

  stage(): StagedTable {
    const staged = new StagedTable(this.store, this.partition, this.rows.length);
    for (const { written, hash, slot } of this.rows) {
      if (written) staged.add(written, hash, slot);
      else if (written === null && slot !== 0) staged.deletes.push(slot);
    }
    if (staged.deletes.length > 0) staged.deleting = new Set(staged.deletes);
    return staged;
  }

  private index(row: PendingRow): void {
    const byHash = (this.byHash ??= new Map());
    byHash.set(row.hash, [...(byHash.get(row.hash) ?? []), row]);
  }
}

/** Keeps the compiler from leaving the reads out. */
const touched = new Int32Array(1);

export function touchAll(rows: Pick<Segment, 'touchKey'>, hashes: readonly number[]): void {
  for (let at = 0; at < hashes.length; at++) touched[0] |= rows.touchKey(hashes[at]);
}
