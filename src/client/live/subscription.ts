import { GridError, messageOf } from '../../base/errors.ts';
import type { Live, LiveListener, LiveState } from '../api-live.ts';
import type { Budget } from '../cluster-link.ts';
import type { Row } from '../reads/records.ts';
import type { Change } from './listing.ts';

const NO_ROWS: readonly Row[] = Object.freeze([]);

/** The result that a subscription follows. */
export interface Followed {
  add(subscription: Subscription): void;
  remove(subscription: Subscription): void;
}

function ignore(): void {}

/** One caller's view of a result: its rows, its state and its listeners. */
export class Subscription {
  readonly live: Live<Row>;
  hasRows: boolean = false;
  private readonly table: string;
  private readonly listener: LiveListener<Row, unknown> | undefined;
  private readonly watchers: Set<() => void> = new Set();
  private readonly errorListeners: Set<(error: Error) => void> = new Set();
  private current: readonly Row[] = NO_ROWS;
  private state: LiveState = 'loading';
  private error: Error | undefined = undefined;
  private followed: Followed | undefined = undefined;
  private budget: Budget | undefined = undefined;
  private becomeReady: () => void = ignore;
  private neverReady: (error: Error) => void = ignore;

  constructor(table: string, listener: LiveListener<Row, unknown> | undefined) {
    this.table = table;
    this.listener = listener;
    const ready = new Promise<void>((resolve, reject) => {
      this.becomeReady = resolve;
      this.neverReady = reject;
    });
    const close = (): Promise<void> => this.close();
    const calls = {
      ready,
      subscribe: (watcher: () => void) => added(this.watchers, () => watcher()),
      getSnapshot: () => this.current,
      onError: (errorListener: (error: Error) => void) => added(this.errorListeners, errorListener),
      close,
      [Symbol.asyncDispose]: close,
    };
    this.live = Object.defineProperties(calls, {
      current: { enumerable: true, get: calls.getSnapshot },
      state: { enumerable: true, get: () => this.state },
      error: { enumerable: true, get: () => this.error },
    }) as Live<Row>;
  }

  private get isOver(): boolean {
    return this.state === 'closed' || this.state === 'failed';
  }

  follow(followed: Followed, budget: Budget): void {
    this.followed = followed;
    this.budget = budget;
    followed.add(this);
    budget.signal?.addEventListener('abort', this.aborted);
    if (budget.signal?.aborted === true) this.aborted();
  }

  /** `changes` is undefined if the rows are as they were. Returns what tells the listeners. */
  take(rows: readonly Row[], changes: readonly Change[] | undefined, isStreaming: boolean): () => void {
    if (this.isOver) return ignore;
    const before = this.state;
    this.state = isStreaming ? 'live' : 'resyncing';
    this.current = rows;
    this.hasRows = true;
    if (changes === undefined && this.state === before) return ignore;
    return () => {
      if (this.isOver) return;
      if (before === 'loading') this.becomeReady();
      if (changes !== undefined) this.guarded(() => this.listener?.(rows, changes));
      this.tellWatchers();
    };
  }

  fellBehind(): void {
    if (this.state !== 'live') return;
    this.state = 'resyncing';
    this.tellWatchers();
  }

  checkDeadline(now: number, setback: string | undefined): void {
    if (this.state !== 'loading' || now < this.budget!.deadline) return;
    this.fail(this.unavailable(`timed out: ${setback ?? 'the nodes have not sent its first rows'}`));
  }

  fail(error: Error): void {
    if (this.isOver) return;
    const wasLoading = this.state === 'loading';
    this.error = error;
    this.end('failed', error);
    if (this.errorListeners.size > 0) this.live.ready.catch(ignore);
    // Otherwise `ready` is the unhandled rejection.
    if (!wasLoading || this.errorListeners.size > 0) this.report(error);
  }

  close(cause: string = 'it was closed before its first rows came'): Promise<void> {
    if (!this.isOver) {
      this.live.ready.catch(ignore);
      this.end('closed', this.unavailable(cause));
    }
    return Promise.resolve();
  }

  private readonly aborted = (): void => void this.close(`aborted (${messageOf(this.budget!.signal!.reason)})`);

  private unavailable(cause: string): GridError {
    return new GridError('UNAVAILABLE', `cannot watch ${this.table}: ${cause}`);
  }

  private end(state: LiveState, error: Error): void {
    if (this.hasRows) this.becomeReady();
    else this.neverReady(error);
    this.state = state;
    this.budget?.signal?.removeEventListener('abort', this.aborted);
    this.followed?.remove(this);
    this.tellWatchers();
  }

  private tellWatchers(): void {
    for (const watcher of this.watchers) this.guarded(watcher);
  }

  /** A listener that throws must not keep the others from hearing. */
  private guarded(call: () => unknown): void {
    try {
      const result = call();
      if (result instanceof Promise) result.catch((error: unknown) => this.reportThrown(error));
    } catch (error) {
      this.reportThrown(error);
    }
  }

  private reportThrown(error: unknown): void {
    this.report(error instanceof Error ? error : new Error(messageOf(error), { cause: error }));
  }

  private report(error: Error): void {
    if (this.errorListeners.size === 0) void Promise.reject(error);
    for (const listener of this.errorListeners) void Promise.resolve(error).then(listener);
  }
}

function added<T>(listeners: Set<T>, listener: T): () => void {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}
