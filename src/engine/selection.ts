import type { Segment } from '../storage/segment.ts';
import type { Context } from './context.ts';
import type { Sieve } from './source/kernels.ts';

export const BATCH_ROWS = 4096;

const FIRST_SLOTS = Int32Array.from({ length: BATCH_ROWS }, (_, at) => at + 1);

/** The rows of one segment that are still in the running. */
class Selection {
  slots: Int32Array = FIRST_SLOTS;
  count: number = 0;
  private readonly buffer: Int32Array = new Int32Array(BATCH_ROWS);

  clear(): void {
    this.slots = this.buffer;
    this.count = 0;
  }

  add(slot: number): void {
    this.buffer[this.count++] = slot;
  }

  /** Selects the live rows of at most `BATCH_ROWS` slots. */
  selectLive(segment: Segment, from: number, to: number): void {
    if (from === 1 && segment.size === segment.end - 1) {
      this.slots = FIRST_SLOTS;
      this.count = to - from;
      return;
    }
    const { buffer } = this;
    const live = segment.live.values;
    let count = 0;
    for (let slot = from; slot < to; slot++) {
      buffer[count] = slot;
      count += live[slot];
    }
    this.slots = buffer;
    this.count = count;
  }

  sift(sieves: readonly Sieve[], segment: Segment, context: Context): void {
    for (let at = 0; at < sieves.length && this.count > 0; at++) {
      this.count = sieves[at](segment, context, this.slots, this.count, this.buffer);
      this.slots = this.buffer;
    }
  }

  keep(test: (slot: number) => boolean): void {
    const { slots, count } = this;
    this.clear();
    for (let at = 0; at < count; at++) if (test(slots[at])) this.add(slots[at]);
  }
}

/** One serves every run, since none holds a selection over a pause. */
export const selection: Selection = new Selection();
