import { GridError } from '../base/errors.ts';
import type { Host } from '../base/host.ts';
import { readOnlyGrid } from '../client/analytics/with-analytics.ts';
import { connectThrough } from '../client/connect.ts';
import { MemoryNetwork } from '../embed/memory-network.ts';
import type { SecurityOptions } from '../platform/security.ts';
import type { ServedNode } from '../platform/serve.ts';
import type { PostgresOptions, PostgresServer } from '../server/postgres/serve-postgres.ts';

export interface PostgresPort extends SecurityOptions {
  readonly host: string;
  readonly port: number;
  /** Only on an analytics node. */
  readonly standby: PostgresOptions['standby'];
  /** The node once it serves, or undefined if it never does. */
  readonly served: Promise<ServedNode | undefined>;
}

/** Reaches this process's own node in memory, which spares each statement two writes to a socket. */
function beside({ node, url }: ServedNode, host: Host): Host {
  const memory = new MemoryNetwork();
  memory.listen(url, node.accept);
  void node.stopped.then(() => memory.stopListening(url));
  return {
    ...host,
    network: { dial: (address, events) => (address === url ? memory : host.network).dial(address, events) },
  };
}

/** Listens before the node joins, so that a port in use stops it while it has no partitions. */
export async function openPostgresPort({ served, ...options }: PostgresPort): Promise<PostgresServer> {
  const { servePostgres } = await import('../server/postgres/serve-postgres.ts');
  return servePostgres({
    ...options,
    openGrid: async (host, token) => {
      const own = await served;
      if (own === undefined) throw new GridError('UNAVAILABLE', 'the node has stopped');
      const grid = await connectThrough(beside(own, host), [own.url], { token });
      return options.standby === undefined ? grid : readOnlyGrid(grid);
    },
  });
}
