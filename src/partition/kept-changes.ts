import { cellsBytes } from '../client/link/sizes.ts';
import { encode } from '../wire/codec.ts';
import type { TableChange } from '../wire/transactions.ts';

const MIB = 1024 * 1024;
/** A change is kept this long in stamps, and a partition keeps new ones for as long after a feed last read it. */
export const KEPT_FOR = 24 * 3600 * 1e6;
/** They move with the partition, in one frame. */
const MOST_BYTES = 32 * MIB;
/** A write's rows are cut into sets of about this size, since a feed is sent each set in one frame. */
const FULL_SET_BYTES = MIB;
/** What a set costs besides its rows. */
const SET_BYTES = 200;

/** Rows that one write put in one table, or keys that it deleted. */
export interface KeptSet {
  readonly stamp: number;
  /** The lowest stamp of this set and all later ones: a transaction may commit below what is already logged. */
  floor: number;
  readonly table: number;
  readonly isDelete: boolean;
  readonly rows: Uint8Array;
}

export type KeptSnapshot = readonly [
  wantedAt: number,
  hidden: readonly number[],
  start: number,
  resumedAt: number,
  completeFrom: readonly (readonly [table: number, position: number])[],
  sets: readonly KeptSet[],
];

/**
 * A partition's recent changes, for the change feed. Every replica numbers them alike, so a position means the same
 * after a failover, a move or a restart. Nothing is kept until a feed asks, which is itself an entry in the log.
 */
export class KeptChanges {
  /** The stamp at which a feed last asked; 0 while nothing is being kept. */
  wantedAt: number = 0;
  byteLength: number = 0;
  /** The tables that no feed can ask for. One that is added later is kept from its first row on. */
  private hidden: readonly number[] = [];
  /** The position at which keeping last began. */
  private resumedAt: number = 0;
  /** The position of `sets[dropped]`. */
  private start: number = 0;
  /** For each table that has lost a change since then, the position from which none is missing. */
  private completeFrom: Map<number, number> = new Map();
  private sets: (KeptSet | undefined)[] = [];
  private dropped: number = 0;

  static from(snapshot: KeptSnapshot | null): KeptChanges {
    const kept = new KeptChanges();
    if (snapshot === null) return kept;
    [kept.wantedAt, kept.hidden, kept.start, kept.resumedAt] = snapshot;
    kept.completeFrom = new Map(snapshot[4]);
    for (const set of snapshot[5]) kept.push({ ...set });
    return kept;
  }

  /** The position that the next set will have. */
  get end(): number {
    return this.start + this.sets.length - this.dropped;
  }

  get oldest(): KeptSet | undefined {
    return this.sets[this.dropped];
  }

  /** The first position, at or after this one, that is still kept. */
  keptFrom(position: number): number {
    return Math.max(position, this.start);
  }

  at(position: number): KeptSet | undefined {
    return this.sets[position - this.start + this.dropped];
  }

  hasAll(tables: readonly number[], position: number): boolean {
    return (
      this.wantedAt !== 0 &&
      position <= this.end &&
      tables.every((table) => (this.completeFrom.get(table) ?? this.resumedAt) <= position)
    );
  }

  want(stamp: number, hidden: readonly number[]): void {
    if (this.wantedAt === 0) {
      // Positions from before the pause must not seem complete.
      this.resumedAt = ++this.start;
      this.completeFrom.clear();
    }
    this.wantedAt = stamp;
    this.hidden = hidden;
  }

  /** Call only while `wantedAt` is set. */
  add(stamp: number, changes: readonly TableChange[]): void {
    if (stamp > this.wantedAt + KEPT_FOR) {
      while (this.oldest !== undefined) this.dropOldest();
      this.wantedAt = 0;
      return;
    }
    // A feed's own entry comes after its position was checked, and must not drop what it is about to read.
    if (changes.length === 0) return;
    while (this.byteLength > MOST_BYTES) this.dropOldest();
    for (const [table, puts, deletes] of changes) {
      if (this.hidden.includes(table)) continue;
      this.pushRows(stamp, table, true, deletes);
      this.pushRows(stamp, table, false, puts);
    }
  }

  dropOldest(): void {
    const { table, rows } = this.oldest!;
    this.byteLength -= SET_BYTES + rows.length;
    this.completeFrom.set(table, ++this.start);
    this.sets[this.dropped++] = undefined;
    if (2 * this.dropped < this.sets.length) return;
    this.sets = this.sets.slice(this.dropped);
    this.dropped = 0;
  }

  snapshot(): KeptSnapshot | null {
    if (this.start === 0) return null;
    const sets = this.sets.slice(this.dropped) as KeptSet[];
    return [this.wantedAt, this.hidden, this.start, this.resumedAt, [...this.completeFrom], sets];
  }

  private pushRows(stamp: number, table: number, isDelete: boolean, all: TableChange[1]): void {
    for (let from = 0, to = 0; from < all.length; from = to) {
      for (let bytes = 0; bytes < FULL_SET_BYTES && to < all.length; to++) bytes += cellsBytes(all[to]);
      // The encoder's own bytes are part of a large buffer.
      this.push({ stamp, floor: stamp, table, isDelete, rows: new Uint8Array(encode(all.slice(from, to))) });
    }
  }

  private push(set: KeptSet): void {
    const { sets } = this;
    for (let at = sets.length - 1; at >= this.dropped && sets[at]!.floor > set.floor; at--) sets[at]!.floor = set.floor;
    sets.push(set);
    this.byteLength += SET_BYTES + set.rows.length;
  }
}
