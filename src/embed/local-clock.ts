import { performance } from 'node:perf_hooks';
import type { Cancel, Clock } from '../base/host.ts';
import { realClock } from '../platform/clock.ts';

/** Running nodes read the clock at every tick, so a longer gap means that the whole process stood still. */
const LONGEST_STEP_MS = 200;

/**
 * The clock of nodes that share a process. Its monotonic time leaves out pauses: every node was paused alike, so none
 * has failed. Leases stay safe, since their holders and those who wait them out read this one clock.
 */
export class LocalClock implements Clock {
  private lastReading: number = performance.now();
  private elapsed: number = 0;

  now(): number {
    return realClock.now();
  }

  monotonic(): number {
    const reading = performance.now();
    this.elapsed += Math.min(reading - this.lastReading, LONGEST_STEP_MS);
    this.lastReading = reading;
    return this.elapsed;
  }

  after(delayMs: number, task: () => void): Cancel {
    return realClock.after(delayMs, task);
  }

  defer(task: () => void): void {
    realClock.defer(task);
  }

  yieldThen(task: () => void): void {
    realClock.yieldThen(task);
  }
}
