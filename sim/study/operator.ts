import type { Grid } from '../../src/client/api.ts';
import type { Key, Schema, TableName } from '../../src/schema/index.ts';
import { holdingsOf } from '../audit.ts';
import { findMisplacement } from '../checkers/stores.ts';
import type { SimCluster, SimNode } from '../world/cluster.ts';
import type { Dice } from '../world/dice.ts';
import type { Task } from '../world/scheduler.ts';
import { Violation } from '../world/violation.ts';
import type { Controls } from './controls.ts';
import type { TimelineEvent } from './findings.ts';
import { MOST_NODES, requireWhole, requireWithin } from './settings.ts';

export const HEALTH_LIMIT_MS = 120_000;
const HEALTH_POLL_MS = 100;
const NAMES_LISTED = 4;

/** Does to a simulated cluster what a test or a scenario asks, and keeps a record of it. */
export class Operator<S extends Schema = Schema> implements Controls<S> {
  readonly grid: Grid<S>;
  readonly cluster: SimCluster;
  readonly events: TimelineEvent[] = [];
  private readonly dice: Dice;
  private readonly cuts: { readonly machines: readonly string[]; readonly ends: readonly Task[] }[] = [];
  private unpowered: { readonly machines: readonly string[]; readonly end: Task } | undefined = undefined;
  /** When the first fault or change since the cluster was last healthy came. */
  private disturbedAt: number | undefined = undefined;

  constructor(cluster: SimCluster, grid: Grid<S>) {
    this.cluster = cluster;
    this.grid = grid;
    this.dice = cluster.world.dice.fork();
  }

  get now(): number {
    return this.cluster.world.now;
  }

  get nodes(): string[] {
    return this.cluster.nodes.map(({ machine }) => machine);
  }

  /** Those that are neither paused nor cut off. */
  get reachable(): SimNode[] {
    const cutOff = new Set(this.cuts.flatMap(({ machines }) => machines));
    return this.cluster.nodes.filter(({ machine, process }) => process.state === 'running' && !cutOff.has(machine));
  }

  async connect(): Promise<Grid<S>> {
    return (await this.cluster.connect(this.grid.schema)).grid as unknown as Grid<S>;
  }

  async leaderOf<N extends TableName<S>>(table: N, key: Key<S, N>): Promise<string> {
    const { partition } = await this.grid.locate(table, key);
    const leader = this.cluster.nodeById(this.cluster.map.partitions[partition].leader);
    if (leader === undefined) throw new Error(`no running node leads partition ${partition}`);
    return leader.machine;
  }

  async sleep(ms: number): Promise<void> {
    await this.cluster.world.sleep(requireWithin('the time to sleep', ms, 0, Number.MAX_SAFE_INTEGER));
  }

  async untilHealthy(limitMs: number = HEALTH_LIMIT_MS): Promise<void> {
    if (await this.cluster.world.until(() => this.disturbedAt === undefined, limitMs)) return;
    const cause = this.misplacement() ?? 'its nodes have not settled';
    throw new Violation('recovery', `the cluster is not healthy after ${limitMs} simulated ms: ${cause}`);
  }

  crash(node?: string): string {
    const victim = this.running(node);
    this.cluster.crash(victim);
    this.disturb('fault', `${victim.machine} crashes`);
    return victim.machine;
  }

  async restart(node: string): Promise<void> {
    if (!this.cluster.machines.includes(node)) throw new Error(`there has never been a node ${node}`);
    if (this.nodes.includes(node)) this.crash(node);
    if (this.unpowered) this.setUnpowered(this.unpowered.machines.filter((machine) => machine !== node));
    await this.start([node], `${node} restarts`);
  }

  pause(node?: string): string {
    const { machine, process } = this.running(node);
    process.pause();
    this.disturb('fault', `${machine} is paused`);
    return machine;
  }

  resume(node: string): void {
    this.running(node).process.resume();
    this.disturb('change', `${node} resumes`);
  }

  cutOff(node?: string): string {
    const { machine } = this.running(node);
    this.split([machine]);
    return machine;
  }

  split(nodes: readonly string[]): void {
    if (nodes.length === 0) throw new Error('a split needs at least one node');
    const machines = nodes.map((node) => this.running(node).machine);
    const { network, coordinator } = this.cluster.world;
    this.cuts.push({ machines, ends: [network.separate(machines), coordinator.interrupt(machines)] });
    this.disturb('fault', `the network cuts off ${listed(machines)}`);
  }

  heal(): void {
    if (this.cuts.length === 0) return;
    for (const end of this.cuts.splice(0).flatMap(({ ends }) => ends)) end();
    this.disturb('change', 'the network heals');
  }

  loseZone(zone: string): string[] {
    const victims = this.cluster.nodes.filter(({ machine }) => this.cluster.zoneOf(machine) === zone);
    if (victims.length === 0) throw new Error(`no node is running in a zone called ${zone}`);
    for (const victim of victims) this.cluster.crash(victim, true);
    const machines = victims.map(({ machine }) => machine);
    this.setUnpowered([...(this.unpowered?.machines ?? []), ...machines]);
    this.disturb('fault', `${zone} loses power: ${listed(machines)}`);
    return machines;
  }

  async grow(count: number = 1): Promise<string[]> {
    requireWhole('the number of nodes to add', count, 1, MOST_NODES - this.nodes.length);
    const machines = Array.from({ length: count }, () => this.cluster.addMachine());
    await this.start(machines, `the cluster grows by ${listed(machines)}`);
    return machines;
  }

  async shrink(count: number = 1): Promise<string[]> {
    const machines = this.nodes.slice(-requireWhole('the number of nodes to drain', count, 1, this.nodes.length - 1));
    await this.drainAll(machines);
    return machines;
  }

  drain(node: string): Promise<void> {
    return this.drainAll([node]);
  }

  record(kind: TimelineEvent['kind'], text: string): void {
    this.events.push({ atMs: Math.round(this.now), kind, text });
  }

  /** Whether the cluster, as its map and its own nodes tell, is whole and at rest. */
  async isHealthy(): Promise<boolean> {
    if (this.misplacement() !== undefined) return false;
    const { healthy, epoch } = await this.grid.status();
    return healthy && epoch === this.cluster.map.epoch && this.misplacement() === undefined;
  }

  private misplacement(): string | undefined {
    return findMisplacement(holdingsOf(this.cluster, this.reachable), new Set())?.message;
  }

  /** A machine with no power does not even refuse a connection. */
  private setUnpowered(machines: readonly string[]): void {
    const end = this.cluster.world.network.separate(machines);
    this.unpowered?.end();
    this.unpowered = { machines, end };
  }

  private running(node: string | undefined): SimNode {
    const { nodes } = this.cluster;
    const found = node === undefined ? this.pickLeader() : nodes.find(({ machine }) => machine === node);
    if (found !== undefined) return found;
    throw new Error(node === undefined ? 'no node is left to pick' : `no node called ${node} is running`);
  }

  /** In a large cluster some nodes lead nothing, and a fault of theirs would show little. */
  private pickLeader(): SimNode | undefined {
    const { reachable, cluster } = this;
    const leaders = reachable.filter(({ node }) => cluster.map.partitions.some(({ leader }) => leader === node.id));
    return this.dice.pick(leaders.length > 0 ? leaders : reachable);
  }

  private async start(machines: readonly string[], text: string): Promise<void> {
    const started = machines.map((machine) => this.cluster.start(machine));
    this.disturb('change', text);
    const isIn = ({ phase, process }: SimNode): boolean => phase !== 'joining' || process.state === 'ended';
    await this.cluster.world.until(() => started.every(isIn), Infinity);
  }

  private async drainAll(machines: readonly string[]): Promise<void> {
    const leavers = machines.map((machine) => this.running(machine));
    for (const leaver of leavers) this.cluster.drain(leaver);
    this.disturb('change', `the cluster drains ${listed(machines)}`);
    await this.cluster.world.until(() => leavers.every(({ process }) => process.state === 'ended'), Infinity);
  }

  private disturb(kind: 'fault' | 'change', text: string): void {
    this.record(kind, text);
    if (this.disturbedAt !== undefined) return;
    this.disturbedAt = this.now;
    void this.watchRecovery(this.now);
  }

  private async watchRecovery(since: number): Promise<void> {
    const isOver = async (): Promise<boolean> => {
      const { length } = this.events;
      // The script may have closed the client, and then has no more use for the answer.
      return (await this.isHealthy().catch(() => false)) && this.events.length === length;
    };
    // Whatever else the script does at this moment belongs to the same disturbance.
    await this.sleep(HEALTH_POLL_MS);
    await this.cluster.world.until(isOver, Infinity, HEALTH_POLL_MS);
    this.disturbedAt = undefined;
    const [atMs, tookMs] = [Math.round(this.now), Math.round(this.now - since)];
    this.events.push({ atMs, kind: 'recovered', text: 'the cluster is healthy', tookMs });
  }
}

function listed(machines: readonly string[]): string {
  return machines.length > NAMES_LISTED ? `${machines.length} nodes` : machines.join(', ');
}
