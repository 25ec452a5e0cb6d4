import { LIMITS } from '../base/limits.ts';
import { sizeOfCells } from '../wire/cell-sizes.ts';
import { type OldVersion, Past } from './past.ts';
import type { Rows } from './rows.ts';

const VERSION_BYTES = 192;
const CELL_BYTES = 24;

/** While it lasts, the store can be read as it was at any stamp from `from` to `upTo`. */
export interface Pin {
  from: number;
  upTo: number;
  /** The versions that it needed took too much memory, and are gone. */
  isLost: boolean;
}

/** Rows that can have a past. */
export interface Versioned extends Rows {
  past: Past | undefined;
}

/** Keeps a store's overwritten and deleted rows for as long as a pin needs them, and nothing otherwise. */
export class Keeper {
  bytes: number = 0;
  /** The serial of the next version to be kept. */
  serial: number = 0;
  mostBytes: number = LIMITS.snapshotBytes;
  /** Set while a load is recorded. What a publish replaces does not count, so that it ends no pin: each needs a row once at most. */
  isLoading: boolean = false;
  /** Oldest first. */
  private readonly pins: Set<Pin> = new Set();
  private readonly keeping: Set<Versioned> = new Set();
  /** No pin reaches above this. */
  private upTo: number = -Infinity;
  private mayHaveGarbage: boolean = false;

  get pinCount(): number {
    return this.pins.size;
  }

  /** Nothing that the pin is wanted for may have changed above `from` yet, unless another pin has kept it. */
  pin(from: number, upTo: number): Pin {
    const pin = { from, upTo, isLost: false };
    this.pins.add(pin);
    this.upTo = Math.max(this.upTo, upTo);
    return pin;
  }

  release(pin: Pin): void {
    if (!this.pins.delete(pin)) return;
    this.mayHaveGarbage = true;
    if (this.pins.size === 0) this.trim();
  }

  /** The pin is wanted for this one of its stamps alone. */
  narrow(pin: Pin, stamp: number): void {
    this.mayHaveGarbage ||= pin.from < pin.upTo;
    pin.from = pin.upTo = stamp;
  }

  /** Call just before the write at `until` replaces or deletes the row. */
  keep(rows: Versioned, slot: number, until: number): void {
    const stamp = rows.stamps.values[slot];
    if (stamp > this.upTo) return;
    const cells = rows.read(slot);
    const bytes = this.isLoading ? 0 : VERSION_BYTES + sizeOfCells(cells, CELL_BYTES);
    const { versions } = (rows.past ??= new Past([]));
    const peak = Math.max(until, versions.at(-1)?.peak ?? 0);
    versions.push({ cells, stamp, until, slot, serial: this.serial++, peak, bytes });
    this.keeping.add(rows);
    this.bytes += bytes;
    if (this.bytes > this.mostBytes) this.makeRoom();
  }

  /** Frees what only released pins needed. Call it now and then: pins that overlap may never all be gone. */
  tidy(): void {
    if (this.mayHaveGarbage) this.trim();
  }

  /** For a segment that takes another's place. */
  handOn(from: Versioned, to: Versioned): void {
    if (from.past === undefined) return;
    to.past = new Past([...from.past.versions]);
    this.keeping.add(to);
  }

  /** It frees a quarter at least, so that it does not run again with the next write. */
  private makeRoom(): void {
    this.trim();
    for (let count = 1; this.bytes > 0.75 * this.mostBytes; count *= 2) {
      for (const pin of [...this.pins].slice(0, count)) {
        pin.isLost = true;
        this.pins.delete(pin);
      }
      this.trim();
    }
  }

  private trim(): void {
    this.mayHaveGarbage = false;
    this.upTo = -Infinity;
    for (const { upTo } of this.pins) this.upTo = Math.max(this.upTo, upTo);
    if (this.keeping.size === 0) return;
    const isNeeded = needTest(this.pins);
    this.bytes = 0;
    for (const rows of this.keeping) {
      const versions = rows.past?.versions ?? [];
      const needed = this.pins.size === 0 ? [] : versions.filter(isNeeded);
      for (const { bytes } of needed) this.bytes += bytes;
      if (needed.length === 0) this.keeping.delete(rows);
      if (needed.length < versions.length) rows.past = needed.length === 0 ? undefined : new Past(needed);
    }
  }
}

/** A version is needed if, of the pins that start before it ends, one reaches up to its stamp. */
function needTest(pins: Iterable<Pin>): (version: OldVersion) => boolean {
  const sorted = Array.from(pins).toSorted((left, right) => left.from - right.from);
  const reaches = [-Infinity];
  for (const { upTo } of sorted) reaches.push(Math.max(upTo, reaches.at(-1)!));
  return ({ stamp, until }) => {
    let low = 0;
    for (let high = sorted.length; low < high;) {
      const middle = (low + high) >>> 1;
      if (sorted[middle].from < until) low = middle + 1;
      else high = middle;
    }
    return stamp <= reaches[low];
  };
}
