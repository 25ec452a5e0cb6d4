import { setTimeout as sleep } from 'node:timers/promises';
import { GridError } from '../../base/errors.ts';
import { type Backoff, backoffMs } from '../../client/link/backoff.ts';
import { type FollowStatus, Meter } from './meter.ts';
import { withConnection } from './postgres/connection.ts';
import { markLog } from './postgres/server.ts';
import { SETBACKS } from './replicate.ts';
import { type Memory, type Orders, Session } from './session.ts';
import { Gap, TooLarge } from './source.ts';

const RECONNECTING: Backoff = { firstMs: 100, longestMs: 3000 };

/** Keeps a cluster in step with a database, through failures of either, until it is closed or cannot go on. */
export class Follower implements AsyncDisposable {
  /** Settles when it stops: it resolves if it was told to, and rejects with what it could not follow. */
  readonly done: Promise<void>;
  private readonly orders: Orders;
  private readonly mayRecopy: boolean;
  private readonly waiters: Set<() => void> = new Set();
  private readonly meter: Meter = new Meter(() => this.review());
  private readonly closing: AbortController = new AbortController();

  constructor(orders: Orders, mayRecopy: boolean) {
    this.orders = orders;
    this.mayRecopy = mayRecopy;
    this.done = this.run().finally(() => this.meter.enter('stopped'));
  }

  get status(): FollowStatus {
    return this.meter.status;
  }

  /** Resolves once the grid has a whole copy, and this follower is applying changes to it. */
  ready(): Promise<void> {
    return this.until(() => this.status.phase === 'following');
  }

  /** Resolves once the grid has every transaction that the source had committed when this was called. */
  async caughtUp(): Promise<void> {
    await this.ready();
    let mark = Infinity;
    const marking = withConnection(this.orders.source, markLog).then((position) => {
      mark = position;
      this.review();
    });
    await Promise.all([marking, this.until(() => (this.meter.position ?? 0) >= mark)]);
  }

  /** The tables stay read-only, and the source keeps its log, for the next follower. */
  async close(): Promise<void> {
    this.closing.abort();
    await this.done.catch(() => {});
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  private review(): void {
    for (const check of this.waiters) check();
  }

  private until(holds: () => boolean): Promise<void> {
    return new Promise((resolve, reject) => {
      const check = (): void => {
        if (!holds() && this.status.phase !== 'stopped') return;
        this.waiters.delete(check);
        if (this.status.phase !== 'stopped') resolve();
        else this.done.then(() => reject(new GridError('UNAVAILABLE', 'the follower has stopped')), reject);
      };
      this.waiters.add(check);
      check();
    });
  }

  private async run(): Promise<void> {
    const { orders, meter } = this;
    const { signal } = this.closing;
    const memory: Memory = { hasConnected: false, cluster: undefined, mustCopy: false };
    let [failures, lastCause] = [0, ''];
    while (!signal.aborted) {
      const session = new Session(orders, memory, meter);
      const close = (): void => session.close();
      const { position } = meter;
      signal.addEventListener('abort', close);
      try {
        await session.run();
        return orders.note('following was ended, and the tables are writable');
      } catch (error) {
        if (signal.aborted) return;
        const cause = this.excuse(error, memory);
        if (meter.position !== position) [failures, lastCause] = [0, ''];
        if (cause !== lastCause) orders.note((lastCause = cause));
      } finally {
        signal.removeEventListener('abort', close);
        close();
      }
      meter.enter('connecting');
      await sleep(backoffMs(RECONNECTING, ++failures, orders.address.host.random), undefined, { signal }).catch(
        () => {},
      );
    }
  }

  /** What to say of an error after which it goes on. It throws any other. */
  private excuse(error: unknown, memory: Memory): string {
    if (error instanceof Gap && (this.mayRecopy || error instanceof TooLarge)) {
      memory.mustCopy = true;
      return `${error.reason}; copying again`;
    }
    if (!(error instanceof GridError) || !memory.hasConnected) throw error;
    if (!SETBACKS.includes(error.code)) throw error;
    return `${error.message}; trying again`;
  }
}
