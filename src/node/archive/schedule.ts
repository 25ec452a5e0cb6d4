import { messageOf } from '../../base/errors.ts';
import type { Clock } from '../../base/host.ts';

const LONGEST_RETRY_MS = 30_000;

export interface Scheduled {
  /** When this cluster's newest backup was taken, by the wall clock. Undefined if it has none. */
  lastTakenAt(): Promise<number | undefined>;
  take(isFirst: boolean): Promise<void>;
  warn(message: string): void;
}

/** Takes a backup whenever the newest is `everyMs` old. The bucket is its only memory, so any node can take over. */
export class Schedule {
  private readonly clock: Clock;
  private readonly everyMs: number;
  private readonly backups: Scheduled;
  /** On the monotonic clock; Infinity while it is at work. */
  private looksAt: number = -Infinity;

  constructor(clock: Clock, everyMs: number, backups: Scheduled) {
    this.clock = clock;
    this.everyMs = everyMs;
    this.backups = backups;
  }

  /** Call only while this node is in charge of backups. */
  tick(): void {
    if (this.clock.monotonic() < this.looksAt) return;
    this.looksAt = Infinity;
    void this.takeIfDue().then((looksAt) => (this.looksAt = looksAt));
  }

  /** Returns when to look again. */
  private async takeIfDue(): Promise<number> {
    const { clock, everyMs, backups } = this;
    try {
      const lastTakenAt = await backups.lastTakenAt();
      const began = clock.monotonic();
      const ageMs = clock.now() - (lastTakenAt ?? -Infinity);
      // A backup dated far ahead, by a clock that was wrong, must not hold up the next.
      if (Math.abs(ageMs) < everyMs) return began + everyMs - Math.max(ageMs, 0);
      await backups.take(lastTakenAt === undefined);
      return began + everyMs;
    } catch (error) {
      backups.warn(`the scheduled backup failed, and will be tried again: ${messageOf(error)}`);
      return clock.monotonic() + Math.min(everyMs, LONGEST_RETRY_MS);
    }
  }
}
