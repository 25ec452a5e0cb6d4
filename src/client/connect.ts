import { GridError } from '../base/errors.ts';
import type { Host } from '../base/host.ts';
import { keyReader, partitionPositions } from '../plan/keys.ts';
import { tableViews, type TableView } from '../plan/view.ts';
import type { Schema } from '../schema/define.ts';
import { describeValue } from '../schema/value-error.ts';
import { backupsOf } from '../wire/cluster-map.ts';
import { partitionOf } from '../wire/hash.ts';
import { agreeSchema, clusterSchema, validateSchema } from './agree-schema.ts';
import type { Grid, Location } from './api.ts';
import { clusterBackups } from './backups.ts';
import type { CallOptions } from './cluster-link.ts';
import { gridLinks } from './grid-links.ts';
import { openLink, type Link, type LinkOptions } from './link/link.ts';
import { readStatus } from './status.ts';
import { openTable } from './table.ts';

export interface GridOptions extends LinkOptions {
  readonly schema?: Schema;
  /** Runs once, when the grid has been closed. It does not run if connecting fails. */
  readonly onClose?: () => Promise<void>;
}

/** Connects to the cluster that any of `urls` belongs to, using nothing of the world but `host`. */
export async function connectThrough(host: Host, urls: readonly string[], options: GridOptions): Promise<Grid> {
  const { schema, onClose } = options;
  if (schema !== undefined) validateSchema(schema);
  const began = host.clock.monotonic();
  const link = await openLink(host, urls, options);
  try {
    const budget = { deadline: began + link.timeoutMs, signal: undefined };
    const agreed = schema ? await agreeSchema(link, schema, budget) : await clusterSchema(link, budget);
    if (!agreed) {
      const cause = 'the cluster has no schema yet; pass one to connect, or run firngrid schema push';
      throw new GridError('SCHEMA_MISMATCH', cause);
    }
    link.tables = agreed.model.stored;
    const grid = gridOver(link, schema ?? agreed, agreed, onClose);
    gridLinks.set(grid, link);
    return grid;
  } catch (error) {
    link.close();
    throw error;
  }
}

function gridOver(link: Link, schema: Schema, agreed: Schema, onClose: GridOptions['onClose']): Grid {
  const views = tableViews(schema.model, agreed.model);
  const tables = Object.fromEntries([...views].map(([name, view]) => [name, openTable(link, view)]));
  let closing: Promise<void> | undefined;
  const close = (): Promise<void> => {
    link.close();
    return (closing ??= onClose?.() ?? Promise.resolve());
  };
  return {
    schema,
    tables: Object.freeze(Object.setPrototypeOf(tables, null)),
    backups: clusterBackups(link),
    status: (options) => readStatus(link, options),
    locate: (table, key, options) => locate(link, views, table, key, options),
    close,
    [Symbol.asyncDispose]: close,
  };
}

async function locate(
  link: Link,
  views: ReadonlyMap<string, TableView>,
  name: string,
  key: unknown,
  options: CallOptions | undefined,
): Promise<Location> {
  const table = views.get(name)?.table;
  if (!table) throw new GridError('INVALID_QUERY', `locate: there is no table ${describeValue(name)}`);
  const cells = keyReader(table)(key);
  const { partitions } = await link.refreshMap(link.budget(options));
  const partition = partitionOf(cells, partitionPositions(table), partitions.length);
  return { partition, leader: partitions[partition].leader, backups: backupsOf(partitions[partition]) };
}
