import type { MapView } from '../cluster/map-view.ts';
import type { Post } from '../cluster/peers.ts';
import type { Stamps } from '../cluster/stamps.ts';
import type { WorkQueue } from '../cluster/work-queue.ts';
import { afterAllCommit, type Leadership } from '../partition/leadership.ts';
import type { Leaderships } from '../partition/leaderships.ts';
import { LOCK } from '../partition/locks.ts';
import type { Cells } from '../schema/cell.ts';
import type { Store } from '../storage/store.ts';
import { Declarer } from './declarer.ts';
import { Holder } from './holder.ts';
import { Home } from './home.ts';
import { Linker } from './linker.ts';
import { referencesLoaded } from './load-pledges.ts';
import { Lull } from './lull.ts';
import {
  CONTESTED,
  type Doom,
  type Invalidate,
  type Release,
  type ToHolder,
  type ToHome,
  UNREFERENCED,
} from './messages.ts';
import { standings } from './pledges.ts';
import { Relinker } from './relinker.ts';
import { Sweeper } from './sweeper.ts';

export type ReplicationMessage = ToHome | ToHolder;

/** One node's part in connected replication: it routes messages to its homes and its holder. */
export class Replication {
  readonly holder: Holder;
  readonly linker: Linker;
  readonly lull: Lull;
  readonly relinker: Relinker;
  /** By partition, for those that this node leads. */
  readonly homes: (Home | undefined)[];
  messagesToOthers: number = 0;
  /** The clock when a home here last lost a holder. The holds say nothing about earlier stamps. */
  releasedAt: number = 0;
  /** False only while no partition led here has a prepared part, which spares a read a look at each. */
  mayHavePrepared: boolean = false;
  private readonly stamps: Stamps;
  private readonly view: MapView;
  private readonly store: Store;
  private readonly leaderships: Leaderships;
  private readonly post: Post<ReplicationMessage>;
  private readonly work: WorkQueue;
  private readonly sweeper: Sweeper;
  private readonly declarer: Declarer;
  /** The members known to hold, under the present map, every dimension row that their facts refer to. */
  private readonly resolved: Set<string> = new Set();
  private resolvedRound: number = 0;
  private askedWhoIsResolved: boolean = false;

  constructor(
    view: MapView,
    store: Store,
    leaderships: Leaderships,
    stamps: Stamps,
    peers: Post<ReplicationMessage>,
    work: WorkQueue,
  ) {
    this.view = view;
    this.stamps = stamps;
    this.store = store;
    this.leaderships = leaderships;
    this.work = work;
    this.post = {
      send: (to, message) => {
        if (to !== view.self.id) this.messagesToOthers++;
        peers.send(to, message);
      },
      unsent: (to) => peers.unsent(to),
    };
    this.homes = view.map.partitions.map(() => undefined);
    this.holder = new Holder(view, this.homes, stamps, this.post, work);
    this.lull = new Lull(work);
    this.linker = new Linker(store, this.holder, work);
    this.relinker = new Relinker(store, this.holder, this.linker, work);
    this.sweeper = new Sweeper(view, this.holder, (home, release) => this.release(home, release), work);
    this.declarer = new Declarer(view, this.holder, this.post, work);
  }

  get isSettled(): boolean {
    return this.isResolved && this.homes.every((home) => home?.knowsAllHolds ?? true);
  }

  began(leadership: Leadership): void {
    this.homes[leadership.partition] = new Home(leadership, this.view, this.store, this.post);
    this.mayHavePrepared ||= hasPrepared(leadership);
    this.linker.takeUp(leadership.partition);
  }

  ended({ partition }: Leadership): void {
    this.homes[partition] = undefined;
    this.linker.forget(partition);
  }

  /** Call before any leadership of the new map begins. `departed` are the ids whose earlier incarnation has left. */
  mapChanged(departed: readonly string[]): void {
    this.resolved.clear();
    this.holder.mapChanged();
    this.declarer.mapChanged();
    this.view.map.partitions.forEach(({ term }, partition) => this.homeIn(partition, term)?.mapChanged(departed));
  }

  /** A load stores facts before their leaders hold what they refer to. */
  forgetWhoIsResolved(): void {
    this.resolved.clear();
    this.resolvedRound++;
  }

  tick(): void {
    this.askedWhoIsResolved = false;
    this.mayHavePrepared &&= this.leaderships.all.some(hasPrepared);
    this.holder.tick();
    this.linker.tick();
    this.relinker.tick();
    this.sweeper.tick();
  }

  handle(from: string, message: ReplicationMessage): void {
    switch (message.type) {
      case 'declare':
        for (const [partition, term, keys] of message.partitions) this.homeIn(partition, term)?.declared(from, keys);
        return;
      case 'isResolved':
        if (this.isResolved) this.post.send(from, { ...message, type: 'resolved', epoch: this.view.map.epoch });
        return;
      case 'resolved':
        if (message.epoch === this.view.map.epoch && message.round === this.resolvedRound) this.resolved.add(from);
        return;
      default:
    }
    const { partition, term } = message;
    if (term !== this.view.map.partitions[partition].term) return;
    switch (message.type) {
      case 'acquire':
        return this.homes[partition]!.acquire(from, message);
      case 'release':
        this.releasedAt = this.stamps.latest;
        return this.homes[partition]!.release(from, message);
      case 'answer':
        return this.homes[partition]!.answered(from, message);
      case 'grant':
        return this.holder.granted(message);
      case 'invalidate':
        return this.lull.after(() => {
          const isCurrent = this.view.map.partitions[partition].term === term;
          if (!isCurrent) return;
          this.holder.invalidate(message);
          this.answer(from, message, UNREFERENCED);
        });
      case 'doom':
        return this.afterAllCounted(() => this.doom(from, message));
    }
  }

  /** The only members that can lead facts which refer to these keys, or null while that is not certain. */
  holdersOf(table: number, keys: readonly (readonly [partition: number, key: Cells])[]): string[] | null {
    const unresolved = this.view.map.members.filter(({ id }) => !this.resolved.has(id));
    if (unresolved.length > 0) {
      const question = { type: 'isResolved', round: this.resolvedRound } as const;
      if (!this.askedWhoIsResolved) for (const { id } of unresolved) this.post.send(id, question);
      this.askedWhoIsResolved = true;
      return null;
    }
    const holders = new Set<string>();
    for (const [partition, key] of keys) {
      const home = this.homes[partition]!;
      if (home.leadership.replica.ledger.load !== undefined) return null;
      if (!home.knowsAllHolds || (home.preparedLocks(table, key) & LOCK.write) !== 0) return null;
      for (const holder of home.holds.holdersOf(table, [home.find(table, key)]).keys()) holders.add(holder);
    }
    return [...holders];
  }

  /** A part that was prepared under another map may come to refer to rows whose homes know nothing of this node. */
  private get isResolved(): boolean {
    const { epoch } = this.view.map;
    const isRecent = ({ replica }: Leadership): boolean =>
      [...replica.ledger.prepared.values()].every((prepared) => prepared.epoch === epoch && !prepared.part[4]);
    const isLinked = this.linker.isAllLinked && this.relinker.isIdle;
    return isLinked && this.holder.isResolved && this.leaderships.all.every(isRecent);
  }

  /** Runs the task once the uses of copies and guards are just the references of the rows that this node leads. */
  private afterAllCounted(task: () => void): void {
    this.linker.afterAllLinked(() =>
      this.relinker.isCounting ? this.relinker.afterAll(() => this.afterAllCounted(task)) : task(),
    );
  }

  /** A reference counts until the write that removed it is on every backup, so the answer waits for them. */
  private doom(from: string, doom: Doom): void {
    const { all } = this.leaderships;
    const loaded = referencesLoaded(this.store, all, doom);
    if (loaded === undefined) return this.work.add(() => this.afterAllCounted(() => this.doom(from, doom)));
    const found = standings(this.store, all, doom, (key) => this.holder.usesOf(doom.table, key) + loaded(key));
    const position = found.indexOf('referenced');
    const referenced = position >= 0 ? position : found.includes('contested') ? CONTESTED : UNREFERENCED;
    if (referenced === UNREFERENCED) this.holder.doom(doom);
    afterAllCommit(this.leaderships.all, () => this.answer(from, doom, referenced));
  }

  /** The holder takes rows from this node's own homes directly, so a release must not lag behind that. */
  private release(home: string, release: Release): void {
    if (home === this.view.self.id) this.handle(home, release);
    else this.post.send(home, release);
  }

  private answer(to: string, { partition, term, table, round }: Invalidate | Doom, referenced: number): void {
    this.post.send(to, { type: 'answer', partition, term, table, round, referenced });
  }

  private homeIn(partition: number, term: number): Home | undefined {
    const home = this.homes[partition];
    return home?.leadership.term === term ? home : undefined;
  }
}

function hasPrepared({ replica }: Leadership): boolean {
  return replica.ledger.prepared.size > 0;
}
