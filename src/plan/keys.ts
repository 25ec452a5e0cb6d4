import type { Cell } from '../schema/cell.ts';
import type { TableModel } from '../schema/model.ts';
import { cellWriter } from '../schema/values.ts';
import { Place } from './template.ts';

/**
 * Turns a user's key, or a value of other `columns` that identify a row, into its cells: one column is given bare,
 * several as an object. Throws INVALID_QUERY.
 */
export function keyReader(
  table: TableModel,
  columns: readonly number[] = table.key,
  what: string = 'key',
): (key: unknown) => Cell[] {
  const place = new Place(`${table.name} ${what}`);
  const names = columns.map((position) => table.columns[position].name);
  const writers = columns.map((position, at) => {
    const write = cellWriter({ ...table.columns[position], nullable: false });
    return (value: unknown): Cell => {
      try {
        return write(value);
      } catch (error) {
        throw new Place(`${table.name} ${what} ${names[at]}`).explain(error);
      }
    };
  });
  const [writeOnly] = writers;
  if (writers.length === 1) return (key) => [writeOnly(key)];
  return (key) => {
    if (typeof key !== 'object' || key === null) throw place.expected(`an object { ${names.join(', ')} }`, key);
    for (const name in key) if (!names.includes(name)) throw place.unknown('key column', name, names);
    const cells: Cell[] = [];
    for (let at = 0; at < names.length; at++) cells.push(writers[at]((key as Record<string, unknown>)[names[at]]));
    return cells;
  };
}

/** Where the partition columns lie within a key. Not for a table with a locator. */
export function partitionPositions(table: TableModel): number[] {
  return table.partitionBy.map((column) => table.key.indexOf(column));
}
