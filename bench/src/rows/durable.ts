import { setTimeout as sleep } from 'node:timers/promises';
import { Cluster } from '../firngrid/cluster.ts';
import { figure, type Figure, type Result, timedFigure, timesBetter } from '../measure/figure.ts';
import { median, sample } from '../measure/timing.ts';
import { insertPools } from '../peers/postgres-inserts.ts';
import { range, type Workload } from '../workload/workload.ts';
import { checkJoined } from './reads.ts';
import { firngridAgainst, row, type Row, slowRounds } from './row.ts';
import { using } from './stores.ts';
import { checkCounts, insertContest, wholeDataset } from './writes.ts';

const TARGET_ROWS_PER_SECOND = 5_000_000;
const TARGET_TIMES_BULK = 5;
/** An idle node has checkpointed by then. */
const IDLE_MS = 2500;
const IDLE_MS_PER_ROW = 1 / 1000;

export const durableInsert: Row = row(['diskNode', 'durablePostgres'], ({ diskNode, durablePostgres }, run) =>
  using(insertPools(durablePostgres), async ({ tunings }) => {
    const entrant = { name: 'PostgreSQL, synchronous commit', servers: [durablePostgres.server], tunings };
    const [firngrid, peer] = await firngridAgainst(run, diskNode, insertContest(run.workload, entrant));
    return [timesBetter('insert an order with its lines, synced to disk', firngrid, peer, 3)];
  }),
);

interface Restarts {
  /** Until the node serves. */
  readonly loaded: Figure;
  /** Until every row is linked and indexed, and every copy is there. */
  readonly healthy: Figure;
}

/** Rows a second from the start of the process, less what a node with no rows takes. The files are in the page cache. */
async function timeRestarts(cluster: Cluster, workload: Workload, rounds: number, emptyMs: number): Promise<Restarts> {
  const times = [];
  for (const _ of range(rounds)) times.push(await cluster.restart());
  await checkCounts((table) => cluster.client.tables[table].count(), workload);
  await checkJoined(cluster.client, workload);
  const rate = (ms: number): number => (1000 * workload.rowCount) / Math.max(ms - emptyMs, 1);
  return {
    loaded: figure(
      'firngrid',
      times.map(({ readyMs }) => rate(readyMs)),
      '/s',
    ),
    healthy: figure(
      'firngrid',
      times.map(({ healthyMs }) => rate(healthyMs)),
      '/s',
    ),
  };
}

/** The target for loading whole segments. */
export function timesBulk(operation: string, firngrid: Figure, bulk: Figure): Result {
  const times = Math.min(TARGET_TIMES_BULK, TARGET_ROWS_PER_SECOND / bulk.value);
  return timesBetter(operation, firngrid, bulk, Number(times.toFixed(1)));
}

export const restart: Row = row([], (_, { options, workload }) =>
  using(Cluster.start(1, 0, 'disk'), async (cluster) => {
    const rounds = slowRounds(options);
    const emptyTimes: number[] = [];
    for (const _round of range(rounds)) emptyTimes.push((await cluster.restart()).readyMs);
    const emptyMs = median(emptyTimes);
    const data = wholeDataset(workload);
    const loading = await sample(cluster.nodes, () => cluster.client.load(data).then(() => workload.rowCount));
    const bulk = timedFigure("the client's bulk load", [loading], '/s');
    const busy = await timeRestarts(cluster, workload, 1, emptyMs);
    await sleep(IDLE_MS + IDLE_MS_PER_ROW * workload.rowCount);
    const rested = await timeRestarts(cluster, workload, rounds, emptyMs);
    const judged = (operation: string, firngrid: Figure): Result => timesBulk(operation, firngrid, bulk);
    return [
      judged('restart from a checkpoint, rows loaded', rested.loaded),
      judged('restart straight after a bulk load, rows loaded', busy.loaded),
      timesBetter('restart from a checkpoint, rows loaded, linked and indexed', rested.healthy, bulk),
    ];
  }),
);
