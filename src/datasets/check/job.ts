import type { ErrorCode } from '../../base/errors.ts';
import type { StoredSegment } from '../../persistence/objects/manifest.ts';
import type { BucketOptions } from '../../platform/buckets.ts';
import type { SchemaJSON } from '../../schema/json.ts';
import type { Stretch } from '../../transfer/csv-records.ts';
import type { FileFormat } from '../../transfer/table-file.ts';
import type { Spill } from './spill.ts';

// Plain data, since it crosses to other processes.

/** A file of rows to store, or of keys to delete. */
export interface Input {
  readonly table: string;
  readonly path: string;
  readonly deletes: boolean;
}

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
  readonly base: Base | undefined;
  readonly scratch: string;
}

/** What one task reads: a whole file, or a stretch of its lines. */
export interface Piece extends Input {
  /** Rises with the files, and within each with the lines. */
  readonly number: number;
  readonly stretch: Stretch | undefined;
}

/** The waves that follow reading. Each takes the spills of all before it, one partition at a time. */
export type Wave = 'locate' | 'merge' | 'verify';

export type Task = { readonly spillPath: string } & (
  | { readonly wave: 'read'; readonly piece: Piece }
  | { readonly wave: Wave; readonly partitions: readonly number[]; readonly spills: readonly Spill[] }
);

/** A segment that the inputs touched, as a file in the scratch folder. */
export interface Rewritten extends Omit<StoredSegment, 'draft'> {
  readonly path: string;
}

/** An origin is a piece's number and a line in it, as one number. 0 stands for a row of the base. */
export interface Problem {
  readonly code: ErrorCode;
  readonly origin: number;
  readonly cause: string;
  /** A second place, which is to complete `cause`. */
  readonly rival?: number;
}

export interface TaskResult {
  readonly spill: Spill;
  readonly rewritten: readonly Rewritten[];
  /** The problem that comes first in the files, and how many there are. */
  readonly first: Problem | undefined;
  readonly problems: number;
  /** For a piece: its decimal mark and date order, where its values settled them. */
  readonly conventions: readonly (string | undefined)[];
}

export const LINES_A_PIECE = 2 ** 36;
