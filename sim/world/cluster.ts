import type { Grid } from '../../src/client/api.ts';
import { connectThrough } from '../../src/client/connect.ts';
import { firstMap } from '../../src/cluster/map-edits.ts';
import { mapText } from '../../src/cluster/map-keeper.ts';
import { placementOf } from '../../src/cluster/placement.ts';
import { GridNode } from '../../src/node/grid-node.ts';
import type { NodeOptions } from '../../src/node/node-options.ts';
import type { Schema } from '../../src/schema/index.ts';
import { openRunner } from '../../src/sql/runner.ts';
import type { ClusterMap, Member } from '../../src/wire/cluster-map.ts';
import { CLIENT_PREFIX } from './describe-frame.ts';
import { VirtualDisk } from './disk.ts';
import { urlOf } from './network.ts';
import type { Process } from './process.ts';
import { Violation } from './violation.ts';
import type { World } from './world.ts';

export interface ClusterShape {
  readonly partitions: number;
  readonly backups: number;
  /** The machines that may run nodes, at least one. */
  readonly machines: number;
  /** Machines are dealt into this many zones; 0 for no zones. */
  readonly zones: number;
}

export interface SimNode {
  readonly machine: string;
  readonly process: Process;
  readonly node: GridNode;
  phase: 'joining' | 'serving' | 'draining';
}

export interface SimClient {
  readonly process: Process;
  readonly grid: Grid;
}

export interface DiskShape {
  readonly logFileBytes: number;
  readonly latencyMs: number;
}

export type MapWatcher = (map: ClusterMap, previous: ClusterMap | undefined) => void;

const LOGGED_SITUATIONS = [
  ['refusing writes', 'a full disk refuses writes'],
  ['did not fit', 'a log overruns its room'],
  ['is damaged', 'damage is found'],
] as const;

export function machineAt(position: number): string {
  return `n${position}`;
}

export function zoneAt(position: number, zones: number): string | undefined {
  return zones === 0 ? undefined : `zone${position % zones}`;
}

/** Real nodes and clients in a world, and an operator's view of them. */
export class SimCluster {
  readonly world: World;
  readonly shape: ClusterShape;
  readonly machines: string[];
  readonly clients: SimClient[] = [];
  /** Machines that run neither members nor clients, but share their network. */
  readonly bystanders: string[] = [];
  readonly mapWatchers: Set<MapWatcher> = new Set();
  /** Those whose processes have not ended. */
  nodes: readonly SimNode[] = [];
  /** A node has stopped by itself, drained or failed. */
  onStopped: (stopped: SimNode) => void = () => {};
  onServing: (started: SimNode) => void = () => {};
  /** Given to every node that starts. */
  archive: NodeOptions['archive'] = undefined;
  access: NodeOptions['access'] = undefined;
  routines: NodeOptions['routines'] = undefined;
  memoryOf: (machine: string) => NodeOptions['memory'] = () => undefined;
  onLog: (machine: string, message: string) => void = () => {};
  private diskShape: DiskShape | undefined = undefined;
  private readonly disks: Map<string, VirtualDisk> = new Map();
  private latestMap: ClusterMap | undefined = undefined;
  private readonly machineOfId: Map<string, string> = new Map();

  constructor(world: World, shape: ClusterShape) {
    this.world = world;
    this.shape = shape;
    this.machines = Array.from({ length: shape.machines }, (_, at) => machineAt(at));
    world.coordinator.watchers.add(({ text, machine }) => {
      const previous = this.latestMap;
      const map = (this.latestMap = JSON.parse(text) as ClusterMap);
      world.trace.print?.(`${machine} changes the map to ${this.describeMap()}`);
      for (const watcher of this.mapWatchers) watcher(map, previous);
    });
  }

  /** What the coordinator holds at this moment. */
  get map(): ClusterMap {
    if (this.latestMap === undefined) throw new Violation('recovery', 'no node has created the cluster');
    return this.latestMap;
  }

  get freeMachines(): string[] {
    return this.machines.filter((machine) => this.nodes.every((node) => node.machine !== machine));
  }

  get urls(): string[] {
    return this.machines.map(urlOf);
  }

  nodeById(id: string | null): SimNode | undefined {
    return this.nodes.find(({ node }) => node.id === id);
  }

  zoneOf(machine: string): string | undefined {
    return zoneAt(this.machines.indexOf(machine), this.shape.zones);
  }

  /** Nodes that start from now on keep their data on their machine's disk. */
  fitDisks(shape: DiskShape): void {
    this.diskShape = shape;
  }

  diskOf(machine: string): VirtualDisk {
    let disk = this.disks.get(machine);
    if (disk === undefined) {
      this.disks.set(machine, (disk = new VirtualDisk(machine, this.world.scheduler, this.world.dice.fork())));
      disk.latencyMs = this.diskShape!.latencyMs * this.world.dice.pick([0.2, 1, 1, 8]);
    }
    return disk;
  }

  addMachine(): string {
    const machine = machineAt(this.machines.length);
    this.machines.push(machine);
    return machine;
  }

  /** Starts every machine under the map that they would reach by joining, which takes a map for each of their moves. */
  form(schema: Schema): void {
    const members = this.machines.map((machine): Member => {
      const { id } = this.start(machine).node;
      const zone = this.zoneOf(machine) ?? null;
      return { id, since: 1, url: urlOf(machine), zone, pid: this.world.processes.length, state: 'active' };
    });
    const unplaced = firstMap('simulated', members[0], this.shape.partitions, this.shape.backups);
    const partitions = placementOf({ ...unplaced, members }).map((inSync) => ({ leader: inSync[0], term: 1, inSync }));
    const text = mapText({ ...unplaced, schema: schema.toJSON(), members, partitions });
    this.world.coordinator.land({ expected: 0, text, machine: this.machines[0], timedOut: false });
  }

  start(machine: string = this.freeMachines[0]): SimNode {
    const { world } = this;
    const { partitions, backups } = this.shape;
    const { process, host } = world.spawn(machine);
    const node = new GridNode({
      host,
      coordinator: world.coordinator.clientFor(process),
      url: urlOf(machine),
      pid: world.processes.length,
      zone: this.zoneOf(machine),
      partitions,
      backups,
      disk: this.diskShape && this.diskOf(machine).mountedBy(process),
      archive: this.archive,
      access: this.access,
      routines: this.routines,
      logFileBytes: this.diskShape?.logFileBytes,
      memory: this.memoryOf(machine),
      log: (level, message) => {
        world.trace.print?.(`${machine} logs ${level}: ${message}`);
        this.onLog(machine, message);
        for (const [sign, situation] of LOGGED_SITUATIONS) if (message.includes(sign)) world.reach(situation);
      },
    });
    const started: SimNode = { machine, process, node, phase: 'joining' };
    world.trace.note(`${machine} starts as ${node.id}`);
    this.nodes = [...this.nodes, started];
    this.machineOfId.set(node.id, machine);
    world.network.listen(process, node.accept);
    void node.start().then(
      () => {
        if (started.phase === 'joining') started.phase = 'serving';
        this.machineOfId.set(node.id, machine);
        this.onServing(started);
      },
      (error: unknown) => {
        if (this.diskShape === undefined || error !== node.failure) throw error;
      },
    );
    void node.stopped.then(() => {
      if (process.state === 'ended') return;
      this.end(started, 'stops', false);
      this.onStopped(started);
    });
    return started;
  }

  crash(victim: SimNode, silently: boolean = false): void {
    this.end(victim, silently ? 'loses power' : 'crashes', silently);
    const { lost, torn } = (silently && this.disks.get(victim.machine)?.losePower()) || {};
    if (lost) this.world.reach('unsynced writes are lost');
    if (torn) this.world.reach('a write is torn');
  }

  drain(leaver: SimNode, forRestart: boolean = false): void {
    this.world.trace.note(`${leaver.machine} is told to ${forRestart ? 'leave for a restart' : 'drain'}`);
    leaver.phase = 'draining';
    leaver.process.run(() => void (forRestart ? leaver.node.leaveForRestart() : leaver.node.drain()));
  }

  async connect(schema: Schema, timeoutMs: number = 10_000): Promise<SimClient> {
    const { process, host } = this.world.spawn(`${CLIENT_PREFIX}${this.world.processes.length}`);
    const client = { process, grid: await connectThrough(host, this.urls, { schema, timeoutMs, loadSql: openRunner }) };
    this.clients.push(client);
    return client;
  }

  describeMap(): string {
    const { epoch, members, partitions } = this.map;
    const name = (id: string): string => `${this.machineOfId.get(id)}${this.nodeById(id) ? '' : '†'}`;
    const listed = members.map(({ id, since, state }) => `${name(id)} ${state} since ${since}`);
    const placed = partitions.map(
      ({ leader, term, inSync }, at) =>
        `${at}:${leader === null ? '-' : name(leader)}@${term}[${inSync.map(name).join()}]`,
    );
    return `epoch ${epoch}: ${listed.join(', ')}; ${placed.join(' ')}`;
  }

  private end(ended: SimNode, how: string, silently: boolean): void {
    if (ended.process.state === 'ended') return;
    this.world.trace.note(`${ended.machine} ${how}`);
    this.nodes = this.nodes.filter((node) => node !== ended);
    this.world.kill(ended.process, silently);
  }
}
