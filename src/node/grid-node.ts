import { customRandom } from 'nanoid';
import { GridError } from '../base/errors.ts';
import type { Acceptor, Cancel, Host } from '../base/host.ts';
import { JoinProbe } from '../cluster/join-probe.ts';
import { type Applicant, firstMap, withJoined } from '../cluster/map-edits.ts';
import { MapKeeper } from '../cluster/map-keeper.ts';
import { membersOf } from '../cluster/map-view.ts';
import { Stamps } from '../cluster/stamps.ts';
import { HEIR_WAIT_MS, TICK_MS } from '../cluster/timing.ts';
import { Replica } from '../partition/replica.ts';
import { Store } from '../storage/store.ts';
import type { ClusterMap, Member } from '../wire/cluster-map.ts';
import { Doorway } from './doorway.ts';
import { Incarnation, type Process } from './incarnation.ts';
import { newsOf } from './map-news.ts';
import { checkOptions, DEFAULT_BACKUPS, DEFAULT_PARTITIONS, mismatchWith, type NodeOptions } from './node-options.ts';
import { holdsData } from './steward.ts';

const ID_ALPHABET = '0123456789abcdefghijklmnopqrstuvwxyz';
const ID_LENGTH = 10;

/** One peer, from its start to its stop. It joins, and joins again whenever it finds itself dropped. */
export class GridNode implements Process {
  readonly id: string;
  readonly host: Host;
  readonly keeper: MapKeeper;
  readonly stamps: Stamps;
  readonly token: string | null;
  readonly accept: Acceptor;
  /** Resolves after `stop`, or at the end of a drain. */
  readonly stopped: Promise<void>;
  store: Store | undefined = undefined;
  isDraining: boolean = false;
  private readonly options: NodeOptions;
  private readonly applicant: Applicant;
  private readonly doorway: Doorway;
  private readonly newId: () => string;
  private replicas: readonly Replica[] | undefined = undefined;
  private incarnation: Incarnation | undefined = undefined;
  /** The `since` of the last incarnation, which never comes back. */
  private lastSince: number = 0;
  private probe: JoinProbe | undefined = undefined;
  private notedMap: ClusterMap | undefined = undefined;
  /** When a member last went without draining, and so may still be alive. */
  private missedAt: number = -Infinity;
  private starting: { resolve(): void; reject(error: Error): void } | undefined = undefined;
  private cancelTick: Cancel | undefined = undefined;
  private markStopped!: () => void;
  private isStopped: boolean = false;

  constructor(options: NodeOptions) {
    checkOptions(options);
    const { host, coordinator, url, zone = null, pid, token = null, admits = () => true } = options;
    this.options = options;
    this.host = host;
    this.token = token;
    this.newId = customRandom(ID_ALPHABET, ID_LENGTH, (count) => host.random.bytes(count));
    this.id = this.newId();
    this.applicant = { id: this.id, url, zone, pid };
    this.stamps = new Stamps(host.clock);
    this.keeper = new MapKeeper(coordinator, host.clock, {
      heard: () => this.heard(),
      trouble: (message) => options.log?.('warn', message),
    });
    this.doorway = new Doorway(admits, () => this.incarnation);
    this.accept = (socket) => this.doorway.accept(socket);
    this.stopped = new Promise((resolve) => (this.markStopped = resolve));
  }

  /** Resolves once the node is a member. It keeps trying while the coordinator is away. */
  start(): Promise<void> {
    return new Promise((resolve, reject) => {
      this.starting = { resolve, reject };
      this.tick();
    });
  }

  /** Hands the partitions over, leaves and stops. With nobody to hand them to, it just stops. */
  drain(): Promise<void> {
    this.beginDrain();
    return this.stopped;
  }

  beginDrain(): void {
    this.isDraining = true;
    if (this.lastSince === 0) this.stop();
    else this.keeper.refresh();
  }

  /** As abrupt as a crash. */
  stop(cause: Error = new GridError('UNAVAILABLE', 'the node was stopped before it had joined')): void {
    if (this.isStopped) return;
    this.isStopped = true;
    this.cancelTick?.();
    this.keeper.stop();
    this.probe?.close();
    this.endIncarnation();
    this.starting?.reject(cause);
    this.markStopped();
  }

  residentBytes(): number {
    return this.options.residentBytes?.() ?? 0;
  }

  private tick(): void {
    this.cancelTick = this.host.clock.after(TICK_MS, () => this.tick());
    this.keeper.tick();
    this.probe?.tick();
    this.incarnation?.tick();
  }

  private heard(): void {
    const { map } = this.keeper;
    if (map === undefined) return this.found();
    if (map !== this.notedMap) this.note(map);
    const listed = membersOf(map).get(this.id);
    if (listed === undefined || this.incarnation?.is(listed) === false) this.endIncarnation();
    if (this.isDraining && this.hasDrained(map)) return this.stop();
    if (this.incarnation !== undefined) return this.incarnation.heard();
    if (listed !== undefined && listed.state !== 'dropped' && listed.since > this.lastSince)
      this.beginIncarnation(listed, map);
    else this.join(map);
  }

  private note(map: ClusterMap): void {
    for (const [level, message] of newsOf(this.notedMap, map)) this.options.log?.(level, message);
    const isMissed = ({ id, state }: Member): boolean => state !== 'draining' && !membersOf(map).has(id);
    if (this.notedMap?.members.some(isMissed)) this.missedAt = this.host.clock.monotonic();
    this.notedMap = map;
  }

  private hasDrained(map: ClusterMap): boolean {
    const hasHeir = map.members.some(({ id, state }) => id !== this.id && state !== 'draining');
    const mayGetHeir = this.host.clock.monotonic() - this.missedAt < HEIR_WAIT_MS;
    return !(hasHeir || mayGetHeir) || (this.incarnation === undefined && !holdsData(map, this.id));
  }

  private found(): void {
    const { partitions = DEFAULT_PARTITIONS, backups = DEFAULT_BACKUPS } = this.options;
    if (this.keeper.canPropose) this.keeper.propose(firstMap(this.newId(), this.applicant, partitions, backups));
  }

  private join(map: ClusterMap): void {
    this.probe ??= new JoinProbe(this.host.network, this.applicant, this.token, () => this.heard());
    const refusal = mismatchWith(map, this.options) ?? this.probe.refusal;
    if (refusal !== undefined && this.lastSince === 0) return this.stop(refusal);
    if (!this.probe.mayJoin(map) || !this.keeper.canPropose) return;
    this.keeper.propose(withJoined({ ...map, epoch: map.epoch + 1 }, this.applicant));
  }

  private beginIncarnation(self: Member, map: ClusterMap): void {
    this.probe?.close();
    this.probe = undefined;
    this.lastSince = self.since;
    this.replicas ??= map.partitions.map((_, partition) => new Replica(partition));
    this.store = this.store?.rowsOnly() ?? new Store(undefined, map.partitions.length);
    this.incarnation = new Incarnation(this, self, map, this.store, this.replicas);
    this.starting?.resolve();
    this.starting = undefined;
  }

  private endIncarnation(): void {
    if (this.incarnation === undefined && !this.isStopped) return;
    this.incarnation?.end();
    this.incarnation = undefined;
    this.doorway.closeAll();
  }
}
