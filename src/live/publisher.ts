import type { GridError } from '../base/errors.ts';
import { LIMITS } from '../base/limits.ts';
import type { Item } from '../wire/live.ts';
import type { Gaps } from './gaps.ts';
import { bytesOf } from './outputs.ts';
import type { Session } from './session.ts';
import { ROWS_PER_STEP } from './surroundings.ts';
import type { Delta, Subscriber, View } from './view.ts';
import { tooLarge, type Views } from './views.ts';

/**
 * A view's changes within one such stretch of stamps are sent as one. Every node cuts at the same places, so there
 * are always stamps at which all of them can be shown.
 */
const STAMPS_MERGED = 1000;

/** Applies deltas to the views' outputs in the order of their stamps, and tells the subscribers. */
export class Publisher {
  /** Everything up to this stamp is in the outputs. */
  through: number = 0;
  /** Sessions that have been given something to send, or that have asked. */
  readonly owed: Set<Session> = new Set();
  private readonly gaps: Gaps;
  /** Subscribers that have not had the whole result yet. */
  private readonly newcomers: Map<View, Set<Subscriber>> = new Map();
  /** Those of their views that are loaded. */
  private readonly presentable: Set<View> = new Set();
  /** The stamp from which each subscriber's latest amendment is in effect, until it has been told. */
  private readonly amended: Map<Subscriber, number> = new Map();

  constructor(gaps: Gaps) {
    this.gaps = gaps;
  }

  get isIdle(): boolean {
    return this.owed.size + this.presentable.size + this.amended.size === 0;
  }

  add(subscriber: Subscriber): void {
    const { view } = subscriber;
    this.newcomers.set(view, (this.newcomers.get(view) ?? new Set()).add(subscriber));
    if (view.validFrom !== Infinity) this.presentable.add(view);
  }

  remove(subscriber: Subscriber): void {
    const { view } = subscriber;
    view.subscribers.delete(subscriber);
    this.amended.delete(subscriber);
    const newcomers = this.newcomers.get(view);
    if (newcomers?.delete(subscriber) !== true || newcomers.size > 0) return;
    this.newcomers.delete(view);
    this.presentable.delete(view);
  }

  acknowledge(subscriber: Subscriber, stamp: number): void {
    this.amended.set(subscriber, stamp);
  }

  present(view: View): void {
    if (this.newcomers.has(view)) this.presentable.add(view);
  }

  fail(view: View, error: GridError): void {
    for (const subscriber of [...view.subscribers, ...(this.newcomers.get(view) ?? [])]) {
      this.remove(subscriber);
      subscriber.session.fail(subscriber.stream, error);
      this.owed.add(subscriber.session);
    }
  }

  /** No delta with a stamp up to `through` may be made after this is called. */
  *release(views: Views, through: number): Generator<void, void, void> {
    if (through <= this.through) return;
    const due: Delta[] = [];
    const later: Delta[] = [];
    for (const delta of views.deltas) (delta.stamp <= through ? due : later).push(delta);
    views.deltas = later;
    due.sort((left, right) => left.stamp - right.stamp);
    const spans = new Map<View, [first: number, last: number]>();
    for (let at = 0; at < due.length; at++) {
      const { view, place, before, after, stamp } = due[at];
      view.output.apply(place, before, after);
      if (view.windows !== undefined) view.unreleased.delete(due[at]);
      const span = spans.get(view);
      if (span === undefined) spans.set(view, [stamp, stamp]);
      else span[1] = stamp;
      if (at + 1 === due.length || stretchOf(due[at + 1].stamp) !== stretchOf(stamp)) {
        for (const [changed, [first, last]] of spans) this.publish(views, changed, first, last);
        spans.clear();
      }
      if ((at + 1) % ROWS_PER_STEP === 0) yield;
    }
    this.through = through;
  }

  /** With `toAll`, also to those that have asked for a stamp which has not been reached. */
  send(toAll: boolean): void {
    const { through } = this;
    for (const view of this.presentable) if (view.validFrom <= through) this.introduce(view);
    for (const [subscriber, stamp] of this.amended) {
      if (stamp <= through && this.amended.delete(subscriber)) this.give([subscriber], stamp, new Map());
    }
    for (const session of this.owed) {
      const isAnswered = session.wanted <= through;
      if (isAnswered || toAll || session.hasNews) session.send(through, this.gaps);
      if (isAnswered || session.isClosed) this.owed.delete(session);
    }
  }

  private publish(views: Views, view: View, first: number, last: number): void {
    const changed = view.output.take();
    if (changed === undefined || view.isClosed) return;
    if (view.output.bytes > LIMITS.resultBytes) return views.fail(view, tooLarge(view));
    this.gaps.add(first, last);
    this.give(view.subscribers, last, changed);
  }

  private introduce(view: View): void {
    for (const subscriber of this.newcomers.get(view)!) {
      if (subscriber.since > this.through || !subscriber.session.hasRoom) continue;
      this.remove(subscriber);
      view.subscribers.add(subscriber);
      this.give([subscriber], this.through, view.output.items);
    }
  }

  private give(subscribers: Iterable<Subscriber>, stamp: number, changed: ReadonlyMap<number, Item | null>): void {
    const [ids, items] = [[...changed.keys()], [...changed.values()]];
    const bytes = items.reduce((sum, item) => sum + bytesOf(item ?? [null]), 0);
    for (const { session, stream } of subscribers) {
      session.add([stream, stamp, ids, items], bytes, this.gaps);
      this.owed.add(session);
    }
  }
}

function stretchOf(stamp: number): number {
  return Math.floor(stamp / STAMPS_MERGED);
}
