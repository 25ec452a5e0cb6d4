import { GridError } from '../base/errors.ts';
import { mapParallel } from '../base/parallel.ts';
import { sum } from '../base/sum.ts';
import type { CallOptions } from '../client/cluster-link.ts';
import { hasCode } from '../client/link/call-error.ts';
import type { Link } from '../client/link/link.ts';
import type { SegmentSet } from '../client/loads/load-segments.ts';
import type { Published, Version } from '../client/loads/publishing.ts';
import { withResplit } from '../embed/resplit.ts';
import { unlessDamaged } from '../persistence/objects/backup-shelf.ts';
import type { Manifest, StoredSegment } from '../persistence/objects/manifest.ts';
import { Series, TRANSFERS } from '../persistence/objects/series.ts';
import { type BucketOptions, openBucket } from '../platform/buckets.ts';
import type { DamagedBackup } from '../wire/archive.ts';
import { addressOf } from './location.ts';

export interface DatasetVersion {
  readonly name: string;
  readonly version: number;
  readonly builtAt: Date;
  readonly partitions: number;
  /** By table. */
  readonly rows: Readonly<Record<string, number>>;
  readonly segments: number;
  readonly bytes: number;
  /** The segments that its own build stored, and their size. It shares the others with an earlier version. */
  readonly written: number;
  readonly writtenBytes: number;
}

/** A version whose manifest cannot be read. */
export type DamagedVersion = DamagedBackup;

/** The versions of every dataset in the bucket: by name, then oldest first. */
export async function listDatasets(bucket: BucketOptions): Promise<(DatasetVersion | DamagedVersion)[]> {
  const listed: (DatasetVersion | DamagedVersion)[] = [];
  for (const series of await Series.all(await openBucket(bucket), 'dataset')) {
    const describe = async (version: number): Promise<typeof listed> => {
      const manifest = await unlessDamaged(series.find(version));
      if (manifest instanceof GridError) return [{ name: series.name, version, damage: manifest.message }];
      return manifest === undefined ? [] : [describeVersion(series, manifest)];
    };
    listed.push(...(await mapParallel(await series.versions(), TRANSFERS, describe)).flat());
  }
  return listed;
}

export function describeVersion({ name }: Series, manifest: Manifest): DatasetVersion {
  const { version, createdAt, partitions, schema, tables, segments, draft } = manifest;
  const written = segments.filter((segment) => segment.draft === draft);
  const visible = schema.tables.map((table) => table.name).filter((table) => tables.includes(table));
  const rowsOf = (table: string): number => sum(segments.map((each) => (each.table === table ? each.rows : 0)));
  const sizeOf = (some: readonly StoredSegment[]): number => sum(some.map(({ bytes }) => bytes));
  return {
    name,
    version,
    builtAt: new Date(createdAt),
    partitions,
    rows: Object.fromEntries(visible.map((table) => [table, rowsOf(table)])),
    segments: segments.length,
    bytes: sizeOf(segments),
    written: written.length,
    writtenBytes: sizeOf(written),
  };
}

/** Without a name, the bucket's only dataset; without a version, the newest. */
export interface VersionChoice extends CallOptions {
  readonly name?: string;
  readonly version?: number;
}

/** Lends `use` a version in as many partitions as the cluster has. */
export async function withVersion(
  link: Link,
  bucket: BucketOptions,
  choice: VersionChoice,
  use: (version: Version) => Promise<Published>,
): Promise<Published> {
  const opened = await openBucket(bucket, choice.signal);
  const location = addressOf(bucket);
  const series = await Series.choose(opened, ['dataset'], choice.name).catch((error: unknown) => {
    // A rollback looks in a place that its caller did not name.
    throw hasCode(error, 'NOT_FOUND') ? new GridError('NOT_FOUND', `${location}: ${error.message}`) : error;
  });
  const manifest = await series.manifest(choice.version);
  const { name } = series;
  const about = { name, version: manifest.version, build: manifest.draft, location };
  const set: SegmentSet<StoredSegment> = {
    ...manifest,
    series: { kind: 'dataset', name },
    read: (segment) => series.download(segment, manifest.version),
  };
  const { length } = link.map.partitions;
  if (length === manifest.partitions) return use({ ...set, ...about });
  return withResplit(set, length, (resplit) => use({ ...resplit, ...about }));
}
