import { OFFSET_MASK, PAGE_BITS } from './arena-column.ts';
import { bodyStart, valueEnd } from './packed-value.ts';

export type Pages = readonly Buffer[];

/** Orders two arena values by their bytes, which for UTF-8 is by code point. Null comes last. */
export function compareStored(leftPages: Pages, left: number, rightPages: Pages, right: number): number {
  if (left === 0 || right === 0) return Number(left === 0) - Number(right === 0);
  const leftPage = leftPages[left >>> PAGE_BITS];
  const rightPage = rightPages[right >>> PAGE_BITS];
  const leftBody = bodyStart(leftPage, left & OFFSET_MASK);
  const rightBody = bodyStart(rightPage, right & OFFSET_MASK);
  const leftLength = valueEnd(leftPage, left & OFFSET_MASK) - leftBody;
  const rightLength = valueEnd(rightPage, right & OFFSET_MASK) - rightBody;
  const shared = Math.min(leftLength, rightLength);
  for (let at = 0; at < shared; at++) {
    const difference = leftPage[leftBody + at] - rightPage[rightBody + at];
    if (difference !== 0) return difference;
  }
  return leftLength - rightLength;
}
