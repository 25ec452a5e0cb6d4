import type { Cell, Cells, IntegerCell } from '../../schema/cell.ts';
import type { ColumnModel, TableModel } from '../../schema/model.ts';
import { formatTimestamp, microsPastMillis } from '../../schema/time.ts';
import { valueReader } from '../../schema/values.ts';

export type ExactRow = Record<string, unknown>;

/** Gives the value that a write turns back into the same cell. A Date would lose microseconds. */
export function exactReader({ type }: ColumnModel): (cell: Cell) => unknown {
  const read = valueReader(type);
  if (type.kind !== 'timestamp') return read;
  return (cell) =>
    cell !== null && microsPastMillis(cell as IntegerCell) !== 0 ? formatTimestamp(cell as IntegerCell) : read(cell);
}

export function exactRowReader(table: TableModel): (cells: Cells) => ExactRow {
  const columns = [...table.columnByName.values()];
  const readers = columns.map(exactReader);
  return (cells) => {
    const values: ExactRow = {};
    for (let at = 0; at < columns.length; at++) values[columns[at].name] = readers[at](cells[columns[at].index]);
    return values;
  };
}
