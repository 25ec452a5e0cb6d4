import { leastBytes } from '../../commit/room.ts';
import { type Cell, type IntegerCell, NEGATIVE_ZERO } from '../../schema/cell.ts';
import type { ColumnType } from '../../schema/model.ts';
import type { Batches } from './snapshot.ts';
import { spellerOf } from './text-formats.ts';

const GROUP_ROWS = 65_536;
const GROUP_BYTES = 16 * 1024 * 1024;
/** Other programs read no longer decimal exactly, so a longer one is written as text. */
const WIDEST_DECIMAL = 38;

export function isWideDecimal(type: ColumnType): boolean {
  return type.kind === 'decimal' && type.precision > WIDEST_DECIMAL;
}

/** Integers, decimals and timestamps are bigints, and a date is its day. */
export type Values = unknown[] | BigInt64Array;

/** The rows in groups, column by column. */
export async function* columnGroups(batches: Batches): AsyncGenerator<Values[]> {
  const newColumns = (): Cell[][] => batches.columns.map(() => []);
  const group = (): Values[] => columns.map((cells, at) => valuesOf(batches.columns[at].type, cells));
  let columns = newColumns();
  let bytes = 0;
  for await (const rows of batches) {
    for (const row of rows) {
      for (let at = 0; at < row.length; at++) columns[at].push(row[at]);
      bytes += leastBytes(row);
      if (columns[0].length < GROUP_ROWS && bytes < GROUP_BYTES) continue;
      yield group();
      [columns, bytes] = [newColumns(), 0];
    }
  }
  if (columns[0].length > 0) yield group();
}

function valuesOf(type: ColumnType, cells: Cell[]): Values {
  const convert = (value: (cell: NonNullable<Cell>) => unknown): Values =>
    cells.map((cell) => (cell === null ? null : value(cell)));
  if (type.kind === 'enum' || isWideDecimal(type)) return convert(spellerOf(type));
  switch (type.kind) {
    case 'int':
    case 'bigint':
    case 'decimal':
    case 'timestamp':
      return cells.every((cell) => typeof cell === 'number')
        ? packed(cells)
        : convert((cell) => BigInt(cell as IntegerCell));
    case 'float':
      return convert((cell) => (cell === NEGATIVE_ZERO ? -0 : cell));
    case 'boolean':
      return convert((cell) => cell === 1);
    default:
      return cells;
  }
}

/** A bigint for each would keep the garbage collector busier than all else. */
function packed(integers: readonly number[]): BigInt64Array {
  const halves = new Int32Array(2 * integers.length);
  integers.forEach((integer, at) => {
    halves[2 * at] = integer;
    halves[2 * at + 1] = Math.floor(integer / 2 ** 32);
  });
  return new BigInt64Array(halves.buffer);
}
