import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { CLI_PATH } from '../firngrid/build.ts';
import { NodeProcess } from '../firngrid/cluster.ts';
import { formatNumber } from '../measure/figure.ts';
import { interleave, median, sample } from '../measure/timing.ts';
import { freePort, scratchDirectory } from '../processes/child.ts';
import { run } from './databases.ts';
import { startNodes } from './nodes.ts';
import { schemaOf, Tables } from './tables.ts';

const SETTLING_MS = 1000;
const IDLE_MS = 5000;

function program(source: string): () => Promise<number> {
  return command('--input-type=module', '-e', source);
}

function command(...args: string[]): () => Promise<number> {
  return async () => {
    const startedAt = performance.now();
    await run(process.execPath, args);
    return performance.now() - startedAt;
  };
}

async function nodeUntilReady(): Promise<number> {
  const [port, startedAt] = [await freePort(), performance.now()];
  const node = new NodeProcess(port, ['--coordinator', scratchDirectory(), '--memory']);
  await node.printed(/ready/);
  await node.stop();
  return node.readyAt - startedAt;
}

/** Lines of a table: what was measured, and its figure. */
export async function timeStartUp(rounds: number): Promise<string[][]> {
  const schema = schemaOf([new Tables('idle', {})]);
  const nodes = await startNodes(1, schema);
  const [node] = nodes.servers;
  const imported = (entry: string): string =>
    `const firngrid = await import('${pathToFileURL(join(CLI_PATH, '../..', entry)).href}');`;
  const opened = `${imported('index.js')}
    const grid = await firngrid.openGrid({ schema: firngrid.schemaFromJSON(${JSON.stringify(schema)}) });`;
  const starts = Object.entries({
    'Node, with an empty program': program(''),
    'importing `firngrid/client`': program(imported('browser/index.js')),
    'importing `firngrid`': program(imported('index.js')),
    'that, `openGrid`, a read and `close`': program(`${opened} await grid.tables.idle_sale.get(1); await grid.close()`),
    'the same with a read in SQL': program(`${opened} await grid.sql('select * from idle_sale'); await grid.close()`),
    '`firngrid node`, until it is ready': nodeUntilReady,
    '`firngrid --help`': command(CLI_PATH, '--help'),
    '`firngrid status`': command(CLI_PATH, 'status', '--url', node.url),
  });
  const times = await interleave(starts, rounds, ([, start]) => start());
  await sleep(SETTLING_MS);
  const { serverMicros, wallMicros } = await sample([node], () => sleep(IDLE_MS, 1));
  const residentKib = Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${node.pid}/status`, 'utf8'))![1]);
  await nodes.close();
  return [
    ...starts.map(([name], at) => [name, `${formatNumber(median(times[at]))} ms`]),
    ["an idle node's CPU", `${((100 * serverMicros) / wallMicros).toFixed(1)}% of a core`],
    ["an idle, empty node's resident memory", `${formatNumber(residentKib / 1024)} MiB`],
  ];
}
