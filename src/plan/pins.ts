import type { Cell, Cells } from '../schema/cell.ts';
import type { TableModel } from '../schema/model.ts';
import { conjunctsOf, ownColumnOf } from './filters.ts';
import type { Filter, Params } from './plan.ts';

/** More combinations than this would reach every partition anyway. */
const MOST_COMBINATIONS = 4096;

/**
 * Tuples, perhaps repeated, among which are the cells of every row that passes a filter. Null if they are too many, or
 * come from a step that has not run.
 */
export type Pins = (bound: Params) => Cells[] | null;

/** Finds the values to which `eq` and `in` confine some columns, directly or through a reference's key. */
export function pinsOf(table: TableModel, filter: Filter | undefined, columns: readonly number[]): Pins | undefined {
  const terms = conjunctsOf(filter);
  const equalitiesFirst = terms.toSorted((a, b) => Number(b.kind === 'compare') - Number(a.kind === 'compare'));
  for (const term of equalitiesFirst) {
    const pins = pinsOfTerm(table, term, columns);
    if (pins !== undefined) return pins;
  }
  if (columns.length === 1) return undefined;
  const each = columns.map((column) => pinsOf(table, filter, [column]));
  return each.every((pins) => pins !== undefined) ? combinations(each) : undefined;
}

function pinsOfTerm(table: TableModel, term: Filter, columns: readonly number[]): Pins | undefined {
  switch (term.kind) {
    case 'compare': {
      const { is, left, right } = term;
      if (is !== 'eq' || right.kind !== 'param' || columns.length > 1 || ownColumnOf(left) !== columns[0]) break;
      return (bound) => [[bound[right.param] as Cell]];
    }
    case 'in': {
      const positions = positionsIn(term.of.map(ownColumnOf), columns);
      if (positions === undefined) break;
      return (bound) => {
        const list = bound[term.param] as Cells | null;
        return list && pickFromTuples(list, term.of.length, positions);
      };
    }
    case 'through': {
      const { to, columns: referring } = table.references[term.reference];
      const key = positionsIn(referring, columns)?.map((position) => to.key[position]);
      return key && pinsOf(to, term.filter, key);
    }
    case 'or': {
      const branches = term.filters.map((branch) => pinsOf(table, branch, columns));
      if (!branches.every((pins) => pins !== undefined)) break;
      return (bound) => {
        const lists = branches.map((pins) => pins(bound));
        return lists.every((list) => list !== null) ? lists.flat() : null;
      };
    }
    default:
  }
  return undefined;
}

/** Where each of `wanted` lies in `among`, if all do. */
export function positionsIn(among: readonly unknown[], wanted: readonly number[]): number[] | undefined {
  const positions = wanted.map((column) => among.indexOf(column));
  return positions.includes(-1) ? undefined : positions;
}

/** Takes the cells at `positions` from each of the tuples that are laid end to end. */
export function pickFromTuples(cells: Cells, width: number, positions: readonly number[]): Cells[] {
  const tuples: Cells[] = [];
  for (let at = 0; at < cells.length; at += width) tuples.push(positions.map((position) => cells[at + position]));
  return tuples;
}

function combinations(each: readonly Pins[]): Pins {
  return (bound) => {
    let tuples: Cells[] = [[]];
    for (const pins of each) {
      const cells = pins(bound);
      if (cells === null || tuples.length * cells.length > MOST_COMBINATIONS) return null;
      tuples = tuples.flatMap((tuple) => cells.map(([cell]) => [...tuple, cell]));
    }
    return tuples;
  };
}
