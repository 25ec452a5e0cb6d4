import type { Cells } from '../../schema/cell.ts';

/** The position of the first item whose cells are not before these. */
export function firstNotBefore(
  sorted: readonly { readonly cells: Cells }[],
  cells: Cells,
  compare: (left: Cells, right: Cells) => number,
): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (compare(sorted[middle].cells, cells) < 0) low = middle + 1;
    else high = middle;
  }
  return low;
}
