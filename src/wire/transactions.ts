import type { Cells } from '../schema/cell.ts';
import type { Load } from './loads.ts';

/** Whole rows to store, and keys to delete. No key is in both, or in either twice. */
export type TableChange = readonly [table: number, puts: readonly Cells[], deletes: readonly Cells[]];

/** The stamp that each key's row must still have; 0 if there must be no row. */
export type Expected = readonly [table: number, keys: readonly Cells[], stamps: readonly number[]];

export type TableKeys = readonly [table: number, keys: readonly Cells[]];

/** One partition's share of a transaction. Each list names a table once at most. */
export type Part = readonly [
  changes: readonly TableChange[],
  /** The keys that are changed or were read. One that another's lock protects may be left out. */
  expected: readonly Expected[],
  /** The dimension rows that these puts refer to, and that the transaction stores in other partitions. */
  provided: readonly TableKeys[],
  /** The partitions that name a row of this one as provided. */
  referrers: readonly number[],
  /** Only in a part that a node made of staged segments. Its rows were checked as a whole, before. */
  load?: Load,
];

/**
 * Stands for reads that were not by bare key, and stayed in the partition: nothing in `tables`, here or among this
 * node's copies, has changed after `since`. Only for reads whose every dimension row was reached from a stored fact.
 */
export type Unchanged = readonly [tables: readonly number[], since: number, generation: number];

export const TRANSACT = { prepare: 5, clear: 6, commit: 7, abort: 8, renew: 9, recall: 10 } as const;

/** No write has it as its count. */
export const NOT_REMEMBERED = -1;

/**
 * Sent as a write's mutation. `id` names one attempt. Of two transactions that want one lock, only the one with the
 * lesser id may wait, so an id should begin with the time of the first attempt. A lost race fails with CONFLICT.
 */
export type TransactionStep =
  /**
   * Checks the part and locks its keys until `primary` decides; with `clears`, it does what `clear` does too. The node
   * gives that as true or false for a token's holder, and no one else. Answer: the least stamp at which it may commit.
   */
  | readonly [
      kind: typeof TRANSACT.prepare,
      id: string,
      primary: number,
      part: Part,
      version?: number,
      clears?: boolean,
    ]
  /**
   * For a prepared part that deletes rows of a dimension with referrers, once every part is prepared: makes sure that
   * nothing else refers to them. Answer: the least stamp at which it may commit.
   */
  | readonly [kind: typeof TRANSACT.clear, id: string]
  /**
   * Decides, at the primary, which tells the `others`; they must all be prepared and cleared. With a part it commits
   * above `stamp`; without, the primary is prepared too and it commits at `stamp` exactly. After a failure the client
   * aborts the prepared parts. Answer: the commit's stamp, or under an idempotency key a `Remembered`; 0, with nothing
   * done, if `unchanged` does not hold.
   */
  | readonly [
      kind: typeof TRANSACT.commit,
      id: string,
      others: readonly number[],
      stamp: number,
      part: Part | null,
      unchanged: Unchanged | null,
      result: Uint8Array | null,
      /** Here and in a prepare: the version of the schema that the part was made for. */
      version?: number,
    ]
  /** Unlocks a prepared part. Never send it once a commit may have succeeded. Answer: 0. */
  | readonly [kind: typeof TRANSACT.abort, id: string]
  /** Tells the primary that the client still lives. Send it every `RENEW_MS` from the first prepare on. Answer: 0. */
  | readonly [kind: typeof TRANSACT.renew, id: string]
  /** Answer: the `Remembered` or the plain write's result under the idempotency key, or `NOT_REMEMBERED`. */
  | readonly [kind: typeof TRANSACT.recall];

/** The attempt that first committed under an idempotency key, and the result that it gave. */
export interface Remembered {
  readonly id: string;
  readonly result: Uint8Array | null;
}

export const RENEW_MS = 500;
export const LONGEST_TRANSACTION_ID = 64;

export function isTransactionStep(mutation: readonly [number, ...unknown[]]): mutation is TransactionStep {
  return typeof mutation?.[0] === 'number' && mutation[0] >= TRANSACT.prepare;
}

export function partOf(step: TransactionStep): Part | null {
  return step[0] === TRANSACT.prepare ? step[3] : step[0] === TRANSACT.commit ? step[4] : null;
}
