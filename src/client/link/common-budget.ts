import type { Clock } from '../../base/host.ts';
import type { Budget } from '../cluster-link.ts';

/**
 * One budget for the calls that set no limits of their own and leave together, since reading the clock is a tenth of a
 * get. Its time runs from when it is closed, so no call has less than the whole of it.
 */
export class CommonBudget {
  private readonly clock: Clock;
  private readonly timeoutMs: number;
  private open: { deadline: number; readonly signal: undefined } | undefined = undefined;
  private isClosingSoon: boolean = false;

  constructor(clock: Clock, timeoutMs: number) {
    this.clock = clock;
    this.timeoutMs = timeoutMs;
  }

  take(): Budget {
    if (!this.isClosingSoon) {
      this.isClosingSoon = true;
      this.clock.defer(this.closeDeferred);
    }
    return (this.open ??= { deadline: this.clock.monotonic() + this.timeoutMs, signal: undefined });
  }

  /** Call before judging a deadline in the event that may have taken it. */
  close(now: number): void {
    if (this.open !== undefined) this.open.deadline = now + this.timeoutMs;
    this.open = undefined;
  }

  private readonly closeDeferred = (): void => {
    this.isClosingSoon = false;
    if (this.open !== undefined) this.close(this.clock.monotonic());
  };
}
