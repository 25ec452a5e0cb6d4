import { placementOf } from '../../src/cluster/placement.ts';
import type { Member } from '../../src/wire/cluster-map.ts';
import { partitionOfRow } from '../checkers/acknowledged.ts';
import { endangeredBy } from '../checkers/losses.ts';
import type { Author, Focus } from '../workload/author.ts';
import type { Action, Call } from '../workload/calls.ts';
import type { Driver } from '../workload/driver.ts';
import type { Table } from '../workload/tables.ts';
import type { SimClient, SimCluster } from '../world/cluster.ts';
import type { Dice } from '../world/dice.ts';
import { urlOf } from '../world/network.ts';
import type { Task } from '../world/scheduler.ts';
import type { World } from '../world/world.ts';

/** Plays out on a healthy cluster and undoes its own faults. Returns false if this cluster gives it no opening. */
export type Ambush = (scene: Scene) => Promise<boolean>;

/** A row, and the partition that it belongs in. */
export interface Place extends Focus {
  readonly partition: number;
}

/** By partition: the machines that keep it, the leader first. */
export type Layout = readonly (readonly string[])[];

/** No call or step of an ambush is waited for longer, so that a link that it holds is seldom found silent. */
const STEP_MS = 900;
/** For a call that must wait out a failover. */
export const FAILOVER_PATIENCE_MS = 5000;

/** What an ambush sees of a cluster, and does to it. It names nodes by their machines. */
export class Scene {
  readonly cluster: SimCluster;
  readonly world: World;
  readonly dice: Dice;
  readonly author: Author;
  private readonly driver: Driver;
  private readonly tables: readonly Table[];

  constructor(cluster: SimCluster, dice: Dice, author: Author, driver: Driver, tables: readonly Table[]) {
    this.cluster = cluster;
    this.world = cluster.world;
    this.dice = dice;
    this.author = author;
    this.driver = driver;
    this.tables = tables;
  }

  get running(): string[] {
    return this.cluster.nodes.map(({ machine }) => machine);
  }

  /** Long enough for any call that nothing holds up. */
  get lagMs(): number {
    return Math.ceil(20 * this.world.network.latency.typicalMs);
  }

  /** The machines that are in sync now, the leader first. */
  keepersOf(partition: number): string[] {
    const { leader, inSync } = this.cluster.map.partitions[partition];
    return [...new Set([leader, ...inSync])].flatMap((id) => this.cluster.nodeById(id)?.machine ?? []);
  }

  /** Where the ring would put the partitions if just these machines ran nodes. */
  layoutOn(machines: readonly string[]): Layout {
    const { map } = this.cluster;
    const members = machines.map((id): Member => ({
      ...map.members[0],
      id,
      url: urlOf(id),
      zone: this.cluster.zoneOf(id) ?? null,
    }));
    return placementOf({ ...map, members });
  }

  /** Every key of the tables that pass, in a drawn order. */
  places(passes: (table: Table) => boolean): Place[] {
    const store = this.cluster.nodes[0].node.store!;
    const inTable = (table: Table): Place[] =>
      table.keys.map((key) => ({ table, key, partition: partitionOfRow(store, table, key) }));
    return this.dice.shuffled(this.tables.filter(passes).flatMap(inTable));
  }

  /** Starts a node on a machine that is free, or drains the one that runs there. */
  toggle(machine: string): void {
    const running = this.cluster.nodes.find((node) => node.machine === machine);
    if (running === undefined) this.cluster.start(machine);
    else this.cluster.drain(running);
  }

  /** Whether a map for which this holds lands within a step. `atOnce` runs before even its proposer is answered. */
  mapWhere(holds: () => boolean, atOnce?: Task): Promise<boolean> {
    const { cluster } = this;
    return new Promise((resolve) => {
      const watcher = (): void => {
        if (!holds()) return;
        atOnce?.();
        end(true);
      };
      const end = (landed: boolean): void => {
        cluster.mapWatchers.delete(watcher);
        resolve(landed);
      };
      cluster.mapWatchers.add(watcher);
      this.world.scheduler.after(STEP_MS, () => end(false));
      watcher();
    });
  }

  ledBy(partition: number, machine: string, atOnce?: Task): Promise<boolean> {
    return this.mapWhere(() => this.keepersOf(partition)[0] === machine, atOnce);
  }

  /** Holds what `from` sends to these machines. Returns what lets it through. */
  hold(from: string, to: readonly string[]): Task {
    const { trace, network } = this.world;
    const what = `what ${from} sends to ${to.join()} is held`;
    const lift = network.block([from], to);
    trace.note(what);
    return () => {
      trace.note(`no longer: ${what}`);
      lift();
    };
  }

  /** Takes the coordinator from a node. Returns what gives it back. */
  deafen(machine: string): Task {
    this.world.trace.note(`the coordinator fails ${machine} for a while`);
    return this.world.coordinator.interrupt([machine]);
  }

  /** Crashes a leader, and loses what it has sent to the `unaware`, such as its heir. It is spared if a partition would go with it. */
  crashAhead(leader: string, ...unaware: string[]): void {
    const { cluster, world } = this;
    const victim = cluster.nodes.find(({ machine }) => machine === leader)!;
    if (endangeredBy(cluster, victim).length > 0) return;
    for (const machine of unaware) this.dropSockets([leader], machine);
    cluster.crash(victim);
    world.reach('a leader crashes with a write that its heir lacks');
  }

  dropSockets(from: readonly string[], to: string): void {
    const { network } = this.world;
    for (const endpoint of network.endpoints) {
      if (from.includes(endpoint.machine) && endpoint.remote === to) network.drop(endpoint, 0, 0);
    }
  }

  async call(action: Action, client?: SimClient, timeoutMs: number = STEP_MS): Promise<Call> {
    // A call that starts in the very instant in which another ends counts as concurrent with it.
    await this.world.sleep(0.01);
    return this.driver.call(action, timeoutMs, client);
  }

  /** Makes the same read through every client. */
  async readEverywhere(read: Action): Promise<void> {
    await Promise.all(this.cluster.clients.map((client) => this.call(read, client)));
  }
}

/** The machines that run nodes once `machine` has joined or left. */
export function toggled(machines: readonly string[], machine: string): string[] {
  return machines.includes(machine) ? machines.filter((other) => other !== machine) : [...machines, machine];
}
