import { type Cells, compareCells } from '../schema/cell.ts';

/** Compares two rows by the cells of their orderings, which begin at `start` in each. */
export function compareOrdered(
  orderBy: readonly { readonly descending: boolean }[],
  left: Cells,
  right: Cells,
  start: number,
): number {
  for (let at = 0; at < orderBy.length; at++) {
    const sign = compareCells(left[start + at], right[start + at]);
    if (sign !== 0) return orderBy[at].descending ? -sign : sign;
  }
  return 0;
}
