import type { Clock } from '../base/host.ts';

const MOST_CLOCK_LEAD_MS = 24 * 3600 * 1000;

/** A hybrid logical clock in microseconds: near wall time, and above every stamp that this node has heard of. */
export class Stamps {
  latest: number = 0;
  /** A log records this with the clock, so that a restart begins above it too. */
  ceiling: number = 0;
  private readonly clock: Clock;

  constructor(clock: Clock) {
    this.clock = clock;
  }

  next(): number {
    return (this.latest = Math.max(this.latest + 1, Math.floor(this.clock.now()) * 1000));
  }

  raiseCeiling(leadMs: number): number {
    return (this.ceiling = Math.max(this.ceiling, this.latest, Math.floor(this.clock.now() + leadMs) * 1000));
  }

  /** A client only repeats stamps that it has heard, so one far ahead of any wall clock is made up. */
  observeClient(stamp: number): void {
    if (stamp > this.latest && stamp < (this.clock.now() + MOST_CLOCK_LEAD_MS) * 1000) this.latest = stamp;
  }

  observe(stamp: number): void {
    if (stamp > this.latest) this.latest = stamp;
  }
}
