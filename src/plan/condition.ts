import { Bindings } from './bindings.ts';
import type { RowsPlan } from './plan.ts';
import { buildStep, type Step } from './step.ts';
import { Place } from './template.ts';
import type { TableView } from './view.ts';
import { buildWhere } from './where.ts';

/** One shape of a write's `if`. */
export interface Condition {
  readonly bindings: Bindings;
  readonly step: Step<RowsPlan>;
}

/** Refuses a filter with a second step, whose answer could be out of date by the time that the write applies. */
export function buildCondition(view: TableView, template: unknown): Condition {
  const { table } = view;
  const bindings = new Bindings();
  const place = new Place(table.name);
  const where = buildWhere({ view, bindings, place }, { if: template }, 'if');
  for (const { relation } of bindings.semiJoins.values()) {
    const { from, to, inverse } = relation.reference;
    const cause = `the rows of ${from.name} that refer to ${to.name} lie in other partitions`;
    const advice = 'test a column of the row, or read them first';
    throw place.at('if').error(`"${inverse}" cannot be tested in one step with the write, since ${cause}; ${advice}`);
  }
  const plan: RowsPlan = { kind: 'rows', table: table.index, where, orderBy: [], fields: [] };
  return { bindings, step: buildStep(table, plan, bindings) };
}
