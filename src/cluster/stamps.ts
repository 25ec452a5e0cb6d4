import type { Clock } from '../base/host.ts';

/** A hybrid logical clock in microseconds: near wall time, and above every stamp that this node has heard of. */
export class Stamps {
  latest: number = 0;
  private readonly clock: Clock;

  constructor(clock: Clock) {
    this.clock = clock;
  }

  next(): number {
    return (this.latest = Math.max(this.latest + 1, Math.floor(this.clock.now()) * 1000));
  }

  observe(stamp: number): void {
    if (stamp > this.latest) this.latest = stamp;
  }
}
