import type { MapView } from '../cluster/map-view.ts';
import type { Post } from '../cluster/peers.ts';
import { fitChanges } from '../schema/fit.ts';
import { expectKey, prefetchKeys } from '../storage/prefetch.ts';
import type { Store } from '../storage/store.ts';
import { decode } from '../wire/codec.ts';
import { hashCells } from '../wire/hash.ts';
import type { Entry, FollowerMessage, LeaderMessage } from './messages.ts';
import type { ReplicaLog } from './replica-log.ts';
import type { Replica } from './replica.ts';

/** The follower's side: keeps the partitions that other nodes lead. */
export class Backups {
  private readonly view: MapView;
  private readonly store: Store;
  private readonly replicas: readonly Replica[];
  private readonly post: Post<FollowerMessage>;
  /** By partition: the term whose leader this replica is level with, or 0. */
  private readonly following: number[];
  private readonly log: ReplicaLog | undefined;

  constructor(view: MapView, store: Store, replicas: readonly Replica[], post: Post<FollowerMessage>) {
    this.view = view;
    this.store = store;
    this.replicas = replicas;
    this.post = post;
    this.following = replicas.map(() => 0);
    this.log = replicas[0].log;
    if (this.log !== undefined) this.log.onRoomChange = () => this.tellOfRoom();
  }

  mapChanged(): void {
    this.view.map.partitions.forEach(({ term, inSync }, partition) => {
      if (this.following[partition] === term) return;
      this.following[partition] = 0;
      if (!inSync.includes(this.view.self.id)) this.letGo(partition);
    });
    if (this.log?.noRoom) this.tellOfRoom();
  }

  handle(from: string, message: LeaderMessage): void {
    if (message.type === 'append') return this.append(from, message.entries);
    const { partition, term } = message;
    if (term !== this.view.map.partitions[partition].term) return;
    const replica = this.replicas[partition];
    this.following[partition] = 0;
    if (message.type === 'dismiss') return this.letGo(partition);
    const { attempt } = message;
    if (message.type === 'replace') {
      replica.replace(this.store, message.snapshot);
      if (message.tail !== null) replica.tail?.restart(...message.tail);
    } else if (!replica.isAt(message.position)) {
      return this.answer(from, { type: 'diverged', partition, term, attempt, position: replica.position });
    } else if (message.type === 'catchUp') {
      for (const entry of message.entries) replica.follow(this.store, decode(entry) as Entry);
    }
    this.following[partition] = term;
    this.answer(from, { type: 'levelled', partition, term, attempt, length: replica.length });
  }

  private append(from: string, sent: readonly Entry[]): void {
    const entries = sent.filter((entry) => this.following[entry[0]] === entry[1]);
    const positions: number[] = [];
    this.prefetch(entries);
    for (const entry of entries) {
      const [partition, term] = entry;

      const replica = this.replicas[partition];
      replica.follow(this.store, entry);
      positions.push(partition, term, replica.length);
    }
    if (positions.length > 0) this.answer(from, { type: 'appended', positions });
  }

  /** A message waits for its sender's map, so this node knows every table that the entries name. */
  private prefetch(entries: readonly Entry[]): void {
    for (const entry of entries) {
      for (const change of fitChanges(this.store.schema, entry[3])) {
        const segment = this.store.tables[change[0]].segments[entry[0]];
        if (segment === undefined) continue;

        for (const row of change[1]) if (!expectKey(segment, hashCells(row, segment.table.key))) break;
      }
    }
    prefetchKeys();
  }

  /** A leader hears only of what a crash cannot take back. */
  private answer(leader: string, message: FollowerMessage): void {
    if (this.log === undefined) this.post.send(leader, message);
    else this.log.afterSync(() => this.post.send(leader, message));
  }

  /** A node with a disk keeps what it will be given again, and what no running node has. */
  private letGo(partition: number): void {
    const replica = this.replicas[partition];
    if (replica.length === 0) return;
    const isOfUse =
      this.log !== undefined &&
      (this.view.isSeatedAt(partition) || this.view.map.partitions[partition].leader === null);
    if (!isOfUse) replica.discard(this.store);
  }

  private tellOfRoom(): void {
    const { noRoom } = this.log!;
    for (const { id } of this.view.map.members) this.post.send(id, { type: 'room', noRoom });
  }
}
