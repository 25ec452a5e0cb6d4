import { GridError } from '../../base/errors.ts';
import type { Clock } from '../../base/host.ts';
import type { Post } from '../../cluster/peers.ts';
import { afterAllCommit, type Leadership } from '../../partition/leadership.ts';
import type { ReplicaLog } from '../../partition/replica-log.ts';
import { Viewpoint } from '../../storage/viewpoint.ts';
import { generationOf, type Pinned } from '../../wire/moments.ts';
import { NOT_LEADER, type Serving } from '../serving.ts';
import { afterAllSettled, leaderChanged, preparedBy, snapshotGone } from './obstacles.ts';
import { Pins } from './pins.ts';
import { type VersionMessage, Versions } from './versions.ts';

const TIDY_TICKS = 5;

/** What an analytics node's reads must pass before they begin. */
export interface Threshold {
  /** The node knows nothing of earlier stamps. */
  readonly validFrom: number;
  /** The stamp that the client of the present frame has seen. */
  readonly asked: number;
  /** The partitions that readers have been sent here for, since the epoch `assignedSince`. */
  readonly assigned: readonly Leadership[];
  readonly assignedSince: number;
  /** Calls `done` once the node has reached the stamp, or with the reason why these partitions cannot be read. */
  pass(stamp: number, leaderships: readonly Leadership[], done: (refusal: string | undefined) => void): void;
}

/** What one incarnation keeps for reads of a moment. */
export class Reading {
  readonly pins: Pins;
  readonly versions: Versions;
  /** Undefined on a member. */
  threshold: Threshold | undefined = undefined;
  private readonly node: Serving;
  private readonly log: ReplicaLog | undefined;
  private pinnedGeneration: number = 0;
  private ticks: number = 0;
  private led: readonly [of: readonly Leadership[], partitions: readonly number[]] = [[], []];

  constructor(node: Serving, post: Post<VersionMessage>, clock: Clock, log: ReplicaLog | undefined) {
    this.node = node;
    this.log = log;
    this.pins = new Pins(node.store.keeper, clock);
    this.versions = new Versions(node, this.pins, post);
  }

  get generation(): number {
    return generationOf(this.node.view.map);
  }

  get validFrom(): number {
    return this.threshold?.validFrom ?? 0;
  }

  /** Nothing more is stamped at or below this. A node with a disk may restart with its clock behind, so its log decides. */
  get closedThrough(): number {
    return Math.min(this.node.stamps.latest, this.log?.syncedStamp ?? Infinity);
  }

  get ledPartitions(): readonly number[] {
    const { all } = this.node.leaderships;
    if (this.led[0] !== all) this.led = [all, all.map(({ partition }) => partition)];
    return this.led[1];
  }

  handle(from: string, message: VersionMessage): void {
    this.versions.handle(from, message);
  }

  tick(): void {
    if (++this.ticks % TIDY_TICKS !== 0) return;
    this.pins.expire();
    this.node.store.keeper.tidy();
  }

  mapChanged(): void {
    if (this.pinnedGeneration !== this.generation) this.pins.releaseAll();
    this.pinnedGeneration = this.generation;
    this.versions.mapChanged();
  }

  /** Calls `done` once `closedThrough` has reached a stamp that the clock has, or with the reason why it cannot. */
  closeThrough(stamp: number, done: (refusal?: string) => void): void {
    const { log } = this;
    if (log === undefined || stamp <= log.syncedStamp) done();
    else if (log.noRoom === null) log.noteClock(done);
    else done(log.noRoom);
  }

  /** Why the led rows of these tables cannot be read at the stamp. Tables that have not changed since need no pin. */
  obstacleTo([stamp, generation]: Pinned, tables: readonly number[]): GridError | undefined {
    const { store, stamps } = this.node;
    if (generation !== this.generation) return leaderChanged();
    if (stamp > stamps.latest) return new GridError('UNAVAILABLE', "the nodes' clocks are more than a day apart");
    if (stamp < this.validFrom) return snapshotGone();
    const isQuiet = tables.every((table) => store.tables[table].lastStamp <= stamp);
    return isQuiet || this.pins.covers(stamp) ? undefined : snapshotGone();
  }

  /** Calls `use` once all that these partitions had at the stamp is decided and on their backups. It must not keep it. */
  atPinned(pinned: Pinned, leaderships: readonly Leadership[], use: (viewpoint: Viewpoint | GridError) => void): void {
    const { store, work } = this.node;
    const [stamp] = pinned;
    const tables = [...store.tables.keys()];
    const obstacle = this.obstacleTo(pinned, tables);
    if (obstacle !== undefined) return use(obstacle);
    const pin = store.keeper.pin(stamp, stamp);
    const finish = (committed: boolean): void => {
      if (!committed || !leaderships.every(({ isOpen }) => isOpen)) use(new GridError('UNAVAILABLE', NOT_LEADER));
      else use(pin.isLost ? snapshotGone() : new Viewpoint(store, stamp, stamp));
      store.keeper.release(pin);
    };
    const settled = (): void => afterAllCommit(leaderships, (committed) => work.add(() => finish(committed)));
    const prepared = preparedBy(leaderships, tables, stamp);
    if (prepared.length === 0) settled();
    else afterAllSettled(prepared, () => work.add(settled));
  }
}
