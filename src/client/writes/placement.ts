import type { Cell } from '../../schema/cell.ts';
import type { TableModel } from '../../schema/model.ts';
import { cellWriter } from '../../schema/values.ts';
import { partitionOf } from '../../wire/hash.ts';
import type { UserRow } from './row-encoder.ts';

/** A user's rows that go to one partition, and their positions in the input. */
export interface Placed {
  readonly rows: unknown[];
  readonly positions: number[];
}

/**
 * Sorts rows by partition, converting only the columns that decide it. Undefined if some row's partition cannot be
 * told that way, because a value is malformed or has yet to be generated.
 */
export function placeRows(
  table: TableModel,
  rows: readonly unknown[],
  partitionCount: number,
): (Placed | undefined)[] | undefined {
  const columns = table.partitionBy.map((position) => table.columns[position]);
  const writers = columns.map(cellWriter);
  const all = [...columns.keys()];
  const cells: Cell[] = [];
  const placed = Array.from<Placed | undefined>({ length: partitionCount });
  try {
    for (let position = 0; position < rows.length; position++) {
      const row = rows[position] as UserRow;
      for (let at = 0; at < columns.length; at++) cells[at] = writers[at](row[columns[at].name]);
      const share = (placed[partitionOf(cells, all, partitionCount)] ??= { rows: [], positions: [] });
      share.rows.push(row);
      share.positions.push(position);
    }
  } catch {
    return undefined;
  }
  return placed;
}
