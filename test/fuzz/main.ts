// Usage: main.ts FIRST_SEED TARGET=SEEDS...   Prints what was tried as JSON, and exits with 1 if anything broke.
import { inspect } from 'node:util';
import { Worker } from 'node:worker_threads';
import type { Target } from './target.ts';

const MOST_RESIDENT_BYTES = 1024 * 2 ** 20;
const MOST_SECONDS_AN_INPUT = 30;
const SHOWN_INPUT_BYTES = 400;

const TARGETS: Record<string, () => Promise<{ fuzz: Target }>> = {
  clients: () => import('./client-frames.ts'),
  peers: () => import('./peer-frames.ts'),
  postgres: () => import('./postgres.ts'),
  segments: () => import('./segments.ts'),
  logs: () => import('./logs.ts'),
};

// A thread of its own, since a decoder that spins or swells never lets this one look.
const WATCHDOG = `
  const { parentPort } = require('node:worker_threads');
  let [running, since] = ['starting', Date.now()];
  parentPort.on('message', (name) => ([running, since] = [name, Date.now()]));
  setInterval(() => {
    const isLate = Date.now() - since > ${MOST_SECONDS_AN_INPUT * 1000};
    if (!isLate && process.memoryUsage.rss() < ${MOST_RESIDENT_BYTES}) return;
    require('node:fs').writeSync(2, running + (isLate ? ' hangs' : ' takes too much memory') + '\\n');
    process.kill(process.pid, 'SIGKILL');
  }, 20);`;

const watchdog = new Worker(WATCHDOG, { eval: true, execArgv: [] });
watchdog.unref();

const [first, ...runs] = process.argv.slice(2);
const counts: Record<string, Record<string, number>> = {};
let faults = 0;

for (const [name, seeds] of runs.map((run) => run.split('='))) {
  const { fuzz } = await TARGETS[name]();
  const tally: Record<string, number> = (counts[name] = {});
  for (let seed = Number(first); seed < Number(first) + Number(seeds); seed++) {
    let input = '';
    const trying = (bytes: Uint8Array) => {
      input = Buffer.from(bytes.subarray(-SHOWN_INPUT_BYTES)).toString('hex');
      watchdog.postMessage(`${name}, seed ${seed}, after ${input}:`);
    };
    trying(new Uint8Array(0));
    try {
      await fuzz(seed, { count: (what) => (tally[what] = (tally[what] ?? 0) + 1), trying });
    } catch (error) {
      console.error(`${name}, seed ${seed}: ${inspect(error)}\n  after ${input}\n`);
      faults++;
    }
  }
}
console.log(JSON.stringify({ faults, mostResidentMiB: Math.round(process.resourceUsage().maxRSS / 1024), counts }));
process.exit(faults === 0 ? 0 : 1);
