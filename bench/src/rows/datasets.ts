import { deepStrictEqual } from 'node:assert';
import { pathToFileURL } from 'node:url';
import type * as Datasets from '../../../dist/src/datasets/index.js';
import { CLI_PATH } from '../firngrid/build.ts';
import { Cluster } from '../firngrid/cluster.ts';
import { runBuild } from '../firngrid/dataset-build.ts';
import { profile } from '../firngrid/profiles.ts';
import { atMost, figure, formatNumber, type Result, timedFigure, timesBetter } from '../measure/figure.ts';
import { driveDuring, type Sample, sample } from '../measure/timing.ts';
import { scratchDirectory } from '../processes/child.ts';
import { writeFiles } from '../workload/files.ts';
import type { Product } from '../workload/shop.ts';
import { range, Workload } from '../workload/workload.ts';
import { timesBulk } from './durable.ts';
import { checkJoined } from './reads.ts';
import { row, type Row, type Run, slowRounds, timeOf } from './row.ts';
import { using } from './stores.ts';
import { checkCounts, wholeDataset } from './writes.ts';

const STALL_TARGET_MS = 25;
const READERS = 4;
const FEW = 100;
const NEW_PRICE = '777.77';
const LARGER = 4;

const { publishDataset, rollbackDataset } = (await import(
  new URL('../datasets/index.js', pathToFileURL(CLI_PATH)).href
)) as typeof Datasets;

/** One node in memory, and a dataset in a folder. This process is the publisher. */
export const publish: Row = row([], async (_, run) => {
  const { options, workload } = run;
  const location = scratchDirectory();
  await runBuild(await writeFiles(workload.dataset()), location);
  const data = wholeDataset(workload);
  const samples: Record<'bulk' | 'loaded' | 'linked', Sample[]> = { bulk: [], loaded: [], linked: [] };
  const stalls: number[] = [];
  const timed = ({ nodes }: Cluster, work: () => Promise<unknown>): Promise<Sample> =>
    sample(nodes, () => work().then(() => workload.rowCount));
  for (const _round of range(slowRounds(options))) {
    samples.bulk.push(await using(Cluster.start(1), (cluster) => timed(cluster, () => cluster.client.load(data))));
    await using(Cluster.start(1), async (cluster) => {
      const { client, nodes } = cluster;
      await nodes[0].watchStalls();
      const load = async (): Promise<void> => {
        samples.loaded.push(await timed(cluster, () => publishDataset(client.grid, location)));
        await client.tables.line.count();
      };
      samples.linked.push(await timed(cluster, () => profiled(run, 'publish', cluster, load)));
      stalls.push(nodes[0].stalls.loopMs);
      await checkCounts((table) => client.tables[table].count(), workload);
      await checkJoined(client, workload);
    });
  }
  const bulk = timedFigure("the client's bulk load", samples.bulk, '/s');
  const [loaded, linked] = [samples.loaded, samples.linked].map((each) => timedFigure('firngrid', each, '/s'));
  return [
    timesBulk('first publish, rows loaded', loaded, bulk),
    timesBetter('first publish, rows loaded, linked and indexed', linked, bulk),
    atMost('longest stall during a first publish', figure('firngrid', stalls, 'ms'), STALL_TARGET_MS),
    ...(await using(Cluster.start(1), (cluster) => newVersions(run, cluster, location))),
  ];
});

/** Reprices a few products and then all, under joined reads, and rolls back after each publish. */
async function newVersions(run: Run, cluster: Cluster, location: string): Promise<Result[]> {
  const { options, workload } = run;
  const { client, nodes } = cluster;
  const nextOrderId = workload.orderIds();
  const results: Result[] = [];
  await publishDataset(client.grid, location);
  await cluster.balanced();
  for (const count of [FEW, workload.counts.product]) {
    const product = range(count).map((at): Product => ({ ...workload.product(at + 1), price: NEW_PRICE }));
    const built = await runBuild(await writeFiles({ product }), location, '--from', '1');
    const [times, waits, stalls]: number[][] = [[], [], []];
    for (const round of range(slowRounds(options))) {
      await nodes[0].watchStalls();
      waits.push(0);
      const read = async (): Promise<void> => {
        const ms = await timeOf(() => client.joined(nextOrderId()));
        waits[round] = Math.max(waits[round], ms);
      };
      const swap = async (): Promise<void> =>
        void times.push(await timeOf(() => publishDataset(client.grid, location)));
      await profiled(run, `publish ${count}`, cluster, () => driveDuring(read, READERS, swap));
      stalls.push(nodes[0].stalls.loopMs);
      deepStrictEqual(await client.tables.product.count({ where: { price: NEW_PRICE } }), count);
      await rollbackDataset(client.grid);
      await checkJoined(client, workload);
    }
    const changed = `${formatNumber(count)} products changed`;
    results.push(
      { operation: `build from changes, ${changed}`, firngrid: figure('firngrid', [built.ms], 'ms') },
      { operation: `publish, ${changed}`, firngrid: figure('firngrid', times, 'ms') },
      { operation: `longest joined read during a publish, ${changed}`, firngrid: figure('firngrid', waits, 'ms') },
      atMost(`longest stall during a publish, ${changed}`, figure('firngrid', stalls, 'ms'), STALL_TARGET_MS),
    );
  }
  return results;
}

/** The whole command, from CSV files to a folder, at two sizes. */
export const build: Row = row([], async (_, { options, workload }) => {
  const results: Result[] = [];
  for (const each of [workload, new Workload(options.scale * LARGER, options.seed)]) {
    const { rowCount } = each;
    const { ms, peakBytes } = await runBuild(await writeFiles(each.dataset()), scratchDirectory());
    const operation = `build of ${formatNumber(rowCount)} rows`;
    results.push(
      { operation, firngrid: figure('firngrid', [(1000 * rowCount) / ms], '/s') },
      { operation: `${operation}, peak memory`, firngrid: figure('firngrid', [peakBytes], 'B') },
    );
  }
  return results;
});

function profiled({ options }: Run, name: string, { nodes }: Cluster, work: () => Promise<void>): Promise<void> {
  return options.profile ? profile(options.profile, name, nodes, work) : work();
}
