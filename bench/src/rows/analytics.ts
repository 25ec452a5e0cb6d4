import { deepStrictEqual } from 'node:assert';
import { firngrid } from '../firngrid/build.ts';
import type { Cluster, NodeProcess } from '../firngrid/cluster.ts';
import { schema } from '../firngrid/schema.ts';
import { ShopClient } from '../firngrid/shop-client.ts';
import { figure, type Figure, type Result, timesTheCost } from '../measure/figure.ts';
import { driveDuring, driveFor, IN_FLIGHT, interleave, type Sample, sample } from '../measure/timing.ts';
import { waitUntil } from '../processes/child.ts';
import { cpuMicros } from '../processes/cpu-time.ts';
import type { StarQuery } from '../workload/star.ts';
import { row, type Row } from './row.ts';

const TARGET = 1.1;
const QUERY: StarQuery = { groups: ['region', 'category'], measure: 'revenue' };
const AGGREGATES_IN_FLIGHT = 4;
/** Linux counts CPU time in hundredths of a second, so rounds are longer than in other rows. */
const ROUND_FACTOR = 2;

function cpuEach(name: string, samples: readonly Sample[]): Figure {
  return figure(
    name,
    samples.map(({ serverMicros, operations }) => serverMicros / operations),
    'µs',
  );
}

async function compare(
  cluster: Cluster,
  analyst: NodeProcess,
  reports: ShopClient,
  read: () => Promise<Sample>,
  rounds: number,
): Promise<Result[]> {
  deepStrictEqual(await reports.star(QUERY), await cluster.client.star(QUERY));
  const paused = async (): Promise<Sample> => {
    analyst.process.kill('SIGSTOP');
    const measured = await read().finally(() => analyst.process.kill('SIGCONT'));
    await waitUntil('the analytics node', 60, () => reports.grid.analytics.catchUp().then(Boolean, () => false));
    return measured;
  };
  const busyShares: number[] = [];
  const flatOut = async (): Promise<Sample> => {
    const before = cpuMicros(analyst.pid);
    const measured = await driveDuring(() => reports.star(QUERY), AGGREGATES_IN_FLIGHT, read);
    busyShares.push((cpuMicros(analyst.pid) - before) / measured.wallMicros);
    return measured;
  };
  const [[, ...without], [, ...beside]] = await interleave([paused, flatOut], 1 + rounds, (measure) => measure());
  const busy = `${Math.round(100 * figure('', busyShares, 'µs').value)}% of a core`;
  return [
    timesTheCost(
      `serving node's CPU for a get, with aggregates flat out on an analytics node (${busy})`,
      cpuEach('firngrid', beside),
      cpuEach('that node stopped', without),
      TARGET,
    ),
  ];
}

export const besideAnalytics: Row = row(['oneNode'], async ({ oneNode }, { options, workload }) => {
  const nextId = workload.orderIds();
  const read = (): Promise<Sample> =>
    sample(oneNode.nodes, () =>
      driveFor(() => oneNode.client.get(nextId()), IN_FLIGHT, ROUND_FACTOR * options.seconds),
    );
  const analyst = await oneNode.startAnalytics();
  const reports = new ShopClient(await firngrid.connect(analyst.url, { schema, reads: 'analytics' }));
  try {
    return await compare(oneNode, analyst, reports, read, options.rounds);
  } finally {
    await reports.grid.close();
    await analyst.stop('SIGTERM');
  }
});
