import type { ErrorCode } from '../base/errors.ts';

// A load replaces whole tables. Its segments are first staged at each partition's leader, which takes no lock and
// disturbs no reader. Each leader then prepares what it staged as its part of a transaction, which ends like any other.

/** One version of a dataset, as a cluster remembers it. */
export interface PublishedVersion {
  readonly version: number;
  /** Tells it from a version of the same number in a dataset that was built anew. */
  readonly build: string;
  /** Where its publisher read it: a folder or an S3 address. No node goes there. */
  readonly location: string;
}

export interface Publication extends PublishedVersion {
  readonly name: string;
  /** The tables that it fills, which take no writes. */
  readonly tables: readonly string[];
  /** Milliseconds since 1970, on the publisher's clock. */
  readonly publishedAt: number;
  /** What rolling back returns to, the latest first. */
  readonly earlier: readonly PublishedVersion[];
}

/** A dataset's row in one partition, as JSON. */
export interface PublishedRecord {
  /** The id of the load that wrote it. */
  readonly load: string;
  /** Hidden ones too. */
  readonly tables: readonly string[];
  /** Of each table's segment here; null for none. */
  readonly hashes: readonly (string | null)[];
  /** Only `PRIMARY` has it. */
  readonly publication: Publication | null;
}

/** The partition that decides each load, and that knows what is published. */
export const PRIMARY = 0;
export const PIECE_BYTES = 1024 * 1024;

export interface SegmentRef {
  readonly table: string;
  readonly partition: number;
  readonly bytes: number;
  readonly hash: string;
}

export interface Publishing {
  readonly dataset: string;
  /** The load that wrote the dataset's present record; null if there must be none. */
  readonly after: string | null;
  /** The tables that are published afterwards. With none, the record goes. */
  readonly tables: readonly string[];
  /** Live rows in those tables may be replaced. */
  readonly replacesLive: boolean;
  readonly publication: Publication | null;
}

export interface LoadOrder {
  /** Of the cluster's schema, as it was when the segments were found to fit it. */
  readonly version?: number;
  /** Their rows in the partition become those of `segments`. They include every table that they refer to. */
  readonly tables: readonly string[];
  readonly segments: readonly SegmentRef[];
  /** Where the segments may be in the node's own bucket. */
  readonly series: { readonly kind: 'backup' | 'dataset'; readonly name: string } | null;
  /** Null for a restore, which needs the tables empty and leaves them writable. */
  readonly publishing: Publishing | null;
}

/** Bytes of the segment at a position in the order's list. */
export type Piece = readonly [position: number, offset: number, bytes: Uint8Array];

export type Obstacle = readonly [code: ErrorCode, message: string];

/** A segment that the node lacks, how many of its bytes it has, and what went wrong at its own bucket. */
export type Wanted = readonly [position: number, offset: number, obstacle: Obstacle | null];

export type Staging =
  /** With none wanted, the node is still at work. */
  | { readonly wanted: readonly Wanted[] }
  | {
      readonly wanted: null;
      readonly changedRows: number;
      readonly fetchedBytes: number;
      readonly needsClearing: boolean;
    };

export const LOAD = { records: 0, stage: 1, prepare: 2, finish: 3 } as const;

/** Every step may be repeated. A leader that has lost what was staged asks for it again, or fails with CONFLICT. */
export type LoadStep =
  /** Answer: the partition's `PublishedRecord`s, once no load is prepared there. */
  | readonly [kind: typeof LOAD.records]
  /** Answer: a `Staging`. */
  | readonly [kind: typeof LOAD.stage, load: string, order: LoadOrder, pieces: readonly Piece[]]
  /** Answer: the least stamp at which the transaction may commit. */
  | readonly [kind: typeof LOAD.prepare, load: string, transaction: string]
  /** Frees what was staged. Answer: null, once the `committed` transaction is applied here. */
  | readonly [kind: typeof LOAD.finish, load: string, committed: string | null];

/** What a load's part has besides changed rows. Only nodes make one. */
export interface Load {
  /** The tables that nothing else may write, with each segment's `changes` and size when it was staged. */
  readonly tables: readonly (readonly [table: number, changes: number, size: number])[];
  /** Stored whole, where the partition has no row of the table. */
  readonly segments: readonly (readonly [table: number, bytes: Uint8Array])[];
  /** Its rows keep their stamps, which their history is dated by. */
  readonly isRestore: boolean;
}
