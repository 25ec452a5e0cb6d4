import type { Cells } from '../../schema/cell.ts';
import type { ColumnModel, TableModel } from '../../schema/model.ts';
import { valueReader } from '../../schema/values.ts';
import type { Row } from '../reads/records.ts';

/** Makes a record of these columns from the cells at `positions`. */
export function valuesReader(columns: readonly ColumnModel[], positions: readonly number[]): (cells: Cells) => Row {
  const readers = columns.map(({ type }) => valueReader(type));
  return (cells) => {
    const row: Row = {};
    for (let at = 0; at < columns.length; at++) row[columns[at].name] = readers[at](cells[positions[at]]);
    return row;
  };
}

/** Gives a key as `get` takes it: one column bare, several as an object. */
export function keyValueReader({ key, columns }: TableModel): (cells: Cells) => unknown {
  const keyColumns = key.map((column) => columns[column]);
  if (key.length > 1) return valuesReader(keyColumns, [...key.keys()]);
  const read = valueReader(keyColumns[0].type);
  return (cells) => read(cells[0]);
}
