import { customRandom, urlAlphabet } from 'nanoid';
import { GridError, messageOf } from '../../base/errors.ts';
import type { Cancel } from '../../base/host.ts';
import { LIMITS } from '../../base/limits.ts';
import { decode, encode } from '../../wire/codec.ts';
import { partitionOf } from '../../wire/hash.ts';
import { KeyFailure } from '../../wire/key-failure.ts';
import { type Remembered, TRANSACT } from '../../wire/transactions.ts';
import type { Budget } from '../cluster-link.ts';
import { backoffMs } from '../link/backoff.ts';
import { hasCode } from '../link/call-error.ts';
import type { Link } from '../link/link.ts';
import { Attempt, type Outlook } from './attempt.ts';
import { Commit, type Receipt } from './commit.ts';
import { Guard } from './guard.ts';
import { isFaithfulCopy } from './plain-data.ts';
import { NOT_APPLIED } from './read-set.ts';
import { Turns } from './turns.ts';

const LONGEST_PAUSE_MS = 100;
const TAG_LENGTH = 16;
/** Milliseconds since 1970, in base 36, for some thousand years. */
const TIME_DIGITS = 9;

export interface Terms {
  readonly budget: Budget;
  readonly idempotencyKey: string | undefined;
  readonly maxAttempts: number;
  readonly outlook: Outlook;
  readonly mostResultBytes: number;
}

/** Runs a client's transactions, each until it commits, fails for a reason of its own, or has lost too many races. */
export class Transactor {
  readonly link: Link;
  readonly guard: Guard;
  private readonly turns: Turns;
  private tag: string | undefined = undefined;
  private idTime: number = NaN;
  private idStart: string = '';
  private count: number = 0;

  constructor(link: Link) {
    this.link = link;
    this.guard = new Guard(link.host);
    this.turns = new Turns(link.host.clock);
  }

  /** For a plain write that no one node can do. Like any plain write, it gives up only when its time runs out. */
  write<T>(budget: Budget, idempotencyKey: string | undefined, work: (attempt: Attempt) => T | Promise<T>): Promise<T> {
    const mostResultBytes = LIMITS.writeBytes;
    return this.run({ budget, idempotencyKey, maxAttempts: Infinity, outlook: 'hopeful', mostResultBytes }, work);
  }

  async run<T>(terms: Terms, work: (attempt: Attempt) => T | Promise<T>): Promise<T> {
    const { link } = this;
    const { budget, idempotencyKey } = terms;
    const { clock } = link.host;
    const id = this.newId();
    let { outlook } = terms;
    let turn: ReturnType<Turns['take']> | undefined;
    for (let number = 1; ; number++) {
      const attempt = new Attempt(link, this.guard, budget, outlook);
      let began = 0;
      try {
        if (turn !== undefined) await this.awaitTurn(turn.begun, budget);
        if (budget.signal?.aborted) throw abortedError(budget.signal);
        began = clock.monotonic();
        const result = await work(attempt);
        if (attempt.findConflict() !== undefined) throw attempt.reads.conflict;
        const earlier = await new Commit(attempt, `${id}.${number}`, number, this.receiptOf(terms, result)).run();
        return earlier === undefined ? result : (decode(earlier.result!) as T);
      } catch (error) {
        if (!isUnanswered(error)) attempt.findConflict();
        if (attempt.reads.conflict === undefined) {
          // A repeat meets what the first call wrote, and may well fail on it.
          const isRepeatable = idempotencyKey !== undefined && !isUnanswered(error);
          const earlier = isRepeatable ? await this.recall<T>(idempotencyKey, budget) : undefined;
          if (earlier === undefined) throw error;
          return earlier.result;
        }
      } finally {
        attempt.reads.release();
        turn?.end();
      }
      const conflict = attempt.reads.conflict;
      await this.pauseAfter(conflict, number, clock.monotonic() - began, terms);
      outlook = attempt.reads.hasTorn ? 'pinned' : 'loose';
      turn = this.turns.take(contestedRow(attempt, conflict));
    }
  }

  /** The result of the transaction that committed under the key, if one has. */
  async recall<T>(idempotencyKey: string, budget: Budget): Promise<{ readonly result: T } | undefined> {
    try {
      const partition = this.partitionOf(idempotencyKey);
      const answer = await this.link.write<Remembered | number>(partition, [TRANSACT.recall], budget, idempotencyKey);
      return typeof answer === 'object' && 'id' in answer ? { result: decode(answer.result!) as T } : undefined;
    } catch (error) {
      if (!hasCode(error, 'OUTCOME_UNKNOWN')) throw error;
      throw new GridError('UNAVAILABLE', `${NOT_APPLIED}: its idempotency key could not be looked up`, {
        cause: error,
      });
    }
  }

  /** Calls `fail` when the budget runs out, unless it is cancelled. The signal must not have been aborted yet. */
  watch({ deadline, signal }: Budget, fail: (error: GridError) => void): Cancel {
    const { clock } = this.link.host;
    const expire = (): void => fail(new GridError('UNAVAILABLE', `${NOT_APPLIED}: timed out; timeoutMs allows more`));
    const cancel = clock.after(Math.max(0, Math.ceil(deadline - clock.monotonic())), expire);
    if (signal === undefined) return cancel;
    const abort = (): void => fail(abortedError(signal));
    signal.addEventListener('abort', abort);
    return () => {
      cancel();
      signal.removeEventListener('abort', abort);
    };
  }

  private awaitTurn(begun: Promise<void>, budget: Budget): Promise<void> {
    let stopWatching: Cancel;
    return new Promise<void>((resolve, reject) => {
      stopWatching = this.watch(budget, reject);
      if (!budget.signal?.aborted) void begun.then(resolve);
      else resolve();
    }).finally(() => stopWatching());
  }

  private async pauseAfter(conflict: GridError, attempts: number, tookMs: number, terms: Terms): Promise<void> {
    const { clock, random } = this.link.host;
    const backoff = { firstMs: Math.max(1, tookMs), longestMs: LONGEST_PAUSE_MS };
    const delayMs = attempts === 1 ? 0 : backoffMs(backoff, attempts - 1, random);
    // An attempt that the deadline would cut short could only end in doubt, so it is not begun.
    const isLate = clock.monotonic() + delayMs + 2 * tookMs >= terms.budget.deadline;
    if (isLate || attempts >= terms.maxAttempts) {
      const tries = attempts === 1 ? 'its only attempt' : `all ${attempts} attempts`;
      const cause = `other writes got in first at ${tries}${isLate ? ', and the time ran out' : ''}`;
      throw new GridError('CONFLICT', `${NOT_APPLIED}: ${cause} (${conflict.message})`, { cause: conflict });
    }
    if (delayMs > 0) await this.link.pause(delayMs, terms.budget, NOT_APPLIED);
  }

  private receiptOf({ idempotencyKey: key, mostResultBytes }: Terms, value: unknown): Receipt | undefined {
    if (key === undefined) return undefined;
    const subject = `${NOT_APPLIED}: under an idempotencyKey its result is remembered, so it`;
    let result: Uint8Array;
    try {
      result = encode(value);
      if (!isFaithfulCopy(value, decode(result))) throw new Error('a repeat would get something else');
    } catch (error) {
      throw new GridError('INVALID_QUERY', `${subject} must be plain data (${messageOf(error)})`, { cause: error });
    }
    if (result.length <= mostResultBytes) return { key, partition: this.partitionOf(key), result };
    throw new GridError('LIMIT_EXCEEDED', `${subject} may take at most ${mostResultBytes} bytes`);
  }

  private partitionOf(idempotencyKey: string): number {
    return partitionOf([idempotencyKey], [0], this.link.map.partitions.length);
  }

  /** Older transactions have lesser ids, and only they may wait for a lock. */
  private newId(): string {
    const { clock, random } = this.link.host;
    this.tag ??= customRandom(urlAlphabet, TAG_LENGTH, (count) => random.bytes(count))();
    const now = Math.floor(clock.now());
    if (now !== this.idTime)
      [this.idTime, this.idStart] = [now, now.toString(36).padStart(TIME_DIGITS, '0') + this.tag];
    return `${this.idStart}${this.count++}`;
  }
}

function abortedError({ reason }: AbortSignal): GridError {
  return new GridError('UNAVAILABLE', `${NOT_APPLIED}: aborted (${messageOf(reason)})`, { cause: reason });
}

function isUnanswered(error: unknown): boolean {
  return hasCode(error, 'UNAVAILABLE') || hasCode(error, 'OUTCOME_UNKNOWN');
}

/** The row that a node blamed, or else the first that the attempt used. */
function contestedRow({ cache }: Attempt, conflict: GridError): string {
  if (conflict instanceof KeyFailure) return `${conflict.table} ${conflict.key.join()}`;
  const [slots] = cache.tables.values();
  const [slot] = slots?.all ?? [];
  return slot === undefined ? '' : `${slot.table.index} ${slot.key.join()}`;
}
