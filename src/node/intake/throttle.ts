import { LIMITS } from '../../base/limits.ts';
import type { Inbox } from '../../cluster/inbox.ts';
import type { WorkQueue } from '../../cluster/work-queue.ts';
import type { OpenRequests } from './open-requests.ts';

const LONGEST_HOLD_MS = 100;
/** Time to read, and refuse, what waited in the network behind a late frame. Its age cannot be known. */
const FLUSH_MS = 20;

/**
 * Leaves a connection's frames waiting while it is near its limits, so that a fast client is slowed and not refused.
 * They never wait long: behind them may be a cancel, a ping, or the commit that the open requests are waiting for.
 */
export class Throttle {
  private readonly work: WorkQueue;
  private readonly inbox: Inbox;
  private readonly open: OpenRequests;
  private isHolding: boolean = false;
  private isTimed: boolean = false;
  /** Frames that have waited long enough, and are handled whatever is open. */
  private overdue: number = 0;
  private flushUntil: number = -Infinity;

  constructor(work: WorkQueue, inbox: Inbox, open: OpenRequests) {
    this.work = work;
    this.inbox = inbox;
    this.open = open;
  }

  /** Whether a frame has waited so long that its client may have given up, and to do its work would starve newer ones. */
  isLate(arrivedAt: number): boolean {
    const now = this.work.taskBegan;
    const isLate = now - arrivedAt > LIMITS.waitMs;
    if (isLate && this.inbox.isPaused) this.flushUntil = now + FLUSH_MS;
    return isLate || now < this.flushUntil;
  }

  afterFrame(): void {
    if (this.overdue > 0) this.overdue--;
    if (this.overdue > 0 || this.isHolding || !this.open.isNearlyFull) return;
    this.isHolding = true;
    this.inbox.hold();
    if (this.isTimed) return;
    this.isTimed = true;
    this.work.addAfter(LONGEST_HOLD_MS, () => {
      this.isTimed = false;
      this.overdue = this.inbox.length;
      if (this.isHolding) this.release();
    });
  }

  afterAnswer(): void {
    if (this.isHolding && !this.open.isNearlyFull) this.release();
  }

  private release(): void {
    this.isHolding = false;
    this.inbox.release();
  }
}
