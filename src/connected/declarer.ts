import type { MapView } from '../cluster/map-view.ts';
import type { Post } from '../cluster/peers.ts';
import type { WorkQueue } from '../cluster/work-queue.ts';
import type { Cells } from '../schema/cell.ts';
import { GRANTED } from './held.ts';
import type { Holder } from './holder.ts';
import type { Declare } from './messages.ts';

const COPIES_PER_STEP = 4096;

/**
 * Tells each new home which of its rows this node has copies of. The copies stay good meanwhile: the old home could
 * not have changed one without putting it in doubt, and the new one takes no write until every member has declared.
 */
export class Declarer {
  private readonly view: MapView;
  private readonly holder: Holder;
  private readonly post: Post<Declare>;
  private readonly work: WorkQueue;
  private readonly knownTerms: number[];
  private readonly owed: Set<number> = new Set();

  constructor(view: MapView, holder: Holder, post: Post<Declare>, work: WorkQueue) {
    this.view = view;
    this.holder = holder;
    this.post = post;
    this.work = work;
    // A home expects nothing of a member that joined during its term.
    this.knownTerms = view.map.partitions.map(({ term }) => (term < view.self.since ? term : 0));
  }

  mapChanged(): void {
    const wasIdle = this.owed.size === 0;
    this.view.map.partitions.forEach(({ term }, partition) => {
      if (term !== this.knownTerms[partition]) this.owed.add(partition);
      this.knownTerms[partition] = term;
    });
    if (wasIdle && this.owed.size > 0) this.work.addUrgent(() => this.step());
  }

  private step(): void {
    const { partitions } = this.view.map;
    const { copies } = this.holder;
    const copiesEach = copies.reduce((sum, { grantedCount }) => sum + grantedCount, 1) / partitions.length;
    const chosen = [...this.owed].slice(0, Math.ceil(COPIES_PER_STEP / copiesEach));
    const keys = Array.from<Cells[][] | undefined>({ length: partitions.length });
    const messages = new Map<string, Declare>();
    for (const partition of chosen) {
      this.owed.delete(partition);
      const { leader, term } = partitions[partition];
      if (leader === null) continue;
      if (!messages.has(leader)) messages.set(leader, { type: 'declare', partitions: [] });
      messages.get(leader)!.partitions.push([partition, term, (keys[partition] = copies.map(() => []))]);
    }
    for (const held of copies) {
      const [homes, states] = [held.partitions.values, held.state.values];
      for (let slot = 1, { end } = held.rows; slot < end; slot++) {
        const keysByTable = keys[homes[slot]];
        if (keysByTable !== undefined && (states[slot] & GRANTED) !== 0)
          keysByTable[held.table.index].push(held.keyAt(slot));
      }
    }
    for (const [leader, message] of messages) this.post.send(leader, message);
    if (this.owed.size > 0) this.work.addAfterIo(() => this.step());
  }
}
