import { execFileSync } from 'node:child_process';
import { chownSync } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import pg from 'pg';
import postgres from 'postgres';
import type { Tuning } from '../measure/contest.ts';
import { Child, freePort, LOOPBACK, scratchDirectory } from '../processes/child.ts';
import { cycle } from '../workload/random.ts';
import { TABLE_NAMES, type Dataset, type JoinedReads, type TableName } from '../workload/shop.ts';
import { range } from '../workload/workload.ts';
import {
  columnList,
  FLAT_JOIN,
  jsonJoin,
  LATEST_ORDERS,
  ONE_ORDER,
  SQL_TABLES,
  type JoinForm,
  type SqlTypes,
} from './sql.ts';

const TYPES: SqlTypes = { int: 'integer', text: 'text', money: 'numeric(12, 2)', time: 'timestamptz' };
const USER = 'bench';
const CONNECTIONS = 4;
const COPY_CHUNK = 1 << 16;

/** Everything in memory, and plans made once. */
const SETTINGS = [
  `listen_addresses=${LOOPBACK}`,
  'unix_socket_directories=',
  'shared_buffers=4GB',
  'work_mem=64MB',
  'maintenance_work_mem=512MB',
  'random_page_cost=1',
  'plan_cache_mode=force_generic_plan',
  'max_parallel_workers_per_gather=0',
  'jit=off',
  'autovacuum=off',
  'timezone=UTC',
];
const VOLATILE = ['fsync=off', 'synchronous_commit=off'];
/** No checkpoint falls within a run, and the log has nothing that only replicas need. */
const DURABLE = [
  'synchronous_commit=on',
  'max_wal_size=16GB',
  'checkpoint_timeout=1d',
  'wal_level=minimal',
  'max_wal_senders=0',
];

type Statement = (parameter: number) => Promise<unknown[][]>;
type Driver = (sql: string) => Statement;

/** PostgreSQL refuses to run as root. */
function unprivilegedUser(): { uid: number; gid: number } | undefined {
  if (process.getuid!() !== 0) return undefined;
  const [uid, gid] = ['-u', '-g'].map((flag) => Number(execFileSync('id', [flag, 'nobody'])));
  return { uid, gid };
}

/** The workload's text has no tabs, newlines or backslashes, so nothing needs escaping. */
function* copyText(table: TableName, rows: Iterable<Record<string, string | number | Date>>): Iterable<string> {
  const columns = Object.keys(SQL_TABLES[table].columns);
  let chunk = '';
  for (const row of rows) {
    for (let index = 0; index < columns.length; index++) {
      const value = row[columns[index]];
      chunk += (typeof value === 'object' ? value.toISOString() : value) + (index === columns.length - 1 ? '\n' : '\t');
    }
    if (chunk.length < COPY_CHUNK) continue;
    yield chunk;
    chunk = '';
  }
  yield chunk;
}

function readsThrough(driver: Driver, form: JoinForm): JoinedReads {
  const joined = driver(form.sql(ONE_ORDER));
  const latest = driver(form.sql(LATEST_ORDERS));
  return {
    joined: async (orderId) => form.assemble(await joined(orderId))[0],
    latest: async (customerId) => form.assemble(await latest(customerId)),
  };
}

export class Postgres {
  readonly server: Child;
  readonly address: pg.ClientConfig;
  readonly tunings: readonly Tuning<JoinedReads>[];
  private readonly sql: postgres.Sql;
  private readonly pgClients: readonly pg.Client[];
  private statementCount: number = 0;

  private constructor(server: Child, address: pg.ClientConfig, sql: postgres.Sql, pgClients: readonly pg.Client[]) {
    this.server = server;
    this.address = address;
    this.sql = sql;
    this.pgClients = pgClients;
    const drivers: Record<string, Driver> = {
      pg: (text) => this.pgStatement(text),
      postgres: (text) => (parameter) => sql.unsafe(text, [parameter], { prepare: true }).values(),
    };
    this.tunings = Object.entries(drivers).flatMap(([name, driver]) =>
      [FLAT_JOIN, jsonJoin('json_agg', 'json_build_array')].map((form) => ({
        name: `${name}, ${form.name}`,
        client: readsThrough(driver, form),
      })),
    );
  }

  static async start(isDurable: boolean = false, settings: readonly string[] = []): Promise<Postgres> {
    const directory = scratchDirectory();
    const owner = unprivilegedUser();
    if (owner) chownSync(directory, owner.uid, owner.gid);
    const options = { ...owner, cwd: directory };
    execFileSync(
      'initdb',
      ['-D', directory, '-U', USER, '-A', 'trust', '-E', 'UTF8', '--no-locale', '--no-sync'],
      options,
    );
    const port = await freePort();
    const flags = [...SETTINGS, ...(isDurable ? DURABLE : VOLATILE), ...settings, `port=${port}`].flatMap((setting) => [
      '-c',
      setting,
    ]);
    const server = new Child('postgres', ['-D', directory, ...flags], options, 'SIGQUIT');
    await server.printed(/ready to accept connections/);
    const address = { host: LOOPBACK, port, user: USER, database: 'postgres' };
    const pgClients = range(CONNECTIONS).map(() => new pg.Client({ ...address, pipeline: true }));
    await Promise.all(pgClients.map((client) => client.connect()));
    return new Postgres(server, address, postgres({ ...address, max: CONNECTIONS, onnotice: () => {} }), pgClients);
  }

  /** The fast way: COPY into bare, unlogged tables, then build the keys and the index and check the references. */
  async load(data: Dataset): Promise<void> {
    const building: Promise<unknown>[] = [];
    for (const table of TABLE_NAMES) {
      await this.run(`create unlogged table "${table}" (${columnList(table, TYPES)})`);
      await pipeline(copyText(table, data[table]), await this.sql.unsafe(`copy "${table}" from stdin`).writable());
      // On the other driver's connections, so that the next COPY does not queue behind them.
      const builder = this.pgClients[building.length % CONNECTIONS];
      const index = table === 'order' ? 'create index on "order" ("customerId", "placedAt")' : '';
      building.push(builder.query(`alter table "${table}" add primary key (${SQL_TABLES[table].key}); ${index}`));
    }
    await Promise.all(building);
    for (const table of TABLE_NAMES) {
      for (const column of Object.keys(SQL_TABLES[table].columns).filter((name) => name.endsWith('Id'))) {
        await this.run(`alter table "${table}" add foreign key ("${column}") references "${column.slice(0, -2)}"`);
      }
    }
  }

  async count(table: TableName): Promise<number> {
    const [{ count }] = await this.sql.unsafe(`select count(*)::integer from "${table}"`);
    return count;
  }

  async run(statement: string): Promise<void> {
    await this.sql.unsafe(statement);
  }

  async close(): Promise<void> {
    await Promise.all([this.sql.end(), ...this.pgClients.map((client) => client.end())]);
    await this.server.stop();
  }

  private pgStatement(text: string): Statement {
    const name = `statement${this.statementCount++}`;
    const nextClient = cycle(this.pgClients);
    return async (parameter) => (await nextClient().query({ name, text, values: [parameter], rowMode: 'array' })).rows;
  }
}
