import { LIMITS } from '../base/limits.ts';
import { type Cells, compareCells } from '../schema/cell.ts';
import type { ColumnModel } from '../schema/model.ts';
import { skip } from '../schema/skip.ts';
import { ownColumn, ownColumnOf } from './filters.ts';
import type { Expression, Ordering } from './plan.ts';
import type { Place } from './template.ts';
import type { TableView } from './view.ts';
import type { Scope } from './where.ts';

export interface ResolvedPath {
  readonly expression: Expression;
  /** Nullable also if it lies in another row, which inside a transaction may be missing. */
  readonly column: ColumnModel;
}

/** Resolves a column's name, or a dotted path of references that ends in one. */
export function resolvePath(root: TableView, place: Place, dotted: string): ResolvedPath {
  // An aggregate's result may have a dotted name.
  const names = root.columnByName.has(dotted) ? [dotted] : dotted.split('.', LIMITS.queryDepth + 2);
  const last = names.pop()!;
  if (names.length > LIMITS.queryDepth) throw place.tooLarge(`a path follows over ${LIMITS.queryDepth} references`);
  let view = root;
  const path = names.map((name) => {
    const relation = view.relations.get(name);
    if (relation === undefined) throw place.unknown(`reference of ${view.table.name}`, name, view.relations.keys());
    if (relation.kind === 'children') {
      throw place.error(`"${name}" leads to many rows; start from ${relation.view.table.name} instead`);
    }
    view = relation.view;
    return relation.reference.index;
  });
  if (view.relations.has(last)) throw place.error(`"${dotted}" is not a column; go on to one, as in "${dotted}.name"`);
  const column = view.columnByName.get(last);
  if (column === undefined) throw place.unknown(`column of ${view.table.name}`, last, view.columnByName.keys());
  return {
    expression: { kind: 'column', path, column: column.index },
    column: path.length > 0 ? { ...column, nullable: true } : column,
  };
}

/** As `resolvePath`, for a column whose values are compared with each other. */
export function resolveComparable(view: TableView, place: Place, dotted: string): ResolvedPath {
  const resolved = resolvePath(view, place, dotted);
  if (resolved.column.type.kind === 'json') throw place.error(`"${dotted}" is json, whose values do not compare`);
  return resolved;
}

export interface SortKey extends Ordering {
  readonly column: ColumnModel;
}

/** The user's `orderBy`, followed by those of the `ties` columns that it lacks. */
export function buildOrder({ view, place }: Scope, orderBy: unknown, ties: readonly number[]): SortKey[] {
  const here = place.at('orderBy');
  const listed = orderBy === undefined || orderBy === skip ? [] : [orderBy].flat();
  const bare = listed.find((item) => typeof item === 'string');
  if (bare !== undefined) throw here.expected(`a direction too, as in { ${JSON.stringify(bare)}: "asc" }`, bare);
  const keys = listed.flatMap((item) =>
    Object.entries(item === skip ? {} : here.record(item)).flatMap(([dotted, direction]): SortKey[] => {
      const { expression, column } = resolveComparable(view, here, dotted);
      if (direction === skip) return [];
      if (direction !== 'asc' && direction !== 'desc') throw here.at(dotted).expected('"asc" or "desc"', direction);
      return [{ by: expression, descending: direction === 'desc', column }];
    }),
  );
  if (keys.length > LIMITS.queryDepth) throw here.tooLarge(`has more than ${LIMITS.queryDepth} terms`);
  const missing = ties.filter((column) => !keys.some(({ by }) => ownColumnOf(by) === column));
  return [...keys, ...missing.map((column) => ascending(view.table.columns[column]))];
}

export function ascending(column: ColumnModel): SortKey {
  return { by: ownColumn(column.index), descending: false, column };
}

export function orderingsOf(keys: readonly SortKey[]): Ordering[] {
  return keys.map(({ by, descending }) => ({ by, descending }));
}

/** Rows in order, with the cells that they are ordered by laid end to end. */
export type OrderedRows<R> = readonly [rows: R[], order: Cells];

/** Merges nodes' answers into the first `limit` rows of all. */
export function mergeOrdered<R>(
  parts: readonly OrderedRows<R>[],
  orderBy: readonly Ordering[],
  limit: number,
): OrderedRows<R> {
  if (parts.length <= 1) return parts[0] ?? [[], []];
  const half = parts.length >> 1;
  const [leftRows, left] = mergeOrdered(parts.slice(0, half), orderBy, limit);
  const [rightRows, right] = mergeOrdered(parts.slice(half), orderBy, limit);
  const width = orderBy.length;
  const leftIsFirst = (leftAt: number, rightAt: number): boolean => {
    for (let at = 0; at < width; at++) {
      const sign = compareCells(left[leftAt * width + at], right[rightAt * width + at]);
      if (sign !== 0) return sign < 0 !== orderBy[at].descending;
    }
    return true;
  };
  const rows: R[] = [];
  const order: Cells[number][] = [];
  const count = Math.min(limit, leftRows.length + rightRows.length);
  for (let leftAt = 0, rightAt = 0; rows.length < count;) {
    const takesLeft = rightAt === rightRows.length || (leftAt < leftRows.length && leftIsFirst(leftAt, rightAt));
    const from = takesLeft ? leftAt++ : rightAt++;
    rows.push((takesLeft ? leftRows : rightRows)[from]);
    for (let at = 0; at < width; at++) order.push((takesLeft ? left : right)[from * width + at]);
  }
  return [rows, order];
}
