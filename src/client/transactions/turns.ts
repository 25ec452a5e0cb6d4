import type { Cancel, Clock } from '../../base/host.ts';

/** A turn that lasts this long holds up the next no further. Its callback may even be waiting for that one. */
const LONGEST_TURN_MS = 100;

/**
 * Lines up one client's retries over the same row. Of attempts that run together only one can win, so a crowd would
 * otherwise need attempts in proportion to the square of its size.
 */
export class Turns {
  private readonly clock: Clock;
  /** By row, the end of the last turn that was given out. */
  private readonly ends: Map<string, Promise<void>> = new Map();

  constructor(clock: Clock) {
    this.clock = clock;
  }

  /** `end` must be called, whether or not the turn has come. */
  take(row: string): { readonly begun: Promise<void>; readonly end: () => void } {
    const previous = this.ends.get(row) ?? Promise.resolve();
    let finish: () => void;
    let cancel: Cancel | undefined;
    let isOver = false;
    const finished = new Promise<void>((resolve) => (finish = resolve));
    const end = (): void => {
      isOver = true;
      cancel?.();
      finish();
    };
    const begun = previous.then(() => {
      if (!isOver) cancel = this.clock.after(LONGEST_TURN_MS, end);
    });
    const ended = Promise.all([begun, finished]).then(() => {
      if (this.ends.get(row) === ended) this.ends.delete(row);
    });
    this.ends.set(row, ended);
    return { begun, end };
  }
}
