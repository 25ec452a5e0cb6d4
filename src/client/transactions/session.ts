import { GridError } from '../../base/errors.ts';
import type { Params } from '../../plan/plan.ts';
import type { Cells } from '../../schema/cell.ts';
import type { ClusterMap } from '../../wire/cluster-map.ts';
import type { Holders } from '../../wire/requests.ts';
import type { WriteOptions } from '../api.ts';
import type { AnswerReader, Budget, CallOptions, Reads, Statement } from '../cluster-link.ts';
import type { Attempt } from './attempt.ts';
import { keysQuery, rangeQuery } from './queries.ts';
import { endedError } from './read-set.ts';

/**
 * Puts the calls of one callback in the order in which they were made. Writes run one at a time, each whole or not at
 * all. A read sees exactly the writes that were called before it, and holds up nothing.
 */
export class Session {
  readonly attempt: Attempt;
  /** A write is under way, so a new call will have to wait. */
  isBusy: boolean = false;
  private isEnded: boolean = false;
  private waiting: (() => void)[] = [];
  private next: number = 0;
  private isResuming: boolean = false;
  /** Writes that have been called and have not settled. */
  private unsettled: number = 0;
  private whenSettled: { resolve(): void; reject(error: unknown): void } | undefined = undefined;

  constructor(attempt: Attempt) {
    this.attempt = attempt;
  }

  /** Throws unless the session can take another call. */
  checkOpen(): void {
    if (this.isEnded) throw endedError();
    if (this.attempt.findConflict() !== undefined) throw this.attempt.reads.conflict;
  }

  /** A call's own options can shorten the transaction's budget, but not extend it. */
  budget(options: WriteOptions | undefined): Budget {
    const { link, budget } = this.attempt;
    if (options?.idempotencyKey !== undefined) {
      throw new GridError(
        'INVALID_QUERY',
        'a call inside a transaction takes no idempotencyKey; give it to grid.transaction',
      );
    }
    if (options?.timeoutMs === undefined && options?.signal === undefined) return budget;
    const own = link.budget(options);
    if (own.signal?.aborted) throw new GridError('UNAVAILABLE', 'the call was aborted', { cause: own.signal.reason });
    const deadline = options.timeoutMs === undefined ? budget.deadline : Math.min(own.deadline, budget.deadline);
    return { deadline, signal: own.signal ?? budget.signal };
  }

  /** `task` gets the number of writes that it is to see. It may throw as well as reject, and so may this. */
  read<T>(task: (version: number) => Promise<T>): Promise<T> {
    this.checkOpen();
    return this.inTurn(() => task(this.attempt.cache.version));
  }

  /** The requests of a read that sees the first `version` writes. */
  readsAt(version: number): Reads {
    return new SessionReads(this, version);
  }

  /** Runs `task` after the writes before it, and undoes what it wrote if it fails. */
  change<T>(task: () => T | Promise<T>): Promise<T> {
    this.checkOpen();
    this.unsettled++;
    return this.isBusy ? this.inTurn(() => this.runChange(task)) : this.runChange(task);
  }

  /** As `change`, for a write that takes its turn only once its input has arrived. That input may need this session. */
  async changeAfter<Input, T>(arriving: Promise<Input>, task: (input: Input) => Promise<T>): Promise<T> {
    this.unsettled++;
    const [input] = await Promise.allSettled([arriving]);
    return this.inTurn(() =>
      this.runChange(() => (input.status === 'fulfilled' ? task(input.value) : Promise.reject(input.reason))),
    );
  }

  /** Makes one write of all that `work` does through the session that it is given. */
  atomically<T>(work: (inner: Session) => Promise<T>): Promise<T> {
    return this.change(async () => {
      const inner = new Session(this.attempt);
      try {
        const result = await work(inner);
        await inner.end();
        return result;
      } catch (error) {
        await inner.abandon();
        throw error;
      }
    });
  }

  close(): void {
    this.isEnded = true;
  }

  /** Closes it. If some write was not awaited, this waits for it, and rejects if it fails. */
  end(): Promise<void> | undefined {
    this.close();
    if (this.unsettled === 0) return undefined;
    return new Promise((resolve, reject) => (this.whenSettled = { resolve, reject }));
  }

  private async abandon(): Promise<void> {
    do await this.end()?.catch(() => undefined);
    while (this.unsettled > 0);
  }

  private inTurn<T>(task: () => Promise<T>): Promise<T> {
    if (!this.isBusy) return task();
    return new Promise((resolve, reject) =>
      this.waiting.push(() => {
        try {
          resolve(task());
        } catch (error) {
          reject(error);
        }
      }),
    );
  }

  /** Every promise is costly while a callback runs, so a write that needs no node makes only the one that it returns. */
  private runChange<T>(task: () => T | Promise<T>): Promise<T> {
    const { version } = this.attempt.cache;
    let result: T | Promise<T>;
    this.isBusy = true;
    try {
      result = task();
    } catch (error) {
      result = Promise.reject(error);
    }
    if (!(result instanceof Promise)) return Promise.resolve(this.settle(result));
    return result.then(
      (value) => this.settle(value),
      (error: unknown) => {
        this.attempt.cache.rollBack(version);
        this.whenSettled?.reject(error);
        throw this.settle(error);
      },
    );
  }

  private settle<T>(outcome: T): T {
    this.isBusy = false;
    if (--this.unsettled === 0) this.whenSettled?.resolve();
    if (!this.isResuming && this.waiting.length > 0) this.resume();
    return outcome;
  }

  private resume(): void {
    this.isResuming = true;
    while (!this.isBusy && this.next < this.waiting.length) this.waiting[this.next++]();
    if (this.next === this.waiting.length) [this.waiting, this.next] = [[], 0];
    this.isResuming = false;
  }
}

class SessionReads implements Reads {
  private readonly session: Session;
  private readonly attempt: Attempt;
  private readonly version: number;

  constructor(session: Session, version: number) {
    this.session = session;
    this.attempt = session.attempt;
    this.version = version;
  }

  get map(): ClusterMap {
    return this.attempt.link.map;
  }

  get latestEpoch(): number {
    return this.attempt.link.latestEpoch;
  }

  budget(options: CallOptions | undefined): Budget {
    return this.session.budget(options);
  }

  renew(): void {
    this.attempt.reads.renew();
  }

  getMany<T>(
    statement: Statement,
    partitions: readonly number[],
    keys: readonly Cells[],
    params: Params,
    read: AnswerReader<T[]>,
    budget: Budget,
  ): Promise<T[]> {
    return this.attempt.reads.ask(keysQuery(statement, partitions, keys, params, read, this.version), budget);
  }

  async read<T>(
    statement: Statement,
    partitions: readonly number[] | null,
    params: Params,
    read: AnswerReader<T>,
    budget: Budget,
  ): Promise<T[]> {
    const answers = await this.attempt.reads.ask(rangeQuery(statement, partitions, params, this.version), budget);
    return answers.map((answer) => read(answer, 0, answer.length));
  }

  /** Holds say nothing of rows that are yet to be written, by this transaction or by one that it races. */
  holders(): Promise<Holders> {
    return Promise.resolve({ epoch: this.map.epoch, nodes: null });
  }
}
