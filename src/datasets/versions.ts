import { mapParallel } from '../base/parallel.ts';
import { sum } from '../base/sum.ts';
import type { Version } from '../client/loads/publishing.ts';
import type { Manifest, StoredSegment } from '../persistence/objects/manifest.ts';
import { Series, TRANSFERS } from '../persistence/objects/series.ts';
import { type BucketOptions, openBucket } from '../platform/buckets.ts';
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

/** The versions of every dataset in the bucket: by name, then oldest first. */
export async function listDatasets(bucket: BucketOptions): Promise<DatasetVersion[]> {
  const listed: DatasetVersion[] = [];
  for (const series of await Series.all(await openBucket(bucket), 'dataset')) {
    const describe = async (version: number): Promise<DatasetVersion[]> => {
      const manifest = await series.find(version);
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

/** Without a name, of the bucket's only dataset; without a version, the newest. */
export async function openVersion(
  bucket: BucketOptions,
  name: string | undefined,
  version: number | undefined,
  signal: AbortSignal | undefined,
): Promise<Version<StoredSegment>> {
  const series = await Series.choose(await openBucket(bucket, signal), ['dataset'], name);
  const manifest = await series.manifest(version);
  return {
    ...manifest,
    name: series.name,
    build: manifest.draft,
    location: addressOf(bucket),
    series: { kind: 'dataset', name: series.name },
    read: (segment) => series.download(segment),
  };
}
