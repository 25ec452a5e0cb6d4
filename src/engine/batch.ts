import type { Segment } from '../storage/segment.ts';
import type { Memo } from './context.ts';

// The batch is the rows of one segment that are still in the running: the first `count` of `SLOTS`. One set of arrays
// serves every run, since none holds a batch over a pause. The loops here are the same for all plans, so a new plan
// finds them optimized, and short, so that the processor overlaps the cache misses of many rows.

export const BATCH_ROWS = 4096;
const SHORT_COPY = 32;
const MOST_ASCENDING = 262_144;

const slots = new Int32Array(BATCH_ROWS);
const codes = new Int32Array(BATCH_ROWS);
const groups = new Int32Array(BATCH_ROWS);
const spares: Int32Array[] = [];
/** 0, 1, 2…, as far as it has been needed. Copying a range is several times faster than counting it out. */
let ascending = new Int32Array(0);

// The compiler builds a constant into the code that uses it, but not one that is exported.
export const SLOTS: Int32Array = slots;
/** For each row of the batch, the code of its value for one group key. */
export const CODES: Int32Array = codes;
export const GROUPS: Int32Array = groups;

export function selectRange(from: number, to: number): number {
  if (to - from <= SHORT_COPY || to > MOST_ASCENDING) {
    for (let slot = from; slot < to; slot++) slots[slot - from] = slot;
  } else {
    if (to > ascending.length) ascending = new Int32Array(Math.min(2 * to, MOST_ASCENDING)).map((_, at) => at);
    slots.set(ascending.subarray(from, to));
  }
  return to - from;
}

export function selectLive(segment: Segment, from: number, to: number): number {
  if (segment.size === segment.end - 1) return selectRange(from, to);
  const live = segment.live.values;
  let count = 0;
  for (let slot = from; slot < to; slot++) {
    slots[count] = slot;
    count += live[slot];
  }
  return count;
}

export function keepSlots(count: number, test: (slot: number) => boolean): number {
  let kept = 0;
  for (let at = 0; at < count; at++) if (test(slots[at])) slots[kept++] = slots[at];
  return kept;
}

/** Keeps the rows that link to a 1. Here and below, a memo starts at slot `base`. */
export function keepMasked(count: number, links: Int32Array, mask: Memo, base: number): number {
  let kept = 0;
  let at = 0;
  // Here and below, four at a time: the compiler checks each array again on every turn of a loop.
  for (; at + 3 < count; at += 4) {
    kept += mask[links[(slots[kept] = slots[at])] - base];
    kept += mask[links[(slots[kept] = slots[at + 1])] - base];
    kept += mask[links[(slots[kept] = slots[at + 2])] - base];
    kept += mask[links[(slots[kept] = slots[at + 3])] - base];
  }
  for (; at < count; at++) kept += mask[links[(slots[kept] = slots[at])] - base];
  return kept;
}

export function markSlots(count: number, mask: Memo, base: number): void {
  for (let at = 0; at < count; at++) mask[slots[at] - base] = 1;
}

export function lookUpCodes(count: number, links: Int32Array, memo: Memo, base: number): void {
  let at = 0;
  // Memos of bytes start at slot 0. With a loop to themselves, each loop sees one kind of array.
  if (memo instanceof Uint8Array && base === 0) {
    for (; at + 3 < count; at += 4) {
      codes[at] = memo[links[slots[at]]];
      codes[at + 1] = memo[links[slots[at + 1]]];
      codes[at + 2] = memo[links[slots[at + 2]]];
      codes[at + 3] = memo[links[slots[at + 3]]];
    }
  }
  for (; at + 3 < count; at += 4) {
    codes[at] = memo[(links[slots[at]] - base) | 0];
    codes[at + 1] = memo[(links[slots[at + 1]] - base) | 0];
    codes[at + 2] = memo[(links[slots[at + 2]] - base) | 0];
    codes[at + 3] = memo[(links[slots[at + 3]] - base) | 0];
  }
  for (; at < count; at++) codes[at] = memo[links[slots[at]] - base];
}

/** Replaces each row with the one that it links to. */
export function followLinks(count: number, links: Int32Array): void {
  for (let at = 0; at < count; at++) slots[at] = links[slots[at]];
}

/** The slots that the batch links to lie in this range; undefined if it would be longer than `most`. */
export function linkedRange(count: number, links: Int32Array, most: number): [from: number, to: number] | undefined {
  let least = links[slots[0]];
  let greatest = least;
  for (let at = 1; at < count && greatest - least < most; at++) {
    const link = links[slots[at]];
    least = Math.min(least, link);
    greatest = Math.max(greatest, link);
  }
  return greatest - least < most ? [least, greatest + 1] : undefined;
}

export function startGroups(count: number): void {
  copy(codes, groups, count);
}

export function countGroups(count: number, sizes: Int32Array): void {
  for (let at = 0; at < count; at++) sizes[groups[at]]++;
}

/** Saves the batch while its arrays serve the rows that it links to. */
export function setBatchAside(count: number): Int32Array {
  const saved = spares.pop() ?? new Int32Array(BATCH_ROWS);
  copy(slots, saved, count);
  return saved;
}

export function restoreBatch(saved: Int32Array, count: number): void {
  copy(saved, slots, count);
  spares.push(saved);
}

function copy(from: Int32Array, to: Int32Array, count: number): void {
  if (count > SHORT_COPY) to.set(from.subarray(0, count));
  else for (let at = 0; at < count; at++) to[at] = from[at];
}
