import { type Disk, DiskFull } from '../base/disk.ts';
import { GridError, messageOf } from '../base/errors.ts';
import type { Host } from '../base/host.ts';
import type { MapKeeper } from '../cluster/map-keeper.ts';
import type { Stamps } from '../cluster/stamps.ts';
import type { Task } from '../cluster/work-queue.ts';
import { Checkpoints } from '../partition/checkpoints.ts';
import { mapIn, Replay } from '../partition/replay.ts';
import { type LogParts, ReplicaLog } from '../partition/replica-log.ts';
import { Damage, type Identity, readIdentity, writeIdentity } from '../persistence/log/folder.ts';
import { createLog, Journal, type JournalOwner } from '../persistence/log/journal.ts';
import { type LogEnd, readLog } from '../persistence/log/read-log.ts';
import { buildModel } from '../schema/build-model.ts';
import { Store } from '../storage/store.ts';
import { awayFrom, type ClusterMap } from '../wire/cluster-map.ts';
import * as checks from './folder-checks.ts';
import type { NodeOptions } from './node-options.ts';

const LOG_FILE_BYTES = 4 * 1024 * 1024;
/** How long a damaged node waits for the others to take its partitions over. */
const MENDING_MS = 30_000;
/** An idle node logs a new map within this long. */
const MAP_TICKS = 20;

/** The node, as its folder needs it. */
export interface FolderUser {
  readonly id: string;
  readonly host: Host;
  readonly stamps: Stamps;
  readonly keeper: MapKeeper;
  /** Undefined while the node is no member. */
  readonly servedStore: Store | undefined;
  /** Runs tasks as the present incarnation's, if there is one. */
  run(task: Task): void;
  /** Memory holds writes that the disk has no room for. The node must load the folder again. */ forgetMemory(): void;
  fail(cause: Error): void;
}

interface OpenLog extends LogParts {
  readonly log: ReplicaLog;
  readonly checkpoints: Checkpoints;
}

/** A node's data folder: checked against the map, loaded, and then kept up to date. */
export class DataFolder {
  /** Names this process in the log and the map, which is how an out-of-date copy of the folder shows. */
  readonly run: number;
  identity: Identity | undefined = undefined;
  private readonly disk: Disk;
  private readonly options: NodeOptions;
  private readonly user: FolderUser;
  private readonly runs: Set<number>;
  private open: OpenLog | undefined = undefined;
  private damage: { readonly error: Damage; readonly foundAt: number } | undefined = undefined;
  /** What did not fit when the log overran its room. */
  private owedBytes: number = 0;
  private ticks: number = 0;

  constructor(disk: Disk, options: NodeOptions, user: FolderUser) {
    this.disk = disk;
    this.options = options;
    this.user = user;
    this.run = Math.floor(options.host.random.fraction() * Number.MAX_SAFE_INTEGER);
    this.runs = new Set([this.run]);
  }

  get isDamaged(): boolean {
    return this.damage !== undefined;
  }

  async identify(): Promise<void> {
    this.identity = await readIdentity(this.disk);
  }

  /** Why the folder cannot be used with what the coordinator holds. */
  mismatchWith(map: ClusterMap | undefined): GridError | undefined {
    const { location } = this.disk;
    if (this.identity === undefined) return undefined;
    if (map === undefined) return checks.withoutMap(location);
    if (map.cluster !== this.identity.cluster) return checks.ofAnotherCluster(location);
    return this.open && checks.staleness(location, map, this.user.id, this.runs);
  }

  /**
   * Gives undefined while the folder is damaged and the map still counts on it: call again with later maps. Once
   * others have all its partitions it starts empty, and they fill it again.
   */
  async load(map: ClusterMap): Promise<Replay | undefined> {
    const { disk, user } = this;
    await this.close();
    if (this.identity === undefined) {
      const salt = Math.floor(user.host.random.fraction() * 2 ** 32);
      await writeIdentity(disk, (this.identity = { node: user.id, cluster: map.cluster, salt }));
    } else if (this.damage === undefined) {
      const replay = emptyReplay(map);
      const end = await this.read(map, replay);
      if (end !== undefined) return this.resume(replay, end);
    }
    if (this.damage !== undefined && checks.isCountedOn(map, user.id)) {
      const isOverdue = user.host.clock.monotonic() - this.damage.foundAt > MENDING_MS;
      if (isOverdue || checks.hasOnlyCopy(map, user.id)) throw checks.beyondMending(this.damage.error);
      return undefined;
    }
    this.damage = undefined;
    return this.resume(emptyReplay(map), await createLog(this.ownerFor(() => {})));
  }

  tick(): void {
    if (this.open === undefined) return;
    const map = this.user.keeper.map!;
    if (++this.ticks % MAP_TICKS === 0 && !this.open.journal.isFull) this.open.log.noteMap();
    this.open.journal.tick();
    this.open.checkpoints.tick();
    this.open.recent.tick(awayFrom(map).length > 0 || map.members.some(({ state }) => state !== 'active'));
  }

  async close(): Promise<void> {
    const journal = this.open?.journal;
    this.open = undefined;
    await journal?.close();
  }

  /** Undefined if the log is damaged. */
  private async read(map: ClusterMap, replay: Replay): Promise<LogEnd | undefined> {
    const { disk, user, runs } = this;
    try {
      const end = await readLog(disk, this.identity!.salt, (batch, file) => {
        const logged = mapIn(batch);
        if (logged !== undefined && logged.epoch > map.epoch) throw checks.aheadOfMap(disk.location, logged, map);
        runs.add(batch.run);
        replay.apply(batch, file);
      });
      replay.finish();
      checks.checkFamilies(replay.store, map, user.id);
      const stale = checks.staleness(disk.location, map, user.id, runs);
      if (stale !== undefined) throw stale;
      return end;
    } catch (error) {
      if (!(error instanceof Damage)) throw error;
      this.damage = { error, foundAt: user.host.clock.monotonic() };
      this.options.log?.('warn', `${error.message}; looking to other nodes for its partitions`);
      return undefined;
    }
  }

  private async resume(replay: Replay, end: LogEnd): Promise<Replay> {
    const { user, disk } = this;
    const { footprints, recent, replicas } = replay;
    user.stamps.observe(end.last.stamp);
    const owner: JournalOwner = {
      ...this.ownerFor(() => log.onRoomChange?.()),
      sealed: (batch) => {
        if ((user.keeper.map!.disks?.length ?? 0) > 1) recent.add(batch);
        else recent.clear();
      },
    };
    const journal = new Journal(owner, end, this.owedBytes);
    const parts: LogParts = { journal, footprints, recent, location: disk.location, map: () => user.keeper.map! };
    const log = new ReplicaLog(parts);
    const { clock, fileBytes } = owner;
    const store = (): Store | undefined => (this.open?.journal === journal ? user.servedStore : undefined);
    await journal.open(end);
    for (const replica of replicas) replica.log = log;
    this.open = { ...parts, log, checkpoints: new Checkpoints({ ...parts, log, replicas, clock, fileBytes, store }) };
    if (journal.isFull) this.reportRoom();
    return replay;
  }

  private ownerFor(roomChanged: Task): JournalOwner {
    const { disk, user, run } = this;
    return {
      disk,
      run,
      clock: user.host.clock,
      salt: this.identity!.salt,
      fileBytes: this.options.logFileBytes ?? LOG_FILE_BYTES,
      stamp: () => Math.max(user.stamps.latest, user.stamps.ceiling),
      sealed: () => {},
      synced: (tasks) => user.run(() => tasks.forEach((task) => task())),
      roomChanged: () => {
        this.reportRoom();
        user.run(roomChanged);
      },
      failed: (error, unwrittenBytes) => this.failed(error, unwrittenBytes),
    };
  }

  private reportRoom(): void {
    const { location } = this.disk;
    if (this.open?.journal.isFull) this.options.log?.('warn', `${new DiskFull(location).message}; refusing writes`);
    else this.options.log?.('info', `the disk that holds ${location} has room again`);
  }

  private failed(error: unknown, unwrittenBytes: number): void {
    if (!(error instanceof DiskFull)) return this.user.fail(diskFailure(this.disk, error));
    this.options.log?.('warn', `${error.message}; dropping the writes that did not fit, which were not acknowledged`);
    this.owedBytes = unwrittenBytes;
    this.user.forgetMemory();
  }
}

export function diskFailure({ location }: Disk, cause: unknown): GridError {
  if (cause instanceof GridError) return cause;
  return new GridError('UNAVAILABLE', `cannot use the data folder ${location}: ${messageOf(cause)}`, { cause });
}

function emptyReplay({ schema, partitions }: ClusterMap): Replay {
  return new Replay(new Store(schema === null ? undefined : buildModel(schema), partitions.length));
}
