import { leastBytes } from '../../commit/room.ts';
import { type Cell, type IntegerCell, NEGATIVE_ZERO } from '../../schema/cell.ts';
import type { ColumnType } from '../../schema/model.ts';
import type { Batches } from './snapshot.ts';
import { textWriter } from './text-formats.ts';

const GROUP_ROWS = 65_536;
const GROUP_BYTES = 16 * 1024 * 1024;
/** Other programs read no longer decimal exactly, so a longer one is written as text. */
const WIDEST_DECIMAL = 38;

export function isWideDecimal(type: ColumnType): boolean {
  return type.kind === 'decimal' && type.precision > WIDEST_DECIMAL;
}

/** The rows in groups, column by column. Integers, decimals and timestamps are bigints, and a date is its day. */
export async function* columnGroups(batches: Batches): AsyncGenerator<unknown[][]> {
  const writers = batches.columns.map(({ type }) => valueWriter(type));
  let columns = writers.map((): unknown[] => []);
  let bytes = 0;
  for await (const rows of batches) {
    writers.forEach((write, at) => {
      for (const row of rows) columns[at].push(row[at] === null ? null : write(row[at]));
    });
    for (const row of rows) bytes += leastBytes(row);
    if (columns[0].length < GROUP_ROWS && bytes < GROUP_BYTES) continue;
    yield columns;
    [columns, bytes] = [writers.map(() => []), 0];
  }
  if (columns[0].length > 0) yield columns;
}

function valueWriter(type: ColumnType): (cell: NonNullable<Cell>) => unknown {
  if (type.kind === 'enum' || isWideDecimal(type)) return textWriter(type);
  switch (type.kind) {
    case 'int':
    case 'bigint':
    case 'decimal':
    case 'timestamp':
      return (cell) => BigInt(cell as IntegerCell);
    case 'float':
      return (cell) => (cell === NEGATIVE_ZERO ? -0 : cell);
    case 'boolean':
      return (cell) => cell === 1;
    default:
      return (cell) => cell;
  }
}
