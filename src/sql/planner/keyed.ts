import type { Cell, Cells } from '../../schema/cell.ts';
import type { TableModel, UniqueModel } from '../../schema/model.ts';
import { cellValidator } from '../../schema/values.ts';
import { type Expr, findTerms, isCall } from '../expression.ts';
import { NO_ROW } from '../stages/evaluate.ts';
import type { Supply } from '../stages/joins.ts';
import type { Run } from '../stages/run.ts';
import { cellOf } from '../values/cells.ts';
import type { BlockContext } from './context.ts';
import { cellsFiller } from './fields.ts';
import type { Tree } from './tree.ts';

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
      const isKnown = value.isConstant && findTerms([value], ({ kind }) => kind === 'subquery').length === 0;
      if (place?.path.length === 0 && isKnown) equalities.set(place.column.index, { condition, value });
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

/** Reads the one row whole. Call it once the SELECT's expressions have all been given their slots. */
export function lookUpSupply({ root: { table }, places }: Tree, naming: Naming, context: BlockContext): Supply {
  const { layout } = context;
  const cellsIn = namedCells(table, naming, context);
  const moves = [...places]
    .filter(([column]) => context.needs(column))
    .map(([column, place]) => ({ from: place.column.index, slot: layout.slotOf(column), type: place.column.type }));
  const fill = cellsFiller(moves);
  return {
    slots: moves.map(({ slot }) => slot),
    async fetch(_rows, _keys, run) {
      const cells = cellsIn(run);
      const found = cells && (await run.viewpoint.rowWith(table, naming.unique, cells, run.budget));
      if (found === undefined) return { lists: [[]] };
      const row = layout.blank();
      fill(found, row);
      return { lists: [[row]] };
    },
  };
}
