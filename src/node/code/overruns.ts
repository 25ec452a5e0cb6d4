import type { Clock } from '../../base/host.ts';

const WATCHED_EACH_SECOND = 100;
const REST_MS = 250;
const SUSPECT_MS = 60_000;

/**
 * Keeps procedures that run too long from taking nodes down. The watchdog costs more than a short procedure does, so a
 * busy node does without. A call may hang it, but not the next leader, to which the call is a repeat.
 */
export class Overruns {
  private readonly clock: Clock;
  private readonly latest: Map<string, number> = new Map();
  /** Each run adds one, and it drains at `WATCHED_EACH_SECOND`. */
  private busyness: number = 0;
  private lastRunAt: number = -Infinity;

  constructor(clock: Clock) {
    this.clock = clock;
  }

  note(name: string): void {
    this.latest.set(name, this.clock.monotonic());
  }

  /** How long the procedure must wait. Several overruns in a row would keep the node silent until it was dropped. */
  restMs(name: string, now: number): number {
    return REST_MS - this.sinceLatest(name, now);
  }

  /** Ask once for each run. */
  watches(name: string, now: number): boolean {
    const drained = ((now - this.lastRunAt) / 1000) * WATCHED_EACH_SECOND;
    this.busyness = Math.min(Math.max(0, this.busyness - drained) + 1, 2 * WATCHED_EACH_SECOND);
    this.lastRunAt = now;
    return this.busyness <= WATCHED_EACH_SECOND || this.sinceLatest(name, now) < SUSPECT_MS;
  }

  private sinceLatest(name: string, now: number): number {
    return this.latest.size === 0 ? Infinity : now - (this.latest.get(name) ?? -Infinity);
  }
}
