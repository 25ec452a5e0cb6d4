import { Bindings } from '../../plan/bindings.ts';
import { ALWAYS, whereOf } from '../../plan/filters.ts';
import type { Expression, Param, Plan } from '../../plan/plan.ts';
import { buildStep, type Step } from '../../plan/step.ts';
import type { TableModel } from '../../schema/model.ts';
import { arranged, isNever, settled, settledWithin } from '../planner/filters.ts';
import type { Slot } from '../planner/slots.ts';
import { Recent } from '../recent.ts';
import { type Evaluator, NO_ROW } from './evaluate.ts';
import type { Run } from './run.ts';

const MOST_VARIANTS = 32;

/** Statements that differ only in their literals send one plan, which a connection then prepares once. */
export type Steps = Recent<Step>;

export type Bound = (Param | undefined)[];

/** A plan that is still to be given its parameters. Which of them are missing decides what is left of its filters. */
export class Request<P extends Plan> {
  /** The slots that it uses. */
  readonly used: readonly number[];
  private readonly table: TableModel;
  private readonly draft: P;
  private readonly steps: Steps;
  private readonly binders: { slot: number; value: Evaluator; convert: Slot['convert'] }[] = [];
  private readonly variants: Recent<Step<P> | null> = new Recent(MOST_VARIANTS);

  constructor(table: TableModel, draft: P, steps: Steps) {
    this.table = table;
    this.draft = draft;
    this.steps = steps;
    this.used = buildStep(table, draft, new Bindings()).slots;
  }

  fillWith(slot: number, value: Evaluator, convert: Slot['convert']): void {
    this.binders.push({ slot, value, convert });
  }

  bind(run: Run): Bound {
    const bound: Bound = [];
    for (const { slot, value, convert } of this.binders) bound[slot] = convert(value(NO_ROW, run));
    return bound;
  }

  /** Null if no row can pass. */
  stepFor(bound: Bound): Step<P> | null {
    let missing = '';
    for (const slot of this.used) if (bound[slot] === undefined) missing += `${slot},`;
    const known = this.variants.get(missing);
    return known === undefined
      ? this.variants.keep(
          missing,
          this.variant((slot) => bound[slot] === undefined),
        )
      : known;
  }

  private variant(isMissing: (slot: number) => boolean): Step<P> | null {
    const { table, draft, steps } = this;
    const finished = (where: Plan['where']): Plan['where'] =>
      whereOf([arranged(table, settled(where ?? ALWAYS, isMissing))]);
    const where = finished(draft.where);
    if (where !== undefined && isNever(where)) return null;
    const within = (of: Expression): Expression => settledWithin(of, isMissing);
    const plan: Plan =
      draft.kind === 'rows'
        ? { ...draft, where, orderBy: draft.orderBy.map((ordering) => ({ ...ordering, by: within(ordering.by) })) }
        : {
            ...draft,
            where,
            measures: draft.measures.map((measure) => ({
              ...measure,
              of: measure.of && within(measure.of),
              where: finished(measure.where),
            })),
          };
    const text = JSON.stringify(plan);
    return (steps.get(text) ?? steps.keep(text, buildStep(table, plan, new Bindings()))) as Step<P>;
  }
}
