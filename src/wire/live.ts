import type { Params, Plan } from '../plan/plan.ts';
import type { Cells } from '../schema/cell.ts';
import type { Failure } from './requests.ts';

// Live queries have a socket of their own to each node, so a slow subscriber holds up no call. A socket lasts for one
// generation of the map: the node closes it when any partition changes leader.

export const ORDER = { open: 0, close: 1, amend: 2 } as const;

/** Keys, laid end to end, that join or leave a parameter's list. */
export type Amendment = readonly [param: number, added: Cells, removed: Cells];

export type Order =
  /**
   * Asks for a plan's result over all that the node leads, and then for its changes. `keyParams` are the lists that may
   * be amended, each of which a dimension's key is tested against.
   */
  | readonly [kind: typeof ORDER.open, stream: number, plan: Plan, params: Params, keyParams: readonly number[]]
  | readonly [kind: typeof ORDER.close, stream: number]
  /** For a stream that has had its first batch. An empty batch answers it, at the stamp from which it is in effect. */
  | readonly [kind: typeof ORDER.amend, stream: number, amendments: readonly Amendment[]];

/** Asks for news through `stamp` at least. A frame with no orders and no new stamp is a ping. */
export type LiveRequest = readonly [generation: number, stamp: number, orders: readonly Order[]];

/**
 * One item of a node's part of a result. For a rows plan: the row's record as bytes, then its `orderBy` cells. For a
 * groups plan: `WHOLE_GROUP`, the group's cells and its partial results; or the position of a `distinct` measure, the
 * group's cells and one of its values.
 */
export type Item = Cells;

export const WHOLE_GROUP = -1;

/** From `stamp` on, each id has this item, or none. A stream's first batch has its whole result. */
export type Batch = readonly [stream: number, stamp: number, ids: readonly number[], items: readonly (Item | null)[]];

/**
 * Every batch with a stamp up to `through` has now been sent, and is on all backups. `gaps` are pairs of stamps: the
 * batches do not add up to the result as it was at the first, nor at any later one below the second.
 */
export type News = readonly [
  through: number,
  gaps: readonly number[],
  batches: readonly Batch[],
  failures: readonly (readonly [stream: number, failure: Failure])[],
];

/** Equal for equal parameters. */
export function paramsName(params: Params): string {
  return JSON.stringify(params, (_, value: unknown) => {
    if (typeof value === 'bigint' || (typeof value === 'number' && !Number.isFinite(value))) return { of: `${value}` };
    return value;
  });
}
