import { setTimeout as sleep } from 'node:timers/promises';
import { checkOptionNames, checkWholeNumber, invalidOption } from '../base/options.ts';
import { validateSchema } from '../client/agree-schema.ts';
import type { MigrateOptions } from '../client/api-migrate.ts';
import type { Grid, ReadsFrom } from '../client/api.ts';
import { connectThrough } from '../client/connect.ts';
import { ARCHIVE_OPTIONS, archiveFor, type ArchiveOptions } from '../platform/archive.ts';
import { loadRoutines, type ModuleOptions } from '../platform/modules.ts';
import type { Schema } from '../schema/index.ts';
import { openGridFolder } from './grid-folder.ts';
import { loadSql } from './load-sql.ts';
import { type ClusterShape, LocalCluster } from './local-cluster.ts';

const MOST_NODES = 64;

export interface OpenGridOptions<S extends Schema> extends ClusterShape, ArchiveOptions, ModuleOptions {
  readonly schema: S;
  /** A folder in which the grid is kept, and found again. Without one, it is in memory only. */
  readonly dir?: string;
  /** If the folder has another schema, migrate it to this one, with these options. */
  readonly migrate?: boolean | Pick<MigrateOptions, 'allowDrop' | 'renames'>;
  /** Where reads outside transactions go. Default: serving. */
  readonly reads?: ReadsFrom;
}

/** Runs a grid in this process. It keeps the process alive until it is closed. */
export async function openGrid<S extends Schema>(options: OpenGridOptions<S>): Promise<Grid<S>> {
  checkOptionNames('openGrid', options, [
    'schema',
    'dir',
    'migrate',
    'module',
    'nodes',
    'analytics',
    'reads',
    'backups',
    'partitions',
    'maxMemory',
    ...ARCHIVE_OPTIONS,
  ]);
  checkWholeNumber('nodes', options.nodes, 1, MOST_NODES);
  checkWholeNumber('analytics', options.analytics, 0, MOST_NODES);
  if (options.reads === 'analytics' && !options.analytics)
    throw invalidOption("reads: 'analytics' needs analytics: 1 or more");
  validateSchema(options.schema);

  const { dir, nodes = 1 } = options;
  const archive = await archiveFor(options);
  const routines = await loadRoutines(options);
  const folder = dir === undefined ? undefined : await openGridFolder(dir, nodes);
  let cluster: LocalCluster | undefined;
  let grid: Grid | undefined;
  const stop = async (): Promise<void> => {
    await cluster?.stop();
    await folder?.release();
  };
  try {
    cluster = new LocalCluster(options, { folder, archive, routines });
    await cluster.start();
    grid = await connectThrough(cluster.host, cluster.urls, {
      schema: options.schema,
      reads: options.reads,
      migrate: options.migrate,
      onClose: stop,
      loadSql,
    });
    while (!(await grid.status()).healthy) {
      cluster.checkWhole();
      await sleep(1);
    }
    if (options.analytics) await cluster.startAnalytics(options.analytics);
    return grid as unknown as Grid<S>;
  } catch (error) {
    await (grid?.close() ?? stop());
    throw error;
  }
}
