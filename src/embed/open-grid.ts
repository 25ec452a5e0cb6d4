import { setTimeout as sleep } from 'node:timers/promises';
import { validateSchema } from '../client/agree-schema.ts';
import type { Grid } from '../client/api.ts';
import { connectThrough } from '../client/connect.ts';
import { checkOptionNames, checkWholeNumber, invalidOption } from '../platform/options.ts';
import type { Schema } from '../schema/index.ts';
import { type ClusterShape, LocalCluster } from './local-cluster.ts';

const MOST_NODES = 64;

export interface OpenGridOptions<S extends Schema> extends ClusterShape {
  readonly schema: S;
}

/** Runs a grid in this process, in memory. It keeps the process alive until it is closed. */
export async function openGrid<S extends Schema>(options: OpenGridOptions<S>): Promise<Grid<S>> {
  if ('dir' in Object(options)) throw invalidOption('openGrid cannot keep a grid on disk: leave out "dir"');
  checkOptionNames('openGrid', options, ['schema', 'nodes', 'backups', 'partitions']);
  checkWholeNumber('nodes', options.nodes, 1, MOST_NODES);
  validateSchema(options.schema);

  const cluster = new LocalCluster(options);
  try {
    await cluster.start();
    const grid = await connectThrough(cluster.host, cluster.urls, {
      schema: options.schema,
      onClose: () => cluster.stop(),
    });
    while (!(await grid.status()).healthy) await sleep(1);
    return grid as unknown as Grid<S>;
  } catch (error) {
    await cluster.stop();
    throw error;
  }
}
