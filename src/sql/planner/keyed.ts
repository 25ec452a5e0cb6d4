import { tupleKey } from '../../plan/tuple-key.ts';
import type { Cell, Cells } from '../../schema/cell.ts';
import type { TableModel, UniqueModel } from '../../schema/model.ts';
import { droppedError } from '../../schema/standing.ts';
import { cellValidator } from '../../schema/values.ts';
import { constant, type Expr, findTerms, isCall } from '../expression.ts';
import { NO_ROW } from '../stages/evaluate.ts';
import type { Supply } from '../stages/joins.ts';
import type { Run } from '../stages/run.ts';
import { cellOf } from '../values/cells.ts';
import type { Row, Value } from '../values/value.ts';
import type { BlockContext } from './context.ts';
import { cellsFiller } from './fields.ts';
import type { Tree } from './tree.ts';

/** A transaction reads up to this many listed keys one by one. */
const MOST_LISTED_KEYS = 64;

/** Conditions that name one row of a tree's root. */
export interface Naming {
  /** Undefined for the key. */
  readonly unique: UniqueModel | undefined;
  readonly columns: readonly number[];
  readonly conditions: readonly Expr[];
  readonly values: readonly Expr[];
}

export function namingOf({ root: { table }, places }: Tree, conditions: readonly Expr[]): Naming | undefined {
  const equalities = new Map<number, { condition: Expr; value: Expr }>();
  for (const condition of conditions.filter((test) => isCall(test, '='))) {
    for (const [side, value] of [condition.args, condition.args.toReversed()]) {
      const place = side.kind === 'column' ? places.get(side.column) : undefined;
      if (place?.path.length === 0 && isKnown(value)) equalities.set(place.column.index, { condition, value });
    }
  }
  for (const unique of [undefined, ...table.uniques]) {
    const columns = unique?.columns ?? table.key;
    const found = columns.map((column) => equalities.get(column));
    if (!found.every((equality) => equality !== undefined)) continue;
    return {
      unique,
      columns,
      conditions: found.map(({ condition }) => condition),
      values: found.map(({ value }) => value),
    };
  }
  return undefined;
}

/** One for each item of a short `key IN (…)`. They only find the rows, so the condition must still be tested. */
export function listedKeysOf({ root: { table }, places }: Tree, conditions: readonly Expr[]): Naming[] | undefined {
  for (const { args } of table.key.length === 1 ? conditions.filter((test) => isCall(test, '= any')) : []) {
    const [side, items] = args;
    const place = side.kind === 'column' ? places.get(side.column) : undefined;
    if (place?.path.length !== 0 || place.column.index !== table.key[0] || !isKnown(items)) continue;
    const written = items.kind === 'constant' ? (items.value as readonly Value[] | null) : undefined;
    const values = items.kind === 'list' ? items.args : written?.map((value) => constant(value, items.type.element!));
    if (values === undefined || values.length > MOST_LISTED_KEYS) continue;
    return values.map((value) => ({ unique: undefined, columns: table.key, conditions: [], values: [value] }));
  }
  return undefined;
}

/** It has one value in a run, which needs no stage. */
export function isKnown(value: Expr): boolean {
  return value.isConstant && findTerms([value], ({ kind }) => kind === 'subquery').length === 0;
}

/** Gives undefined if no row could have such cells. */
export function namedCells(
  table: TableModel,
  { columns, values }: Naming,
  context: BlockContext,
): (run: Run) => Cells | undefined {
  const parts = columns.map((position, at) => {
    const column = table.columns[position];
    return { type: column.type, accepts: cellValidator(column), value: context.evaluator(values[at]) };
  });
  return (run) => {
    const cells: Cell[] = [];
    for (const { type, accepts, value } of parts) {
      const cell = cellOf(value(NO_ROW, run), type);
      if (cell === undefined || !accepts(cell)) return undefined;
      cells.push(cell);
    }
    return cells;
  };
}

/** Reads the named rows whole, each once. Call it once the SELECT's expressions have all been given their slots. */
export function lookUpSupply(
  { root: { table }, places }: Tree,
  namings: readonly Naming[],
  context: BlockContext,
): Supply {
  const { layout } = context;
  const readers = namings.map((naming) => namedCells(table, naming, context));
  const unique = namings.at(0)?.unique;
  const moves = [...places]
    .filter(([column]) => context.needs(column))
    .map(([column, place]) => ({ from: place.column.index, slot: layout.slotOf(column), type: place.column.type }));
  // A node gives a whole row, with a null for a column that has been dropped since the statement was prepared.
  const dropped = moves.map(({ from }) => table.columns[from]).find(({ standing }) => standing === 'dropped');
  if (dropped !== undefined) throw droppedError('column', dropped);
  const fill = cellsFiller(moves);
  return {
    slots: moves.map(({ slot }) => slot),
    async fetch(_rows, _keys, run) {
      const named = new Map<unknown, Cells>();
      for (const cellsIn of readers) {
        const cells = cellsIn(run);
        if (cells !== undefined) named.set(tupleKey(cells, 0, cells.length), cells);
      }
      const reads = [...named.values()].map((cells) => run.viewpoint.rowWith(table, unique, cells, run.budget));
      const rows: Row[] = [];
      for (const found of await Promise.all(reads))
        if (found !== undefined) fill(found, rows[rows.push(layout.blank()) - 1]);
      return { lists: [rows] };
    },
  };
}
