import type { Cell, Cells } from '../../schema/cell.ts';
import { decode } from '../codec.ts';

// A node's groups travel as columns, so that the client can merge and rank them without making an object of each.
// The answer is a msgpack array: the number of groups, then a column for each key and for each measure.

/**
 * Bytes are numbers, of 1, 4 or 8 bytes as in `Numbers`. A list is of cells, or of lists of them for a `distinct`.
 * In a map, each group's cell is encoded in `cells`, between two of the 32-bit `bounds`.
 */
type SentColumn = Uint8Array | (Cell | Cells)[] | { readonly bounds: Uint8Array; readonly cells: Uint8Array };

export type Numbers = Uint8Array | Int32Array | Float64Array;

export type GroupColumn = Numbers | readonly (Cell | Cells)[] | EncodedCells;

export interface GroupColumns {
  readonly count: number;
  readonly columns: readonly GroupColumn[];
}

/** Text that is decoded only for the groups that are kept. */
class EncodedCells {
  private readonly bounds: Int32Array;
  private readonly cells: Uint8Array;

  constructor(bounds: Uint8Array, cells: Uint8Array) {
    this.bounds = new Int32Array(bounds.buffer);
    this.cells = cells;
  }

  at(group: number): Cell {
    return decode(this.cells, this.bounds[2 * group], this.bounds[2 * group + 1]) as Cell;
  }
}

export function readGroupColumns(frame: Uint8Array, start: number = 0, end: number = frame.length): GroupColumns {
  const [count, ...sent] = decode(frame, start, end) as [number, ...SentColumn[]];
  const columns = sent.map((column): GroupColumn => {
    if (Array.isArray(column)) return column;
    if ('bounds' in column) return new EncodedCells(column.bounds, column.cells);
    // Decoding has given the bytes a buffer of their own.
    const { buffer, length } = column;
    return length === count
      ? new Uint8Array(buffer)
      : length === 4 * count
        ? new Int32Array(buffer)
        : new Float64Array(buffer);
  });
  return { count, columns };
}

/** An array for each group. A `distinct` measure's cell is a list. */
export function readGroups(frame: Uint8Array, start?: number, end?: number): Cells[] {
  const { count, columns } = readGroupColumns(frame, start, end);
  return Array.from({ length: count }, (_, group) => columns.map((column) => cellAt(column, group) as Cell));
}

export function cellAt(column: GroupColumn, group: number): Cell | Cells {
  return column instanceof EncodedCells ? column.at(group) : column[group];
}

export function isNumbers(column: GroupColumn): column is Numbers {
  return ArrayBuffer.isView(column);
}
