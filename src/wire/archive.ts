import { GridError } from '../base/errors.ts';
import type { SchemaJSON } from '../schema/json.ts';
import type { Pinned } from './moments.ts';
import type { Failure } from './requests.ts';

/** One table's rows in one partition, as an object that holds the bytes of `encodeSegment`. */
export interface StoredSegment {
  /** A name among the schema's stored tables. */
  readonly table: string;
  readonly partition: number;
  readonly rows: number;
  readonly bytes: number;
  /** The SHA-256 of the object, in hexadecimal. */
  readonly hash: string;
  /** The id of the draft that uploaded it. */
  readonly draft: string;
}

/** A name that is left out is the node's own choice, and a version the newest. */
export interface Chosen {
  readonly name?: string | undefined;
  readonly version?: number | undefined;
}

/** `take` gives a `BackupTaken` and `describe` a `Restorable`. The others give what their `Backups` call does. */
export interface Task extends Chosen {
  readonly kind: 'take' | 'list' | 'verify' | 'remove' | 'describe';
  readonly keep?: number | undefined;
  readonly full?: boolean | undefined;
}

/** Has a node upload these partitions as they were at a pinned moment. It gives all their `StoredSegment`s. */
export interface UploadTask {
  readonly kind: 'upload';
  /** Of the schema, as the manifest will have it. */
  readonly version: number;
  readonly partitions: readonly number[];
  readonly pinned: Pinned;
  readonly name: string;
  readonly draft: string;
  /** Those of their segments that are in the bucket already. */
  readonly reusable: readonly StoredSegment[];
}

/** The first order with this id starts the task. Each waits a little for it, and answers null if it still runs. */
export interface JobOrder {
  readonly job: string;
  readonly task: Task | UploadTask;
}

/** What `ASK.archive` answers. A failure of the bucket is not one of the request, which the link would reword. */
export type ArchiveAnswer<Result> = { readonly result: Result } | { readonly failure: Failure };

/** Its leader runs every `Task` and the schedule, so one node at a time does. */
export const JOB_PARTITION = 0;
export const LONGEST_POLL_MS = 1000;

export interface BackupInfo {
  readonly name: string;
  readonly version: number;
  /** The moment that it shows. */
  readonly takenAt: Date;
  /** The id of the cluster that took it. */
  readonly cluster: string;
  readonly partitions: number;
  /** Of the schema's own tables, not counting history or unique entries. */
  readonly rows: number;
  readonly bytes: number;
  /** What it added to the bucket. It shares the rest with earlier backups. */
  readonly uploadedBytes: number;
}

export interface DamagedBackup {
  readonly name: string;
  readonly version: number;
  /** What is wrong with its manifest. */
  readonly damage: string;
}

export interface BackupTaken extends BackupInfo {
  /** The versions that retention removed. */
  readonly removed: readonly number[];
  /** Why old backups or their segments could not be removed, if so. The new backup is whole all the same. */
  readonly retentionFailure: string | null;
}

/** Retention takes a version's segments after its manifest, so that their absence is then no damage. */
export function versionRemoved(kind: string, name: string, version: number): GridError {
  return new GridError('NOT_FOUND', `version ${version} of the ${kind} ${name} was removed while it was being read`);
}

export interface Restorable {
  readonly info: BackupInfo;
  readonly schema: SchemaJSON;
  readonly tables: readonly string[];
  readonly segments: readonly StoredSegment[];
}
