// Works three nodes with disks at a modest pace, while one of them keeps leaving, and fails unless memory stays flat.
import { rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { expect } from 'chai';
import shop from '../../schema/shop.ts';
import { formatBytes, tabulate } from '../../src/base/format.ts';
import { connect } from '../../src/index.ts';
import { range } from '../client/fixture.ts';
import { type NodeProcess, runCommand, scratchFolder, startNode, until } from '../support/processes.ts';
import { retainedBytes } from './heap-probe.ts';
import { pace } from './pace.ts';
import { ignoring, SoakWork } from './soak-work.ts';

const { values } = parseArgs({ options: { minutes: { type: 'string', default: '20' } } });
const SECONDS = 60 * Number(values.minutes);
const SAMPLES = 40;
const CHURN_SECONDS = 25;
const MIB = 1024 * 1024;
/** From the second quarter's median to the last's. The first quarter is for compilers and caches to fill. */
const MOST_GROWTH = { retained: 4 * MIB, resident: 24 * MIB };

const coordinator = scratchFolder();
const env = { NODE_OPTIONS: `--expose-gc --import tsx --import ${new URL('heap-probe.ts', import.meta.url).href}` };
// The change feed keeps a quarter of the limit, and this one lets it fill early.
const start = (data: string, port = 0) =>
  startNode(coordinator, { data, port, env, args: ['--partitions', '32', '--max-memory', '8MB'] });

const steady = await Promise.all(range(2).map(() => start(scratchFolder())));
let folder = scratchFolder();
let restless = await start(folder);
process.on('uncaughtExceptionMonitor', () => {
  for (const { url, output } of [...steady, restless]) console.error(`${url}:\n${output.slice(-2000)}`);
});
const urls = steady.map(({ url }) => url);
const grid = await connect(urls, { schema: shop, timeoutMs: 60_000 });
const healthy = () =>
  until(
    'health',
    () =>
      sleep(200)
        .then(() => grid.status())
        .then((status) => status.healthy),
    120_000,
  );
await healthy();
const work = new SoakWork(grid, urls);
await work.load();

const ending = AbortSignal.timeout(1000 * SECONDS);
const samples: Record<keyof typeof MOST_GROWTH, number>[][] = [];
let churns = 0;
let changes = 0;

async function churn() {
  for (; await sleep(1000 * CHURN_SECONDS, true, { signal: ending }).catch(() => false); churns++) {
    if (churns % 3 < 2) await restless.end(churns % 3 === 0 ? 'SIGKILL' : 'SIGTERM');
    else {
      expect(await runCommand(['drain', restless.url, '--url', urls[0]]).exited, 'the drain').to.equal(0);
      await restless.exited;
      rmSync(folder, { recursive: true });
      folder = scratchFolder();
    }
    restless = await start(folder, restless.port);
    await healthy();
  }
}

async function sampleOf(node: NodeProcess) {
  const from = node.output.length;
  node.signal('SIGUSR2');
  const [, retained, resident] = await until('a sample', () =>
    /retained (\d+) resident (\d+)\n/.exec(node.output.slice(from)),
  );
  return { retained: Number(retained), resident: Number(resident) };
}

async function sample() {
  const row = [
    ...(await Promise.all(steady.map(sampleOf))),
    { retained: retainedBytes(), resident: process.memoryUsage.rss() },
  ];
  console.log(
    `${samples.push(row)}/${SAMPLES}`,
    ...row.map((each) => `  ${Object.values(each).map(formatBytes).join(' of ')}`),
  );
}

async function followChanges() {
  for await (const _ of grid.changes({ tables: ['order'], signal: ending })) changes++;
}

const [, , , ...counts] = await Promise.all([
  churn(),
  followChanges().catch((error) => expect(ending.aborted, error.message).to.equal(true)),
  pace(SAMPLES / SECONDS, SECONDS, sample),
  ...work.kinds().map(([name, perSecond, run]) =>
    // Only a scan may fail for a change of leader.
    pace(perSecond, SECONDS, (serial) =>
      run(serial).then(() => {}, ignoring(...(name.endsWith('scan') ? ['CONFLICT'] : []))),
    ),
  ),
]);

const orders = await grid.tables.order.find({ select: ['userId'] });
expect(new Set(orders.map(({ userId }) => userId)), 'the orders').to.eql(new Set(work.sales));
await grid.close();
await Promise.all([...steady, restless].map((node) => node.end()));

const rows = ['first node', 'second node', 'client'].flatMap((name, at) =>
  (['retained', 'resident'] as const).map((measure) => {
    const medians = range(4).map((quarter) => {
      const part = samples.slice((quarter * SAMPLES) / 4, ((quarter + 1) * SAMPLES) / 4);
      return part.map((row) => row[at][measure]).toSorted((left, right) => left - right)[part.length >> 1];
    });
    return { name: `${name}, ${measure}`, medians, isFlat: medians[3] - medians[1] <= MOST_GROWTH[measure] };
  }),
);
console.log(
  `${counts.reduce((sum, count) => sum + count)} tasks, ${changes} changes followed, ${churns} nodes replaced`,
);
console.log(
  tabulate([
    ['median of quarter', 1, 2, 3, 4],
    ...rows.map(({ name, medians }) => [name, ...medians.map(formatBytes)]),
  ]).join('\n'),
);
expect(
  rows.filter(({ isFlat }) => !isFlat).map(({ name }) => name),
  'what grew',
).to.eql([]);
console.log('Memory is flat.');
