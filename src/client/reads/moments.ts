import { messageOf } from '../../base/errors.ts';
import { Place } from '../../plan/template.ts';
import type { TableModel } from '../../schema/model.ts';
import { isAnalyticsView } from '../../wire/analytics.ts';
import { PIN } from '../../wire/moments.ts';
import type { Budget, ClusterLink, Reads } from '../cluster-link.ts';
import { Moment, type Witness } from './moment.ts';
import { askClocks, backOff, PinShare } from './pins.ts';

/** Calls share a pin, and so a deadline for taking it, only if theirs are this close. */
const SHARED_DEADLINE_MS = 20;
/** A query whose loose read tore goes straight to a pin for this long after it last met a change. */
const CONTENDED_MS = 500;
/** How far the client's clock may be ahead of the cluster's for `asOf: new Date()` to be waited for. */
const MOST_SKEW_MS = 2000;

interface Contention {
  readonly stamp: number;
  readonly endsAt: number;
}

/** Gives a client's reads their moments. */
export class Moments implements Witness {
  lastStamp: number = 0;
  private readonly link: ClusterLink;
  private readonly contended: WeakMap<object, Contention> = new WeakMap();
  private latest: PinShare | undefined = undefined;
  private pins: number = 0;
  /** Every member's clock has reached this, on its disk too, so no new write can be stamped at or below it. */
  private passed: number = 0;

  constructor(link: ClusterLink) {
    this.link = link;
  }

  /**
   * Runs `work` until all its reads have shown one moment: loosely at first, and pinned if that tears. So it must do
   * nothing but read. `query` is any object that stands for the query's shape.
   */
  async run<T>(query: object, budget: Budget, work: (reads: Reads) => Promise<T>): Promise<T> {
    const contention = this.contended.get(query);
    const { clock } = this.link.host;
    const isContended = contention !== undefined && clock.monotonic() < contention.endsAt;
    if (!isContended) {
      const moment = this.loose();
      try {
        return this.shown(moment, await work(moment.reads));
      } catch (error) {
        if (!moment.isBroken) throw error;
      }
    }
    return this.runPinned(budget, async (reads, moment) => {
      const result = await work(reads);
      if (isContended && moment.lastChange <= contention.stamp) this.contended.delete(query);
      else this.contended.set(query, { stamp: moment.until, endsAt: clock.monotonic() + CONTENDED_MS });
      return result;
    });
  }

  /** As `run`, with no loose attempt. */
  async runPinned<T>(budget: Budget, work: (reads: Reads, moment: Moment) => Promise<T>): Promise<T> {
    for (let attempt = 1; ; attempt++) {
      const moment = await this.pin(budget);
      let cause: string;
      try {
        return this.shown(moment, await work(moment.reads, moment));
      } catch (error) {
        if (!moment.isBroken) throw error;
        cause = messageOf(error);
      } finally {
        moment.release();
      }
      await backOff(this.link, attempt, budget, `cannot keep a snapshot (${cause})`);
    }
  }

  loose(): Moment {
    return new Moment(this.link, undefined, undefined, this);
  }

  /** It has every write that was acknowledged before this call, and is above every stamp heard. Release it. */
  async pin(budget: Budget): Promise<Moment> {
    let share = this.latest;
    if (!share?.isJoinable || !isAlike(share.budget, budget)) {
      share = this.latest = new PinShare(this.link, ++this.pins, budget);
    }
    share.join();
    try {
      return new Moment(this.link, { pinned: await share.taken }, share, this);
    } catch (error) {
      share.release();
      throw error;
    }
  }

  /** The end of the millisecond that a user has given for a query on `table`. It needs no release. */
  past(table: TableModel, asOf: unknown, budget: Budget): Promise<Moment> {
    const place = new Place(table.name).at('asOf');
    if (!(asOf instanceof Date) || Number.isNaN(asOf.getTime())) throw place.expected('a valid Date', asOf);
    if (table.history === undefined) throw place.error(`${table.name} keeps no history`);
    return this.once(asOf.getTime(), place, budget);
  }

  /** Again at its end, since an abandoned read may have had an answer after this one's last. */
  private shown<T>({ until }: Moment, result: T): T {
    if (until !== Infinity) this.lastStamp = until;
    return result;
  }

  /** Makes sure that nothing more can be written at this time, without moving a clock past the fastest one. */
  private async once(time: number, place: Place, budget: Budget): Promise<Moment> {
    const { link } = this;
    const asOf = time * 1000 + 999;
    for (let raiseTo = 0; this.passed < asOf;) {
      const { least, greatest, closedThrough } = await askClocks(link, [PIN.clock, 0, raiseTo], budget);
      this.passed = Math.max(this.passed, closedThrough);
      if (least < raiseTo) throw place.error("the nodes' clocks are more than a day apart");
      const aheadMs = time - Math.floor(greatest / 1000);
      const hasPassedHere = time <= link.host.clock.now();
      // Analytics nodes are behind by any amount, and only wait for a stamp that they are raised to.
      if (aheadMs <= 0 || (hasPassedHere && isAnalyticsView(link.map))) raiseTo = asOf;
      else if (aheadMs <= MOST_SKEW_MS && hasPassedHere) await link.pause(aheadMs, budget, 'asOf');
      else throw place.error(`${new Date(time).toISOString()} is in the future`);
    }
    return new Moment(link, { asOf }, undefined, this);
  }
}

function isAlike(one: Budget, other: Budget): boolean {
  return one.signal === other.signal && Math.abs(one.deadline - other.deadline) <= SHARED_DEADLINE_MS;
}
