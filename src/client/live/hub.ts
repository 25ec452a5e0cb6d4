import { GridError } from '../../base/errors.ts';
import type { Cancel } from '../../base/host.ts';
import type { Params } from '../../plan/plan.ts';
import { paramsName } from '../../wire/live.ts';
import type { Link } from '../link/link.ts';
import type { Guard } from '../transactions/guard.ts';
import type { Transactor } from '../transactions/transactor.ts';
import { type KeeperMaker, Result, type Results } from './result.ts';
import { Streams } from './streams.ts';

const TICK_MS = 100;
/** A result that has been behind for this many ticks is read afresh; one that has never been shown, after more. */
const PATIENT_TICKS = 2;
const FIRST_PATIENT_TICKS = 20;
const MOST_REREADS = 2;

/** All of one client's live results. It has a timer and sockets only while there are some. */
export class Hub implements Results {
  readonly link: Link;
  readonly streams: Streams;
  private readonly guard: Guard;
  /** By the query's shape, and then by its values. */
  private readonly results: Map<object, Map<string, Result>> = new Map();
  /** Results whose streams have changed since they were last looked at. */
  private readonly stirred: Set<Result> = new Set();
  /** Results that do not show what their streams have, or will have; those reread longest ago first. */
  private readonly behind: Set<Result> = new Set();
  private toReread: Result[] = [];
  private rereads: number = 0;
  private loadsSeen: number = 0;
  private cancelTick: Cancel | undefined = undefined;
  private isShowDue: boolean = false;

  constructor({ link, guard }: Transactor) {
    this.link = link;
    this.guard = guard;
    this.streams = new Streams(link, () => this.show());
  }

  /** The result that identical queries share. */
  resultFor(shape: object, bound: Params, makeKeeper: KeeperMaker): Result {
    if (this.link.closed) throw new GridError('UNAVAILABLE', 'the client is closed');
    const name = paramsName(bound);
    const named = this.results.get(shape) ?? new Map<string, Result>();
    const result = named.get(name) ?? new Result(this, shape, name, makeKeeper);
    this.results.set(shape, named.set(name, result));
    this.cancelTick ??= this.link.host.clock.after(TICK_MS, () => this.tick());
    this.stir(result);
    if (!this.isShowDue) {
      this.isShowDue = true;
      this.link.host.clock.defer(() => {
        this.isShowDue = false;
        this.show();
      });
    }
    return result;
  }

  stir(result: Result): void {
    this.stirred.add(result);
    this.behind.add(result);
  }

  forget(result: Result): void {
    const named = this.results.get(result.shape)!;
    named.delete(result.name);
    if (named.size === 0) this.results.delete(result.shape);
    this.stirred.delete(result);
    this.behind.delete(result);
    if (this.results.size > 0) return;
    this.cancelTick?.();
    this.cancelTick = undefined;
    this.streams.tick(0);
  }

  close(): void {
    for (const named of this.results.values()) for (const result of named.values()) result.close();
  }

  /** Every result takes its new rows before any listener hears, so that a listener sees them all at one moment. */
  private show(): void {
    const { streams, stirred } = this;
    if (this.results.size === 0) return;
    const tellings: (() => void)[] = [];
    let floor = 0;
    for (const result of stirred) floor = Math.max(floor, result.floor);
    if (streams.advance(floor)) {
      for (const result of stirred) {
        if (result.floor > streams.cut.stamp) continue;
        stirred.delete(result);
        const telling = result.show();
        if (telling === undefined) continue;
        this.behind.delete(result);
        tellings.push(telling);
      }
    }
    for (const result of stirred) floor = Math.max(floor, result.floor);
    streams.ask(floor);
    // In one process, news can arrive under the mark of a transaction's callback that happened to send something.
    for (const tell of tellings) this.guard.outside(tell, undefined);
  }

  private tick(): void {
    this.cancelTick = this.link.host.clock.after(TICK_MS, () => this.tick());
    this.streams.tick(TICK_MS);
    this.show();
    for (const result of this.behind) result.tick();
    const overdue = [...this.behind].filter(isOverdue);
    // While streams are being loaded, most results have only to wait their turn, and reading them would delay that.
    this.toReread = overdue.slice(0, this.streams.loads > this.loadsSeen ? MOST_REREADS : Infinity).toReversed();
    this.loadsSeen = this.streams.loads;
    this.reread();
  }

  private reread(): void {
    while (this.rereads < MOST_REREADS && this.toReread.length > 0) {
      const result = this.toReread.pop()!;
      if (!this.behind.has(result) || !isOverdue(result)) continue;
      this.rereads++;
      void result.reread().then(() => {
        this.rereads--;
        if (this.behind.delete(result)) this.behind.add(result);
        this.reread();
      });
    }
  }
}

function isOverdue({ isRereading, behindTicks, isShown }: Result): boolean {
  return !isRereading && behindTicks >= (isShown ? PATIENT_TICKS : FIRST_PATIENT_TICKS);
}
