import type { MapView } from '../cluster/map-view.ts';
import type { Store } from '../storage/store.ts';
import { awayFrom, type PartitionEntry } from '../wire/cluster-map.ts';
import type { Follower, Leadership } from './leadership.ts';
import type { Leaderships } from './leaderships.ts';

/** Old and new leader each do some work for every row handed over, and its requests wait meanwhile. */
const ROWS_PER_HAND_OVER = 20_000;

/** What the layers above do around a hand-over. */
export interface HandOverEvents {
  /** Calls `done` once the node derives nothing from the partition's rows. */
  began(partition: number, done: () => void): void;
  calledOff(partition: number): void;
  /** The successor can be proposed. */
  ready(): void;
}

/**
 * Brings each partition that this node leads to where the ring wants it: recruit the missing nodes, list them once
 * they have caught up, hand over if another should lead, and only then let the surplus go.
 */
export class Mover {
  private readonly view: MapView;
  private readonly store: Store;
  private readonly leaderships: Leaderships;
  private readonly events: HandOverEvents;

  constructor(view: MapView, store: Store, leaderships: Leaderships, events: HandOverEvents) {
    this.view = view;
    this.store = store;
    this.leaderships = leaderships;
    this.events = events;
  }

  get isSettled(): boolean {
    if (awayFrom(this.view.map).length > 0) return false;
    return this.leaderships.all.every((leadership) => {
      const wanted = this.view.placement[leadership.partition];
      const { followers, isOpen, noRoom } = leadership;
      return (
        isOpen &&
        noRoom === undefined &&
        wanted[0] === this.view.self.id &&
        followers.length === wanted.length - 1 &&
        this.hasAll(leadership)
      );
    });
  }

  /** Takes the steps that need no change of the map. */
  advance(): void {
    let handingOver = 0;
    for (const leadership of this.leaderships.all) {
      // The map has moved past every swap that named this successor, and none of them landed.
      if (!leadership.isOpen && !this.canSucceed(leadership)) {
        leadership.handOver = undefined;
        this.events.calledOff(leadership.partition);
      }
      if (!leadership.isOpen) handingOver += this.rowsOf(leadership);
    }
    for (const leadership of this.leaderships.all) {
      if (!leadership.isOpen) continue;
      const wanted = this.view.placement[leadership.partition];
      for (const id of wanted) {
        if (id !== this.view.self.id && followerOf(leadership, id) === undefined)
          this.leaderships.recruit(leadership, id);
      }
      const misplaced = wanted.length > 0 && wanted[0] !== this.view.self.id;
      if (!misplaced || handingOver >= ROWS_PER_HAND_OVER || !this.hasAll(leadership)) continue;
      handingOver += this.rowsOf(leadership);
      const handOver = leadership.beginHandOver(wanted[0]);
      this.events.began(leadership.partition, () => {
        handOver.isPutDown = true;
        leadership.afterCommit(() => this.events.ready());
      });
    }
  }

  /** The entries that should change in the map of `epoch`, by partition. */
  edits(epoch: number): Map<number, PartitionEntry> {
    const edits = new Map<number, PartitionEntry>();
    for (const leadership of this.leaderships.all) {
      const entry = this.view.map.partitions[leadership.partition];
      const inSync = this.inSyncFor(leadership);
      if (leadership.handOver?.isPutDown === true && leadership.isCommitted) {
        edits.set(leadership.partition, { leader: leadership.handOver.successor, term: epoch, inSync });
      } else if (inSync.length !== entry.inSync.length || inSync.some((id) => !entry.inSync.includes(id))) {
        edits.set(leadership.partition, { ...entry, inSync });
      }
    }
    return edits;
  }

  private inSyncFor(leadership: Leadership): string[] {
    const wanted = this.view.placement[leadership.partition];
    const shedSurplus = leadership.isOpen && wanted[0] === this.view.self.id && this.hasAll(leadership);
    const keeps = ({ id, since, listed, state, has, isFull }: Follower): boolean => {
      if (!listed) return state === 'level' && has >= leadership.committed;
      if (isFull && state === 'diverged') return false;
      return since !== undefined && (!shedSurplus || wanted.includes(id));
    };
    return [this.view.self.id, ...leadership.followers.filter(keeps).map(({ id }) => id)];
  }

  /** Every node that the ring wants is in sync, and has answered in this term. */
  private hasAll(leadership: Leadership): boolean {
    return this.view.placement[leadership.partition].every((id) => {
      const follower = followerOf(leadership, id);
      return id === this.view.self.id || (follower?.listed === true && follower.state === 'level');
    });
  }

  private canSucceed(leadership: Leadership): boolean {
    const follower = followerOf(leadership, leadership.handOver!.successor);
    return follower?.listed === true && follower.state === 'level';
  }

  private rowsOf({ partition }: Leadership): number {
    return this.store.segmentsOf(partition).reduce((sum, { size }) => sum + size, 0);
  }
}

function followerOf({ followers }: Leadership, id: string): Follower | undefined {
  return followers.find((follower) => follower.id === id);
}
