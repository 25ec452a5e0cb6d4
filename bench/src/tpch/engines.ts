import { execFile } from 'node:child_process';
import { createReadStream, readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { promisify } from 'node:util';
import { DuckDBInstance } from '@duckdb/node-api';
import postgres from 'postgres';
import { CLI_PATH, firngrid } from '../firngrid/build.ts';
import { NodeProcess } from '../firngrid/cluster.ts';
import { Postgres } from '../peers/postgres.ts';
import { type Child, freePort, scratchDirectory, waitUntil } from '../processes/child.ts';
import { TABLES } from './data.ts';

export const SOURCE: string = join(import.meta.dirname, '../../../../shared/data/tpch');
const SCHEMA_FILE = join(SOURCE, 'schema.sql');
const TIMEOUT_MS = 300_000;
/** PostgreSQL needs these for the correlated subqueries, which otherwise take minutes. */
const INDEXES = ['lineitem (l_partkey, l_suppkey)', 'orders (o_custkey)', 'partsupp (ps_suppkey)'];

export type Rows = readonly Record<string, unknown>[];

/** A database that holds the tables. */
export interface Engine<Server extends Child = Child> {
  readonly name: string;
  readonly servers: readonly Server[];
  prepare(sql: string): Promise<() => Promise<Rows>>;
  close(): void | Promise<void>;
}

/** Without the foreign keys, which no peer uses to answer a query. Text is not limited in length, as in the grid. */
export function tableDefinitions(): string[] {
  return readFileSync(SCHEMA_FILE, 'utf8')
    .replaceAll(/varchar\(\d+\)/g, 'text')
    .match(/CREATE TABLE [^;]+/g)!;
}

/** A node is one thread, so it takes two to use the two cores that the peers do. */
export async function openFirngrid(folder: string): Promise<Engine<NodeProcess>> {
  const flags = ['--coordinator', scratchDirectory(), '--backups', '1', '--memory'];
  const servers: NodeProcess[] = [];
  while (servers.length < 2) {
    servers.push(new NodeProcess(await freePort(), flags));
    await servers.at(-1)!.printed(/ready/);
  }
  const command = (...args: string[]): Promise<unknown> =>
    promisify(execFile)(process.execPath, [CLI_PATH, ...args, '--url', servers[0].url]);
  await command('schema', 'push', SCHEMA_FILE, '--facts', 'orders,lineitem');
  const grid = await firngrid.connect(servers[0].url, { timeoutMs: TIMEOUT_MS });
  await waitUntil('the cluster to be healthy', 60, async () => {
    const { healthy, nodes } = await grid.status();
    return healthy && nodes.filter(({ leads }) => leads > 0).length === servers.length;
  });
  await command('import', folder);
  return {
    name: 'firngrid',
    servers,
    prepare: async (sql) => () => grid.sql(sql),
    async close() {
      await grid.close();
      await Promise.all(servers.map((node) => node.stop()));
    },
  };
}

export async function openDuckDb(folder: string): Promise<Engine> {
  const instance = await DuckDBInstance.create(':memory:', {
    threads: String(availableParallelism()),
    autoinstall_known_extensions: 'false',
  });
  const connection = await instance.connect();
  for (const definition of tableDefinitions()) await connection.run(definition);
  for (const table of TABLES) await connection.run(`copy ${table} from '${join(folder, `${table}.csv`)}' (header)`);
  await connection.run('analyze');
  return {
    name: 'DuckDB',
    servers: [],
    async prepare(sql) {
      const statement = await connection.prepare(sql);
      return async () => (await statement.runAndReadAll()).getRowObjectsJson();
    },
    close() {
      connection.closeSync();
      instance.closeSync();
    },
  };
}

export async function openPostgres(folder: string): Promise<Engine> {
  const running = await Postgres.start();
  const { host, port, user, database } = running.address;
  const asText = { to: 1082, from: [1082], serialize: String, parse: String };
  const connection = { max_parallel_workers_per_gather: availableParallelism() - 1 };
  const sql = postgres({ host, port, user, database, max: 1, types: { date: asText }, connection });
  for (const definition of tableDefinitions()) await sql.unsafe(definition.replace('CREATE', 'CREATE UNLOGGED'));
  for (const table of TABLES) {
    await pipeline(
      createReadStream(join(folder, `${table}.csv`)),
      await sql.unsafe(`copy ${table} from stdin (format csv, header)`).writable(),
    );
  }
  for (const index of INDEXES) await sql.unsafe(`create index on ${index}`);
  await sql.unsafe('vacuum (freeze, analyze)');
  return {
    name: 'PostgreSQL',
    servers: [running.server],
    prepare: async (text) => async () => [...(await sql.unsafe(text, [], { prepare: true }))],
    close: () => sql.end().then(() => running.close()),
  };
}
