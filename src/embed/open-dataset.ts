import { GridError } from '../base/errors.ts';
import { checkOptionNames, invalidOption } from '../base/options.ts';
import { validateSchema } from '../client/agree-schema.ts';
import type { Grid } from '../client/api.ts';
import { connectThrough } from '../client/connect.ts';
import { openLink } from '../client/link/link.ts';
import type { Manifest } from '../persistence/objects/manifest.ts';
import type { Series, SeriesKind } from '../persistence/objects/series.ts';
import { type BucketOptions, openBucket } from '../platform/buckets.ts';
import { type Schema, schemaFromJSON } from '../schema/index.ts';
import { checkSubset } from '../schema/subset.ts';
import { loadSql } from './load-sql.ts';
import { LocalClock } from './local-clock.ts';
import { LocalCluster } from './local-cluster.ts';

const KINDS: readonly SeriesKind[] = ['dataset', 'backup'];

export interface OpenDatasetOptions<S extends Schema> {
  /** A compatible subset of the stored schema. Without it, rows are untyped. */
  readonly schema?: S;
  /** Needed only where the bucket has both a dataset and backups that could be meant. */
  readonly kind?: SeriesKind;
  /** Default: the only one in the bucket. */
  readonly name?: string;
  /** Default: the newest. */
  readonly version?: number;
  readonly signal?: AbortSignal;
}

type Read = 'get' | 'getMany' | 'getBy' | 'find' | 'page' | 'scan' | 'count' | 'aggregate' | 'history' | 'explain';
type ReadsOf<Table> = Pick<Table, Read & keyof Table>;

/** One version of a dataset, or one backup, held in this process. */
export interface Dataset<S extends Schema = Schema> extends Pick<Grid<S>, 'schema' | 'sql' | 'close'>, AsyncDisposable {
  readonly kind: SeriesKind;
  readonly name: string;
  readonly version: number;
  readonly createdAt: Date;
  readonly tables: { readonly [Name in keyof Grid<S>['tables']]: ReadsOf<Grid<S>['tables'][Name]> };
}

/** Wall time stands still for the node, so that neither rows nor their history expire while they are being read. */
class StoppedClock extends LocalClock {
  private readonly time: number;

  constructor(time: number) {
    super();
    this.time = time;
  }

  override now(): number {
    return this.time;
  }
}

/** Loads a dataset or a backup into memory, with no cluster, and changes nothing in the bucket. Close it afterwards. */
export async function openDataset<S extends Schema = Schema>(
  bucket: BucketOptions,
  options: OpenDatasetOptions<S> = {},
): Promise<Dataset<S>> {
  checkOptionNames('openDataset', options, ['schema', 'kind', 'name', 'version', 'signal']);
  const { schema, kind, name, version, signal } = options;
  if (kind !== undefined && !KINDS.includes(kind)) throw invalidOption(`kind must be ${KINDS.join(' or ')}`);
  if (schema !== undefined) validateSchema(schema);
  const { Series } = await import('../persistence/objects/series.ts');
  const series = await Series.choose(await openBucket(bucket, signal), kind === undefined ? KINDS : [kind], name);
  const manifest = await series.manifest(version);
  if (schema !== undefined) checkSubset(schema.model, schemaFromJSON(manifest.schema).model);

  const cluster = new LocalCluster(
    { partitions: manifest.partitions },
    { clock: new StoppedClock(manifest.createdAt) },
  );
  try {
    await cluster.start();
    const host = { ...cluster.host, clock: new LocalClock() };
    const { restoreVersion } = await import('./restore-version.ts');
    const link = await openLink(host, cluster.urls, {});
    await restoreVersion(link, series, manifest, { signal }).finally(() => link.close());
    const grid = await connectThrough(host, cluster.urls, {
      schema,
      readOnly: true,
      loadSql,
      onClose: () => cluster.stop(),
    });
    return datasetOver(grid, series, manifest) as unknown as Dataset<S>;
  } catch (error) {
    await cluster.stop();
    throw error;
  }
}

function datasetOver(grid: Grid, { kind, name }: Series, { version, createdAt, tables: held }: Manifest): Dataset {
  const tables: Record<string, unknown> = Object.create(null);
  for (const [tableName, table] of Object.entries(grid.tables)) {
    const get = (): unknown => {
      if (held.includes(tableName)) return table;
      throw new GridError('NOT_FOUND', `the ${kind} ${name} does not hold the table ${tableName}`);
    };
    Object.defineProperty(tables, tableName, { get, enumerable: held.includes(tableName) });
  }
  const close = (): Promise<void> => grid.close();
  return {
    kind,
    name,
    version,
    createdAt: new Date(createdAt),
    schema: grid.schema,
    tables: Object.freeze(tables) as Dataset['tables'],
    sql: grid.sql,
    close,
    [Symbol.asyncDispose]: close,
  };
}
