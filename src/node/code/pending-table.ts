import { StagedTable } from '../../commit/staged.ts';
import { type Cells, pickCells, sameCells } from '../../schema/cell.ts';
import type { TableModel } from '../../schema/model.ts';
import { Overlay } from '../../storage/overlay.ts';
import { expectKey, prefetchKeys } from '../../storage/prefetch.ts';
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

  /** As `at`, for whole rows, whose keys it prefetches. */
  atEach(rows: readonly Cells[]): PendingRow[] {
    const { segment, table } = this;
    const hashes = rows.map((row) => hashCells(row, table.key));
    if (segment !== undefined) for (const hash of hashes) expectKey(segment, hash);
    prefetchKeys();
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

  /** Undefined if it changes nothing. */
  stage(): StagedTable | undefined {
    const all = this.rows;
    const puts = all.every(isPut) ? all : all.filter(isPut);
    const deleted = puts === all ? [] : all.filter(({ written, slot }) => written === null && slot !== 0);
    if (puts.length + deleted.length === 0) return undefined;
    const rows = puts.map(({ written }) => written!);
    return new StagedTable(this.store, this.partition, rows, deleted.map(slotOf), puts.map(slotOf));
  }

  private index(row: PendingRow): void {
    const byHash = (this.byHash ??= new Map());
    byHash.set(row.hash, [...(byHash.get(row.hash) ?? []), row]);
  }
}

function isPut({ written }: PendingRow): boolean {
  return written !== undefined && written !== null;
}

function slotOf({ slot }: PendingRow): number {
  return slot;
}
