import { type Cell, type Cells, pickCells } from './cell.ts';
import type { TableModel } from './model.ts';

/** The row's entry in one of its table's `entryTables`. A row with a null in the unique columns has none. */
export function entryOf(entries: TableModel, row: Cells): Cell[] | undefined {
  const entry = pickCells(row, entries.origin!.columns);
  return entries.key.some((position) => entry[position] === null) ? undefined : entry;
}

/** The cells that an entry repeats from these columns of its row. */
export function cellsFromEntry(entries: TableModel, entry: Cells, columns: readonly number[]): Cell[] {
  return columns.map((position) => entry[entries.origin!.columns.indexOf(position)]);
}

/** Whether some entry repeats the column, so that only a transaction can change it. */
export function isInEntries({ entryTables }: TableModel, column: number): boolean {
  return entryTables.some(({ origin }) => origin!.columns.includes(column));
}
