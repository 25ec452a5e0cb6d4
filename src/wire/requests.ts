import type { ErrorCode } from '../base/errors.ts';
import type { Params, Plan } from '../plan/plan.ts';
import type { Cell, Cells } from '../schema/cell.ts';
import type { SchemaJSON } from '../schema/json.ts';
import type { AnalyticsReport, TailAsked } from './analytics.ts';
import type { ChangesAsked } from './changes.ts';
import type { ClusterMap } from './cluster-map.ts';
import type { JobStep, ProcedureCall } from './code.ts';
import type { InspectOrder } from './inspect.ts';
import type { LoadStep, Publication } from './loads.ts';
import type { MigrateOrder } from './migrations.ts';
import type { PinOrder, When } from './moments.ts';
import type { TransactionStep } from './transactions.ts';

export const WIRE_VERSION = 1;

/** The first frame on any socket, as one msgpack value. A node answers a client's with a `Greeting`. */
export type Hello = { readonly wire: number; readonly token: string | null } & (
  | { readonly role: 'client'; readonly client: string; readonly isLive?: true }
  | { readonly role: 'peer'; readonly cluster: string; readonly from: Incarnation; readonly to: Incarnation }
);

export type Incarnation = readonly [id: string, since: number];

/** After a failure the node closes the socket. */
export type Greeting = { readonly node: string; readonly map: ClusterMap } | { readonly failure: Failure };

/**
 * Every later frame from a client, as one msgpack value. `stamp` is the highest that the client has seen. `floor` is
 * the lowest write number that it still waits for: lower ones are never applied again. A frame with no requests is a
 * ping, and gets an empty reply frame.
 */
export type RequestFrame = readonly [epoch: number, stamp: number, floor: number, requests: readonly Request[]];

export const ASK = {
  prepare: 0,
  get: 1,
  read: 2,
  write: 3,
  holders: 4,
  map: 5,
  schema: 6,
  status: 7,
  drain: 8,
  archive: 9,
  changes: 10,
  pin: 11,
  load: 12,
  migrate: 13,
  call: 15,
  job: 16,
  cancel: 17,
  inspect: 18,
  tail: 19,
} as const;

/** `id` is a 32-bit number that the reply repeats. */
export type Request =
  /** Names a plan for this socket. It has no reply: a plan that is refused fails the requests that use it. */
  | readonly [ask: typeof ASK.prepare, planId: number, plan: Plan]
  /** Runs a rows plan, with no order or limit, on whole keys laid end to end. Answer: a record or null for each. */
  | readonly [
      ask: typeof ASK.get,
      id: number,
      planId: number,
      keys: Cells,
      params: Params,
      when?: When | null,
      partitions?: readonly number[],
    ]
  /**
   * Runs a plan over these partitions, all or none; null means all those that the node leads at the frame's epoch.
   * A node that cannot keep up runs a client's reads of the lowest `rank` first, so that nodes choose the same ones.
   */
  | readonly [
      ask: typeof ASK.read,
      id: number,
      planId: number,
      partitions: readonly number[] | null,
      params: Params,
      when: When | null,
      rank?: number,
    ]
  /** Answer: a `WriteResult`. Every attempt at a write has the same `writeNumber`, which makes it apply once. */
  | readonly [
      ask: typeof ASK.write,
      id: number,
      writeNumber: number,
      partition: number,
      mutation: Mutation | TransactionStep,
      idempotencyKey?: string,
    ]
  /** Asks the home of dimension keys, laid end to end, where facts can refer to them. Answer: `Holders & Interval`. */
  | readonly [ask: typeof ASK.holders, id: number, table: number, keys: Cells]
  /** Answer: the node's `ClusterMap`, or null if that is the one of `knownEpoch`. */
  | readonly [ask: typeof ASK.map, id: number, knownEpoch?: number]
  /** Gives a cluster that has no schema this one. Answer: a `ClusterMap` with a schema, perhaps another. */
  | readonly [ask: typeof ASK.schema, id: number, schema: SchemaJSON]
  /** Answer: a `NodeReport`. */
  | readonly [ask: typeof ASK.status, id: number]
  /** Tells this node to hand its partitions over and stop. Answer: null, once it has begun. */
  | readonly [ask: typeof ASK.drain, id: number]
  /** Work with the node's bucket, which `wire/archive.ts` describes. */
  | readonly [ask: typeof ASK.archive, id: number, order: unknown]
  /** Reads the change feed. Answer: a `ChangesAnswer`. */
  | readonly [ask: typeof ASK.changes, id: number, partitions: readonly number[], asked: ChangesAsked]
  /** Runs a procedure, once as a write does. Answer: the bytes of a `CallAnswer`. */
  | readonly [
      ask: typeof ASK.call,
      id: number,
      writeNumber: number,
      partition: number,
      call: ProcedureCall,
      idempotencyKey: string | null,
    ]
  /** Answer: a `JobAnswer`. */
  | readonly [ask: typeof ASK.job, id: number, step: JobStep]
  /** A step of a publish or a restore. */
  | readonly [ask: typeof ASK.load, id: number, partition: number, step: LoadStep]
  /** What `wire/inspect.ts` describes. */
  | readonly [ask: typeof ASK.inspect, id: number, order: InspectOrder]
  /** The client no longer waits for the request with this id. It has no reply, but that request still gets one. */
  | readonly [ask: typeof ASK.cancel, id: number]
  /** An analytics node asks what follows in the logs. Answer: a `TailPiece`. */
  | readonly [ask: typeof ASK.tail, id: number, asked: TailAsked]
  /** A step of a migration, at the partition's leader. */
  | readonly [ask: typeof ASK.migrate, id: number, partition: number, order: MigrateOrder]
  /** Answer: a `MemberClock`. */
  | readonly [ask: typeof ASK.pin, id: number, order: PinOrder];

export type Asking<Ask> = Extract<Request, readonly [Ask, ...unknown[]]>;

export const MUTATE = { insert: 0, put: 1, update: 2, upsert: 3, delete: 4 } as const;

/** One atomic change to one partition. Rows are whole, in the cluster's column order, with defaults filled in. */
export type Mutation =
  /** The first batch is the table that was called; the others are its nested child facts. */
  | readonly [kind: typeof MUTATE.insert, batches: readonly RowBatch[], returning: boolean]
  /** A row that exists keeps its cells in the `keep` columns. Of two rows with one key, the later wins. */
  | readonly [kind: typeof MUTATE.put, batch: RowBatch, keep: readonly number[], returning: boolean]
  /** A `key` target that is absent fails with NOT_FOUND. */
  /** A list for `returning` counts as true, and names the columns that the caller will read. */
  | readonly [
      kind: typeof MUTATE.update,
      table: number,
      target: Target,
      edits: readonly Edit[],
      returning: boolean | readonly number[],
    ]
  /** Inserts the row, or applies the edits to the one that has its key. Always returns the stored row. */
  | readonly [kind: typeof MUTATE.upsert, table: number, row: Cells, edits: readonly Edit[]]
  | readonly [kind: typeof MUTATE.delete, table: number, target: Target];

export type RowBatch = readonly [table: number, rows: readonly Cells[]];

/**
 * With `key`: that row. It fails with PRECONDITION_FAILED if the row is there and `where` rejects it, and with
 * CONFLICT if its stamp is not `stamp`. Without `key`: every row of the partition that passes `where`.
 */
export interface Target {
  readonly key?: Cells;
  readonly stamp?: number;
  /** A rows plan prepared on this socket, of which only the filter counts. */
  readonly where?: readonly [planId: number, params: Params];
}

/** `add` takes a cell at the column's scale, and leaves null as it is. */
export type Edit = readonly [column: number, how: 'set' | 'add', cell: Cell];

/** Rows of the called table that were written or deleted; with `returning`, the stored rows of every batch too. */
export type WriteResult = number | readonly [count: number, batches: readonly RowBatch[]];

export interface Holders {
  readonly epoch: number;
  /** Under the map of `epoch`, only these nodes lead facts that refer to the keys. Null if the home cannot tell yet. */
  readonly nodes: readonly string[] | null;
}

export interface NodeReport {
  readonly epoch: number;
  /** It has a lease, and what it leads is served, fully backed up and where the ring wants it. */
  readonly settled: boolean;
  readonly rssBytes: number;
  /** Absent for a node that takes no writes. */
  readonly memory?: MemoryReport;
  /** Messages of connected replication that it has sent to other nodes. */
  readonly joinMessages: number;
  readonly tables: readonly TableReport[];
  readonly analytics: readonly AnalyticsReport[];
  /** Empty except at the leader of the partition that knows. */
  readonly datasets: readonly Publication[];
}

export interface MemoryReport {
  readonly usedBytes: number;
  readonly maxBytes: number;
  /** Writes to the partitions that it leads or backs up fail with OUT_OF_MEMORY. */
  readonly full: boolean;
}

/** In schema order. `copyBytes` is the part of `bytes` that copies take. */
export interface TableReport {
  readonly led: number;
  readonly backedUp: number;
  readonly copies: number;
  readonly bytes: number;
  readonly copyBytes: number;
}

export const OUTCOME = {
  /** The payload is the answer. */
  ok: 0,
  /** The payload is a `Failure`, and final. */
  failed: 1,
  /** This attempt did nothing, and another may succeed, perhaps under a newer map. The payload says why, as text. */
  refused: 2,
  /** The node lost the partition after applying the write. Another attempt finds out whether it survived. */
  interrupted: 3,
} as const;

export type Outcome = (typeof OUTCOME)[keyof typeof OUTCOME];

/** `row` is the offender's position in the first batch of an insert or put. A transaction is told its key. */
export type Failure = readonly [code: ErrorCode, message: string, row?: number | readonly [table: number, key: Cells]];
