import type { LikePattern } from '../../plan/like.ts';
import { OFFSET_MASK, PAGE_BITS } from '../../storage/arena-column.ts';
import type { Pages } from '../../storage/arena-compare.ts';
import { bodyBound, bodyStart, LONGEST_HEADER, valueEnd, writeValue } from '../../storage/packed-value.ts';

/**
 * A cell taken out of a row, to outlive a pause. Text and bytes are a string with one character for each byte, which
 * needs no decoding and sorts as the bytes do.
 */
export type Kept = number | bigint | string | null;

/** Where `storeAlone` puts its value, since address 0 is null. */
export const LONE_ADDRESS = 1;
const LIKE_WORK_PER_BYTE = 4;

/** Lays a parameter out as an arena does, so that one set of functions handles both. */
export function storeAlone(value: string | Uint8Array): Pages {
  const bound = bodyBound(value);
  const page = Buffer.allocUnsafe(LONE_ADDRESS + LONGEST_HEADER + bound);
  writeValue(page, LONE_ADDRESS, value, bound);
  return [page];
}

export function keep(pages: Pages, address: number): string {
  const page = pages[address >>> PAGE_BITS];
  return page.toString('latin1', bodyStart(page, address & OFFSET_MASK), valueEnd(page, address & OFFSET_MASK));
}

export function compareWithKept(pages: Pages, address: number, kept: string): number {
  const page = pages[address >>> PAGE_BITS];
  const body = bodyStart(page, address & OFFSET_MASK);
  const length = valueEnd(page, address & OFFSET_MASK) - body;
  const shared = Math.min(length, kept.length);
  for (let at = 0; at < shared; at++) {
    const difference = page[body + at] - kept.charCodeAt(at);
    if (difference !== 0) return difference;
  }
  return length - kept.length;
}

/** Equal values have equal bytes, from the header on, so most others differ within the first two. */
export function isSameStored(leftPages: Pages, left: number, rightPages: Pages, right: number): boolean {
  const leftPage = leftPages[left >>> PAGE_BITS];
  const rightPage = rightPages[right >>> PAGE_BITS];
  const leftStart = left & OFFSET_MASK;
  const rightStart = right & OFFSET_MASK;
  if (leftPage[leftStart] !== rightPage[rightStart]) return false;
  const length = valueEnd(rightPage, rightStart) - rightStart;
  for (let at = 1; at < length; at++) if (leftPage[leftStart + at] !== rightPage[rightStart + at]) return false;
  return true;
}

/** A weak hash, from the header and two bytes, by which most values can be ruled out of a list. */
export function hintOf(pages: Pages, address: number): number {
  const page = pages[address >>> PAGE_BITS];
  const start = address & OFFSET_MASK;
  const end = valueEnd(page, start);
  return page[start] * 31 + page[(start + end) >>> 1] * 97 + page[end - 1];
}

export function isLike(pages: Pages, address: number, pattern: LikePattern, context: { work: number }): boolean {
  const page = pages[address >>> PAGE_BITS];
  const body = bodyStart(page, address & OFFSET_MASK);
  const end = valueEnd(page, address & OFFSET_MASK);
  context.work += (end - body) * LIKE_WORK_PER_BYTE;
  return pattern.matches(page, body, end);
}
