import type { MapView } from '../cluster/map-view.ts';
import type { Post } from '../cluster/peers.ts';
import type { PartitionEntry } from '../wire/cluster-map.ts';
import { type Follower, Leadership } from './leadership.ts';
import type { FollowerMessage, LeaderMessage } from './messages.ts';
import type { Replica } from './replica.ts';

export interface LeadershipEvents {
  began(leadership: Leadership): void;
  ended(leadership: Leadership): void;
  /** A follower was levelled or found to have diverged, so a move may be able to go on. */
  progressed(): void;
}

/** The leader's side: keeps one `Leadership` for each partition that the map gives this node, and its followers. */
export class Leaderships {
  readonly byPartition: (Leadership | undefined)[];
  all: readonly Leadership[] = [];
  private readonly view: MapView;
  private readonly replicas: readonly Replica[];
  private readonly post: Post<LeaderMessage>;
  private readonly events: LeadershipEvents;
  /** By id: the incarnations whose disks are full, this one among them. */
  private readonly full: Map<string, { readonly since: number; readonly noRoom: string }> = new Map();
  private readonly unsettled: Set<Leadership> = new Set();
  private attempts: number = 0;

  constructor(view: MapView, replicas: readonly Replica[], post: Post<LeaderMessage>, events: LeadershipEvents) {
    this.view = view;
    this.replicas = replicas;
    this.post = post;
    this.events = events;
    this.byPartition = replicas.map(() => undefined);
  }

  /** Undefined unless this node takes requests for the partition, whose number may be a client's. */
  serving(partition: number): Leadership | undefined {
    const leadership = Number.isInteger(partition) ? this.byPartition[partition] : undefined;
    return leadership?.isOpen ? leadership : undefined;
  }

  /** The leadership that a message was meant for, unless it has ended. */
  inTerm(partition: number, term: number): Leadership | undefined {
    const leadership = this.byPartition[partition];
    return leadership?.term === term ? leadership : undefined;
  }

  /** A list that has those of these which are not open, or not committed. For `all` it is short. */
  unsettledAmong(leaderships: readonly Leadership[]): readonly Leadership[] {
    if (leaderships !== this.all) return leaderships;
    for (const leadership of this.unsettled)
      if (leadership.isOpen && leadership.isCommitted) this.unsettled.delete(leadership);
    return [...this.unsettled];
  }

  mapChanged(): void {
    const { map, self } = this.view;
    // Whoever looks meanwhile must not take the old list for the present one.
    this.all = [...this.all];
    for (const [id, { since }] of this.full) if (this.view.usable(id)?.since !== since) this.full.delete(id);
    for (const leadership of this.all) {
      if (map.partitions[leadership.partition].term === leadership.term) continue;
      this.byPartition[leadership.partition] = undefined;
      leadership.end();
      this.events.ended(leadership);
    }
    map.partitions.forEach(({ leader, term }, partition) => {
      if (leader !== self.id || this.byPartition[partition] !== undefined) return;
      const leadership = new Leadership(this.replicas[partition], term, this.post, this.unsettled);
      this.byPartition[partition] = leadership;
      this.events.began(leadership);
    });
    this.all = this.byPartition.filter((leadership) => leadership !== undefined);
    for (const leadership of this.all) this.matchFollowers(leadership, map.partitions[leadership.partition]);
  }

  /** Starts sending the partition to a member that is not in sync yet. */
  recruit(leadership: Leadership, id: string): void {
    this.addFollower(leadership, id, false);
  }

  handle(from: string, message: FollowerMessage): void {
    if (message.type === 'appended') return this.appended(from, message.positions);
    if (message.type === 'room') return this.roomChanged(from, message.noRoom);
    const leadership = this.inTerm(message.partition, message.term);
    const follower = leadership?.followers.find(({ attempt }) => attempt === message.attempt);
    if (leadership === undefined || follower === undefined) return;
    if (message.type === 'diverged') {
      follower.state = 'diverged';
      follower.position = message.position;
    } else {
      follower.state = 'level';
      follower.has = message.length;
      this.noteRoom(leadership);
      leadership.recount();
    }
    this.events.progressed();
  }

  private roomChanged(id: string, noRoom: string | null): void {
    if (noRoom === null) this.full.delete(id);
    else this.full.set(id, { since: this.view.members.get(id)!.since, noRoom: `on node ${id}, ${noRoom}` });
    for (const leadership of this.all) this.noteRoom(leadership);
    this.events.progressed();
  }

  private noteRoom(leadership: Leadership): void {
    leadership.noRoom = this.full.get(this.view.self.id)?.noRoom;
    for (const follower of leadership.followers) {
      follower.isFull = this.full.has(follower.id);
      if (follower.state === 'level') leadership.noRoom ??= this.full.get(follower.id)?.noRoom;
    }
  }

  private appended(from: string, positions: readonly number[]): void {
    for (let at = 0; at < positions.length; at += 3) {
      const leadership = this.inTerm(positions[at], positions[at + 1]);
      if (leadership === undefined) continue;
      for (const follower of leadership.followers) {
        if (follower.id !== from || follower.state !== 'level') continue;
        follower.has = positions[at + 2];
        if (!follower.listed && follower.has >= leadership.committed) this.events.progressed();
      }
      leadership.recount();
    }
  }

  private matchFollowers(leadership: Leadership, { inSync, term }: PartitionEntry): void {
    const { partition } = leadership;
    leadership.followers = leadership.followers.filter((follower) => {
      if (this.view.usable(follower.id)?.since !== follower.since) return false;
      if (inSync.includes(follower.id)) return (follower.listed = true);
      if (follower.listed) this.post.send(follower.id, { type: 'dismiss', partition, term });
      return !follower.listed;
    });
    for (const id of inSync) {
      const known = id === this.view.self.id || leadership.followers.some((follower) => follower.id === id);
      if (!known) this.addFollower(leadership, id, true);
    }
    this.noteRoom(leadership);
    leadership.recount();
  }

  private addFollower(leadership: Leadership, id: string, listed: boolean): void {
    const { partition, term, replica } = leadership;
    const since = this.view.usable(id)?.since;
    const follower: Follower = {
      id,
      since,
      attempt: ++this.attempts,
      state: 'asked',
      has: -1,
      listed,
      position: undefined,
      isFull: this.full.has(id),
    };
    leadership.followers.push(follower);
    if (since === undefined) return;
    this.post.send(id, { type: 'level', partition, term, attempt: follower.attempt, position: replica.position });
  }
}
