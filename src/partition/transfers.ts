import { invariant } from '../base/errors.ts';
import { sumBy } from '../base/sum.ts';
import type { Post } from '../cluster/peers.ts';
import { TICK_MS } from '../cluster/timing.ts';
import type { Store } from '../storage/store.ts';
import type { FullNodes } from './full-nodes.ts';
import type { Follower, Leadership } from './leadership.ts';
import type { LeaderMessage } from './messages.ts';

const MIB = 1024 * 1024;
const BYTES_PER_TICK = (128 * MIB * TICK_MS) / 1000;
/** Small, so that the log never waits long behind snapshots on their way to the same node. */
const BYTES_IN_FLIGHT = MIB;
const BYTES_PER_STEP = MIB / 4;

/** Sends followers the entries that they missed, or else whole partitions, at a bounded rate. */
export class Transfers {
  private readonly store: Store;
  private readonly post: Post<LeaderMessage>;
  private readonly sizes: WeakMap<Follower, number> = new WeakMap();
  private allowance: number = BYTES_PER_TICK;

  constructor(store: Store, post: Post<LeaderMessage>) {
    this.store = store;
    this.post = post;
  }

  tick(): void {
    this.allowance = Math.min(this.allowance + BYTES_PER_TICK, BYTES_PER_TICK);
  }

  /** Returns true if it stopped only to let other work run. */
  sendSome(leaderships: readonly Leadership[], fullNodes: FullNodes): boolean {
    const inFlight = new Map<string, number>();
    const count = (follower: Follower): void =>
      void inFlight.set(follower.id, (inFlight.get(follower.id) ?? 0) + this.sizes.get(follower)!);
    const waiting: (readonly [Leadership, Follower])[] = [];
    for (const leadership of leaderships) {
      for (const follower of leadership.followers) {
        if (follower.state === 'replacing') count(follower);
        else if (follower.state === 'diverged' && !follower.isFull && (follower.listed || !fullNodes.has(follower.id)))
          waiting.push([leadership, follower]);
      }
    }
    // Writes are held up by a listed follower until it is level, so those go first and outside the rate.
    waiting.sort(([, left], [, right]) => Number(right.listed) - Number(left.listed));
    let sent = 0;
    for (const [leadership, follower] of waiting) {
      if (sent >= BYTES_PER_STEP) return true;
      if ((inFlight.get(follower.id) ?? 0) >= BYTES_IN_FLIGHT || (this.allowance <= 0 && !follower.listed)) continue;
      sent += this.send(leadership, follower);
      count(follower);
    }
    return false;
  }

  /** Returns how much of a step that took, in bytes. */
  private send({ partition, term, replica }: Leadership, follower: Follower): number {
    const { attempt, position } = follower;
    const entries = position![1] > 0 ? replica.log?.missedSince(partition, position!) : undefined;
    invariant(
      entries === undefined || position![1] + entries.length === replica.length,
      'a catch-up has every missed entry',
    );
    const message: LeaderMessage =
      entries === undefined
        ? {
            type: 'replace',
            partition,
            term,
            attempt,
            snapshot: replica.snapshot(this.store),
            tail: replica.tail?.state ?? null,
          }
        : { type: 'catchUp', partition, term, attempt, position: position!, entries };
    const size = sumBy(
      message.type === 'replace' ? message.snapshot.segments : message.entries,
      ({ length }) => length,
    );
    follower.state = 'replacing';
    this.sizes.set(follower, size);
    this.allowance -= size;
    this.post.send(follower.id, message);
    // Searching the recent entries takes time however few are found.
    return replica.log !== undefined && position![1] > 0 ? Math.max(size, BYTES_PER_STEP / 4) : size;
  }
}
