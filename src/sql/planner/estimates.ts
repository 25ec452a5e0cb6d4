import type { Expr } from '../expression.ts';
import { namingOf } from './keyed.ts';
import type { Unit } from './tree.ts';

// A client has no statistics. These guesses only decide which source is read first, and so narrows the others.

const FACT_ROWS = 1e7;
const DIMENSION_ROWS = 1e4;
const COMPUTED_ROWS = 100;
const SELECTIVITIES = new Map([
  ['=', 0.02],
  ['= any', 0.05],
  ['~~', 0.1],
  ['~~*', 0.1],
  ['not', 0.9],
]);
const OTHER_SELECTIVITY = 0.4;

/** `conditions` read only this source. */
export function estimatedRows(unit: Unit, conditions: readonly Expr[]): number {
  if (unit.kind === 'tree' && namingOf(unit, conditions) !== undefined) return 0;
  const table = unit.kind === 'tree' ? unit.root.table : undefined;
  const rows =
    table === undefined
      ? COMPUTED_ROWS
      : (table.kind === 'fact' ? FACT_ROWS : DIMENSION_ROWS) * (1 + table.references.length);
  return conditions.reduce(
    (left, test) => left * (SELECTIVITIES.get(test.kind === 'call' ? test.routine.name : '') ?? OTHER_SELECTIVITY),
    rows,
  );
}
