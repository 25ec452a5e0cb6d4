import { GridError, messageOf } from '../base/errors.ts';
import { compilePlan } from '../engine/compile.ts';
import type { CompiledPlan } from '../engine/contract.ts';
import type { Store } from '../storage/store.ts';
import { withWholeRows } from './whole-rows.ts';

const MOST_PLANS = 2048;

/** Compiled plans by shape, shared by a node's clients. */
export class PlanCache {
  private readonly store: Store;
  /** Least recently prepared first. */
  private readonly plans: Map<string, CompiledPlan> = new Map();

  constructor(store: Store) {
    this.store = store;
  }

  /** For another version of the schema. */
  clear(): void {
    this.plans.clear();
  }

  prepare(plan: unknown): CompiledPlan | GridError {
    try {
      const shape = JSON.stringify(plan);
      const compiled = this.plans.get(shape) ?? compilePlan(this.store, withWholeRows(this.store.schema, plan));
      this.plans.delete(shape);
      this.plans.set(shape, compiled);
      if (this.plans.size > MOST_PLANS) this.plans.delete(this.plans.keys().next().value!);
      return compiled;
    } catch (error) {
      return asQueryError(error);
    }
  }
}

/** A query changes nothing, so whatever goes wrong in one need only fail that query. */
export function asQueryError(error: unknown): GridError {
  return error instanceof GridError
    ? error
    : new GridError('INVALID_QUERY', `the node could not run it: ${messageOf(error)}`);
}
