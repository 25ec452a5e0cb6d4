import type { Growable } from './vector.ts';

/** From this size on, arrays grow one at a time, ahead of need. */
const STAGGERED_FROM = 65_536;
export const DOUBLING_BELOW = 256;

/** Keeps all the arrays of one set of rows long enough for its slots. */
export class Room {
  private growables: Growable[] = [];
  /** What every array has room for. The first `grownAhead` already have room for the next capacity. */
  private capacity: number = 0;
  private grownAhead: number = 0;
  private growAt: number = 0;

  add(growable: Growable): void {
    growable.reserve(this.capacity);
    this.growables.push(growable);
  }

  remove(growables: readonly Growable[]): void {
    this.growables = this.growables.filter((growable) => !growables.includes(growable));
    this.grownAhead = 0;
  }

  /** Call before each slot is first used. */
  reach(slot: number): void {
    if (slot >= this.growAt) this.growSome(slot);
  }

  /** Grows at once, if one ordinary step would not be enough. */
  expect(capacity: number): void {
    if (capacity > this.nextCapacity) this.reserve(capacity);
  }

  reserve(capacity: number): void {
    if (capacity <= this.capacity) return;
    for (const growable of this.growables) growable.reserve(capacity);
    this.setCapacity(capacity);
  }

  /** Gives back most of what lies beyond `end`, an array in each step. Slots may be taken in between. */
  *shrink(end: number): Generator<void, void> {
    this.setCapacity(Math.min(this.capacity, end + (end >>> 4) + 3));
    for (const growable of this.growables) yield growable.shrink(this.capacity);
  }

  move(from: number, to: number): void {
    for (const growable of this.growables) growable.move(from, to);
  }

  get byteLength(): number {
    return this.growables.reduce((sum, growable) => sum + growable.byteLength, 0);
  }

  private get nextCapacity(): number {
    return this.capacity < DOUBLING_BELOW ? this.capacity * 2 : this.capacity + (this.capacity >>> 2);
  }

  private growSome(slot: number): void {
    const next = this.nextCapacity;
    const remaining = this.growables.length - this.grownAhead;
    if (slot >= this.capacity || remaining <= 1) return this.reserve(next);
    this.growables[this.grownAhead++].reserve(next);
    this.growAt = slot + Math.ceil((this.capacity - slot) / remaining);
  }

  private setCapacity(capacity: number): void {
    this.capacity = capacity;
    this.grownAhead = 0;
    this.growAt = capacity < STAGGERED_FROM ? capacity : capacity - (capacity >>> 3);
  }
}
