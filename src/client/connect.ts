import { GridError } from '../base/errors.ts';
import type { Host } from '../base/host.ts';
import type { Schema } from '../schema/define.ts';
import { validateSchema } from './agree-schema.ts';
import type { LinkedGrid } from './analytics/grid-analytics.ts';
import { checkReads, withAnalytics } from './analytics/with-analytics.ts';
import type { MigrateOptions } from './api-migrate.ts';
import type { Grid, ReadsFrom } from './api.ts';
import { clusterBackups } from './backups.ts';
import { ClientSchema } from './client-schema.ts';
import { moduleCalls } from './code/module-calls.ts';
import { gridLinks } from './grid-links.ts';
import { openLink, type Link, type LinkOptions } from './link/link.ts';
import { closeSubscriptions } from './live/calls.ts';
import { Feed } from './live/feed.ts';
import { migrate } from './migrate.ts';
import type { SqlLoader } from './sql.ts';
import { readStatus } from './status.ts';
import { GridTables } from './tables.ts';
import { escapeError } from './transactions/guard.ts';

export interface GridOptions extends LinkOptions {
  readonly schema?: Schema;
  /** Whether to migrate the cluster to `schema` first, and how. */
  readonly migrate?: boolean | MigrateOptions | undefined;
  readonly loadSql?: SqlLoader;
  readonly reads?: ReadsFrom;
  /** Runs once, when the grid has been closed. It does not run if connecting fails. */
  readonly onClose?: () => Promise<void>;
}

/** Connects to the cluster that any of `urls` belongs to, using nothing of the world but `host`. */
export async function connectThrough(host: Host, urls: readonly string[], options: GridOptions): Promise<Grid> {
  const { schema } = options;
  if (schema !== undefined) validateSchema(schema);
  checkReads(options.reads);
  const began = host.clock.monotonic();
  const link = await openLink(host, urls, options);
  try {
    const budget = { deadline: began + link.timeoutMs, signal: undefined };
    if (schema !== undefined && link.map.schema === null) await link.proposeSchema(schema.toJSON(), budget);
    if (link.map.schema === null && (await link.refreshMap(budget)).schema === null) {
      const cause = 'the cluster has no schema yet; pass one to connect, or run firngrid schema push';
      throw new GridError('SCHEMA_MISMATCH', cause);
    }
    if (options.migrate) await migrate(link, schema!, options.migrate === true ? {} : options.migrate);
    const bound = new ClientSchema(link, schema);
    const open = (over: Link): LinkedGrid => gridOver(over, new ClientSchema(over, bound.own), options, () => grid);
    const grid: Grid = withAnalytics(
      gridOver(link, bound, options, () => grid),
      link,
      options.reads,
      open,
    );
    gridLinks.set(grid, link);
    return grid;
  } catch (error) {
    link.close();
    throw error;
  }
}

/** `whole` gives the grid that the app holds. */
function gridOver(link: Link, schema: ClientSchema, { onClose, loadSql }: GridOptions, whole: () => Grid): LinkedGrid {
  const tables = new GridTables(schema, loadSql);
  const code = moduleCalls(tables, whole);
  let closing: Promise<void> | undefined;
  const close = (): Promise<void> => {
    closeSubscriptions(link);
    link.close();
    return (closing ??= onClose?.() ?? Promise.resolve());
  };
  return {
    get schema(): Schema {
      return schema.declared;
    },
    get tables(): Grid['tables'] {
      return tables.tables;
    },
    async migrate(next, options) {
      if (schema.transactor.guard.isInside) throw escapeError('grid.migrate', 'call it outside the transaction');
      const report = await migrate(link, next, options);
      if (options?.dryRun !== true) schema.take(next);
      // It is there for its type, and has no place where a report is printed or compared.
      return Object.defineProperty(report, 'grid', { value: whole() }) as never;
    },
    transaction: (work, options) => tables.transaction(work, options),
    sql: tables.sql.call,
    backups: clusterBackups(link),
    module: () => code as never,
    changes: (options) => new Feed(link, tables.views, options) as never,
    status: (options) => readStatus(link, options),
    locate: (table, key, options) => tables.locate(table, key, options),
    close,
    [Symbol.asyncDispose]: close,
  };
}
