import type { Params, Plan } from '../plan/plan.ts';
import type { Cells } from '../schema/cell.ts';
import type { ClusterMap } from '../wire/cluster-map.ts';
import type { Holders, Mutation, WriteResult } from '../wire/requests.ts';

export interface CallOptions {
  readonly signal?: AbortSignal;
  readonly timeoutMs?: number;
}

/** The one deadline and signal that every step and attempt of a user's call shares. */
export interface Budget {
  /** On the monotonic clock. */
  readonly deadline: number;
  readonly signal: AbortSignal | undefined;
}

/** Keep one object for each query shape: a socket prepares each once, by identity. */
export interface Statement {
  readonly plan: Plan;
}

/** Turns one node's answer into a value. It must not keep `frame`. */
export type AnswerReader<T> = (frame: Uint8Array, start: number, end: number) => T;

/** The filter of a conditional or bulk write. The link fills in the mutation's `Target.where` from it. */
export interface WriteFilter {
  readonly statement: Statement;
  readonly params: Params;
}

/** Gets requests to the leaders, through reconnects and changes of the map, until the budget runs out. */
export interface ClusterLink {
  readonly map: ClusterMap;
  budget(options: CallOptions | undefined): Budget;
  /** One key, at its partition's leader. The promise is the caller's own, so a keyed read needs no other. */
  get<T>(
    statement: Statement,
    partition: number,
    key: Cells,
    params: Params,
    read: AnswerReader<T>,
    budget: Budget,
  ): Promise<T>;
  /** Many keys, one request a leader. `read` gives an entry for each key asked; the result is in the order of `keys`. */
  getMany<T>(
    statement: Statement,
    partitions: readonly number[],
    keys: readonly Cells[],
    params: Params,
    read: AnswerReader<T[]>,
    budget: Budget,
  ): Promise<T[]>;
  /** Answers that together cover each of `partitions` (null for all) exactly once. */
  read<T>(
    statement: Statement,
    partitions: readonly number[] | null,
    params: Params,
    read: AnswerReader<T>,
    budget: Budget,
  ): Promise<T[]>;
  /** Asks the keys' homes and merges their answers; `nodes` is null unless all could tell, at one epoch. */
  holders(table: number, keys: readonly Cells[], budget: Budget): Promise<Holders>;
  /** The highest epoch that any reply has carried. It may be ahead of `map`. */
  readonly latestEpoch: number;
  /** Applies the mutation exactly once. */
  write(
    partition: number,
    mutation: Mutation,
    budget: Budget,
    idempotencyKey?: string,
    filter?: WriteFilter,
  ): Promise<WriteResult>;
}
