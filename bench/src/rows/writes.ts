import { deepStrictEqual, rejects, strictEqual } from 'node:assert';
import { Cluster } from '../firngrid/cluster.ts';
import { profile } from '../firngrid/profiles.ts';
import type { Contest, Entrant } from '../measure/contest.ts';
import { timedFigure, timesBetter } from '../measure/figure.ts';
import { IN_FLIGHT, interleave, sample, type Sample } from '../measure/timing.ts';
import { Postgres } from '../peers/postgres.ts';
import { valkeyEntrant } from '../peers/valkey-server.ts';
import { ReplicatedValkeyShop, ValkeyShop } from '../peers/valkey-shop.ts';
import { TABLE_NAMES, type Dataset, type OrderWrites, type TableName } from '../workload/shop.ts';
import type { Workload } from '../workload/workload.ts';
import { checkJoined } from './reads.ts';
import { firngridAgainst, row, slowRounds, type Row } from './row.ts';
import { using } from './stores.ts';

const ABSENT_ID = 0;

/** firngrid's errors have a code, and the Lua script puts the same word in its message. */
function refusal(code: string): (error: Error & { code?: string }) => boolean {
  return (error) => error.code === code || error.message.includes(code);
}

/** A store must refuse a missing customer, a missing product and a duplicate, and keep what it accepts. */
async function checkInserts(client: OrderWrites, workload: Workload): Promise<void> {
  const order = workload.newOrder(workload.freshOrderId());
  const missing = refusal('MISSING_REFERENCE');
  const lines = [...order.lines, { no: 8, productId: ABSENT_ID, qty: 1, price: '1.00' }];
  await rejects(client.insert({ ...order, customerId: ABSENT_ID }), missing);
  await rejects(client.insert({ ...order, lines }), missing);
  await client.insert(order);
  await rejects(client.insert({ ...order, status: 'doubled' }), refusal('DUPLICATE_KEY'));
  deepStrictEqual(await client.joined(order.id), workload.join(order));
}

export function insertContest(workload: Workload, peer: Entrant<OrderWrites>): Contest<OrderWrites> {
  const nextOrder = workload.newOrders();
  return {
    entrants: [peer],
    inFlight: IN_FLIGHT,
    unit: '/s',
    check: (client) => checkInserts(client, workload),
    call: (client) => client.insert(nextOrder()),
  };
}

export const insert: Row = row(['oneNode', 'valkey'], async ({ oneNode, valkey }, run) => {
  const entrant = valkeyEntrant('Valkey, Lua', valkey, (pool) => new ValkeyShop(pool));
  const [firngrid, peer] = await firngridAgainst(run, oneNode, insertContest(run.workload, entrant));
  return [timesBetter('insert an order with its lines', firngrid, peer, 3)];
});

export const insertWithBackup: Row = row(['twoNodes', 'valkeyPair'], async ({ twoNodes, valkeyPair }, run) => {
  const { primary, replica } = valkeyPair;
  const entrant = valkeyEntrant('Valkey, Lua, a replica and WAIT', primary, (pool) => new ReplicatedValkeyShop(pool));
  const contest = insertContest(run.workload, { ...entrant, servers: [primary.server, replica.server] });
  const [firngrid, peer] = await firngridAgainst(run, twoNodes, contest);
  return [timesBetter('insert an order with its lines, one backup', firngrid, peer, 2)];
});

export async function checkCounts(count: (table: TableName) => Promise<number>, workload: Workload): Promise<void> {
  for (const table of TABLE_NAMES) strictEqual(await count(table), workload.counts[table]);
}

/** All the objects, made before any clock starts. */
export function wholeDataset(workload: Workload): Dataset {
  const generated = workload.dataset();
  return Object.fromEntries(TABLE_NAMES.map((table) => [table, [...generated[table]]])) as unknown as Dataset;
}

export const bulkLoad: Row = row([], async (_, { name, options, workload }) => {
  const data = wholeDataset(workload);
  const rowsLoaded = (): number => workload.rowCount;

  const loadFirngrid = (): Promise<Sample> =>
    using(Cluster.start(1), async ({ client, nodes }) => {
      const timed = await sample(nodes, () => client.load(data).then(rowsLoaded));
      await checkCounts((table) => client.tables[table].count(), workload);
      await checkJoined(client, workload);
      return timed;
    });
  const loadPostgres = (): Promise<Sample> =>
    using(Postgres.start(), async (postgres) => {
      const timed = await sample([postgres.server], () => postgres.load(data).then(rowsLoaded));
      await checkCounts((table) => postgres.count(table), workload);
      await postgres.run('analyze');
      await checkJoined(postgres.tunings[0].client, workload);
      return timed;
    });

  const [firngrid, peer] = await interleave([loadFirngrid, loadPostgres], slowRounds(options), (load) => load());
  const folder = options.profile;
  if (folder)
    await using(Cluster.start(1), ({ client, nodes }) => profile(folder, name, nodes, () => client.load(data)));
  return [
    timesBetter(
      'bulk load, rows',
      timedFigure('firngrid', firngrid, '/s'),
      timedFigure('PostgreSQL COPY', peer, '/s'),
      2,
    ),
  ];
});
