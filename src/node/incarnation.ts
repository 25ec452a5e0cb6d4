import type { Host, Socket, SocketEvents } from '../base/host.ts';
import { FailureDetector } from '../cluster/failure-detector.ts';
import { MapView } from '../cluster/map-view.ts';
import { Peers } from '../cluster/peers.ts';
import type { Stamps } from '../cluster/stamps.ts';
import { WorkQueue } from '../cluster/work-queue.ts';
import { Expiry } from '../commit/expiry.ts';
import { InnerClient } from '../commit/inner-client.ts';
import { Loads } from '../commit/loads/loads.ts';
import { publicationsIn } from '../commit/loads/published.ts';
import { MutationValidator } from '../commit/mutation-validator.ts';
import { Writes } from '../commit/writes.ts';
import { Replication } from '../connected/replication.ts';
import { trimKeptChanges } from '../live/changes.ts';
import { Live } from '../live/live.ts';
import { Backups } from '../partition/backups.ts';
import { Leaderships } from '../partition/leaderships.ts';
import { Mover } from '../partition/mover.ts';
import type { Replica } from '../partition/replica.ts';
import { Transfers } from '../partition/transfers.ts';
import type { SchemaJSON } from '../schema/json.ts';
import type { Store } from '../storage/store.ts';
import type { ClusterMap, Member } from '../wire/cluster-map.ts';
import type { Incarnation as IncarnationName, NodeReport } from '../wire/requests.ts';
import { Feeder } from './analytics/feeder.ts';
import { Intake } from './intake/open-requests.ts';
import { MemoryWatch } from './memory/memory-watch.ts';
import { Migrator } from './migrations/migrator.ts';
import type { NodeOptions } from './node-options.ts';
import type { Activity } from './observation/activity.ts';
import { type PeerMessage, PeerShapes } from './peer-shapes.ts';
import { PlanCache } from './plan-cache.ts';
import { Reading } from './reads/reading.ts';
import type { Archiving, Serving } from './serving.ts';
import { type Proposer, Steward } from './steward.ts';
import { tableReports } from './table-reports.ts';

const RECEIPT_SWEEP_TICKS = 600;

/** What lasts from one incarnation to the next. */
export interface Process extends Proposer {
  readonly host: Host;
  readonly options: NodeOptions;
  readonly stamps: Stamps;
  /** The secret as it is now. */
  readonly token: string | null;
  readonly archivist: Archiving | undefined;
  readonly activity: Activity | undefined;
  residentBytes(): number;
  /** Ends the incarnation, and joins again with its data. */
  rejoin(cause: string): void;
  beginDrain(): void;
}

/** One membership of a node, with all its soft state. */
export class Incarnation implements Serving {
  readonly view: MapView;
  readonly work: WorkQueue;
  readonly stamps: Stamps;
  readonly store: Store;
  readonly leaderships: Leaderships;
  readonly replication: Replication;
  readonly writes: Writes;
  readonly loads: Loads;
  readonly reading: Reading;
  readonly feeder: Feeder;
  readonly plans: PlanCache;
  readonly migrator: Migrator;
  readonly memory: MemoryWatch;
  readonly intake: Intake = new Intake((bytes) => this.memory.took(bytes));
  readonly live: Live = new Live(this);
  readonly archivist: Archiving | undefined;
  readonly activity: Activity | undefined;
  validator!: MutationValidator;
  leadsSince: number;
  private readonly process: Process;
  private readonly replicas: readonly Replica[];
  private readonly peers: Peers<PeerMessage>;
  private readonly detector: FailureDetector;
  private readonly backups: Backups;
  private readonly transfers: Transfers;
  private readonly mover: Mover;
  private readonly client: InnerClient;
  private readonly expiry: Expiry;
  private readonly steward: Steward;
  private isReconcileDue: boolean = false;
  private ticks: number = 0;

  constructor(process: Process, self: Member, map: ClusterMap, store: Store, replicas: readonly Replica[]) {
    const { host, keeper, stamps } = process;
    const reconcileSoon = (): void => this.reconcileSoon();
    const work = new WorkQueue(host.clock);
    const view = new MapView(self, map, work, () => keeper.refresh());
    this.process = process;
    this.archivist = process.archivist;
    this.activity = process.activity;
    this.stamps = stamps;
    this.store = store;
    this.replicas = replicas;
    this.work = work;
    this.view = view;
    this.leadsSince = map.epoch;
    const shapes = new PeerShapes(store);
    this.peers = new Peers<PeerMessage>({
      view,
      work,
      stamps,
      get token(): string | null {
        return process.token;
      },
      channelOwner: { network: host.network, hasLease: () => keeper.isFresh, refused: reconcileSoon },
      isMessage: (value) => shapes.isMessage(value),
      confused: (by) => process.rejoin(`node ${by} sent a message that makes no sense`),
      deliver: (from, messages) => messages.forEach((message) => this.handle(from, message)),
    });
    this.detector = new FailureDetector(view, this.peers);
    this.backups = new Backups(view, store, replicas, this.peers);
    this.leaderships = new Leaderships(view, replicas, this.peers, {
      began: (leadership) => {
        this.leadsSince = view.map.epoch;
        this.replication.began(leadership);
      },
      ended: (leadership) => {
        this.leadsSince = view.map.epoch;
        this.replication.ended(leadership);
        this.writes.ended(leadership);
      },
      progressed: reconcileSoon,
    });
    this.transfers = new Transfers(store, this.peers);
    this.mover = new Mover(view, store, this.leaderships, {
      began: (partition, done) => {
        this.live.restart();
        this.replication.linker.putDown(partition, done);
      },
      calledOff: (partition) => this.replication.linker.takeUp(partition),
      ready: reconcileSoon,
    });
    this.replication = new Replication(view, store, this.leaderships, stamps, this.peers, work);
    this.writes = new Writes(view, store, this.replication, stamps, this.peers, work);
    this.client = new InnerClient(host, self.url, process.options.access?.secret, store);
    this.expiry = new Expiry(this.writes, this.leaderships, host.clock, this.client);
    this.loads = new Loads(this.writes, this.archivist);
    this.plans = new PlanCache(store);
    this.migrator = new Migrator(this, { replicas, client: this.client, clock: host.clock, wished: reconcileSoon });
    this.feeder = new Feeder(this, replicas);
    this.memory = new MemoryWatch(this, replicas, this.peers, process.options);
    this.reading = new Reading(this, this.peers, host.clock, replicas[0].log);
    const { detector, mover, feeder, migrator } = this;
    this.steward = new Steward(process, view, { detector, mover, feeder, migrator });
    this.defineTables();
    work.addUrgent(() => this.adopt(map));
  }

  /** The coordinator has answered, perhaps with a new map that still lists this incarnation. */
  heard(): void {
    this.work.addUrgent(() => {
      const map = this.process.keeper.map!;
      if (map !== this.view.map && map.members.some((member) => this.is(member))) this.adopt(map);
      this.steward.heard();
      this.reconcileSoon();
    });
  }

  get options(): NodeOptions {
    return this.process.options;
  }

  is({ id, since, state }: Member): boolean {
    return id === this.view.self.id && since === this.view.self.since && state !== 'dropped';
  }

  tick(): void {
    this.peers.tick();
    this.work.addUrgent(() => {
      const hasLease = this.mayAct;
      this.detector.tick(hasLease);
      this.transfers.tick();
      this.replication.tick();
      this.writes.tick(this.leaderships.all);
      this.loads.tick();
      this.reading.tick();
      this.feeder.tick(hasLease);
      this.live.tick();
      this.memory.tick();
      trimKeptChanges(this.replicas, this.stamps, this.memory.maxBytes);
      if (hasLease) this.expiry.tick();
      if (hasLease) this.migrator.tick();
      if (hasLease) this.archivist?.tick(this);
      this.reconcileSoon();
    });
    if (++this.ticks % RECEIPT_SWEEP_TICKS !== 0) return;
    for (const replica of this.replicas)
      this.work.add(() => replica.receipts.expire(this.process.host.clock.monotonic()));
  }

  acceptPeer(from: IncarnationName, socket: Socket): SocketEvents['frame'] {
    return this.peers.accept(from, socket);
  }

  end(): void {
    this.live.restart();
    this.work.stop();
    this.peers.close();
    this.client.close();
  }

  hasLease(): boolean {
    const { keeper } = this.process;
    if (keeper.isFresh) return true;
    keeper.refresh();
    return false;
  }

  report(): NodeReport {
    return {
      epoch: this.view.map.epoch,
      settled: this.hasLease() && !this.process.isDraining && this.mover.isSettled && this.replication.isSettled,
      rssBytes: this.process.residentBytes(),
      memory: this.memory.report(),
      analytics: this.feeder.report(),
      joinMessages: this.replication.messagesToOthers,
      datasets: publicationsIn(this.store, this.leaderships),
      tables: tableReports(this.store, this.leaderships, this.replication.holder),
    };
  }

  proposeSchema(schema: SchemaJSON, done: () => void): void {
    this.steward.wishFirstSchema(schema, done);
    this.reconcileSoon();
  }

  settleSchema(done: () => void): void {
    this.steward.settleSchema(this.process.host.clock.monotonic(), done);
  }

  drain(): void {
    this.process.beginDrain();
  }

  /** Moves partitions along, and proposes a map if this member wants any change. */
  reconcileSoon(): void {
    if (this.isReconcileDue) return;
    this.isReconcileDue = true;
    this.work.addUrgent(() => {
      this.isReconcileDue = false;
      this.mover.advance();
      if (this.transfers.sendSome(this.leaderships.all, this.writes.fullNodes))
        this.work.addAfterIo(() => this.reconcileSoon());
      this.steward.propose();
    });
  }

  /** Whether it may act for the cluster unasked, as by expiring rows. */
  protected get mayAct(): boolean {
    return this.process.keeper.isFresh;
  }

  protected adopt(map: ClusterMap): void {
    const earlier = this.view.members;
    this.view.advance(map);
    const departed = [...earlier.values()]
      .filter(({ id, since }) => this.view.members.get(id)?.since !== since)
      .map(({ id }) => id);
    this.peers.forget(departed);
    if (map.schema !== null && this.migrator.adopt(map.schema)) this.defineTables();
    this.live.mapChanged();
    this.detector.mapChanged();
    this.replication.mapChanged(departed);
    this.leaderships.mapChanged();
    this.backups.mapChanged();
    this.memory.mapChanged();
    this.reading.mapChanged();
    this.feeder.mapChanged();
    this.steward.mapChanged();
    this.reconcileSoon();
  }

  private defineTables(): void {
    this.validator = new MutationValidator(this.store.schema, this.store.partitionCount);
    this.replication.holder.define(this.store);
    this.writes.define();
  }

  private handle(from: string, message: PeerMessage): void {
    switch (message.type) {
      case 'heartbeat':
        return;
      case 'memory':
        return this.writes.fullNodes.note(from, message.lack);
      case 'append':
      case 'level':
      case 'catchUp':
      case 'replace':
      case 'dismiss':
        return this.backups.handle(from, message);
      case 'appended':
      case 'levelled':
      case 'diverged':
      case 'room':
        return this.leaderships.handle(from, message);
      case 'askVersions':
      case 'versions':
        return this.reading.handle(from, message);
      case 'inquire':
      case 'decided':
      case 'learned':
        return this.writes.settlement.handle(message);
      default:
        return this.replication.handle(from, message);
    }
  }
}
