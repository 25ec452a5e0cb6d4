import type { Cancel, Clock } from '../../base/host.ts';

export const TICK_MS = 50;
const SHORTEST_GAP_MS = 4;
const BLOCKED_MS = 100;

/**
 * `elapsedMs` leaves out time for which this process was blocked. `blocked` says that it just was, so replies may be
 * waiting unread; it is never set twice in a row while calls wait.
 */
export type Tick = (now: number, elapsedMs: number, blocked: boolean) => void;

/** The one timer that all calls share. It fires once for each `wakeBy`, so it stops when nobody asks. */
export class Ticker {
  private readonly clock: Clock;
  private readonly tick: Tick;
  private cancel: Cancel | undefined = undefined;
  private dueAt: number = Infinity;
  private countingFrom: number = 0;
  private excused: boolean = false;

  constructor(clock: Clock, tick: Tick) {
    this.clock = clock;
    this.tick = tick;
  }

  /** Ticks at about `time`, and within TICK_MS in any case. */
  wakeBy(time: number): void {
    if (time >= this.dueAt) return;
    const now = this.clock.monotonic();
    const delayMs = Math.ceil(Math.min(Math.max(time - now, SHORTEST_GAP_MS), TICK_MS));
    if (now + delayMs >= this.dueAt) return;
    if (this.cancel) this.cancel();
    else this.countingFrom = now;
    this.dueAt = now + delayMs;
    this.cancel = this.clock.after(delayMs, () => this.fire());
  }

  stop(): void {
    this.cancel?.();
    this.cancel = undefined;
    this.dueAt = Infinity;
  }

  private fire(): void {
    const now = this.clock.monotonic();
    const late = now - this.dueAt > BLOCKED_MS;
    const elapsedMs = Math.round((late ? this.dueAt : now) - this.countingFrom);
    this.excused = late && !this.excused;
    this.cancel = undefined;
    this.dueAt = Infinity;
    this.tick(now, elapsedMs, this.excused);
    if (!this.cancel) this.excused = false;
  }
}
