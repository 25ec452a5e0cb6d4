import type { SchemaModel } from '../../schema/model.ts';
import type { ClusterMap } from '../../wire/cluster-map.ts';
import type { Rights } from '../../wire/rights.ts';

/** What the rules know of a token's session. */
export interface Asker {
  readonly rights: Rights;
  readonly schema: SchemaModel;
  readonly map: ClusterMap;
  /** Notes a plan, for `requirePlan`. */
  prepare(planId: number, plan: unknown): void;
  /** Throws unless the plan was prepared, and every table that it reads may be read. */
  requirePlan(planId: number): void;
  /** An idempotency key or transaction id as the cluster knows it. What is no text is left for the handler to refuse. */
  marked<Name>(name: Name): Name;
  /** Answers an `ASK.holders` as a home does that cannot tell. */
  withholdHolders(id: number): void;
}
