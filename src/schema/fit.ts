import type { Cell, Cells } from './cell.ts';
import { trailingColumns } from './hidden-tables.ts';
import type { SchemaModel, TableModel } from './model.ts';

type Change = readonly [table: number, puts: readonly Cells[], deletes: readonly Cells[]];

/** A row of an earlier version of its table as it is in this one: the same row, if nothing about it differs. */
export function fitRow(table: TableModel, row: Cells): Cells {
  const { columns } = table;
  if (row.length === columns.length && columns.every(({ standing }, at) => standing !== 'dropped' || row[at] === null))
    return row;

  return columns.map(({ standing, fill = null }, at): Cell => {
    if (standing === 'dropped') return null;
    const earlier = earlierPosition(table, row.length, at);
    return earlier < 0 ? fill : row[earlier];
  });
}

/** Where a column was when its table had `width` of them; -1 if it is newer. */
export function earlierPosition(table: TableModel, width: number, position: number): number {
  const gap = width - trailingColumns(table);
  if (position < gap) return position;
  const shifted = position - (table.columns.length - width);
  return shifted < gap ? -1 : shifted;
}

/** As `fitRow`, and without the tables that have been dropped. */
export function fitChanges({ version, stored }: SchemaModel, changes: readonly Change[]): readonly Change[] {
  if (version === 0) return changes;
  return changes
    .filter(([table]) => stored[table].standing !== 'dropped')
    .map(([table, puts, deletes]) => [table, puts.map((row) => fitRow(stored[table], row)), deletes]);
}
