import { Queue } from '../base/queue.ts';
import type { MapView } from '../cluster/map-view.ts';
import type { Post } from '../cluster/peers.ts';
import type { WorkQueue } from '../cluster/work-queue.ts';
import type { Doubt } from './held.ts';
import type { Acquire } from './messages.ts';

/** Bounds the work that one frame makes for a home. */
const KEYS_PER_FLUSH = 1024;
/** Unanswered acquires past which background ones wait for an answer or a tick. */
const BACKGROUND_WINDOW = 2 * KEYS_PER_FLUSH;

/** Batches acquires by home. Those that something waits for go ahead of those of a new leader's backlog. */
export class Asker {
  private readonly view: MapView;
  private readonly post: Post<Acquire>;
  private readonly work: WorkQueue;
  private readonly urgent: Queue<Doubt> = new Queue();
  private readonly background: Queue<Doubt> = new Queue();
  private unanswered: number = 0;
  private scheduled: boolean = false;

  constructor(view: MapView, post: Post<Acquire>, work: WorkQueue) {
    this.view = view;
    this.post = post;
    this.work = work;
  }

  get backlog(): number {
    return this.background.length;
  }

  add(doubt: Doubt): void {
    (doubt.isUrgent ? this.urgent : this.background).push(doubt);
    this.schedule();
  }

  /** Sends at once, so that the acquires reach their home before whatever the caller sends next. */
  sendNow(doubts: Iterable<Doubt>): void {
    const batches = new Map<number, Acquire>();
    const { partitions } = this.view.map;
    for (const doubt of doubts) {
      const { held, slot } = doubt;
      if (doubt.askedAt === 0 || doubt.sentTerm !== 0) continue;
      const partition = held.partitions.values[slot];
      const { leader, term } = partitions[partition];
      doubt.sentTerm = term;
      if (leader === null) continue;
      const name = (held.table.index * 2 + Number(held.isGuard)) * partitions.length + partition;
      let batch = batches.get(name);
      if (batch === undefined) {
        batch = {
          type: 'acquire',
          partition,
          term,
          table: held.table.index,
          isGuard: held.isGuard,
          slots: [],
          keys: [],
        };
        batches.set(name, batch);
        this.post.send(leader, batch);
      }
      batch.slots.push(slot);
      batch.keys.push(held.keyAt(slot));
      this.unanswered++;
    }
  }

  answered(count: number): void {
    this.unanswered = Math.max(0, this.unanswered - count);
    if (this.backlog > 0) this.schedule();
  }

  /** A home that has stopped answering must not hold up the backlog for the others. */
  tick(): void {
    this.answered(this.unanswered);
  }

  private schedule(): void {
    if (this.scheduled) return;
    this.scheduled = true;
    // While answers are on their way, more keys will be wanted soon, and can share a frame.
    if (this.unanswered > 0) this.work.addAfterIo(() => this.flush());
    else this.work.addUrgent(() => this.flush());
  }

  private flush(): void {
    const doubts: Doubt[] = [];
    while (doubts.length < KEYS_PER_FLUSH && this.urgent.length > 0) doubts.push(this.urgent.shift()!);
    while (doubts.length < KEYS_PER_FLUSH && this.maySendBackground) doubts.push(this.background.shift()!);
    this.sendNow(doubts);
    this.scheduled = this.urgent.length > 0 || this.maySendBackground;
    if (this.scheduled) this.work.addDeferred(() => this.flush());
  }

  private get maySendBackground(): boolean {
    return this.backlog > 0 && this.unanswered < BACKGROUND_WINDOW;
  }
}
