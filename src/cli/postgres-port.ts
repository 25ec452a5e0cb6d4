import { readOnlyGrid } from '../client/analytics/with-analytics.ts';
import { connectThrough } from '../client/connect.ts';
import type { SecurityOptions } from '../platform/security.ts';
import type { PostgresOptions, PostgresServer } from '../server/postgres/serve-postgres.ts';

export interface PostgresPort extends SecurityOptions {
  readonly host: string;
  readonly port: number;
  /** Only on an analytics node. */
  readonly standby: PostgresOptions['standby'];
  /** The node, once it serves. */
  readonly url: Promise<string>;
}

/** Listens before the node joins, so that a port in use stops it while it has no partitions. */
export async function openPostgresPort({ url, ...options }: PostgresPort): Promise<PostgresServer> {
  const { servePostgres } = await import('../server/postgres/serve-postgres.ts');
  return servePostgres({
    ...options,
    openGrid: async (host, token) => {
      const grid = await connectThrough(host, [await url], { token });
      return options.standby === undefined ? grid : readOnlyGrid(grid);
    },
  });
}
