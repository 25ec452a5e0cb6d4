// Preloaded into each `firngrid node` process. It does nothing until the benchmark asks over IPC.
import { openSync, readSync } from 'node:fs';
import { PerformanceObserver } from 'node:perf_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import { startProfile } from '../measure/profiler.ts';

export interface MemoryUse {
  readonly allocated: number;
  readonly resident: number;
}

export interface Stalls {
  loopMs: number;
  /** Leaves out the time that the thread was ready to run but had no core. */
  ownMs: number;
  gcMs: number;
}

export type ProbeCommands = typeof commands;
export type ProbeMessage = { readonly answer: unknown } | { readonly stalls: Stalls };

const STALL_TIMER_MS = 1;

let finishProfile: (file: string) => Promise<void>;
let longest: Stalls | undefined;

function tell(message: ProbeMessage): void {
  process.send!(message);
}

/** Sent as they happen, since a draining node exits without warning. */
function noteStall(kind: keyof Stalls, ms: number): void {
  if (!longest || ms <= longest[kind]) return;
  longest[kind] = ms;
  tell({ stalls: longest });
}

function watchStalls(): void {
  const scheduling = openSync('/proc/thread-self/schedstat', 'r');
  const text = Buffer.alloc(128);
  const queuedMs = (): number =>
    Number(text.toString('latin1', 0, readSync(scheduling, text, 0, text.length, 0)).split(' ')[1]) / 1e6;
  let previous = performance.now();
  let previousQueued = queuedMs();
  setInterval(() => {
    // Read on both sides of the clock, since the thread may lose its core in between.
    const queued = queuedMs();
    const now = performance.now();
    noteStall('loopMs', now - previous);
    noteStall('ownMs', now - previous - (queuedMs() - previousQueued));
    previous = now;
    previousQueued = queued;
  }, STALL_TIMER_MS).unref();
  new PerformanceObserver((list) => {
    for (const { duration } of list.getEntries()) noteStall('gcMs', duration);
  }).observe({ entryTypes: ['gc'] });
}

const commands = {
  async memory(): Promise<MemoryUse> {
    // Buffers are freed, and pages returned, in the background after a collection.
    for (let pass = 0; pass < 3; pass++) {
      gc!();
      await sleep(150);
    }
    const { heapUsed, external, rss } = process.memoryUsage();
    return { allocated: heapUsed + external, resident: rss };
  },
  async resetStalls(): Promise<void> {
    if (!longest) watchStalls();
    // Lets the timer see whatever held the loop before this request.
    await sleep(2 * STALL_TIMER_MS);
    longest = { loopMs: 0, ownMs: 0, gcMs: 0 };
  },
  async startProfile(): Promise<void> {
    finishProfile = await startProfile();
  },
  finishProfile: (file: string): Promise<void> => finishProfile(file),
};

process.on('message', ([name, argument]: [keyof ProbeCommands, string]) => {
  void commands[name](argument).then((answer) => tell({ answer }));
});
process.on('disconnect', () => process.exit(1));
process.channel!.unref();
