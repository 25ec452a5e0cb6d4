import { GridError } from '../base/errors.ts';
import { checkOptionNames } from '../base/options.ts';
import {
  type BackupInfo,
  type BackupTaken,
  type DamagedBackup,
  JOB_PARTITION,
  type Restorable,
  type StoredSegment,
  versionRemoved,
} from '../wire/archive.ts';
import type { Failure } from '../wire/requests.ts';
import type { CallOptions } from './cluster-link.ts';
import type { Link } from './link/link.ts';
import { restoreSegments } from './loads/load-segments.ts';
import { runJob } from './run-job.ts';

export type { BackupInfo, BackupTaken, DamagedBackup };

/** `timeoutMs` bounds each wait for the cluster, not the whole call. */
export interface BackupsOptions extends CallOptions {
  /** Default: the nodes' backup name. Where they have none: `main` to take one, else the only name in the bucket. */
  readonly name?: string | undefined;
}

export interface TakeOptions extends BackupsOptions {
  /** Afterwards, remove all but this many of the cluster's backups of this name. Default: as the nodes were told. */
  readonly keep?: number | undefined;
  /** Upload every segment, also those that the bucket has. */
  readonly full?: boolean | undefined;
}

export interface VersionOptions extends BackupsOptions {
  /** Default: the newest. */
  readonly version?: number | undefined;
}

/** The backups in a bucket. */
export interface Backups {
  /** Stores one moment of the cluster, with every write that was acknowledged before this call. */
  take(options?: TakeOptions): Promise<BackupTaken>;
  /** By name, then oldest first. Without a name, all of them. */
  list(options?: BackupsOptions): Promise<(BackupInfo | DamagedBackup)[]>;
  /** Loads a backup whole, or not at all. It fails with PRECONDITION_FAILED if the cluster has any row. */
  restore(options?: VersionOptions): Promise<BackupInfo>;
  /** Reads all of a backup, and fails with DATA_DAMAGED at an object that is missing or damaged. */
  verify(options?: VersionOptions): Promise<BackupInfo>;
  /** Removes a backup other than the newest, and the segments that only it needed. */
  remove(options: VersionOptions & { readonly version: number }): Promise<void>;
}

const OWN_OPTIONS: Readonly<Record<keyof Backups, readonly string[]>> = {
  take: ['keep', 'full'],
  list: [],
  restore: ['version'],
  verify: ['version'],
  remove: ['version'],
};

/** The backups in the bucket that the cluster's nodes were started with. */
export function clusterBackups(link: Link): Backups {
  const run = async <Result>(call: keyof Backups, options: TakeOptions & VersionOptions = {}): Promise<Result> => {
    const { name, version, keep, full } = checkBackupOptions(call, options);
    return runJob(
      link,
      JOB_PARTITION,
      { kind: call === 'restore' ? 'describe' : call, name, version, keep, full },
      options,
    );
  };
  return {
    take: (options) => run('take', options),
    list: (options) => run('list', options),
    verify: (options) => run('verify', options),
    remove: (options) => run('remove', options),
    async restore(options = {}) {
      const backup = await run<Restorable>('restore', options);
      const { name, version, partitions } = backup.info;
      if (partitions !== link.map.partitions.length) {
        const cause = `the backup has ${partitions} partitions and the cluster has ${link.map.partitions.length}`;
        const remedies = `start a cluster with --partitions ${partitions}, or give the restore the bucket too (--bucket)`;
        throw new GridError('SCHEMA_MISMATCH', `${cause}; ${remedies}, so that it can deal the rows out anew`);
      }
      const series = { kind: 'backup', name } as const;
      let listed: Promise<(BackupInfo | DamagedBackup)[]> | undefined;
      const read = async (segment: StoredSegment, obstacle: Failure | null): Promise<never> => {
        if (obstacle !== null) throw new GridError(obstacle[0], `nothing was restored: ${obstacle[1]}`);
        listed ??= run('list', { name, signal: options.signal, timeoutMs: options.timeoutMs });
        const isThere = (await listed).some((each) => each.version === version);
        throw isThere ? missing(segment) : versionRemoved('backup', name, version);
      };
      await restoreSegments(link, { ...backup, partitions, series, read }, options);
      return backup.info;
    },
  };
}

/** A leader did not find the segment, and this side has no bucket to send it from. */
function missing({ table, partition, hash, draft }: StoredSegment): GridError {
  const segment = `the segment ${hash}-${draft} (table ${table}, partition ${partition})`;
  return new GridError('DATA_DAMAGED', `nothing was restored: ${segment} is missing from its leader's bucket`);
}

/** A mistyped `version` must not restore the newest backup instead. */
export function checkBackupOptions<Options extends object>(call: keyof Backups, options: Options): Options {
  checkOptionNames(`backups.${call}`, options, ['name', ...OWN_OPTIONS[call], 'signal', 'timeoutMs']);
  return options;
}
