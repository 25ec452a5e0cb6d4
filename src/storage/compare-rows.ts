import type { Column } from './column.ts';
import { compareSlots } from './ordered-index-order.ts';

/** Orders two rows of one set by these of its columns. */
export function compareRows(columns: readonly Column[], left: number, right: number): number {
  let order = 0;
  for (let at = 0; at < columns.length && order === 0; at++)
    order = compareSlots(columns[at], left, columns[at], right);
  return order;
}
