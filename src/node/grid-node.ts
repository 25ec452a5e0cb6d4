import { customRandom } from 'nanoid';
import { GridError } from '../base/errors.ts';
import type { Acceptor, Cancel, Host } from '../base/host.ts';
import { JoinProbe } from '../cluster/join-probe.ts';
import {
  type Applicant,
  firstDurableMap,
  firstMap,
  withDiskJoined,
  withJoined,
  withState,
} from '../cluster/map-edits.ts';
import { MapKeeper } from '../cluster/map-keeper.ts';
import { membersOf } from '../cluster/map-view.ts';
import { Stamps } from '../cluster/stamps.ts';
import { HEIR_WAIT_MS, TICK_MS } from '../cluster/timing.ts';
import { Replica } from '../partition/replica.ts';
import { Store } from '../storage/store.ts';
import { type ClusterMap, diskOf, holdsData, type Member } from '../wire/cluster-map.ts';
import { DataFolder, diskFailure, type FolderUser } from './data-folder.ts';
import { Doorway } from './doorway.ts';
import { Incarnation, type Process } from './incarnation.ts';
import { newsOf } from './map-news.ts';
import { checkOptions, DEFAULT_BACKUPS, DEFAULT_PARTITIONS, mismatchWith, type NodeOptions } from './node-options.ts';
import type { Activity } from './observation/activity.ts';
import type { Archiving, Serving } from './serving.ts';

const ID_ALPHABET = '0123456789abcdefghijklmnopqrstuvwxyz';
const ID_LENGTH = 10;

/** One peer, from its start to its stop. It joins, and joins again whenever it finds itself dropped. */
export class GridNode implements Process, FolderUser {
  /** A node with a disk learns its id from it, soon after it starts. */
  id: string;
  readonly host: Host;
  readonly keeper: MapKeeper;
  readonly stamps: Stamps;

  readonly accept: Acceptor;
  readonly archivist: Archiving | undefined;
  readonly activity: Activity | undefined;
  /** Resolves after `stop`, or at the end of a drain. */
  readonly stopped: Promise<void>;
  store: Store | undefined = undefined;
  replicas: readonly Replica[] | undefined = undefined;
  isDraining: boolean = false;
  isRestarting: boolean = false;
  /** Why it stopped by itself, unless it drained. */
  failure: Error | undefined = undefined;
  readonly options: NodeOptions;
  private readonly folder: DataFolder | undefined;
  /** The folder is being read. The node does nothing else meanwhile. */
  private reading: Promise<void> | undefined = undefined;
  private readonly doorway: Doorway;
  private readonly newId: () => string;
  protected incarnation: Incarnation | undefined = undefined;
  /** The `since` of the last incarnation, which never comes back. */
  private lastSince: number = 0;
  private probe: JoinProbe | undefined = undefined;
  private notedMap: ClusterMap | undefined = undefined;
  /** When a member last went without draining, and so may still be alive. */
  private missedAt: number = -Infinity;
  protected starting: { resolve(): void; reject(error: Error): void } | undefined = undefined;
  private cancelTick: Cancel | undefined = undefined;
  private markStopped!: () => void;
  protected isStopped: boolean = false;

  constructor(options: NodeOptions) {
    checkOptions(options);
    const { host, coordinator, disk, access } = options;
    this.options = options;
    this.host = host;

    this.newId = customRandom(ID_ALPHABET, ID_LENGTH, (count) => host.random.bytes(count));
    this.id = this.newId();
    this.archivist = options.archive?.(options);
    this.activity = options.activity;
    this.stamps = new Stamps(host.clock);
    this.keeper = new MapKeeper(coordinator, host.clock, {
      heard: () => this.heard(),
      trouble: (message) => options.log?.('warn', message),
    });
    this.folder = disk && new DataFolder(disk, options, this);
    this.doorway = new Doorway(access, () => this.incarnation);
    this.accept = (socket) => this.doorway.accept(socket);
    this.stopped = new Promise((resolve) => (this.markStopped = resolve));
  }

  /** Resolves once the node is a member. It keeps trying while the coordinator is away. */
  start(): Promise<void> {
    return new Promise((resolve, reject) => {
      this.starting = { resolve, reject };
      this.read(async (folder) => {
        await folder.identify();
        this.id = folder.identity?.node ?? this.id;
      });
      this.tick();
    });
  }

  /** Hands the partitions over, leaves and stops. With nobody to hand them to, it just stops. */
  drain(): Promise<void> {
    this.beginDrain();
    return this.stopped;
  }

  /** As `drain`, but a node with a disk keeps its data, and the others move none of it for a while. */
  leaveForRestart(): Promise<void> {
    const isRestarting = this.folder !== undefined && (this.isRestarting || !this.isDraining);
    this.beginDrain(isRestarting);
    return this.stopped;
  }

  beginDrain(isRestarting: boolean = false): void {
    this.isDraining = true;
    this.isRestarting = isRestarting;
    if (this.lastSince === 0) this.stop();
    else this.keeper.refresh();
  }

  /** As abrupt as a crash. */
  stop(cause: Error = new GridError('UNAVAILABLE', 'the node was stopped before it had joined')): void {
    if (this.isStopped) return;
    this.isStopped = true;
    this.cancelTick?.();
    this.keeper.stop();
    this.archivist?.stop();
    this.probe?.close();
    this.endIncarnation();
    this.starting?.reject(cause);
    if (this.folder === undefined) this.markStopped();
    else
      void Promise.resolve(this.reading)
        .then(() => this.folder!.close())
        .then(this.markStopped);
  }

  fail(cause: Error): void {
    if (!this.isStopped) this.failure = cause;
    this.stop(cause);
  }

  /** Undefined while it is no member. */
  get serving(): Serving | undefined {
    return this.incarnation;
  }

  get token(): string | null {
    return this.options.access?.secret() ?? null;
  }

  /** Its clients' open sockets. */
  get connections(): number {
    return this.doorway.clients;
  }

  get servedStore(): Store | undefined {
    return this.incarnation?.store;
  }

  run(task: () => void): void {
    this.incarnation?.work.addUrgent(task);
  }

  rejoin(cause: string): void {
    this.options.log?.('warn', `${cause}; joining again`);
    this.endIncarnation();
    this.keeper.refresh();
  }

  forgetMemory(): void {
    this.endIncarnation();
    this.replicas = this.store = undefined;
    this.keeper.refresh();
  }

  residentBytes(): number {
    return this.options.residentBytes?.() ?? 0;
  }

  private get applicant(): Applicant {
    const { url, zone = null, pid } = this.options;
    return { id: this.id, url, zone, pid };
  }

  protected tick(): void {
    this.cancelTick = this.host.clock.after(TICK_MS, () => this.tick());
    this.keeper.tick();
    this.doorway.tick();
    this.probe?.tick();
    this.incarnation?.tick();
    this.folder?.tick();
  }

  protected heard(): void {
    const { map } = this.keeper;
    if (this.reading !== undefined || this.isStopped) return;
    const mismatch = this.folder?.mismatchWith(map);
    if (mismatch !== undefined) return this.fail(mismatch);
    if (map === undefined) return this.found();
    if (map !== this.notedMap) this.note(map);
    const listed = membersOf(map).get(this.id);
    if (listed === undefined || this.incarnation?.is(listed) === false) this.endIncarnation();
    if (this.isDraining && this.hasDrained(map)) return this.stop();
    if (this.incarnation !== undefined) return this.incarnation.heard();
    const refusal = this.lastSince === 0 ? mismatchWith(map, this.options) : undefined;
    if (refusal !== undefined) return this.fail(refusal);
    if (this.folder !== undefined && this.replicas === undefined) return this.load(map);
    const isThisProcess = diskOf(map, this.id)?.run === this.folder?.run;
    if (listed !== undefined && listed.state !== 'dropped' && listed.since > this.lastSince && isThisProcess)
      this.beginIncarnation(listed, map);
    else this.join(map, listed);
  }

  private load(map: ClusterMap): void {
    this.read(async (folder) => {
      const loaded = await folder.load(map);
      [this.store, this.replicas] = [loaded?.store, loaded?.replicas];
    });
  }

  private read(step: (folder: DataFolder) => Promise<void>): void {
    if (this.folder === undefined) return;
    this.reading = step(this.folder).then(
      () => {
        this.reading = undefined;
        if (!this.isStopped && !this.folder!.isDamaged) this.keeper.refresh();
      },
      (error: unknown) => this.fail(diskFailure(this.options.disk!, error)),
    );
  }

  private note(map: ClusterMap): void {
    for (const [level, message] of newsOf(this.notedMap, map)) this.options.log?.(level, message);
    const isMissed = ({ id, state }: Member): boolean => state !== 'draining' && !membersOf(map).has(id);
    if (this.notedMap?.members.some(isMissed)) this.missedAt = this.host.clock.monotonic();
    this.notedMap = map;
  }

  private hasDrained(map: ClusterMap): boolean {
    if (this.isRestarting)
      return (
        this.incarnation === undefined || !map.members.some(({ id, state }) => id !== this.id && state === 'active')
      );
    const hasHeir = map.members.some(({ id, state }) => id !== this.id && state !== 'draining');
    const mayGetHeir = this.host.clock.monotonic() - this.missedAt < HEIR_WAIT_MS;
    return !(hasHeir || mayGetHeir) || (this.incarnation === undefined && !holdsData(map, this.id));
  }

  private found(): void {
    const { partitions = DEFAULT_PARTITIONS, backups = DEFAULT_BACKUPS } = this.options;
    if (!this.keeper.canPropose) return;
    const cluster = this.newId();
    this.keeper.propose(
      this.folder === undefined
        ? firstMap(cluster, this.applicant, partitions, backups)
        : firstDurableMap(cluster, partitions, backups),
    );
  }

  private join(map: ClusterMap, listed: Member | undefined): void {
    this.probe ??= new JoinProbe(this.host.network, this.applicant, this.token, () => this.heard());
    if (this.probe.refusal !== undefined && this.lastSince === 0) return this.fail(this.probe.refusal);
    if (!this.probe.mayJoin(map) || !this.keeper.canPropose) return;
    const draft = { ...map, epoch: map.epoch + 1 };
    if (this.folder === undefined) return this.keeper.propose(withJoined(draft, this.applicant));
    // Only holding the same address proves that the process which had this data before is gone.
    if (listed !== undefined && listed.url !== this.options.url) {
      if (listed.state !== 'dropped') return this.keeper.propose(withState(draft, [this.id], 'dropped'));
      if (!this.probe.hasOutwaited(listed.since)) return;
    }
    this.keeper.propose(withDiskJoined(draft, this.applicant, this.folder.run));
  }

  private beginIncarnation(self: Member, map: ClusterMap): void {
    this.probe?.close();
    this.probe = undefined;
    if (this.lastSince === 0 && this.folder !== undefined && !map.isDurable)
      this.options.log?.('warn', 'the cluster was made in memory, so only what nodes with disks hold outlasts it');
    this.lastSince = self.since;
    this.replicas ??= map.partitions.map((_, partition) => new Replica(partition));
    this.store = this.store?.rowsOnly() ?? new Store(undefined, map.partitions.length);
    this.incarnation = new Incarnation(this, self, map, this.store, this.replicas);
    this.starting?.resolve();
    this.starting = undefined;
  }

  protected endIncarnation(): void {
    if (this.incarnation === undefined && !this.isStopped) return;
    this.incarnation?.end();
    this.incarnation = undefined;
    this.doorway.closeAll();
  }
}
