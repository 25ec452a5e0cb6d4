import { Cluster, type Medium } from '../firngrid/cluster.ts';
import type { MemoryUse } from '../firngrid/probe.ts';
import { DuckDb } from '../peers/duckdb.ts';
import { Echo } from '../peers/echo.ts';
import { Postgres } from '../peers/postgres.ts';
import { ValkeyServer } from '../peers/valkey-server.ts';
import { denormalisedCommands, normalisedCommands } from '../peers/valkey-shop.ts';
import { Sqlite } from '../peers/sqlite.ts';
import { LOOPBACK, waitUntil } from '../processes/child.ts';
import { firngrid } from '../firngrid/build.ts';
import { schema } from '../firngrid/schema.ts';
import { ShopClient } from '../firngrid/shop-client.ts';
import { TABLE_NAMES } from '../workload/shop.ts';
import type { Workload } from '../workload/workload.ts';

export interface Closable {
  close(): void | Promise<void>;
}

export async function using<Store extends Closable, T>(
  opening: Promise<Store>,
  work: (store: Store) => Promise<T>,
): Promise<T> {
  const store = await opening;
  try {
    return await work(store);
  } finally {
    await store.close();
  }
}

/** A loaded store, with what it used while it was still empty. */
export type Weighed<Store> = Store & { readonly empty: MemoryUse };

async function loadedCluster(size: number, workload: Workload, medium?: Medium): Promise<Weighed<Cluster>> {
  const cluster = await Cluster.start(size, undefined, medium);
  const empty = await cluster.nodes[0].ask('memory');
  await cluster.client.load(workload.dataset());
  return Object.assign(cluster, { empty });
}

async function loadedValkey(commands: Iterable<string[]>): Promise<Weighed<ValkeyServer>> {
  const valkey = await ValkeyServer.start();
  const empty = await valkey.memory();
  await valkey.sendAll(commands);
  return Object.assign(valkey, { empty });
}

/** How to start each store and fill it with the workload. */
export const OPENERS = {
  oneNode: (workload: Workload): Promise<Weighed<Cluster>> => loadedCluster(1, workload),
  twoNodes: (workload: Workload): Promise<Cluster> => loadedCluster(2, workload),
  threeNodes: (workload: Workload): Promise<Cluster> => loadedCluster(3, workload),
  diskNode: (workload: Workload): Promise<Cluster> => loadedCluster(1, workload, 'disk'),
  async embedded(workload: Workload): Promise<Closable & { client: ShopClient }> {
    const client = new ShopClient(await firngrid.openGrid({ schema }));
    await client.load(workload.dataset());
    return { client, close: () => client.grid.close() };
  },
  async postgres(workload: Workload): Promise<Postgres> {
    const postgres = await Postgres.start();
    await postgres.load(workload.dataset());
    await postgres.run('vacuum (freeze, analyze)');
    return postgres;
  },
  async durablePostgres(workload: Workload): Promise<Postgres> {
    const postgres = await Postgres.start(true);
    await postgres.load(workload.dataset());
    for (const table of TABLE_NAMES) await postgres.run(`alter table "${table}" set logged`);
    await postgres.run('vacuum (freeze, analyze)');
    await postgres.run('checkpoint');
    return postgres;
  },
  valkey: (workload: Workload): Promise<Weighed<ValkeyServer>> => loadedValkey(normalisedCommands(workload)),
  documents: (workload: Workload): Promise<ValkeyServer> => loadedValkey(denormalisedCommands(workload)),
  async valkeyPair(workload: Workload): Promise<Closable & { primary: ValkeyServer; replica: ValkeyServer }> {
    const primary = await loadedValkey(normalisedCommands(workload));
    const replica = await ValkeyServer.start();
    await replica.send(['REPLICAOF', LOOPBACK, String(primary.port)]);
    await waitUntil('the Valkey replica', 600, async () =>
      (await replica.send<string>(['INFO', 'replication'])).includes('master_link_status:up'),
    );
    return { primary, replica, close: () => replica.close().then(() => primary.close()) };
  },
  duckdb: (workload: Workload): Promise<DuckDb> => DuckDb.open(workload.dataset()),
  sqlite: (workload: Workload): Sqlite => new Sqlite(workload.dataset()),
  echo: (): Promise<Echo> => Echo.start(),
} satisfies Record<string, (workload: Workload) => Closable | Promise<Closable>>;

export type StoreName = keyof typeof OPENERS;
export type Stores = { readonly [Name in StoreName]: Awaited<ReturnType<(typeof OPENERS)[Name]>> };
