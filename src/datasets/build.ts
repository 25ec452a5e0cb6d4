import { GridError, messageOf } from '../base/errors.ts';
import { LIMITS } from '../base/limits.ts';
import { checkOptionNames, checkWholeNumber, invalidOption } from '../base/options.ts';
import { mapParallel } from '../base/parallel.ts';
import { validateSchema } from '../client/agree-schema.ts';
import { DEFAULT_PARTITIONS } from '../node/node-options.ts';
import { newestWhole } from '../persistence/objects/backup-shelf.ts';
import { Draft } from '../persistence/objects/draft.ts';
import { collectGarbage } from '../persistence/objects/garbage.ts';
import type { Manifest, StoredSegment } from '../persistence/objects/manifest.ts';
import { type Series, TRANSFERS } from '../persistence/objects/series.ts';
import type { BucketOptions } from '../platform/buckets.ts';
import { realHost } from '../platform/host.ts';
import { buildModel } from '../schema/build-model.ts';
import type { Schema } from '../schema/define.ts';
import type { SchemaModel } from '../schema/model.ts';
import { CHECK_OPTIONS, type Checked, type CheckOptions, withCheckedRows } from '../transfer/check/check-files.ts';
import type { Rewritten } from '../transfer/check/job.ts';
import { fileError } from '../transfer/file-error.ts';
import { type Input, inputsIn } from '../transfer/folder.ts';
import type { FileFormat } from '../transfer/table-file.ts';
import { datasetToBuild } from './location.ts';
import { type DatasetVersion, describeVersion } from './versions.ts';

const OPTIONS = ['name', 'schema', 'from', 'partitions', 'keep', 'format', ...CHECK_OPTIONS];

export interface BuildOptions extends CheckOptions {
  /** By default the bucket's only dataset, or else the last part of the bucket's address. */
  readonly name?: string;
  /** It may have tables with no file, which stay live. By default that of the dataset's newest version. */
  readonly schema?: Schema;
  /** The files are changes to this version. `latest` fails if another build adds a version first. */
  readonly from?: number | 'latest';
  /** As in the clusters that will serve it. By default as in the newest version, or else 256. */
  readonly partitions?: number;
  /** Afterwards, remove all but this many versions. No cluster can roll back to one that is removed. */
  readonly keep?: number;
  readonly format?: FileFormat;
}

/** Makes a dataset's next version from a folder of files named after their tables. A failure makes none. */
export async function buildDataset(
  folder: string,
  bucket: BucketOptions,
  options: BuildOptions = {},
): Promise<DatasetVersion> {
  checkOptions(options);
  const series = await datasetToBuild(bucket, options.name, options.signal);
  const earlier = await earlierVersion(series, options);
  const base = options.from === undefined ? undefined : earlier;
  const schema = options.schema?.toJSON() ?? earlier!.schema;
  const partitions = options.partitions ?? earlier?.partitions ?? DEFAULT_PARTITIONS;
  const model = buildModel(schema);
  const inputs = await inputsIn(model, folder, true);
  const tables = heldTables(model, inputs, base);
  const subject = {
    schema,
    partitions,
    format: options.format ?? {},
    isCanonical: true,
    live: [],
    rejects: false,
    base: base && { bucket, name: series.name, segments: base.segments },
  };
  const manifest = await withCheckedRows(subject, inputs, options, (checked) =>
    Draft.during(series, earlier, realHost.random, async (draft) => {
      const segments = await storeSegments(draft, base, checked, options.signal);
      const contents = { createdAt: Date.now(), partitions, schema, tables, segments, origin: null };
      return draft.commit(contents, (newest) => {
        if (options.from !== 'latest' || newest === base!.version) return;
        throw new GridError(
          'CONFLICT',
          `the dataset ${series.name} got a newer version than ${base!.version} meanwhile`,
        );
      });
    }),
  );
  await tidy(series, options.keep ?? Infinity).catch((error: unknown) => {
    options.note?.(`the version is whole, but old files were not cleared away: ${messageOf(error)}`);
  });
  return describeVersion(series, manifest);
}

/** This also removes what a build that died has left. */
async function tidy(series: Series, keep: number): Promise<void> {
  for (const version of (await series.versions()).slice(0, -keep)) await series.remove(version);
  await collectGarbage(series);
}

function checkOptions(options: BuildOptions): void {
  checkOptionNames('buildDataset', options, OPTIONS);
  checkWholeNumber('partitions', options.partitions, 1, LIMITS.partitions);
  checkWholeNumber('keep', options.keep, 1, Number.MAX_SAFE_INTEGER);

  if (options.schema !== undefined) validateSchema(options.schema);
}

/** The version that is changed; for a whole build, the newest, whose segments it reuses where they are equal. */
async function earlierVersion(
  series: Series,
  { from, schema, partitions }: BuildOptions,
): Promise<Manifest | undefined> {
  if (from !== undefined) {
    const base = await series.manifest(from === 'latest' ? undefined : from);
    const isSameSchema = schema === undefined || JSON.stringify(schema) === JSON.stringify(base.schema);
    if (isSameSchema && (partitions ?? base.partitions) === base.partitions) return base;
    throw invalidOption('a version made from changes keeps the schema and the partitions of the one that it changes');
  }
  if (schema !== undefined) return newestWhole(series);
  if ((await series.versions()).length > 0) return series.manifest();
  throw invalidOption(`the first version of ${series.name} needs a schema`);
}

/** The names of the tables that the new version holds, those of unique entries included. */
function heldTables(model: SchemaModel, inputs: readonly Input[], base: Manifest | undefined): string[] {
  const names = new Set([...(base?.tables ?? []), ...inputs.map(({ table }) => table)]);
  for (const { table: name, path, deletes } of inputs) {
    const { references, ttlColumn } = model.tableByName.get(name)!;
    if (deletes && base === undefined) throw fileError({ path }, 'deletes need an earlier version; pass --from');
    if (ttlColumn !== undefined)
      throw fileError({ path }, `rows of ${name} expire, but a dataset never changes`, 'INVALID_SCHEMA');
    const outside = references.find(({ to }) => !names.has(to.name));
    if (outside === undefined) continue;
    const cause = `${name}.${outside.name} refers to ${outside.to.name}, which has no file`;
    throw fileError({ path }, `${cause}; a dataset holds every table that its tables refer to`, 'MISSING_REFERENCE');
  }
  const held = model.tables.filter(({ name }) => names.has(name));
  return held.flatMap((table) => [table, ...table.entryTables]).map(({ name }) => name);
}

async function storeSegments(
  draft: Draft,
  base: Manifest | undefined,
  { segments: rewritten, lists }: Checked,
  signal: AbortSignal | undefined,
): Promise<StoredSegment[]> {
  const placeOf = ({ partition, table }: Rewritten | StoredSegment): string => `${partition} ${table}`;
  const replaced = new Set(rewritten.map(placeOf));
  const known = new Map(draft.base?.segments.map((segment) => [segment.hash, segment]));
  const filled = rewritten.filter(({ rows }) => rows > 0);
  const stored = await mapParallel(filled, TRANSFERS, async (segment) => {
    signal?.throwIfAborted();
    const equal = known.get(segment.hash);
    // Building again is how a damaged dataset is mended.
    if (equal !== undefined && (await draft.series.hasIntact(equal))) return equal;
    return draft.series.upload(draft.id, segment, lists.spills.read(segment), segment.hash);
  });
  const kept = base?.segments.filter((segment) => !replaced.has(placeOf(segment))) ?? [];
  return [...kept, ...stored].sort((a, b) => a.partition - b.partition || (a.table < b.table ? -1 : 1));
}
