import { compareCells } from '../schema/cell.ts';
import { ArenaColumn } from './arena-column.ts';
import { compareStored } from './arena-compare.ts';
import type { Column } from './column.ts';
import type { NumberColumn } from './number-column.ts';

/** As `compareCells`, on two columns of one type. */
export function compareSlots(left: Column, leftSlot: number, right: Column, rightSlot: number): number {
  if (left instanceof ArenaColumn) {
    const { pages, addresses } = right as ArenaColumn;
    return compareStored(left.pages, left.addresses[leftSlot], pages, addresses[rightSlot]);
  }
  const { nulls, values } = right as NumberColumn;
  const leftNull = left.nulls === undefined ? 0 : left.nulls[leftSlot];
  const rightNull = nulls === undefined ? 0 : nulls[rightSlot];
  if (leftNull + rightNull > 0) return leftNull - rightNull;
  const leftValue = left.values[leftSlot];
  const rightValue = values[rightSlot];
  if (leftValue < rightValue) return -1;
  if (leftValue > rightValue) return 1;
  return leftValue === rightValue ? 0 : compareCells(leftValue, rightValue);
}

/** Orders two rows of one set by these of its columns. */
export function compareRows(columns: readonly Column[], left: number, right: number): number {
  let order = 0;
  for (let at = 0; at < columns.length && order === 0; at++)
    order = compareSlots(columns[at], left, columns[at], right);
  return order;
}
