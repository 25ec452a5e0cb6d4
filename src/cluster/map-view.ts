import type { Cancel } from '../base/host.ts';
import { Queue } from '../base/queue.ts';
import type { ClusterMap, Member } from '../wire/cluster-map.ts';
import { placementOf, seatingOf } from './placement.ts';
import type { Task, WorkQueue } from './work-queue.ts';

// Kept by map, so that nodes which share a process work each out once.
const placements = new WeakMap<ClusterMap, readonly (readonly string[])[]>();
const seatings = new WeakMap<ClusterMap, readonly (readonly string[])[]>();
const memberships = new WeakMap<ClusterMap, ReadonlyMap<string, Member>>();

/** A map's members, by id. */
export function membersOf(map: ClusterMap): ReadonlyMap<string, Member> {
  let members = memberships.get(map);
  if (members === undefined) memberships.set(map, (members = new Map(map.members.map((each) => [each.id, each]))));
  return members;
}

/** What an analytics node acts on in place of the `real` map. */
export interface LocalMap extends ClusterMap {
  readonly real?: ClusterMap;
}

/** The map that one incarnation acts on. Each of its parts has seen this map before any task runs under it. */
export class MapView {
  readonly self: Member;
  map!: LocalMap;
  members!: ReadonlyMap<string, Member>;
  private readonly waiting: Map<Task, number> = new Map();
  private readonly work: WorkQueue;
  private readonly refresh: () => void;

  constructor(self: Member, map: ClusterMap, work: WorkQueue, refresh: () => void) {
    this.self = self;
    this.work = work;
    this.refresh = refresh;
    this.advance(map);
  }

  /** Call from a task, so that what waited for the map runs only afterwards. */
  advance(map: ClusterMap): void {
    this.map = map;
    this.members = membersOf(map);
    for (const [task, epoch] of this.waiting) {
      if (epoch <= map.epoch && this.waiting.delete(task)) this.work.addUrgent(task);
    }
  }

  get forClients(): ClusterMap {
    return this.map.real ?? this.map;
  }

  get placement(): readonly (readonly string[])[] {
    let placement = placements.get(this.map);
    if (placement === undefined) placements.set(this.map, (placement = placementOf(this.map)));
    return placement;
  }

  /** Whether the ring keeps the partition for this node, if only for when it is back. */
  isSeatedAt(partition: number): boolean {
    let seating = seatings.get(this.map);
    if (seating === undefined) seatings.set(this.map, (seating = seatingOf(this.map)));
    return seating[partition].includes(this.self.id);
  }

  /** The member with this id, unless it has been dropped. */
  usable(id: string): Member | undefined {
    const member = this.members.get(id);
    return member?.state === 'dropped' ? undefined : member;
  }

  /** Runs the task, as one of its own, once the map has reached the epoch. */
  whenAt(epoch: number, task: Task): Cancel {
    if (epoch <= this.map.epoch) {
      this.work.addUrgent(task);
    } else {
      this.waiting.set(task, epoch);
      this.refresh();
    }
    return () => this.waiting.delete(task);
  }
}

/** Keeps one sender's items in order, and holds each back until this node knows the map that its sender knew. */
export class EpochGate<T> {
  private readonly view: MapView;
  private readonly handle: (item: T) => void;
  private readonly parked: Queue<{ readonly epoch: number; readonly item: T }> = new Queue();
  private stopWaiting: Cancel | undefined = undefined;

  constructor(view: MapView, handle: (item: T) => void) {
    this.view = view;
    this.handle = handle;
  }

  get parkedCount(): number {
    return this.parked.length;
  }

  pass(epoch: number, item: T): void {
    if (this.parked.length === 0 && epoch <= this.view.map.epoch) return this.handle(item);
    this.parked.push({ epoch, item });
    if (this.parked.length === 1) this.release();
  }

  close(): void {
    this.stopWaiting?.();
    while (this.parked.length > 0) this.parked.shift();
  }

  /** One item a task, so that a long wait does not end in a long stall. */
  private release(): void {
    const first = this.parked.peek();
    if (first !== undefined && first.epoch <= this.view.map.epoch) this.handle(this.parked.shift()!.item);
    const next = this.parked.peek();
    if (next !== undefined) this.stopWaiting = this.view.whenAt(next.epoch, () => this.release());
  }
}
