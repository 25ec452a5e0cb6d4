import { GridError } from '../base/errors.ts';
import type { Host } from '../base/host.ts';
import { tableViews } from '../plan/view.ts';
import type { Schema } from '../schema/define.ts';
import { agreeSchema, clusterSchema, validateSchema } from './agree-schema.ts';
import type { Grid } from './api.ts';
import { clusterBackups } from './backups.ts';
import { gridLinks } from './grid-links.ts';
import { openLink, type Link, type LinkOptions } from './link/link.ts';
import { closeSubscriptions } from './live/calls.ts';
import { Feed } from './live/feed.ts';
import type { SqlLoader } from './sql.ts';
import { readStatus } from './status.ts';
import { GridTables } from './tables.ts';

export interface GridOptions extends LinkOptions {
  readonly schema?: Schema;
  readonly loadSql?: SqlLoader;
  /** Runs once, when the grid has been closed. It does not run if connecting fails. */
  readonly onClose?: () => Promise<void>;
}

/** Connects to the cluster that any of `urls` belongs to, using nothing of the world but `host`. */
export async function connectThrough(host: Host, urls: readonly string[], options: GridOptions): Promise<Grid> {
  const { schema } = options;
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
    const grid = gridOver(link, schema ?? agreed, agreed, options);
    gridLinks.set(grid, link);
    return grid;
  } catch (error) {
    link.close();
    throw error;
  }
}

function gridOver(link: Link, schema: Schema, agreed: Schema, { onClose, loadSql }: GridOptions): Grid {
  const views = tableViews(schema.model, agreed.model);
  const tables = new GridTables(link, views, loadSql);
  let closing: Promise<void> | undefined;
  const close = (): Promise<void> => {
    closeSubscriptions(link);
    link.close();
    return (closing ??= onClose?.() ?? Promise.resolve());
  };
  return {
    schema,
    tables: tables.tables,
    transaction: (work, options) => tables.transaction(work, options),
    sql: tables.sql.call,
    backups: clusterBackups(link),
    changes: (options) => new Feed(link, views, options) as never,
    status: (options) => readStatus(link, options),
    locate: (table, key, options) => tables.locate(table, key, options),
    close,
    [Symbol.asyncDispose]: close,
  };
}
