import { performance } from 'node:perf_hooks';
import type { Cancel, Clock } from '../base/host.ts';

/** The two clocks are read a moment apart and one is rounded, so a smaller difference is noise. */
const JUMP_MS = 20;

/**
 * Monotonic time that includes sleep. The system's monotonic clock stops while a machine is suspended, and a node that
 * woke with its lease intact could serve stale rows, so a forward jump of wall time counts as elapsed.
 */
export function countingSleep(awake: () => number, wall: () => number): () => number {
  let wallLead = wall() - awake();
  let slept = 0;
  return (): number => {
    const time = awake();
    if (Math.abs(wall() - time - wallLead) > JUMP_MS) {
      // Read again: the process may merely have been descheduled between the two readings.
      const lead = wall() - awake();
      slept += Math.max(0, lead - wallLead);
      wallLead = lead;
    }
    return time + slept;
  };
}

const resolved: Promise<void> = Promise.resolve();
let deferred: (() => void)[] = [];

function runDeferred(): void {
  const tasks = deferred;
  deferred = [];
  for (const task of tasks) task();
}

// A tick that is queued from a promise reaction runs only once every reaction has, those queued meanwhile included.
function queueTick(): void {
  process.nextTick(runDeferred);
}

export const realClock: Clock = {
  now: (): number => Date.now(),
  monotonic: countingSleep(
    () => performance.now(),
    () => Date.now(),
  ),
  after(delayMs: number, task: () => void): Cancel {
    const timer = setTimeout(task, Math.max(0, Math.ceil(delayMs)));
    return (): void => clearTimeout(timer);
  },
  defer(task: () => void): void {
    if (deferred.push(task) === 1) void resolved.then(queueTick);
  },
  yieldThen(task: () => void): void {
    setImmediate(task);
  },
};
