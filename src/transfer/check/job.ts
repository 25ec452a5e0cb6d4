import type { ErrorCode } from '../../base/errors.ts';
import type { StoredSegment } from '../../persistence/objects/manifest.ts';
import type { BucketOptions } from '../../platform/buckets.ts';
import type { SchemaJSON } from '../../schema/json.ts';
import type { Provenance } from '../export-record.ts';
import type { Input } from '../folder.ts';
import type { FileFormat, Stretch } from '../read/records.ts';
import type { Extent, Spill } from './spill.ts';

// Plain data, since it crosses to other processes.

/** The version of a dataset that the inputs change. */
export interface Base {
  readonly bucket: BucketOptions;
  readonly name: string;
  readonly segments: readonly StoredSegment[];
}

/** What all tasks of one check share. */
export interface Job {
  readonly schema: SchemaJSON;
  readonly partitions: number;
  readonly format: FileFormat;
  /** Segments are to be in key order and hashed, so that equal rows are known again. */
  readonly isCanonical: boolean;
  readonly base: Base | undefined;
  /** Tables with rows in a cluster, which may have a target that the inputs lack. */
  readonly live: readonly string[];
  /** A row with a problem is left out, and the check goes on. */
  readonly rejects: boolean;
  readonly scratch: string;
}

/** What one task reads. */
export interface Piece extends Input {
  /** Rises with the files, and within each with the records. */
  readonly number: number;
  readonly stretch: Stretch;
  readonly provenance: Provenance;
}

/** The waves that follow reading. Each takes the spills of all before it, one partition at a time. */
export type Wave = 'locate' | 'merge' | 'verify';

/** What earlier tasks have left: their lists, and the origins of the rows in them that no longer count. */
export interface Findings {
  readonly spills: readonly Spill[];
  readonly rejected: ReadonlySet<number>;
}

export type Task = { readonly spillPath: string } & (
  | { readonly wave: 'read'; readonly piece: Piece }
  | ({ readonly wave: Wave; readonly partitions: readonly number[] } & Findings)
);

/** A segment that the inputs touched, in the scratch folder. Only a canonical one has a hash. */
export interface Rewritten extends Omit<StoredSegment, 'draft'>, Extent {}

/** An origin is a piece's number and that of a record in it, as one number. 0 stands for a row of the base. */
export interface Problem {
  readonly code: ErrorCode;
  readonly origin: number;
  readonly cause: string;
  readonly column?: string;
  /** A second place, which is to complete `cause`. */
  readonly rival?: number;
}

export interface Report {
  /** The one that comes first in the files, or all where the job rejects rows. */
  readonly problems: readonly Problem[];
  readonly problemCount: number;
}

export interface PieceSummary {
  readonly records: number;
  /** Its decimal mark and date order, where its values settled them. */
  readonly conventions: readonly (string | undefined)[];
}

export interface TaskResult extends Report {
  readonly spill: Spill;
  readonly rewritten: readonly Rewritten[];
  readonly summary: PieceSummary | undefined;
}

/** How a task is watched. It advances by bytes while it reads, and then by partitions. */
export interface Supervision {
  readonly signal?: AbortSignal;
  advance(amount: number): void;
}

export const RECORDS_A_PIECE = 2 ** 36;
