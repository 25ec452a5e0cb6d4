import type { Task, WorkQueue } from '../../cluster/work-queue.ts';
import type { Leadership } from '../../partition/leadership.ts';
import { analyticsView } from '../../wire/analytics.ts';
import type { ClusterMap } from '../../wire/cluster-map.ts';
import type { Threshold } from '../reads/reading.ts';
import type { AppliedStamps } from './applied-stamps.ts';

/** A read that has waited this long for a stamp is turned away, and its client asks again. */
const PATIENCE_TICKS = 10;

/** What a mirror knows of the node that feeds it. */
export interface Feeding {
  /** Why nothing may be read now. */
  readonly refusal: string | undefined;
  /** A reader waits for a later stamp. */
  hurry(): void;
}

interface Waiting {
  readonly stamp: number;
  readonly done: (refusal: string | undefined) => void;
  ticks: number;
}

/** Lets a mirror's reads begin: only in the partitions whose facts it has, and never at a stamp that their client has passed. */
export class MirrorThreshold implements Threshold {
  readonly validFrom: number;
  assigned: readonly Leadership[] = [];
  assignedSince: number = 0;
  private readonly stamps: AppliedStamps;
  private readonly share: ReadonlySet<number>;
  private readonly feeding: Feeding;
  private readonly work: WorkQueue;
  private waiting: Waiting[] = [];

  constructor(stamps: AppliedStamps, share: ReadonlySet<number>, feeding: Feeding, work: WorkQueue) {
    this.validFrom = stamps.latest;
    this.stamps = stamps;
    this.share = share;
    this.feeding = feeding;
    this.work = work;
  }

  get asked(): number {
    return this.stamps.asked;
  }

  /** The highest stamp that a reader waits for; 0 if none does. */
  get wanted(): number {
    return this.waiting.reduce((highest, { stamp }) => Math.max(highest, stamp), 0);
  }

  mapChanged(map: ClusterMap, id: string, leaderships: readonly Leadership[]): void {
    const { partitions } = analyticsView(map);
    const assigned = leaderships.filter(({ partition }) => partitions[partition].leader === id);
    if (assigned.length === this.assigned.length && assigned.every((each, at) => each === this.assigned[at])) {
      if (this.assignedSince !== 0) return;
    }
    this.assigned = assigned;
    this.assignedSince = map.epoch;
  }

  pass(stamp: number, leaderships: readonly Leadership[], done: Waiting['done']): void {
    const isHere = leaderships.every(({ partition }) => this.share.has(partition));
    const refusal = isHere ? this.feeding.refusal : 'it is still loading partitions that it has taken over';
    if (refusal !== undefined || stamp <= this.stamps.latest) return done(refusal);
    this.waiting.push({ stamp, done, ticks: 0 });
    this.feeding.hurry();
  }

  advanced(): void {
    this.release(({ stamp }) => stamp <= this.stamps.latest, undefined);
  }

  tick(): void {
    this.release((each) => ++each.ticks > PATIENCE_TICKS, 'it has yet to catch up with what this client has seen');
  }

  private release(isDue: (waiting: Waiting) => boolean, refusal: string | undefined): void {
    const tasks: Task[] = [];
    this.waiting = this.waiting.filter((each) => !(isDue(each) && tasks.push(() => each.done(refusal))));
    for (const task of tasks) this.work.add(task);
  }
}
