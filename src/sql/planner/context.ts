import { type Column, type Expr, type ExprOf, findTerms, keyOf } from '../expression.ts';
import type { Select } from '../select.ts';
import { type Evaluator, evaluatorOf } from '../stages/evaluate.ts';
import { Layout } from '../stages/layout.ts';
import type { Steps } from '../stages/request.ts';
import type { Stage } from '../stages/run.ts';
import { type Arguments, attachStage, type Batched } from '../stages/subqueries.ts';
import type { TimeUnit } from '../../plan/plan.ts';
import { unitNamed } from '../functions/date-parts.ts';
import { CAST, RELABEL } from '../binder/coercion.ts';

/** What all the SELECTs of one statement share while they are planned. */
export interface Planning {
  readonly steps: Steps;
  readonly isInTransaction: boolean;
  readonly shared: Map<Select, Batched>;
  /** More would go to the nodes if the parameters were literals. */
  wantsValues: boolean;
  /** `isNarrow` says that its inputs come from rows that some condition has thinned out. */
  plan(select: Select, isNarrow: boolean): Batched;
}

/** From the coarsest. Each period lies within one of every kind before it, and `exact` is the value itself. */
const GRAINS = ['year', 'quarter', 'month', 'day', 'hour', 'minute', 'exact'] as const;
type Grain = (typeof GRAINS)[number];

/** The planning of one SELECT: its rows' slots, and what its expressions need of each column. */
export class BlockContext {
  readonly planning: Planning;
  readonly layout: Layout = new Layout();
  private readonly grains: Map<Column, Grain> = new Map();

  constructor(planning: Planning) {
    this.planning = planning;
  }

  /** Also notes that the rows need its columns. */
  evaluator(of: Expr): Evaluator {
    this.need(of, 'exact');
    return evaluatorOf(of, this.layout);
  }

  evaluators(all: readonly Expr[]): Evaluator[] {
    return all.map((of) => this.evaluator(of));
  }

  argumentsOf(args: readonly Expr[]): Arguments {
    return { types: args.map(({ type }) => type), values: this.evaluators(args) };
  }

  /** The stages that run the subqueries in some expressions, except those whose keys are already `attached`. */
  attaching(all: readonly Expr[], isNarrow: boolean, attached: Set<string> = new Set()): Stage[] {
    const found = findTerms(all, ({ kind }) => kind === 'subquery') as ExprOf<'subquery'>[];
    return found
      .filter((of) => attached.size < attached.add(keyOf(of)).size)
      .flatMap((of) => [
        ...this.attaching(of.args, isNarrow),
        attachStage(of, this.planning.plan(of.query, isNarrow), this.argumentsOf(of.args), this.layout),
      ]);
  }

  needs(column: Column): boolean {
    return this.grains.has(column);
  }

  /** The period to which a date or timestamp may be cut without changing any expression that reads it. */
  periodOf(column: Column): TimeUnit | undefined {
    const grain = this.grains.get(column);
    return grain === 'exact' ? undefined : grain;
  }

  private need(of: Expr, grain: Grain): void {
    if (of.isConstant) return;
    if (of.kind === 'column') {
      const finest = Math.max(GRAINS.indexOf(grain), GRAINS.indexOf(this.grains.get(of.column) ?? 'year'));
      this.grains.set(of.column, GRAINS[finest]);
    }
    const inner = of.kind === 'call' ? grainOfArguments(of, grain) : 'exact';
    for (const arg of of.args) this.need(arg, ['date', 'timestamp'].includes(arg.type.family) ? inner : 'exact');
  }
}

/** `grain` is what is needed of the call's own result. */
function grainOfArguments({ routine: { name }, args, type }: ExprOf<'call'>, grain: Grain): Grain {
  if (name === CAST || name === RELABEL) {
    if (type.family === 'date') return GRAINS[Math.min(GRAINS.indexOf(grain), GRAINS.indexOf('day'))];
    return type.family === 'timestamp' ? grain : 'exact';
  }
  const [unit] = args;
  if (!['extract', 'date_part', 'date_trunc'].includes(name) || args.length !== 2 || unit.kind !== 'constant')
    return 'exact';
  const named = unitNamed((unit.value as string | null) ?? '');
  return (
    GRAINS.find((known) => known === named) ??
    (['week', 'dow', 'isodow', 'doy', 'isoyear'].includes(named) ? 'day' : 'exact')
  );
}
