import { GridError } from '../base/errors.ts';
import type { Host } from '../base/host.ts';
import type { MapView } from '../cluster/map-view.ts';
import type { Stamps } from '../cluster/stamps.ts';
import type { WorkQueue } from '../cluster/work-queue.ts';
import type { Responder } from '../commit/context.ts';
import type { Loads } from '../commit/loads/loads.ts';
import type { MutationValidator } from '../commit/mutation-validator.ts';
import type { Writes } from '../commit/writes.ts';
import type { Replication } from '../connected/replication.ts';
import type { Live } from '../live/live.ts';
import type { Leadership } from '../partition/leadership.ts';
import type { Leaderships } from '../partition/leaderships.ts';
import type { SeriesKind } from '../persistence/objects/series.ts';
import type { SchemaJSON } from '../schema/json.ts';
import type { Store } from '../storage/store.ts';
import type { StoredSegment } from '../wire/archive.ts';
import type { MigrateOrder } from '../wire/migrations.ts';
import type { ReplyFrameWriter } from '../wire/reply-frame.ts';
import type { NodeReport, Outcome } from '../wire/requests.ts';
import type { Feeder } from './analytics/feeder.ts';
import type { Routines } from './code/routines.ts';
import type { Intake } from './intake/open-requests.ts';
import type { QueryTurns } from './intake/query-turns.ts';
import type { Activity } from './observation/activity.ts';
import type { PlanCache } from './plan-cache.ts';
import type { Reading } from './reads/reading.ts';

/** What answering clients needs of an incarnation. */
export interface Serving {
  readonly options: { readonly host: Host; readonly routines?: Routines | undefined };
  readonly view: MapView;
  readonly work: WorkQueue;
  readonly stamps: Stamps;
  readonly store: Store;
  readonly leaderships: Leaderships;
  readonly replication: Replication;
  readonly writes: Writes;
  readonly loads: Loads;
  readonly live: Live;
  readonly reading: Reading;
  readonly feeder: Feeder;
  readonly validator: MutationValidator;
  readonly plans: PlanCache;
  readonly migrator: Migrating;
  readonly intake: Intake;
  /** The first epoch at which this node saw itself lead just the partitions that it leads now. */
  readonly leadsSince: number;
  /** Undefined for a node with no bucket. */
  readonly archivist: Archiving | undefined;
  /** Undefined for a node that counts nothing. */
  readonly activity: Activity | undefined;
  hasLease(): boolean;
  report(): NodeReport;
  /** Calls `done` once the map has a schema, this one or another. */
  proposeSchema(schema: SchemaJSON, done: () => void): void;
  /** Calls `done` once the map has a schema, or it is certain that no other member has just given it one. */
  settleSchema(done: () => void): void;
  drain(): void;
}

/** A node's part in changing the schema. */
export interface Migrating {
  /** A client whose frame is of an earlier epoch than this may not know the present schema. */
  readonly since: number;
  /** Answers an `ASK.migrate`. */
  handle(leadership: Leadership, replies: Replies, id: number, order: MigrateOrder): void;
}

/** A node's work with its bucket. */
export interface Archiving {
  /** Call only under a lease. */
  tick(node: Serving): void;
  /** Answers an `ASK.archive`. */
  handle(node: Serving, replies: Replies, id: number, order: unknown): void;
  /** From the node's cache, else its bucket; undefined if that lacks it. The arguments may be a client's. */
  segment(of: { kind: SeriesKind; name: string }, stored: StoredSegment): Promise<Uint8Array | undefined>;
  stop(): void;
}

/** Where one client's replies go. */
export interface Replies extends Responder {
  readonly frame: ReplyFrameWriter;
  readonly isClosed: boolean;
  /** Long work runs in these, a slice at a time. */
  readonly turns: QueryTurns;
  /** Why no more work should go into this request, such as that it was cancelled. */
  causeToStop(id: number): string | undefined;
  /** Ends the reply that `frame.begin` started. */
  end(mark: number, id: number, outcome: Outcome): void;
  replyEncoded(id: number, outcome: Outcome, payload: Uint8Array): void;
}

export const NOT_LEADER = 'the node does not lead the partition, or is handing it over';

export function malformed(part: string): GridError {
  return new GridError('INVALID_QUERY', `the request is malformed, in its ${part}`);
}
