import type { Link } from '../../client/link/link.ts';
import { WorkQueue } from '../../cluster/work-queue.ts';
import { storeChanges } from '../../partition/replica.ts';
import { isShared } from '../../partition/tail.ts';
import { buildModel } from '../../schema/build-model.ts';
import { layoutVersion } from '../../schema/layout.ts';
import { decodeSegment } from '../../storage/segment-format.ts';
import { Store } from '../../storage/store.ts';
import { analystOf, analyticsEntryOf, type AnalyticsProgress } from '../../wire/analytics.ts';
import type { ClusterMap } from '../../wire/cluster-map.ts';
import { decode } from '../../wire/codec.ts';
import type { TableChange } from '../../wire/transactions.ts';
import { Backlog, type Pending } from './backlog.ts';
import { Mirror, type MirrorProcess } from './mirror.ts';
import { Poller, type PollerOwner } from './poller.ts';
import type { Feeding } from './threshold.ts';

/** Past this, entries are stored as they are, and reads wait until they add up to a moment again. */
const MOST_BACKLOG_BYTES = 256 * 1024 * 1024;
const MOST_LAG_MS = 60_000;
const ROWS_PER_STEP = 1024;
const ENTRIES_PER_STEP = 256;

export interface FollowerOwner extends MirrorProcess {
  /** Ends the present mirror, and its clients' sockets. */
  show(mirror: Mirror | undefined): void;
  progressed(): void;
  failed(error: unknown): void;
}

/** Keeps an analytics node's rows in step with the cluster's, and a mirror over them whenever they are one moment. */
export class Follower implements Feeding, PollerOwner {
  mirror: Mirror | undefined = undefined;
  private readonly owner: FollowerOwner;
  private readonly link: Link;
  private readonly backlog: Backlog;
  private readonly poller: Poller;
  /** For the work between two mirrors. */
  private readonly work: WorkQueue;
  private store: Store;
  private map: ClusterMap | undefined = undefined;
  /** The versions of the map's schema and of the store's; null for none. */
  private schema: number | null = null;
  private storedSchema: number | null = null;
  /** Taken from the backlog, latest first, with the stamp that they lead to. */
  private due: Pending[] = [];
  private dueThrough: number = 0;
  private isStepping: boolean = false;
  /** No reader has waited since the last tick, so it goes as far as it can, and not just as far as one wants. */
  private isRoundDue: boolean = true;

  constructor(owner: FollowerOwner, link: Link) {
    this.owner = owner;
    this.link = link;
    this.backlog = new Backlog(link.map.partitions.length);
    this.poller = new Poller(link, this.backlog, this);
    this.work = new WorkQueue(link.host.clock);
    this.store = new Store(undefined, link.map.partitions.length);
  }

  get id(): string {
    return this.owner.id;
  }

  /** Behind the latest stamp that it has heard of, and the time since it heard anything. */
  get lagMs(): number {
    const silenceMs = this.link.host.clock.monotonic() - this.poller.heardAt;
    return Math.max(0, this.link.stamp - this.owner.stamps.latest) / 1000 + silenceMs;
  }

  /** It has all that it is meant to under the link's map, linked. */
  get isWhole(): boolean {
    return (
      this.map === this.link.map &&
      this.backlog.wholeFrom === undefined &&
      this.mirror?.replication.linker.isAllLinked === true
    );
  }

  get refusal(): string | undefined {
    if (analyticsEntryOf(this.link.map, this.id) === undefined) return 'it has lost touch with the serving nodes';
    const { lagMs } = this;
    return lagMs > MOST_LAG_MS ? `it is ${Math.round(lagMs / 1000)} seconds behind the serving nodes` : undefined;
  }

  progress(): AnalyticsProgress {
    const applied = this.mirror === undefined ? 0 : this.owner.stamps.latest;
    return { received: this.backlog.through, applied, rssBytes: this.owner.residentBytes() };
  }

  tick(): void {
    this.isRoundDue = true;
    this.received();
    if (analyticsEntryOf(this.link.map, this.id) !== undefined && !this.isOverfull) this.poller.poll();
  }

  hurry(): void {
    this.isRoundDue = false;
    this.poller.pollSoon();
    this.stepSoon();
  }

  received(): void {
    this.followMap();
    this.stepSoon();
  }

  failed(error: unknown): void {
    this.owner.failed(error);
  }

  stop(): void {
    this.work.stop();
    this.poller.stop();
    this.link.close();
  }

  private get isOverfull(): boolean {
    return this.backlog.bytes > MOST_BACKLOG_BYTES;
  }

  private followMap(): void {
    const { map } = this.link;
    if (map === this.map) return;
    this.map = map;
    const isLeaving = analyticsEntryOf(map, this.id)?.leavingSince !== undefined;
    const ready = (map.analytics ?? []).filter(
      ({ id, state, leavingSince }) => state === 'ready' && id !== this.id && (isLeaving || leavingSince === undefined),
    );
    const ids = [...ready.map(({ id }) => id), this.id];
    map.partitions.forEach((_, partition) => this.backlog.want(partition, analystOf(ids, partition) === this.id));
    const schema = map.schema && layoutVersion(map.schema);
    if (schema !== this.schema) {
      this.schema = schema;
      this.backlog.skipTo(0);
      this.poller.schemaChanged();
    }
    // Clients that know of another schema wait for the mirror that has it.
    if (schema === this.storedSchema) this.mirror?.follow(map);
  }

  private stepSoon(): void {
    if (this.isStepping) return;
    this.isStepping = true;
    this.link.host.clock.yieldThen(() =>
      (this.mirror?.work ?? this.work).addUrgent(() => {
        this.isStepping = false;
        this.followMap();
        if (this.mirror === undefined ? this.rebuild() : this.advance(this.mirror)) this.stepSoon();
        else this.owner.progressed();
      }),
    );
  }

  /** A step towards the frontier. Returns whether there is more to do. */
  private advance(mirror: Mirror): boolean {
    const { backlog } = this;
    const { stamps } = this.owner;
    if (this.due.length === 0 && stamps.latest >= this.dueThrough) {
      const { frontier } = this.poller;
      if (this.isOverfull || (frontier > 0 && frontier >= (backlog.wholeFrom ?? Infinity))) return this.end();
      const { wanted } = mirror.threshold;
      if (wanted > frontier) this.poller.pollSoon();
      if (backlog.wholeFrom !== undefined) return false;
      // Nodes that each went past the stamp that a client had from another would keep each other asking.
      const through = this.isRoundDue ? frontier : Math.min(frontier, wanted);
      if (through <= stamps.latest) return false;
      this.take(through);
    }
    if (!mirror.isQuiet) return mirror.replication.linker.isAllLinked;
    const { due } = this;
    for (let rows = 0; due.length > 0 && rows < ROWS_PER_STEP;) {
      const { stamp } = due.at(-1)!;
      while (due.at(-1)?.stamp === stamp) {
        const { partition, changes } = due.pop()!;
        rows += mirror.apply(partition, stamp, decode(changes) as TableChange[]);
      }
      stamps.observe(stamp);
    }
    if (due.length === 0) stamps.observe(this.dueThrough);
    mirror.threshold.advanced();
    return true;
  }

  private take(through: number): void {
    this.due = this.backlog.take(through).reverse();
    this.dueThrough = through;
  }

  private end(): true {
    this.owner.show((this.mirror = undefined));
    this.store = this.store.rowsOnly();
    this.backlog.skipTo(this.owner.stamps.latest);
    return true;
  }

  /** A step towards the next mirror. Returns whether there is more to do. */
  private rebuild(): boolean {
    const { backlog, link, store, due } = this;
    // An answer may have rows of a schema that only the newer map tells.
    if (link.latestEpoch > link.map.epoch) return false;
    if (this.storedSchema === null && this.schema !== null) store.define(buildModel(link.map.schema!));
    else if (this.storedSchema !== this.schema) store.adopt(buildModel(link.map.schema!));
    this.storedSchema = this.schema;
    if (due.length > 0) {
      for (const { partition, stamp, changes } of due.splice(-ENTRIES_PER_STEP).reverse())
        storeChanges(store, partition, decode(changes) as TableChange[], stamp);
      return true;
    }
    for (const [partition, segments] of backlog.segments) {
      const decoded = segments.map((bytes) => decodeSegment(store.schema, bytes));
      store.replacePartition(partition, decoded);
      return backlog.segments.delete(partition);
    }
    const { frontier } = this.poller;
    this.take(this.isOverfull ? Infinity : frontier);
    backlog.skipTo(this.due[0]?.stamp ?? 0);
    if (this.due.length > 0) return true;
    if (frontier > 0 && frontier >= backlog.wholeFrom!) this.begin(frontier);
    return false;
  }

  private begin(stamp: number): void {
    const { backlog, store, owner } = this;
    const share = new Set<number>();
    for (const { partition, wantsFacts } of backlog.streams) {
      if (wantsFacts) share.add(partition);
      else for (const { table, segments } of store.tables) if (!isShared(table)) segments[partition] = undefined;
    }
    backlog.wholeFrom = undefined;
    owner.stamps.observe(stamp);
    this.dueThrough = owner.stamps.latest;
    owner.show((this.mirror = new Mirror(owner, this.link.map, store, share, this)));
  }
}
