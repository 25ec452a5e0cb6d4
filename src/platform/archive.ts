import type { ArchiveSurroundings } from '../node/archive/archivist.ts';
import type { Archiving } from '../node/serving.ts';
import { readDuration } from '../schema/duration.ts';
import { type BucketOptions, openBucket } from './buckets.ts';
import { checkWholeNumber, invalidOption } from '../base/options.ts';

export interface ArchiveOptions {
  /** Where backups go and datasets come from. Give every node of a cluster the same, and the same backup options. */
  readonly bucket?: BucketOptions | undefined;
  /** Tells this cluster's backups from others in the bucket. Default: `main`. */
  readonly backupName?: string | undefined;
  /** Take a backup this often, such as `'15m'`. */
  readonly backupEvery?: string | undefined;
  /** How many of the cluster's backups to keep. Default: all. */
  readonly backupKeep?: number | undefined;
  /** The most that a node keeps on its disk of what it has fetched from the bucket. Default: 1024. */
  readonly cacheMib?: number | undefined;
}

export const ARCHIVE_OPTIONS = ['bucket', 'backupName', 'backupEvery', 'backupKeep', 'cacheMib'] as const;

/** What `NodeOptions.archive` takes, for one node. Undefined without a bucket, and then nothing more is loaded. */
export async function archiveFor(
  options: ArchiveOptions,
): Promise<((surroundings: ArchiveSurroundings) => Archiving) | undefined> {
  const { backupName, backupEvery, backupKeep, cacheMib } = options;
  if (options.bucket === undefined) {
    if (ARCHIVE_OPTIONS.every((name) => options[name] === undefined)) return undefined;
    throw invalidOption('the options for backups and the cache need a bucket');
  }
  checkWholeNumber('backupKeep', backupKeep, 1, Number.MAX_SAFE_INTEGER);
  checkWholeNumber('cacheMib', cacheMib, 0, 2 ** 30);
  const stopped = new AbortController();
  const settings = {
    bucket: await openBucket(options.bucket, stopped.signal),
    backupName,
    backupEveryMs: backupEvery === undefined ? undefined : readDuration('the time between backups', backupEvery),
    backupKeep,
    cacheBytes: cacheMib === undefined ? undefined : cacheMib * 2 ** 20,
    onStop: (): void => stopped.abort(),
  };
  const { Archivist } = await import('../node/archive/archivist.ts');
  return (surroundings) => new Archivist(settings, surroundings);
}
