import { invariant } from '../base/errors.ts';
import { type Cell, type Cells, compareCells, NEGATIVE_ZERO } from '../schema/cell.ts';
import { ownColumnOf } from './filters.ts';
import { likeMatcher } from './like.ts';
import type { Comparison, Expression, Filter, Params } from './plan.ts';
import { cellKey } from './tuple-key.ts';

export type RowTest = (row: Cells) => boolean;

const HOLDS: Record<Comparison, (sign: number) => boolean> = {
  eq: (sign) => sign === 0,
  lt: (sign) => sign < 0,
  lte: (sign) => sign <= 0,
  gt: (sign) => sign > 0,
  gte: (sign) => sign >= 0,
};

/** Tests rows of cells with a filter that compares their own columns with parameters, as a check or `having` does. */
export function rowTest(filter: Filter, params: Params): RowTest {
  switch (filter.kind) {
    case 'and':
    case 'or': {
      const tests = filter.filters.map((term) => rowTest(term, params));
      return filter.kind === 'and'
        ? (row) => tests.every((test) => test(row))
        : (row) => tests.some((test) => test(row));
    }
    case 'not': {
      const test = rowTest(filter.filter, params);
      return (row) => !test(row);
    }
    case 'isNull': {
      const present = onCell(filter.of, () => true);
      return (row) => !present(row);
    }
    case 'compare': {
      invariant(filter.right.kind === 'param', 'a row test compares with a parameter');
      const operand = params[filter.right.param] as Cell;
      const holds = HOLDS[filter.is];
      return onCell(filter.left, (cell) => holds(compareCells(comparable(cell, operand), operand)));
    }
    case 'in': {
      const listed = params[filter.param] as Cells;
      const keys = new Set(listed.map(cellKey));
      return onCell(filter.of[0], (cell) => keys.has(cellKey(comparable(cell, listed[0]))));
    }
    case 'like': {
      const matches = likeMatcher(params[filter.param] as string, filter.ignoreCase);
      return onCell(filter.of, (cell) => matches(cell as string));
    }
    default:
      return invariant(false, 'a row test follows no references') as never;
  }
}

function onCell(expression: Expression, test: (cell: Cell) => boolean): RowTest {
  const column = ownColumnOf(expression);
  invariant(column !== undefined, 'a row test reads its own columns');
  return (row) => row[column] !== null && test(row[column]);
}

/** The operand tells a float's negative zero from the text '-0'. */
function comparable(cell: Cell, operand: Cell): Cell {
  return cell === NEGATIVE_ZERO && typeof operand === 'number' ? 0 : cell;
}
