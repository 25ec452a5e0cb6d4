import type { Stamps } from '../../cluster/stamps.ts';
import type { ReplicaLog } from '../../partition/replica-log.ts';

/** A node that restarts sooner than this starts with its clock ahead by the rest. */
export const CEILING_LEAD_MS = 500;

/**
 * Tells up to which stamp a member may promise to write nothing more. With a disk it may come back with a clock that
 * is behind, so it promises only below a ceiling that its log has recorded.
 */
export class Promises {
  private readonly stamps: Stamps;
  private readonly log: ReplicaLog | undefined;
  private recorded: number = 0;

  constructor(stamps: Stamps, log: ReplicaLog | undefined) {
    this.stamps = stamps;
    this.log = log;
  }

  upTo(clock: number): number {
    const { stamps, log } = this;
    if (log === undefined) return clock;
    if (clock > this.recorded - (CEILING_LEAD_MS / 2) * 1000) {
      const ceiling = stamps.raiseCeiling(CEILING_LEAD_MS);
      log.noteClock(() => (this.recorded = ceiling));
    }
    return Math.min(clock, this.recorded);
  }
}
