import type { MapView } from '../cluster/map-view.ts';
import type { Post } from '../cluster/peers.ts';
import type { Store } from '../storage/store.ts';
import type { Entry, FollowerMessage, LeaderMessage } from './messages.ts';
import type { Replica } from './replica.ts';

/** The follower's side: keeps the partitions that other nodes lead. */
export class Backups {
  private readonly view: MapView;
  private readonly store: Store;
  private readonly replicas: readonly Replica[];
  private readonly post: Post<FollowerMessage>;
  /** By partition: the term whose leader this replica is level with, or 0. */
  private readonly following: number[];

  constructor(view: MapView, store: Store, replicas: readonly Replica[], post: Post<FollowerMessage>) {
    this.view = view;
    this.store = store;
    this.replicas = replicas;
    this.post = post;
    this.following = replicas.map(() => 0);
  }

  mapChanged(): void {
    this.view.map.partitions.forEach(({ term, inSync }, partition) => {
      if (this.following[partition] === term) return;
      this.following[partition] = 0;
      if (!inSync.includes(this.view.self.id)) this.replicas[partition].discard(this.store);
    });
  }

  handle(from: string, message: LeaderMessage): void {
    if (message.type === 'append') return this.append(from, message.entries);
    const { partition, term } = message;
    if (term !== this.view.map.partitions[partition].term) return;
    const replica = this.replicas[partition];
    this.following[partition] = 0;
    if (message.type === 'dismiss') return replica.discard(this.store);
    const { attempt } = message;
    if (message.type === 'replace') {
      replica.replace(this.store, message.snapshot);
    } else if (message.position[0] !== replica.lastTerm || message.position[1] !== replica.length) {
      return this.post.send(from, { type: 'diverged', partition, term, attempt });
    }
    this.following[partition] = term;
    this.post.send(from, { type: 'levelled', partition, term, attempt, length: replica.length });
  }

  private append(from: string, entries: readonly Entry[]): void {
    const positions: number[] = [];
    for (const entry of entries) {
      const [partition, term] = entry;
      if (this.following[partition] !== term) continue;
      const replica = this.replicas[partition];
      replica.follow(this.store, entry);
      positions.push(partition, term, replica.length);
    }
    if (positions.length > 0) this.post.send(from, { type: 'appended', positions });
  }
}
