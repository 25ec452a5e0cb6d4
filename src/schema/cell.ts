/**
 * A value as nodes store, compare and exchange it. Equal values have identical cells.
 *
 * | column type    | cell                                                                              |
 * | -------------- | --------------------------------------------------------------------------------- |
 * | int, bigint    | an integer cell: a `number` while it is a safe integer, a `bigint` only beyond    |
 * | decimal        | an integer cell, the value times 10 to the scale                                  |
 * | date           | days since 1970-01-01                                                             |
 * | timestamp      | an integer cell, microseconds since 1970-01-01 UTC                                |
 * | boolean, enum  | 0 or 1; the position in the declared list                                         |
 * | float          | the `number`, NaN and infinities too, except that -0 is `NEGATIVE_ZERO`           |
 * | text, id, uuid | the string, a uuid in lower case with hyphens                                     |
 * | json           | its JSON text                                                                     |
 * | bytes          | a `Uint8Array`                                                                    |
 */
export type Cell = number | bigint | string | Uint8Array | null;

/** A row's cells in column order, or a key's in key order. */
export type Cells = readonly Cell[];

export type IntegerCell = number | bigint;

/** msgpackr writes -0 as 0, so it travels as text. Keys, references and filters use plain 0. */
export const NEGATIVE_ZERO = '-0';

export function integerCell(value: bigint): IntegerCell {
  const near = Number(value);
  return Number.isSafeInteger(near) ? near : value;
}

export function pickCells(row: Cells, positions: readonly number[]): Cell[] {
  return positions.map((position) => row[position]);
}

export function sameCell(left: Cell, right: Cell): boolean {
  if (left === right) return true;
  return left instanceof Uint8Array && right instanceof Uint8Array && compareBytes(left, right) === 0;
}

export function sameCells(left: Cells, right: Cells): boolean {
  return left.length === right.length && left.every((cell, at) => sameCell(cell, right[at]));
}

/** Whether there is a row, and it has `cells` at `positions`. As in SQL, a null equals nothing. */
export function hasCells(row: Cells | undefined, positions: readonly number[], cells: Cells): boolean {
  return (
    row !== undefined && positions.every((position, at) => cells[at] !== null && sameCell(row[position], cells[at]))
  );
}

/** Orders two cells of one type as PostgreSQL's C locale does: text by code point, then NaN, then null last. */
export function compareCells(left: Cell, right: Cell): number {
  if (left === right) return 0;
  if (left === null) return 1;
  if (right === null) return -1;
  if (typeof left === 'string' && typeof right === 'string') return compareText(left, right);
  if (typeof left === 'object') return compareBytes(left, right as Uint8Array);
  if (left < right) return -1;
  if (left > right) return 1;
  return Number(Number.isNaN(left)) - Number(Number.isNaN(right));
}

function compareText(left: string, right: string): number {
  const shared = Math.min(left.length, right.length);
  for (let at = 0; at < shared; at++) {
    // `<` would put a surrogate pair before U+E000 to U+FFFF.
    if (left.charCodeAt(at) !== right.charCodeAt(at)) return left.codePointAt(at)! - right.codePointAt(at)!;
  }
  return left.length - right.length;
}

function compareBytes(left: Uint8Array, right: Uint8Array): number {
  const shared = Math.min(left.length, right.length);
  for (let at = 0; at < shared; at++) if (left[at] !== right[at]) return left[at] - right[at];
  return left.length - right.length;
}
