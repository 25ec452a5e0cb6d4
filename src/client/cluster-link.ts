import type { Host } from '../base/host.ts';
import type { Params, Plan } from '../plan/plan.ts';
import type { Cells } from '../schema/cell.ts';
import type { ClusterMap } from '../wire/cluster-map.ts';
import type { Interval, MemberClock, PinOrder, When } from '../wire/moments.ts';
import type { Holders, Mutation, WriteResult } from '../wire/requests.ts';
import type { TransactionStep } from '../wire/transactions.ts';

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

export type KeysRead<T> = [
  statement: Statement,
  partitions: readonly number[],
  keys: readonly Cells[],
  params: Params,
  read: AnswerReader<T[]>,
  budget: Budget,
];

export type PartitionsRead<T> = [
  statement: Statement,
  partitions: readonly number[] | null,
  params: Params,
  read: AnswerReader<T>,
  budget: Budget,
];

/** The requests that a query's steps are made of. Those of a `Moment` all show one state of the cluster. */
export interface Reads {
  readonly map: ClusterMap;
  /** The highest epoch that any reply has carried. It may be ahead of `map`. */
  readonly latestEpoch: number;
  /** They are for an `asOf`. */
  readonly isHistoric?: boolean;
  budget(options: CallOptions | undefined): Budget;
  /** Keeps their snapshot from lapsing while nothing is being read. */
  renew?(): void;
  /** Many keys, one request a leader. `read` gives an entry for each key asked; the result is in the order of `keys`. */
  getMany<T>(...read: KeysRead<T>): Promise<T[]>;
  /** Answers that together cover each of `partitions` (null for all) exactly once. */
  read<T>(...read: PartitionsRead<T>): Promise<T[]>;
  /** Asks the keys' homes and merges their answers; `nodes` is null unless all could tell, at one epoch. */
  holders(table: number, keys: readonly Cells[], budget: Budget): Promise<Holders>;
}

/**
 * Gets requests to the leaders, through reconnects and changes of the map, until the budget runs out. Without a `When`,
 * each node's answer is of a moment of its own.
 */
export interface ClusterLink extends Reads {
  readonly host: Host;
  /** One key, at its partition's leader. The promise is the caller's own, so a keyed read needs no other. */
  get<T>(
    statement: Statement,
    partition: number,
    key: Cells,
    params: Params,
    read: AnswerReader<T>,
    budget: Budget,
  ): Promise<T>;
  getMany<T>(...read: [...KeysRead<T>, when?: When]): Promise<T[]>;
  read<T>(...read: [...PartitionsRead<T>, when?: When]): Promise<T[]>;
  holders(table: number, keys: readonly Cells[], budget: Budget): Promise<Holders & Interval>;
  /** It fails as soon as the member proves unreachable. */
  pin(member: string, order: PinOrder, budget: Budget): Promise<MemberClock>;
  /** Catches up with the map of some node that answers. */
  refreshMap(budget: Budget): Promise<ClusterMap>;
  /** Waits, but fails like any call when the budget runs out or the link closes. `subject` opens that message. */
  pause(delayMs: number, budget: Budget, subject: string): Promise<void>;
  /** Applies the mutation exactly once. */
  write(
    partition: number,
    mutation: Mutation | TransactionStep,
    budget: Budget,
    idempotencyKey?: string,
    filter?: WriteFilter,
  ): Promise<WriteResult>;
}
