import { deepStrictEqual } from 'node:assert';
import { entrant, type Contest, type Entrant } from '../measure/contest.ts';
import { timesBetter, timesTheCost, type Figure, type Result } from '../measure/figure.ts';
import { IN_FLIGHT } from '../measure/timing.ts';
import type { Postgres } from '../peers/postgres.ts';
import { valkeyEntrant, type ValkeyServer } from '../peers/valkey-server.ts';
import { ValkeyHops, ValkeyShop } from '../peers/valkey-shop.ts';
import type { JoinedReads } from '../workload/shop.ts';
import { range, type Workload } from '../workload/workload.ts';
import { firngridAgainst, row, type Row } from './row.ts';

type Joiner = Pick<JoinedReads, 'joined'>;

const CHECKED_KEYS = 200;

async function checkAnswers(
  keys: readonly number[],
  read: (key: number) => unknown,
  expected: (key: number) => unknown,
): Promise<void> {
  for (const key of keys) deepStrictEqual(await read(key), expected(key));
}

export function checkJoined(client: Joiner, workload: Workload): Promise<void> {
  return checkAnswers(
    range(CHECKED_KEYS).map(workload.orderIds()),
    (id) => client.joined(id),
    (id) => workload.joined(id),
  );
}

function joinedContest(workload: Workload, entrants: readonly Entrant<Joiner>[]): Contest<Joiner> {
  const nextId = workload.orderIds();
  return {
    entrants,
    inFlight: IN_FLIGHT,
    unit: '/s',
    check: (client) => checkJoined(client, workload),
    call: (client) => client.joined(nextId()),
  };
}

function postgresEntrant({ server, tunings }: Postgres): Entrant<JoinedReads> {
  return { name: 'PostgreSQL', servers: [server], tunings };
}

function normalisedEntrants(postgres: Postgres, valkey: ValkeyServer): Entrant<JoinedReads>[] {
  return [
    postgresEntrant(postgres),
    valkeyEntrant('Valkey, Lua', valkey, (pool) => new ValkeyShop(pool)),
    valkeyEntrant('Valkey, pipelined hops', valkey, (pool) => new ValkeyHops(pool)),
  ];
}

/** The target is held against the fastest peer; the others are shown after it. */
function againstTheBest(operation: string, firngrid: Figure, peers: readonly Figure[], times: number): Result[] {
  return peers
    .toSorted((a, b) => b.value - a.value)
    .map((peer, rank) => timesBetter(operation, firngrid, peer, rank === 0 ? times : undefined));
}

export const joined: Row = row(['oneNode', 'postgres', 'valkey', 'documents'], async (stores, run) => {
  const documents = valkeyEntrant<Joiner>('Valkey, denormalised JSON', stores.documents, (pool) => {
    const shop = new ValkeyShop(pool);
    return { joined: (id) => shop.get(id) };
  });
  const contest = joinedContest(run.workload, [documents, ...normalisedEntrants(stores.postgres, stores.valkey)]);
  const [firngrid, denormalised, ...normalised] = await firngridAgainst(run, stores.oneNode, contest);
  return [
    ...againstTheBest('joined read', firngrid, normalised, 5),
    timesBetter('joined read', firngrid, denormalised, 2),
  ];
});

export const joinedOnThreeNodes: Row = row(['threeNodes', 'postgres'], async ({ threeNodes, postgres }, run) => {
  const [firngrid, peer] = await firngridAgainst(
    run,
    threeNodes,
    joinedContest(run.workload, [postgresEntrant(postgres)]),
  );
  return [timesBetter('joined read, three nodes with one backup', firngrid, peer, 3)];
});

export const latency: Row = row(['oneNode', 'echo'], async ({ oneNode, echo }, run) => {
  const floor: Joiner = { joined: () => echo.roundTrip() };
  const [firngrid, peer] = await firngridAgainst<Joiner>(run, oneNode, {
    ...joinedContest(run.workload, [entrant('empty ws echo', [echo.server], floor)]),
    inFlight: 1,
    unit: 'µs',
    check: (client) => (client === floor ? echo.roundTrip() : checkJoined(client, run.workload)),
  });
  return [timesTheCost('joined read, one at a time', firngrid, peer, 1.5)];
});

export const get: Row = row(['oneNode', 'valkey'], async ({ oneNode, valkey }, run) => {
  const { workload } = run;
  const nextId = workload.orderIds();
  const [firngrid, peer] = await firngridAgainst<{ get(id: number): Promise<unknown> }>(run, oneNode, {
    entrants: [valkeyEntrant('Valkey', valkey, (pool) => new ValkeyShop(pool))],
    inFlight: IN_FLIGHT,
    unit: '/s',
    check: (client) =>
      checkAnswers(
        range(CHECKED_KEYS).map(nextId),
        (id) => client.get(id),
        (id) => workload.order(id),
      ),
    call: (client) => client.get(nextId()),
  });
  return [timesBetter('get by key', firngrid, peer, 2)];
});

export const latest: Row = row(['oneNode', 'postgres', 'valkey'], async ({ oneNode, postgres, valkey }, run) => {
  const nextId = run.workload.customerIds();
  const answers = run.workload.latest(range(CHECKED_KEYS / 4).map(nextId));
  const [firngrid, ...peers] = await firngridAgainst<JoinedReads>(run, oneNode, {
    entrants: normalisedEntrants(postgres, valkey),
    inFlight: IN_FLIGHT,
    unit: '/s',
    check: (client) =>
      checkAnswers(
        [...answers.keys()],
        (id) => client.latest(id),
        (id) => answers.get(id),
      ),
    call: (client) => client.latest(nextId()),
  });
  return againstTheBest("a customer's latest 20 orders, joined", firngrid, peers, 5);
});

export const inProcess: Row = row(['embedded', 'sqlite'], async ({ embedded, sqlite }, run) => {
  const contest = joinedContest(run.workload, [{ name: 'better-sqlite3', servers: [], tunings: sqlite.tunings }]);
  const [together, peer] = await firngridAgainst(run, embedded, { ...contest, unit: 'µs' });
  const [alone, peerAlone] = await firngridAgainst(run, embedded, { ...contest, unit: 'µs', inFlight: 1 });
  return [
    timesBetter('in-process joined read', together, peer, 4),
    timesBetter('in-process joined read, one at a time', alone, peerAlone),
  ];
});
