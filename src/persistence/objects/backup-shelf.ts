import type { Bucket } from '../../base/bucket.ts';
import { GridError } from '../../base/errors.ts';
import { mapParallel } from '../../base/parallel.ts';
import { sumBy } from '../../base/sum.ts';
import { hasCode } from '../../client/link/call-error.ts';
import type { BackupInfo, Chosen, DamagedBackup, Restorable } from '../../wire/archive.ts';
import { collectGarbage } from './garbage.ts';
import type { Contents, Manifest } from './manifest.ts';
import { Series, TRANSFERS } from './series.ts';

/** The backups in a bucket, and all that can be done with them without a cluster. */
export class BackupShelf {
  private readonly bucket: Bucket;

  constructor(bucket: Bucket) {
    this.bucket = bucket;
  }

  /** By name, then oldest first. */
  async list(name?: string): Promise<(BackupInfo | DamagedBackup)[]> {
    const all =
      name === undefined ? await Series.all(this.bucket, 'backup') : [new Series(this.bucket, 'backup', name)];
    return (await mapParallel(all, 1, listSeries)).flat();
  }

  async open({ name, version }: Chosen): Promise<{ series: Series; manifest: Manifest; info: BackupInfo }> {
    const series = await Series.choose(this.bucket, ['backup'], name);
    const manifest = await series.manifest(version);
    return { series, manifest, info: infoOf(series, manifest) };
  }

  async describe(chosen: Chosen): Promise<Restorable> {
    const { manifest, info } = await this.open(chosen);
    const { schema, tables, segments } = manifest;
    return { info, schema, tables, segments };
  }

  /** Reads every segment, and fails at one that is missing or damaged. */
  async verify(chosen: Chosen): Promise<BackupInfo> {
    const { series, manifest, info } = await this.open(chosen);
    const { segments, version } = manifest;
    await mapParallel(segments, TRANSFERS, async (segment) => (await series.download(segment, version)).length);
    return info;
  }

  async remove({ name, version }: Chosen): Promise<void> {
    const series = await Series.choose(this.bucket, ['backup'], name);
    const versions = await series.versions();
    if (version === undefined || !versions.includes(version)) {
      throw new GridError('NOT_FOUND', `the backup ${series.name} has no version ${version}`);
    }
    // Collecting garbage relies on a newest version whose number only rises.
    if (version === versions.at(-1)) {
      const cause = `version ${version} is the newest backup named ${series.name}; take another before removing it`;
      throw new GridError('PRECONDITION_FAILED', cause);
    }
    await series.remove(version);
    // Another damaged manifest only keeps the segments from being collected until it is removed too.
    await unlessDamaged(collectGarbage(series));
  }
}

/** Removes all but one cluster's `keep` newest backups, and returns their versions. Other clusters' backups stay. */
export async function retain(series: Series, cluster: string, keep: number): Promise<number[]> {
  const own = (await listSeries(series)).filter((backup) => 'cluster' in backup && backup.cluster === cluster);
  const surplus = own.slice(0, -keep).map(({ version }) => version);
  await mapParallel(surplus, TRANSFERS, (version) => series.remove(version));
  return surplus;
}

/** Undefined if there is none, or its manifest is damaged. */
export async function newestWhole(series: Series): Promise<Manifest | undefined> {
  const version = (await series.versions()).at(-1);
  const manifest = version === undefined ? undefined : await unlessDamaged(series.find(version));
  return manifest instanceof GridError ? undefined : manifest;
}

/** A backup that has stalled must not pass for newer than a later one, which retention would then remove. */
export async function refuseOvertaken(series: Series, { origin }: Contents): Promise<void> {
  const other = (await newestWhole(series))?.origin;
  if (other?.cluster === origin!.cluster && other.stamp > origin!.stamp)
    throw new GridError('CONFLICT', 'this backup took so long that a later one has been committed');
}

export function infoOf({ name }: Series, manifest: Manifest): BackupInfo {
  const { version, createdAt, origin, partitions, segments, draft } = manifest;
  const bytesOf = ({ bytes }: { readonly bytes: number }): number => bytes;
  return {
    name,
    version,
    takenAt: new Date(createdAt),
    cluster: origin?.cluster ?? '',
    partitions,
    // Only hidden tables have a dot in their names.
    rows: sumBy(segments, ({ table, rows }) => (table.includes('.') ? 0 : rows)),
    bytes: sumBy(segments, bytesOf),
    uploadedBytes: sumBy(
      segments.filter((segment) => segment.draft === draft),
      bytesOf,
    ),
  };
}

export async function unlessDamaged<Result>(pending: Promise<Result>): Promise<Result | GridError> {
  try {
    return await pending;
  } catch (error) {
    if (hasCode(error, 'DATA_DAMAGED')) return error;
    throw error;
  }
}

async function listSeries(series: Series): Promise<(BackupInfo | DamagedBackup)[]> {
  const found = await mapParallel(await series.versions(), TRANSFERS, async (version) => {
    const manifest = await unlessDamaged(series.find(version));
    if (manifest instanceof GridError) return { name: series.name, version, damage: manifest.message };
    return manifest === undefined ? [] : infoOf(series, manifest);
  });
  return found.flat();
}
