import { strictEqual } from 'node:assert';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type * as Following from '../../../dist/src/transfer/follow/index.js';
import pg from 'pg';
import { CLI_PATH } from '../firngrid/build.ts';
import { Cluster } from '../firngrid/cluster.ts';
import { type Figure, figure, timesBetter } from '../measure/figure.ts';
import { Postgres } from '../peers/postgres.ts';
import { type Dataset, TABLE_NAMES } from '../workload/shop.ts';
import { range } from '../workload/workload.ts';
import { row, type Row, slowRounds } from './row.ts';

const BACKLOG = 20_000;
const LINES = 4;
const SINGLES = 100;
const FIRST_ID = 1_000_000_000;
const NO_DATA = Object.fromEntries(TABLE_NAMES.map((table) => [table, []])) as unknown as Dataset;

/** Something that copies the source and keeps up with it. */
interface Replica {
  /** Resolves once it has a whole copy. */
  start(): Promise<void>;
  pause(): Promise<void>;
  hasOrder(id: number): Promise<boolean>;
  countLines(): Promise<number>;
  close(): Promise<void>;
}

async function gridReplica(url: string): Promise<Replica> {
  const path = pathToFileURL(join(CLI_PATH, '../../transfer/follow/index.js')).href;
  const { follow, stopFollowing } = (await import(path)) as typeof Following;
  const cluster = await Cluster.start(1);
  const [{ url: node }] = cluster.nodes;
  const { order, line } = cluster.client.tables;
  let follower: Following.Follower;
  return {
    start: async () => (follower = await follow(url, node)).ready(),
    pause: () => follower.close(),
    hasOrder: async (id) => (await order.get(id)) !== undefined,
    countLines: () => line.count(),
    async close() {
      await follower.close();
      await stopFollowing(url, node, { force: true });
      await cluster.close();
    },
  };
}

/** It has the same keys and index, but a subscriber does not check foreign keys. */
async function subscriber(url: string): Promise<Replica> {
  const postgres = await Postgres.start(false, ['wal_retrieve_retry_interval=10ms']);
  await postgres.load(NO_DATA);
  await setLogged(postgres);
  const client = new pg.Client(postgres.address);
  await client.connect();
  const exists = async (rows: string): Promise<boolean> => (await client.query(`select from ${rows}`)).rowCount! > 0;
  return {
    async start() {
      const create = `create subscription copy connection '${url}' publication everything`;
      await client.query((await exists('pg_subscription')) ? 'alter subscription copy enable' : create);
      while (await exists(`pg_subscription_rel where srsubstate not in ('s', 'r')`))
        await client.query('select pg_sleep(0.01)');
    },
    async pause() {
      while (await exists(`pg_subscription_rel where srsubstate <> 'r'`)) await client.query('select pg_sleep(0.01)');
      await client.query('alter subscription copy disable');
      while (await exists('pg_stat_subscription where pid is not null')) await client.query('select pg_sleep(0.01)');
    },
    hasOrder: (id) => exists(`"order" where id = ${id}`),
    countLines: () => postgres.count('line'),
    async close() {
      await client.query('drop subscription copy');
      await client.end();
      await postgres.close();
    },
  };
}

/** Each order is a transaction of its own, and only the last waits for the log. */
async function placeOrders(source: Postgres, first: number, count: number): Promise<void> {
  await source.run(`do $$ begin for n in ${first}..${first + count - 1} loop
    if n = ${first + count - 1} then set local synchronous_commit = on; end if;
    insert into "order" values (n, 1 + n % 100, 'open', now());
    insert into line select n, no, 1 + (n + no) % 100, 1, 9.99 from generate_series(1, ${LINES}) no;
    commit; end loop; end $$`);
}

async function seconds(work: () => Promise<unknown>): Promise<number> {
  const began = performance.now();
  await work();
  return (performance.now() - began) / 1000;
}

/** Rows copied a second, transactions caught up a second, and milliseconds from a commit to its being read. */
async function measure(source: Postgres, replica: Replica, first: number): Promise<number[]> {
  const counts = await Promise.all(TABLE_NAMES.map((table) => source.count(table)));
  const awaitOrder = async (id: number, restMs: number): Promise<void> => {
    while (!(await replica.hasOrder(id))) if (restMs > 0) await new Promise((resolve) => setTimeout(resolve, restMs));
  };
  const copying = await seconds(() => replica.start());
  await replica.pause();
  await placeOrders(source, first, BACKLOG);
  const catchingUp = await seconds(() => replica.start().then(() => awaitOrder(first + BACKLOG - 1, 5)));
  const delays: number[] = [];
  for (const id of range(SINGLES).map((at) => first + BACKLOG + at)) {
    await placeOrders(source, id, 1);
    delays.push(1000 * (await seconds(() => awaitOrder(id, 0))));
  }
  strictEqual(await replica.countLines(), await source.count('line'), 'The replica has other lines than the source');
  await replica.close();
  const rows = counts.reduce((total, count) => total + count);
  return [rows / copying, BACKLOG / catchingUp, figure('', delays, 'ms').value];
}

export const follow: Row = row([], async (_, { options, workload }) => {
  const source = await Postgres.start(false, ['wal_level=logical']);
  await source.load(workload.dataset());
  await setLogged(source);
  await source.run('create publication everything for all tables');
  const { user, host, port, database } = source.address;
  const url = `postgres://${user}@${host}:${port}/${database}`;
  const [ours, theirs]: number[][][] = [[], []];
  let first = FIRST_ID;
  for (let round = 0; round < slowRounds(options); round++) {
    ours.push(await measure(source, await gridReplica(url), (first += BACKLOG + SINGLES)));
    theirs.push(await measure(source, await subscriber(url), (first += BACKLOG + SINGLES)));
  }
  await source.close();
  const operations = [
    ['follow: copy, in rows', '/s'],
    ['follow: catch up, in transactions of an order and 4 lines', '/s'],
    ['follow: from a commit until it can be read', 'ms'],
  ] as const;
  return operations.map(([operation, unit], at) => {
    const figureOf = (name: string, rounds: number[][]): Figure =>
      figure(
        name,
        rounds.map((round) => round[at]),
        unit,
      );
    return timesBetter(operation, figureOf('firngrid', ours), figureOf('a PostgreSQL subscriber', theirs));
  });
});

async function setLogged(postgres: Postgres): Promise<void> {
  for (const table of TABLE_NAMES) await postgres.run(`alter table "${table}" set logged`);
}
