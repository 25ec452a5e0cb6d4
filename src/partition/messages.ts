import type { Failure, WriteResult } from '../wire/requests.ts';
import type { Remembered, TableChange } from '../wire/transactions.ts';
import type { KeptSnapshot } from './kept-changes.ts';
import type { Mark } from './ledger.ts';

/** Bytes are a procedure's answer. */
export type Verdict = WriteResult | Remembered | Uint8Array | { readonly failure: Failure };

/** Which write of which client, and how it ended. */
export type Receipt = readonly [
  client: string,
  writeNumber: number,
  floor: number,
  verdict: Verdict,
  idempotencyKey: string | null,
];

/** A write that failed is logged too, with no changes, so that a late copy of it cannot succeed. */
export type Entry = readonly [
  partition: number,
  term: number,
  stamp: number,
  changes: readonly TableChange[],
  receipt: Receipt | null,
  mark?: Mark,
  /** The mark commits a load. Its whole segments stand in for the changes to their tables. */
  isLoad?: true,
];

/** The term of a log's last entry and the log's length. A term has one leader, so equal positions mean equal logs. */
export type Position = readonly [term: number, length: number];

interface Addressed {
  readonly partition: number;
  readonly term: number;
}

/** `attempt` ties an answer to its question, since a node can be dismissed and recruited again within a term. */
interface Levelling extends Addressed {
  readonly attempt: number;
}

export interface Snapshot {
  readonly position: Position;
  readonly segments: readonly Uint8Array[];
  readonly receipts: readonly Receipt[];
  readonly marks: readonly Mark[];
  readonly kept: KeptSnapshot | null;
}

/** An entry as analytics nodes get it. No entry from this one on has a stamp below `floor`. */
export type TailItem = readonly [
  term: number,
  floor: number,
  stamp: number,
  changes: Uint8Array | null,
  changesToSharedTables: Uint8Array | null,
];

export type TailState = readonly [from: Position, items: readonly TailItem[]];

export type LeaderMessage =
  | { readonly type: 'append'; readonly entries: Entry[] }
  | ({ readonly type: 'level'; readonly position: Position } & Levelling)
  | ({ readonly type: 'replace'; readonly snapshot: Snapshot; readonly tail: TailState | null } & Levelling)
  /** The encoded entries that follow `position`. */
  | ({ readonly type: 'catchUp'; readonly position: Position; readonly entries: readonly Uint8Array[] } & Levelling)
  | ({ readonly type: 'dismiss' } & Addressed);

export type FollowerMessage =
  /** Partition, term and log length, in threes. */
  | { readonly type: 'appended'; readonly positions: readonly number[] }
  | ({ readonly type: 'levelled'; readonly length: number } & Levelling)
  | ({ readonly type: 'diverged'; readonly position: Position } & Levelling)
  /** Why the sender's disk can take no more, or null once it can. */
  | { readonly type: 'room'; readonly noRoom: string | null };

export type PartitionMessage = LeaderMessage | FollowerMessage;
