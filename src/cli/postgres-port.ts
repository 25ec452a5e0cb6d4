import { connect } from '../embed/connect.ts';
import type { PostgresServer } from '../server/postgres/serve-postgres.ts';

export interface PostgresPort {
  readonly host: string;
  readonly port: number;
  readonly secret: string | undefined;
  /** The node, once it serves. */
  readonly url: Promise<string>;
}

/** Listens before the node joins, so that a port in use stops it while it has no partitions. */
export async function openPostgresPort({ host, port, secret, url }: PostgresPort): Promise<PostgresServer> {
  const { servePostgres } = await import('../server/postgres/serve-postgres.ts');
  return servePostgres({ host, port, secret, openGrid: async () => connect(await url, { token: secret }) });
}
