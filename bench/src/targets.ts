import type { Result } from './measure/figure.ts';
import { writePage } from './measure/page.ts';
import { hardware, resultsTable } from './measure/report.ts';
import { IN_FLIGHT } from './measure/timing.ts';
import { benchCommand, names, progress, type Options } from './options.ts';
import { star } from './rows/aggregates.ts';
import { besideAnalytics } from './rows/analytics.ts';
import { backups } from './rows/backups.ts';
import { checkout } from './rows/checkout.ts';
import { build, publish } from './rows/datasets.ts';
import { durableInsert, restart } from './rows/durable.ts';
import { failover } from './rows/failover.ts';
import { follow } from './rows/follow.ts';
import { exportSpeed, importMemory, importSpeed } from './rows/import.ts';
import { liveCost, liveLatency, liveLatencyOnThreeNodes } from './rows/live.ts';
import { memory } from './rows/memory.ts';
import { migrations } from './rows/migrations.ts';
import { get, inProcess, joined, joinedOnThreeNodes, latency, latest } from './rows/reads.ts';
import type { Row } from './rows/row.ts';
import { keyedSelect, tpch } from './rows/sql.ts';
import { stall } from './rows/stall.ts';
import { OPENERS, type Closable, type StoreName, type Stores } from './rows/stores.ts';
import { transactionInOne, transactionInTwo } from './rows/transactions.ts';
import { underWrites } from './rows/under-writes.ts';
import { bulkLoad, insert, insertWithBackup } from './rows/writes.ts';
import { Workload } from './workload/workload.ts';

/** Rows share loaded stores, so those that write to a store come after those that read it. */
const ROWS: Readonly<Record<string, Row>> = {
  memory,
  joined,
  latency,
  get,
  'sql-get': keyedSelect,
  latest,
  star,
  analytics: besideAnalytics,
  insert,
  'joined-3': joinedOnThreeNodes,
  failover,
  follow,

  'insert-backup': insertWithBackup,
  'insert-disk': durableInsert,
  restart,
  'in-process': inProcess,
  bulk: bulkLoad,
  import: importSpeed,
  'import-memory': importMemory,
  export: exportSpeed,
  'under-writes': underWrites,
  'live-latency': liveLatency,
  'live-latency-3': liveLatencyOnThreeNodes,
  'live-cost': liveCost,
  'transaction-1': transactionInOne,
  'transaction-2': transactionInTwo,
  checkout,
  tpch,
  publish,
  build,
  backups,
  migrations,
  stall,
};

const command = benchCommand('targets', { rounds: 5, seconds: 0.5 })
  .description(`Measures firngrid against its peers. Rows: ${Object.keys(ROWS).join(', ')}.`)
  .option('--skip <names>', 'rows to leave out', names)
  .option('--page', 'write the results and their chart into docs/benchmarks.md')
  .parse();
const options = command.opts<Options & { skip?: string[]; page?: true }>();
const { only = Object.keys(ROWS), skip = [], scale, seed, rounds, seconds } = options;
const unknown = [...only, ...skip].find((name) => !Object.hasOwn(ROWS, name));
if (unknown !== undefined) command.error(`There is no row "${unknown}". The rows are ${Object.keys(ROWS).join(', ')}.`);

const chosen = Object.entries(ROWS).filter(([name]) => only.includes(name) && !skip.includes(name));
const workload = new Workload(scale, seed);
const open = new Map<StoreName, Closable>();
const measured: Record<string, Result[]> = {};
const failed: string[] = [];

for (const [index, [name, row]] of chosen.entries()) {
  try {
    for (const store of row.uses.filter((store) => !open.has(store))) {
      progress(`loading ${store}`);
      open.set(store, await OPENERS[store](workload));
    }
    progress(`measuring ${name}`);
    measured[name] = await row.measure(Object.fromEntries(open) as Stores, { name, options, workload });
  } catch (error) {
    console.error(`The ${name} row failed:`, error);
    failed.push(name);
  }
  const stillNeeded = chosen.slice(index + 1).flatMap(([, later]) => later.uses);
  for (const [storeName, store] of open) {
    if (stillNeeded.includes(storeName)) continue;
    open.delete(storeName);
    await store.close();
  }
}
progress('done');

const results = Object.values(measured).flat();
const setting = [
  `${hardware()}. Scale ${scale} (${workload.rowCount.toLocaleString('en-US')} rows), seed ${seed}, ${IN_FLIGHT} in flight.`,
  `Median of ${rounds} rounds of ${seconds} s, with their range. CPU is client + servers, for each operation.`,
].join('\n');
const unmeasured = options.page ? writePage(setting, Object.keys(ROWS), measured) : [];
if (unmeasured.length > 0)
  progress(`the page is unchanged, since these rows have no figures: ${unmeasured.join(', ')}`);
const markdown = [
  setting,
  `\n${resultsTable(results)}`,
  ...failed.map((name) => `\nThe ${name} row failed, and has no figure.`),
];
const json = { hardware: hardware(), scale, seed, rounds, seconds, results, failed };
// A store that failed to load may have left a server running, so the exit is explicit.
process.stdout.write(`${options.json ? JSON.stringify(json, null, 2) : markdown.join('\n')}\n`, () =>
  process.exit(failed.length > 0 ? 1 : 0),
);
