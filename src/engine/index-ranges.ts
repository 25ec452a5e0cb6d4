import { type Pin, testedColumn } from '../plan/access-path.ts';
import type { Comparison, Filter, Params } from '../plan/plan.ts';
import { type Cell, type Cells, compareCells } from '../schema/cell.ts';
import type { TableModel } from '../schema/model.ts';
import { plainCell } from './parameters.ts';

/** A point in an index's order: just before all entries that start with `cells`, or just after them. */
export interface Cut {
  readonly cells: Cells;
  readonly after: boolean;
}

export const START: Cut = { cells: [], after: false };
export const END: Cut = { cells: [], after: true };
/** Two lists can name far more tuples than were sent; past this many, a scan is the better way. */
const MOST_COMBINATIONS = 65_536;

function compareCuts(left: Cut, right: Cut): number {
  const shared = Math.min(left.cells.length, right.cells.length);
  for (let at = 0; at < shared; at++) {
    const difference = compareCells(left.cells[at], right.cells[at]);
    if (difference !== 0) return difference;
  }
  const sideOf = ({ cells, after }: Cut): number => (cells.length > shared ? 0 : after ? 1 : -1);
  return sideOf(left) - sideOf(right);
}

/** The cells that pins allow in these columns, with repeats; undefined if they are too many. */
export function pinnedTuples(
  table: TableModel,
  pins: readonly Pin[],
  columns: readonly number[],
  params: Params,
): Cell[][] | undefined {
  let tuples: Cell[][] = [columns.map(() => null)];
  for (const pin of pins) {
    if (!pin.isList) {
      const at = columns.indexOf(pin.columns[0]);
      if (at < 0) continue;
      const cell = plainCell(params[pin.param] as Cell, table.columns[columns[at]].type);
      for (const tuple of tuples) tuple[at] = cell;
      continue;
    }
    const list = params[pin.param] as Cells;
    const width = pin.columns.length;
    if (tuples.length > 1 && (tuples.length * list.length) / width > MOST_COMBINATIONS) return undefined;
    const places = columns.map((column) => pin.columns.indexOf(column));
    const combined: Cell[][] = [];
    for (const tuple of tuples) {
      for (let start = 0; start < list.length; start += width) {
        combined.push(
          places.map((place, at) =>
            place < 0 ? tuple[at] : plainCell(list[start + place], table.columns[columns[at]].type),
          ),
        );
      }
    }
    tuples = combined;
  }
  return tuples;
}

/** The cut, on these columns in turn, before which (or with `upper`, after which) no row passes the filter. */
export function boundOf(
  table: TableModel,
  filter: Filter,
  columns: readonly number[],
  params: Params,
  upper: boolean,
): Cut {
  const open = upper ? END : START;
  const isTighter = (cut: Cut, other: Cut): boolean => compareCuts(cut, other) * (upper ? -1 : 1) > 0;

  const boundOn = (column: number, term: Filter): Cut => {
    const negated = term.kind === 'not';
    const test = negated ? term.filter : term;
    if (testedColumn(test) !== column) return open;
    if (test.kind !== 'compare' || test.right.kind !== 'param') {
      if (negated) return upper ? { cells: [null], after: false } : open;
      return { cells: [null], after: upper };
    }
    const cells = [plainCell(params[test.right.param] as Cell, table.columns[column].type)];
    const is = (...kinds: Comparison[]): boolean => kinds.includes(test.is);
    // Nulls sort last and pass a negated comparison, so that has only a lower bound.
    if (negated) return !upper && is('lt', 'lte') ? { cells, after: is('lte') } : open;
    if (upper) return is('gt', 'gte') ? { cells: [null], after: false } : { cells, after: !is('lt') };
    return is('lt', 'lte') ? open : { cells, after: is('gt') };
  };

  /** A bound for the columns from each one on. */
  const boundsOf = (term: Filter): Cut[] => {
    if (term.kind !== 'and' && term.kind !== 'or') return columns.map((column) => boundOn(column, term));
    const parts = term.filters.map(boundsOf);
    const isAnd = term.kind === 'and';
    const cuts = columns.map((_, at) =>
      parts.reduce((best, part) => (isTighter(part[at], best) === isAnd ? part[at] : best), parts.at(0)?.[at] ?? open),
    );
    // A bound that takes in its own cells goes on with the bound of the columns that follow them.
    for (let at = cuts.length - 2; at >= 0; at--) {
      const { cells, after } = cuts[at];
      const following = cuts.at(at + cells.length);
      if (cells.length === 0 || after !== upper || following === undefined) continue;
      cuts[at] = { cells: [...cells, ...following.cells], after: following.after };
    }
    return cuts;
  };

  return boundsOf(filter)[0];
}
