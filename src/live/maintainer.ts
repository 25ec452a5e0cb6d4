import { GridError } from '../base/errors.ts';
import { LIMITS } from '../base/limits.ts';
import type { Staged } from '../commit/staged.ts';
import type { Waiter } from '../connected/held.ts';
import { afterAllCommit, type Leadership } from '../partition/leadership.ts';
import type { Prepared } from '../partition/ledger.ts';
import type { Amendment, ORDER, Order } from '../wire/live.ts';
import { copiesGoodThrough, earliestPrepared } from './frontier.ts';
import { Gaps } from './gaps.ts';
import { Loader } from './loader.ts';
import type { Position } from './positions.ts';
import { Publisher } from './publisher.ts';
import type { Session } from './session.ts';
import type { Shape } from './shape.ts';
import { ROWS_PER_STEP, type Surroundings } from './surroundings.ts';
import { type Cause, Tracker } from './tracker.ts';
import type { View } from './view.ts';
import { asGridError, tooLarge, Views } from './views.ts';

/** Following a reference back to a row costs about this much less than evaluating one. */
const LINKS_PER_ROOT = 8;
const FEW_LINKS = 64;

type Steps = Generator<void, void, void>;

interface Visit {
  readonly shape: Shape;
  readonly place: number;
  readonly since: number;
}

/**
 * Keeps a node's views up to date while it leads one set of partitions. Each round evaluates the roots that the latest
 * changes reach, and releases whatever no change still to come can precede.
 */
export class Maintainer {
  /** For which changes have waited and none has been released. */
  stuckTicks: number = 0;
  private readonly node: Surroundings;
  private readonly gaps: Gaps = new Gaps();
  private readonly publisher: Publisher = new Publisher(this.gaps);
  private readonly tracker: Tracker;
  private readonly views: Views;
  private readonly loader: Loader;
  /** Changes that are not on all backups, and windows that are being refilled, each with its lowest stamp. */
  private readonly holds: Map<object, number> = new Map();
  /** Roots that wait for a copy, or that an amendment has reached. */
  private owedVisits: Visit[] = [];
  private awaited: Prepared | undefined = undefined;
  private isRoundDue: boolean = false;
  private isInRound: boolean = false;
  private isStopped: boolean = false;
  private isTickDue: boolean = false;

  constructor(node: Surroundings, restart: () => void) {
    // Any copy that was granted is good for it, however long it has been in doubt: doubts hold back the frontier.
    const waiter: Waiter = { began: 0, pending: 0, lostPartition: undefined, resume: () => this.retry() };
    const tracker = new Tracker(node, this.gaps);
    this.node = node;
    this.tracker = tracker;
    this.views = new Views(node, tracker, this.gaps, waiter, (view, error) => this.publisher.fail(view, error));
    this.loader = new Loader(node, tracker, this.views, waiter, (view) => this.loaded(view));
    node.writes.watcher = { applied: (leadership, staged, stamp) => this.applied(leadership, staged, stamp), restart };
    node.replication.holder.watcher = {
      changing: (doubt, row, stamp) => tracker.copyChanging(doubt, row, stamp),
      superseded: (doubt) => {
        tracker.copySuperseded(doubt);
        this.retry();
      },
      linked: (rows, slot) => {
        tracker.copyLinked(rows, slot);
        this.retry();
      },
    };
  }

  subscribe(session: Session, [, stream, plan, params, keyParams]: Extract<Order, { 0: typeof ORDER.open }>): void {
    try {
      if (session.streams.size >= LIMITS.subscriptions) {
        throw new GridError('LIMIT_EXCEEDED', `one client may watch ${LIMITS.subscriptions} different queries`);
      }
      const view = this.views.viewFor(plan, params, keyParams, session.rights);
      if (view.subscriberCount++ === 0) this.loader.add(view);
      const subscriber = { session, stream, view, since: this.node.stamps.next() };
      session.streams.set(stream, subscriber);
      this.publisher.add(subscriber);
    } catch (error) {
      session.fail(stream, asGridError(error));
    }
  }

  amend(session: Session, stream: number, amendments: readonly Amendment[]): void {
    const subscriber = session.streams.get(stream);
    if (subscriber === undefined) return;
    const { view } = subscriber;
    const since = this.node.stamps.next();
    try {
      for (const amendment of amendments) {
        for (const place of this.views.amend(view, amendment, since))
          this.owedVisits.push({ shape: view.shape, place, since });
      }
      this.publisher.acknowledge(subscriber, since);
    } catch (error) {
      this.unsubscribe(session, stream);
      session.fail(stream, asGridError(error));
    }
  }

  unsubscribe(session: Session, stream: number): void {
    const subscriber = session.streams.get(stream);
    if (subscriber === undefined) return;
    session.streams.delete(stream);
    this.publisher.remove(subscriber);
    if (--subscriber.view.subscriberCount === 0) this.views.close(subscriber.view);
  }

  /** Answers once the frontier has reached what the session wants, and at each tick until then. */
  answer(session: Session): void {
    this.publisher.owed.add(session);
    this.wake();
  }

  /** Starts the round that is due, if one is. Otherwise that waits for the end of the event, so its writes share it. */
  readonly startRound = (): void => {
    if (!this.isRoundDue || this.isInRound) return;
    this.isRoundDue = false;
    this.isInRound = true;
    this.advance(this.round());
  };

  tick(): void {
    this.stuckTicks = this.views.deltas.length > 0 ? this.stuckTicks + 1 : 0;
    this.isTickDue = true;
    this.retry();
  }

  /** Call once it has no subscribers. */
  stop(): void {
    this.isStopped = true;
    this.node.writes.watcher = this.node.replication.holder.watcher = undefined;
  }

  private applied(leadership: Leadership, staged: Staged, stamp: number): void {
    if (!this.tracker.applied(leadership.partition, staged, stamp)) return;
    if (leadership.isCommitted) return this.wake();
    this.holds.set(staged, stamp);
    leadership.afterCommit((committed) => {
      if (committed) this.holds.delete(staged);
      this.wake();
    });
  }

  private loaded(view: View): void {
    const { stamps, leaderships } = this.node;
    const refilledFrom = this.holds.get(view);
    if (refilledFrom !== undefined) {
      this.holds.delete(view);
      this.gaps.add(refilledFrom, stamps.next());
    } else if (!view.isClosed) {
      view.output.take();
      view.validFrom = stamps.next();
      if (view.output.bytes > LIMITS.resultBytes) this.views.fail(view, tooLarge(view));
      // It may have read writes from before it was watching, which hold nothing back.
      const hold = {};
      this.holds.set(hold, view.validFrom);
      afterAllCommit(leaderships.all, (committed) => {
        if (committed) this.holds.delete(hold);
        this.wake();
      });
      this.publisher.present(view);
    }
    this.wake();
  }

  private retry(): void {
    this.loader.retry();
    const isWaiting = this.owedVisits.length + this.views.deltas.length > 0 || !this.publisher.isIdle;
    if (isWaiting || this.tracker.since < Infinity) this.wake();
  }

  private wake(): void {
    if (this.isRoundDue) return;
    this.isRoundDue = true;
    if (!this.isInRound) this.node.work.addDeferred(this.startRound);
  }

  private advance(round: Steps): void {
    if (this.isStopped) return;
    if (round.next().done !== true) return this.node.work.addAfterIo(() => this.advance(round));
    this.isInRound = false;
    if (this.isRoundDue) this.node.work.addDeferred(this.startRound);
  }

  private *round(): Steps {
    let visits = 0;
    for (const { shape, place, since } of this.owedVisits.splice(0)) {
      this.visit(shape, place, since);
      if (++visits % ROWS_PER_STEP === 0) yield;
    }
    let last: Visit | undefined;
    for (const cause of this.tracker.takeCauses()) {
      const { since } = cause;
      for (const position of cause.source.positions) {
        const shape = this.views.shapeAt.get(position)!;
        for (const place of this.rootsOf(shape, cause, position)) {
          // A write's rows often lead to one root.
          if (last?.place === place && last.shape === shape && last.since === since) continue;
          last = { shape, place, since };
          this.visit(shape, place, since);
          if (++visits % ROWS_PER_STEP === 0) yield;
        }
      }
    }
    const windowed = this.checkWindows();
    const before = this.publisher.through;
    this.views.failPartial(before);
    yield* this.publisher.release(this.views, this.frontier());
    if (this.publisher.through > before) this.stuckTicks = 0;
    this.publisher.send(this.isTickDue);
    this.isTickDue = false;
    for (const view of windowed) this.trim(view);
  }

  private visit(shape: Shape, place: number, since: number): void {
    if (!this.views.visit(shape, place, since)) this.owedVisits.push({ shape, place, since });
  }

  private rootsOf(shape: Shape, cause: Cause, position: Position): readonly number[] {
    const uses =
      cause.columns === undefined ? [true] : [...cause.columns].map((column) => position.columns.get(column));
    if (uses.includes(true)) return this.tracker.rootsOf(cause, position, Infinity)!;
    if (!uses.includes(false)) return [];
    // The change brings no root into a result, so it may be quicker to go through those that are in one.
    const reached = this.tracker.rootsOf(cause, position, FEW_LINKS + LINKS_PER_ROOT * shape.holders.size);
    if (reached !== undefined) return reached;
    this.gaps.add(cause.since, this.node.stamps.latest);
    return [...shape.holders.keys()];
  }

  private checkWindows(): View[] {
    if (this.views.unchecked.size === 0) return [];
    const views = [...this.views.unchecked].filter(({ isLoading }) => !isLoading);
    const from = this.publisher.through + 1;
    for (const view of views) {
      this.views.unchecked.delete(view);
      const verdict = view.windows!.check(view.unreleased);
      if (verdict === 'unsure') this.gaps.add(from, this.node.stamps.latest);
      if (verdict !== 'short') continue;
      this.holds.set(view, from);
      this.loader.refill(view);
    }
    return views;
  }

  private trim(view: View): void {
    if (view.isClosed || view.isLoading) return;
    for (const place of view.windows!.trim(view.unreleased)) this.views.adjust(view, place, undefined);
  }

  /** The highest stamp up to which every change has been evaluated and is safe, and no more can come. */
  private frontier(): number {
    const { stamps, leaderships, replication } = this.node;
    let held = this.tracker.since;
    for (const stamp of this.holds.values()) held = Math.min(held, stamp);
    for (const { since } of this.owedVisits) held = Math.min(held, since);
    const prepared = earliestPrepared(leaderships.all);
    if (prepared !== undefined) {
      held = Math.min(held, prepared.stamp);
      if (prepared !== this.awaited) prepared.afterSettled(() => this.wake());
      this.awaited = prepared;
    }
    const through = Math.min(held - 1, stamps.latest, copiesGoodThrough(replication.holder));
    // Without a lease, homes may be changing rows without telling this node.
    return this.node.hasLease() ? through : 0;
  }
}
