import pg from 'pg';
import { connectThrough } from '../../src/client/connect.ts';
import { connect, createToken, defineSchema, dimension, fact, job, procedure, t, type Token } from '../../src/index.ts';
import { MemoryCoordinator } from '../../src/platform/memory-coordinator.ts';
import { serveNode, type ServeOptions } from '../../src/platform/serve.ts';
import type { TokenOptions } from '../../src/platform/tokens.ts';
import { createLogger } from '../../src/server/monitoring/logger.ts';
import { Monitor } from '../../src/server/monitoring/monitor.ts';
import { servePostgres } from '../../src/server/postgres/serve-postgres.ts';
import { until } from '../support/processes.ts';

export const SECRET = 'the secret of the access tests, long enough to sign';
/** Stored only in `customer`, and as the key of a `note`: no answer to a token that lacks those may hold it. */
export const PRIVATE = 'private-7f3a';

export const tables = {
  region: dimension({ columns: { id: t.int(), name: t.text() }, key: ['id'] }),
  customer: dimension({
    columns: { id: t.int(), email: t.text(), regionId: t.int() },
    key: ['id'],
    unique: { email: ['email'] },
    history: { keep: '1d' },
    references: { region: { to: 'region', by: ['regionId'], inverse: 'customers' } },
  }),
  card: fact({
    columns: { id: t.int(), customerId: t.int() },
    key: ['id'],
    references: { customer: { to: 'customer', by: ['customerId'], onDelete: 'cascade' } },
  }),
  sale: fact({
    columns: { id: t.int(), customerId: t.int(), total: t.int().default(0) },
    key: ['id'],
    references: { customer: { to: 'customer', by: ['customerId'], inverse: 'sales' } },
  }),
  line: fact({
    columns: { saleId: t.int(), no: t.int() },
    key: ['saleId', 'no'],
    references: { sale: { to: 'sale', by: ['saleId'], inverse: 'lines', onDelete: 'cascade' } },
  }),
  note: fact({
    columns: { saleId: t.int(), text: t.text() },
    key: ['saleId', 'text'],
    references: { sale: { to: 'sale', by: ['saleId'], inverse: 'notes' } },
  }),
  basket: fact({ columns: { id: t.int(), endsAt: t.timestamp() }, key: ['id'], ttl: { column: 'endsAt' } }),
  item: fact({
    columns: { basketId: t.int(), no: t.int() },
    key: ['basketId', 'no'],
    references: { basket: { to: 'basket', by: ['basketId'], onDelete: 'cascade' } },
  }),
};
export const schema = defineSchema(tables);

export const code = {
  tip: procedure(schema, 'sale', ({ sale }, id: number) => sale.update(id, { total: { increment: 1 } }).total),
  census: job(schema, 'sale', { map: () => [['sales', 1]], reduce: (left, right) => left + right }),
};

export const positionOf = (name: string) => schema.model.stored.find((table) => table.name === name)!.index;

export const tokenFor = (options: Partial<TokenOptions>) => createToken({ secret: SECRET, ...options });

/** Real nodes on loopback with every door open, and a few rows. */
export async function guardedCluster(nodeCount: number, options: Partial<ServeOptions> = {}) {
  const coordinator = new MemoryCoordinator();
  const opened: { close(): Promise<unknown> }[] = [];
  const keep = <Resource extends (typeof opened)[number]>(resource: Resource) => (opened.unshift(resource), resource);
  const logged: string[] = [];
  const logger = createLogger({ level: 'info', format: 'json' }, (line) => void logged.push(line));
  const security = {
    secret: options.secretFile ? undefined : SECRET,
    secretFile: options.secretFile,
    tls: options.tls,
    now: options.now,
  };
  const serve = async (own: Partial<ServeOptions> = {}) =>
    keep(
      await serveNode({
        coordinator,
        port: 0,
        partitions: 8,
        module: code,
        observer: new Monitor(logger, { slowQueryMs: 0, slowQueryValues: true }),
        log: (level, line) => logger[level](line),
        ...options,
        ...security,
        ...own,
      }),
    );
  const nodes = [await serve()];
  while (nodes.length < nodeCount) nodes.push(await serve());
  const [{ url, security: first }] = nodes;
  const tls = first.certificate && { ca: first.certificate.current.ca };
  const open = async (token: Token | undefined) => keep(await connect(url, { schema, token, tls }));
  const grid = await open(first.access!.secret);
  await until('health', async () => (await grid.status()).healthy);
  await grid.tables.region.insert({ id: 1, name: 'north' });
  await grid.tables.customer.insert({ id: 1, email: PRIVATE, regionId: 1 });
  await grid.tables.sale.insert({ id: 1, customerId: 1, lines: [{ no: 1 }], notes: [{ text: PRIVATE }] });
  const postgres = keep(
    await servePostgres({
      host: '127.0.0.1',
      port: 0,
      ...security,
      openGrid: (host, token) => connectThrough(host, [url], { token }),
    }),
  );
  return {
    nodes,
    url,
    grid,
    logged,
    keep,
    serve,
    open,
    postgresPort: postgres.port,
    async signIn(user: string, password: string, ssl?: pg.ClientConfig['ssl']) {
      const client = new pg.Client({ host: '127.0.0.1', port: postgres.port, user, password: () => password, ssl });
      client.on('error', () => {});
      keep({ close: () => client.end() });
      await client.connect();
      return client;
    },
    async close() {
      for (const resource of opened) await resource.close();
    },
  };
}

export type Guarded = Awaited<ReturnType<typeof guardedCluster>>;
