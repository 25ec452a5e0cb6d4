import { GridError } from '../base/errors.ts';
import { compilePlan } from '../engine/compile.ts';
import type { CompiledPlan } from '../engine/contract.ts';
import { PlanTables } from '../engine/plan-tables.ts';
import { type ValidPlan, validatePlan } from '../engine/validate.ts';
import type { RowsPlan } from '../plan/plan.ts';
import type { Cells } from '../schema/cell.ts';
import type { Segment } from '../storage/segment.ts';
import type { Store } from '../storage/store.ts';
import type { Backlinks } from './backlinks.ts';
import { compileEvaluator, compileRecorder, type Evaluator, type Recorder } from './evaluator.ts';
import { type Position, positionsOf } from './positions.ts';
import { ViewIndex } from './view-index.ts';
import type { View } from './view.ts';

/** All that the views of one plan share. */
export class Shape {
  readonly name: string;
  readonly valid: ValidPlan;
  readonly tables: PlanTables;
  readonly root: Position;
  readonly keyParams: readonly number[];
  /** Finds where a view's roots are. It takes the view's parameters, and then a limit. */
  readonly searchPlan: RowsPlan;
  readonly search: CompiledPlan;
  readonly index: ViewIndex<View>;
  readonly views: Map<string, View> = new Map();
  /** By place, the views that have the root in their result. */
  readonly holders: Map<number, View | Set<View>> = new Map();
  backlinks: readonly Backlinks[] = [];
  private readonly evaluator: Evaluator;
  private readonly recorder: Recorder | undefined;

  constructor(store: Store, name: string, plan: unknown, paramCount: number, keyParams: readonly number[]) {
    const valid = validatePlan(store.schema, plan);
    if (valid.table.origin !== undefined) throw new GridError('INVALID_QUERY', 'a hidden table cannot be watched');
    this.name = name;
    this.valid = valid;
    this.tables = new PlanTables(valid.table, valid.reach);
    this.root = positionsOf(valid.table, valid.plan);
    this.searchPlan = searchPlanOf(valid, paramCount);
    this.search = compilePlan(store, this.searchPlan);
    this.index = new ViewIndex(store, valid.table, valid.plan.where, keyParams);
    this.keyParams = keyParams;
    this.evaluator = compileEvaluator(store, valid);
    this.recorder = compileRecorder(store, valid);
  }

  /** What a live root, whose copies are all here, adds to the view's result. */
  evaluate({ context, windows }: View, segment: Segment, slot: number): Cells | undefined {
    const cells = this.evaluator(segment, context, slot);
    if (cells === undefined || windows?.admits(cells) === false) return undefined;
    if (this.recorder !== undefined) cells[0] = this.recorder(segment, context, slot);
    return cells;
  }

  holdersOf(place: number): Iterable<View> {
    const holders = this.holders.get(place);
    return holders === undefined ? [] : holders instanceof Set ? holders : [holders];
  }

  hold(place: number, view: View): void {
    const holders = this.holders.get(place);
    if (holders instanceof Set) holders.add(view);
    else this.holders.set(place, holders === undefined ? view : new Set([holders, view]));
  }

  release(place: number, view: View): void {
    const holders = this.holders.get(place);
    if (holders instanceof Set && holders.size > 1) holders.delete(view);
    else this.holders.delete(place);
  }
}

function searchPlanOf({ plan, table }: ValidPlan, limit: number): RowsPlan {
  const fields = [{ kind: 'cells', name: 'cells', columns: [...table.key, ...table.partitionBy] }] as const;
  const search: RowsPlan = { kind: 'rows', table: table.index, where: plan.where, orderBy: [], limit, fields };
  if (plan.kind !== 'rows' || plan.limit === undefined) return search;
  return { ...search, orderBy: plan.orderBy, limitWithin: plan.limitWithin, sendOrder: true };
}
