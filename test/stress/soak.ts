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
import { measureMemory } from './heap-probe.ts';
import { pace } from './pace.ts';
import { SoakWork, TIMEOUT_MS } from './soak-work.ts';

const { values } = parseArgs({ options: { minutes: { type: 'string', default: '20' } } });
const SECONDS = 60 * Number(values.minutes);
/** Before each sample. Nodes keep their latest log entries while one is away, and for ten seconds after. */
const WHOLE_SECONDS = 25;
const SHOWN_FAILURES = 20;
const MIB = 1024 * 1024;
/** From the second quarter's least to the last's, which only a leak raises. The first quarter is for caches to fill. */
const MOST_GROWTH = { retained: 4 * MIB, resident: 24 * MIB };

type Measures = typeof MOST_GROWTH;

const coordinator = scratchFolder();
const env = { NODE_OPTIONS: `--expose-gc --import tsx --import ${new URL('heap-probe.ts', import.meta.url).href}` };
// The change feed keeps a quarter of the limit, and this one lets it fill early.
const start = (data: string, port = 0) =>
  startNode(coordinator, { data, port, env, args: ['--partitions', '32', '--max-memory', '8MB'] });

const steady = await Promise.all(range(2).map(() => start(scratchFolder())));
let folder = scratchFolder();
let restless = await start(folder);
process.on('uncaughtExceptionMonitor', () => {
  for (const { url, output } of [...steady, restless])
    console.error(`${url}:\n${output.replaceAll(/^(.*slow quer|memory ).*\n/gm, '').slice(-4000)}`);
});
const urls = steady.map(({ url }) => url);
const grid = await connect(urls, { schema: shop, timeoutMs: TIMEOUT_MS });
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
const samples: Measures[][] = [];
let changes = 0;
const failures: string[] = [];

/** A failure is judged at the end, so that it does not cost the run its measurements. */
const noting = (name: string) => (error: unknown) => {
  const failure = `${name}, by sample ${samples.length}: ${String(error)}`;
  if (failures.push(failure) <= SHOWN_FAILURES) console.error(failure);
};

/** Samples are taken between changes of membership, so that each finds the nodes with the same share of the data. */
async function churn() {
  for (let churns = 0; await sleep(1000 * WHOLE_SECONDS, true, { signal: ending }).catch(() => false); churns++) {
    await sample();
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
  const [, measures] = await until('a sample', () => /^memory (.*)\n/m.exec(node.output.slice(from)));
  return JSON.parse(measures) as Measures;
}

async function sample() {
  const row = [...(await Promise.all(steady.map(sampleOf))), measureMemory()];
  console.log(samples.push(row), ...row.map((each) => `  ${Object.values(each).map(formatBytes).join(' of ')}`));
}

async function followChanges() {
  for await (const _ of grid.changes({ tables: ['order'], signal: ending })) changes++;
}

const [, , ...counts] = await Promise.all([
  churn(),
  followChanges().catch((error) => ending.aborted || noting('change feed')(error)),
  // A busy machine slows the work down. A backlog would pass for growth, and its tasks would time out.
  ...work
    .kinds()
    .map(([name, perSecond, run]) =>
      pace(perSecond, SECONDS, (serial) => run(serial).then(() => {}, noting(name)), perSecond),
    ),
]);

const orders = await grid.tables.order.find({ select: ['userId'] });
await grid.close();
await Promise.all([...steady, restless].map((node) => node.end()));

expect(samples.length, 'the number of samples').to.be.at.least(4);
const rows = ['first node', 'second node', 'client'].flatMap((name, at) =>
  (['retained', 'resident'] as const).map((measure) => {
    const floors = range(4).map((quarter) => {
      const part = samples.slice((quarter * samples.length) / 4, ((quarter + 1) * samples.length) / 4);
      return Math.min(...part.map((row) => row[at][measure]));
    });
    return { name: `${name}, ${measure}`, floors, isFlat: floors[3] - floors[1] <= MOST_GROWTH[measure] };
  }),
);
console.log(
  `${counts.reduce((sum, count) => sum + count)} tasks, ${changes} changes followed, ${samples.length} nodes replaced`,
);
console.log(
  tabulate([
    ['least in quarter', 1, 2, 3, 4],
    ...rows.map(({ name, floors }) => [name, ...floors.map(formatBytes)]),
  ]).join('\n'),
);
expect(
  rows.filter(({ isFlat }) => !isFlat).map(({ name }) => name),
  'what grew',
).to.eql([]);
console.log('Memory is flat.');
expect(failures.slice(0, SHOWN_FAILURES), 'the tasks that failed').to.eql([]);
expect(new Set(orders.map(({ userId }) => userId)), 'the orders').to.eql(new Set(work.sales));
console.log('No task failed, and every order is there.');
