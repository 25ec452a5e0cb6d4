import { Cluster } from './firngrid/cluster.ts';
import { profile } from './firngrid/profiles.ts';
import { formatNumber } from './measure/figure.ts';
import { hardware, markdownTable } from './measure/report.ts';
import { interleave, median } from './measure/timing.ts';
import { AGGREGATES } from './operations/aggregates.ts';
import { addRegular, type Growth, type Operation, type Shop, type Step } from './operations/operation.ts';
import { READS } from './operations/reads.ts';
import { WRITES } from './operations/writes.ts';
import { benchCommand, progress, whole, type Options } from './options.ts';
import { range, Workload } from './workload/workload.ts';

interface Size {
  readonly cluster: Cluster;
  readonly shop: Shop;
}

interface Timing {
  readonly name: string;
  readonly expected: Growth;
  /** For each size. */
  readonly micros: readonly number[];
  /** From each size to the next. */
  readonly factors: readonly number[];
  readonly worse: boolean;
}

const SIZE_SHARES = [0.01, 0.1, 1];
/** For ten times the rows. Larger tables miss the cache more, so twice the ideal is allowed. */
const ALLOWED_FACTOR: Readonly<Record<Growth, number>> = { constant: 2, linear: 20 };
/** Quick calls go in batches, or the round trip would hide their cost. */
const BATCH: Readonly<Record<Growth, number>> = { constant: 16, linear: 1 };
const PROFILE_SECONDS = 2;

async function openSize(scale: number, seed: number, nodes: number): Promise<Size> {
  const workload = new Workload(scale, seed);
  progress(`loading ${formatNumber(workload.rowCount)} rows`);
  const cluster = await Cluster.start(nodes);
  const { client } = cluster;
  await client.load(workload.dataset());
  const ids = { anyId: workload.orderIds(), busiest: workload.customers.idAt(0), regular: workload.freshOrderId() };
  const shop = { ...client.tables, client, workload, ...ids };
  await addRegular(shop, shop.regular);
  return { cluster, shop };
}

async function microsPerCall({ growth, before, run, after }: Operation, shop: Shop, seconds: number): Promise<number> {
  const deadline = performance.now() + seconds * 1000;
  let calls = 0;
  let elapsedMs = 0;
  do {
    const ids = range(BATCH[growth]).map(() => shop.workload.freshOrderId());
    const onEach = (step: Step): Promise<unknown[]> => Promise.all(ids.map((id) => step(shop, id)));
    if (before) await onEach(before);
    const start = performance.now();
    const answers = await onEach(run);
    elapsedMs += performance.now() - start;
    calls += ids.length;
    if (answers.some((answer) => !answer || (Array.isArray(answer) && answer.length === 0))) {
      throw new Error('The call found nothing, so its time says nothing');
    }
    if (after) await onEach(after);
  } while (performance.now() < deadline);
  return (elapsedMs * 1000) / calls;
}

async function timeOperation(operation: Operation, sizes: readonly Size[], options: Options): Promise<Timing> {
  const { name, growth } = operation;
  const samples = await interleave(sizes, options.rounds + 1, ({ shop }) =>
    microsPerCall(operation, shop, options.seconds),
  );
  const micros = samples.map(([_warmUp, ...timed]) => median(timed));
  const factors = micros.slice(1).map((time, index) => time / micros[index]);
  if (options.profile) {
    const { cluster, shop } = sizes.at(-1)!;
    await profile(options.profile, name, cluster.nodes, () => microsPerCall(operation, shop, PROFILE_SECONDS));
  }
  return { name, expected: growth, micros, factors, worse: Math.max(...factors) > ALLOWED_FACTOR[growth] };
}

const command = benchCommand('growth', { rounds: 3, seconds: 0.1 })
  .description(
    'Times each call of the typed API at three sizes; --scale is the largest. --only matches parts of names.',
  )
  .option('--nodes <count>', 'nodes in each cluster', whole, 1)
  .parse();
const options = command.opts<Options & { nodes: number }>();
const { only = [''], scale, seed, nodes, rounds, seconds } = options;
const operations = [...READS, ...AGGREGATES, ...WRITES].filter(({ name }) => only.some((part) => name.includes(part)));
if (operations.length === 0) command.error(`No operation's name contains "${only.join('" or "')}".`);

const sizes: Size[] = [];
for (const share of SIZE_SHARES) sizes.push(await openSize(scale * share, seed, nodes));

const timings: Timing[] = [];
const failed: string[] = [];
for (const operation of operations) {
  progress(operation.name);
  try {
    timings.push(await timeOperation(operation, sizes, options));
  } catch (error) {
    console.error(`"${operation.name}" failed:`, error);
    failed.push(operation.name);
  }
}
await Promise.all(sizes.map(({ cluster }) => cluster.close()));

const rows = sizes.map(({ shop }) => shop.workload.rowCount);
const worseCount = timings.filter(({ worse }) => worse).length;
const table = markdownTable(
  ['operation', ...rows.map((count) => `µs at ${formatNumber(count)} rows`), 'growth', 'expected', 'result'],
  timings.map(({ name, micros, factors, expected, worse }) => [
    name,
    ...micros.map(formatNumber),
    factors.map((factor) => `${factor.toFixed(1)} ×`).join(', '),
    expected,
    worse ? '**worse**' : 'ok',
  ]),
);
const markdown = [
  `${hardware()}. Nodes: ${nodes}. Seed ${seed}. Median of ${rounds} rounds of ${seconds} s.`,
  `\n${table}\n`,
  `${worseCount} of ${timings.length} operations grew worse than expected.`,
  ...failed.map((name) => `"${name}" failed, and has no figure.`),
];
const json = { hardware: hardware(), nodes, seed, rounds, seconds, rows, timings, failed };
console.log(options.json ? JSON.stringify(json, null, 2) : markdown.join('\n'));
if (worseCount > 0 || failed.length > 0) process.exitCode = 1;
