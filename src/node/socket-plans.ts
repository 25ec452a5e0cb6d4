import { GridError } from '../base/errors.ts';
import type { CompiledPlan } from '../engine/contract.ts';
import type { Params } from '../plan/plan.ts';
import type { PlanCache } from './plan-cache.ts';
import { malformed } from './serving.ts';

/** The plans that a client has prepared on one socket, by their ids. */
export class SocketPlans {
  /** Has gaps after a change of schema, until each plan is used again. */
  readonly compiled: (CompiledPlan | GridError | undefined)[] = [];
  private readonly cache: PlanCache;
  private readonly sources: unknown[] = [];
  private version: number = 0;

  constructor(cache: PlanCache) {
    this.cache = cache;
  }

  prepare(planId: number, source: unknown): void {
    this.sources[planId] = source;
    this.compiled[planId] = this.cache.prepare(source);
  }

  followSchema(version: number): void {
    if (version !== this.version) this.compiled.length = 0;
    this.version = version;
  }

  get(planId: number, params: Params): CompiledPlan {
    const source = Number.isInteger(planId) ? this.sources[planId] : undefined;
    if (source === undefined || !Array.isArray(params)) throw malformed('plan or parameters');
    const plan = (this.compiled[planId] ??= this.cache.prepare(source));
    if (plan instanceof GridError) throw plan;
    return plan;
  }
}
