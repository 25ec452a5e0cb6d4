import type { Reference, Row, Table, Value } from './tables.ts';

/** Names a row by its table and key, such as `line(1,0)`. */
export function rowName(table: Table, row: Row): string {
  const { key } = table;
  return `${table.name}(${String(key.length === 1 ? row[key[0]] : key.map((column) => row[column]))})`;
}

export function keyOf({ key }: Table, row: Row): Row {
  return Object.fromEntries(key.map((column) => [column, row[column]]));
}

/** Whether `row` has the values of `wanted` in all of that one's columns. */
export function matches(row: Row | undefined, wanted: Row): boolean {
  if (row === undefined) return false;
  for (const column in wanted) if (!sameValue(row[column], wanted[column])) return false;
  return true;
}

/** The columns that a row has when it refers to `target`, or to nothing. */
export function pointingAt({ by, to }: Reference, target: Row | null): Row {
  const columns: Record<string, Value> = {};
  for (let at = 0; at < by.length; at++) columns[by[at]] = target === null ? null : target[to.key[at]];
  return columns;
}

/** The key that these columns refer to. Undefined if the reference is null or they leave it out. */
export function targetOf({ by, to }: Reference, row: Row): Row | undefined {
  const key: Record<string, Value> = {};
  for (let at = 0; at < by.length; at++) {
    const value = row[by[at]] ?? null;
    if (value === null) return undefined;
    key[to.key[at]] = value;
  }
  return key;
}

function sameValue(left: Value, right: Value): boolean {
  return left === right || (left instanceof Date && right instanceof Date && left.getTime() === right.getTime());
}
