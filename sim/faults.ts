import { DROP_WAIT_TICKS, SILENT_TICKS, TICK_MS } from '../src/cluster/timing.ts';
import { memberById } from '../src/wire/cluster-map.ts';
import { endangeredBy } from './checkers/losses.ts';
import type { MapWatcher, SimCluster, SimNode } from './world/cluster.ts';
import type { Dice } from './world/dice.ts';
import type { Process } from './world/process.ts';
import type { Task } from './world/scheduler.ts';
import type { World } from './world/world.ts';

const WEIGHTS = {
  crash: 4,
  restart: 3,
  crashAhead: 4,
  strand: 3,
  join: 3,
  drain: 3,
  pause: 3,
  pauseClient: 1,
  cut: 3,
  isolate: 2,
  split: 3,
  slow: 3,
  dropSockets: 4,
  refuseDials: 2,
  outage: 2,
  jumpClock: 2,
};
type Kind = keyof typeof WEIGHTS;

type Victim = Pick<SimNode, 'machine' | 'process'>;

const NOTICE_MS = SILENT_TICKS * TICK_MS;
const FAILOVER_MS = NOTICE_MS + DROP_WAIT_TICKS * TICK_MS;

/** Faults that a feature brings. */
export interface OtherFaults {
  /** No node may go for good now, since a copy that looks whole is not. */
  readonly forbidsLoss: boolean;
  strike(victim: SimNode): void;
}

/** Things that go wrong. Most end by themselves after a while, and `heal` ends the rest. */
export class Faults {
  /** The partitions that some crash may rightly have left with no copy. */
  readonly endangered: Set<number> = new Set();
  /** Called as a fault ends, when what it held back meets what has happened since. */
  onLift: Task = () => {};
  /** Where there are any, they are most of those drawn. */
  other: OtherFaults | undefined = undefined;
  isHealed: boolean = false;
  private readonly cluster: SimCluster;
  private readonly world: World;
  private readonly dice: Dice;
  private readonly mayLoseData: boolean;
  private readonly drawKind: () => Kind;
  private readonly lifts: Set<Task> = new Set();

  private readonly inflict: Readonly<Record<Kind, (victim: SimNode) => unknown>> = {
    crash: (victim) => this.crash(victim),
    restart: (victim) => this.restart(victim),
    crashAhead: (victim) => this.crashAhead(victim),
    strand: (victim) => this.strand(victim),
    join: () => this.join(),
    drain: (victim) => this.drain(victim),
    pause: (victim) => this.pause(victim),
    pauseClient: () => this.pauseClient(),
    cut: (victim) => this.cut(victim),
    isolate: (victim) => this.isolate(victim),
    split: (victim) => this.split(victim),
    slow: (victim) => this.slow(victim),
    dropSockets: (victim) => this.dropSockets(victim),
    refuseDials: (victim) => this.refuseDials(victim),
    outage: (victim) => this.outage(victim),
    jumpClock: (victim) => this.jumpClock(victim),
  };

  constructor(cluster: SimCluster, dice: Dice, mayLoseData: boolean) {
    this.cluster = cluster;
    this.world = cluster.world;
    this.dice = dice;
    this.mayLoseData = mayLoseData;
    this.drawKind = dice.mix(mayLoseData ? { ...WEIGHTS, crash: 12 } : WEIGHTS);
  }

  /** Draws a fault, aimed at one of `suspects` where any still runs. */
  strike(suspects: readonly (string | null)[] = []): void {
    const { cluster, dice } = this;
    if (this.isHealed || cluster.nodes.length === 0) return;
    const aimed = suspects.flatMap((id) => cluster.nodeById(id) ?? []);
    const inflict = this.other !== undefined && dice.chance(0.65) ? undefined : this.inflict[this.drawKind()];
    const victim = dice.pick(aimed.length > 0 ? aimed : cluster.nodes);
    if (inflict === undefined) this.other!.strike(victim);
    else inflict(victim);
  }

  /** Draws a fault that needs no member as its victim, and leaves the process alive. */
  trouble(victim: Victim): void {
    const kinds = [
      'pause',
      'pause',
      'cut',
      'isolate',
      'split',
      'slow',
      'dropSockets',
      'refuseDials',
      'outage',
      'jumpClock',
    ] as const;
    if (!this.isHealed) this[this.dice.pick(kinds)](victim);
  }

  heal(): void {
    this.isHealed = true;
    for (const lift of this.lifts) lift();
    for (const process of this.world.processes) process.setSkew(0);
  }

  private crash(victim: SimNode): boolean {
    const { cluster } = this;
    const endangered = endangeredBy(cluster, victim);
    if ((endangered.length > 0 && !this.mayLoseData) || !this.othersStay(victim) || this.other?.forbidsLoss)
      return false;
    for (const partition of endangered) this.endangered.add(partition);
    const silently = this.dice.chance(0.4);
    cluster.crash(victim, silently);
    this.world.reach(silently ? 'a machine loses power' : 'a node crashes');
    // A machine without power does not even refuse a dial.
    if (silently) this.lasting(`${victim.machine} is off`, this.world.network.isolate(victim.machine));
    return true;
  }

  private restart(victim: SimNode): void {
    if (!this.crash(victim)) return;
    this.later(this.dice.spread(1, 1500), () => {
      const { freeMachines, map } = this.cluster;
      if (!freeMachines.includes(victim.machine)) return;
      if (map.members.some(({ id, state }) => id === victim.node.id && state === 'active')) {
        this.world.reach('a node restarts before its crash is noticed');
      }
      this.cluster.start(victim.machine);
    });
  }

  /** A leader that crashes with writes that some of its peers never got. */
  private crashAhead(victim: SimNode): void {
    const { network } = this.world;
    const { machine } = victim;
    const behind = this.dice.some(this.cluster.machines, 0.5);
    this.world.trace.note(`nothing more gets from ${machine} to ${behind.join()}`);
    for (const endpoint of network.endpoints) {
      if (endpoint.machine === machine && behind.includes(endpoint.remote)) network.drop(endpoint, Infinity, Infinity);
    }
    this.later(this.dice.spread(10, 900), () => victim.process.state === 'ended' || this.crash(victim));
  }

  /** Leaves a node with one client, and takes the coordinator from it just as it is dropped, while its lease is fresh. */
  private strand({ machine, node }: SimNode): void {
    const { cluster } = this;
    const side = [machine, this.dice.pick(cluster.clients).process.machine];
    const lifts = this.blockBetween(
      side,
      this.everyMachine().filter((other) => !side.includes(other)),
    );
    const watcher: MapWatcher = (map) => {
      if (memberById(map, node.id)?.state === 'dropped') lifts.push(this.world.coordinator.interrupt([machine]));
    };
    cluster.mapWatchers.add(watcher);
    lifts.push(() => cluster.mapWatchers.delete(watcher));
    this.lasting(`${side.join()} are stranded`, all(lifts), FAILOVER_MS + this.dice.spread(100, 2000));
  }

  private join(): void {
    const { freeMachines } = this.cluster;
    if (freeMachines.length > 0) this.cluster.start(this.dice.pick(freeMachines));
  }

  private drain(leaver: SimNode): void {
    if (leaver.phase === 'serving' && this.othersStay(leaver)) this.cluster.drain(leaver);
  }

  private pause({ process }: { readonly process: Process }): void {
    if (process.state !== 'running') return;
    process.pause();
    this.lasting(`${process.machine} is paused`, () => process.resume());
  }

  private pauseClient(): void {
    this.pause(this.dice.pick(this.cluster.clients));
  }

  private cut({ machine }: Victim): void {
    const [from, to] = this.dice.shuffled([[machine], this.someOthers(machine)]);
    this.lasting(`nothing gets from ${from.join()} to ${to.join()}`, this.world.network.block(from, to));
    this.world.reach('a one-way partition');
  }

  /** From its peers only: clients still reach it. */
  private isolate({ machine }: Victim): void {
    this.separate(
      [machine],
      this.cluster.machines.filter((other) => other !== machine),
    );
  }

  private split({ machine }: Victim): void {
    const side = [machine, ...this.someOthers(machine, 0.35)];
    this.separate(
      side,
      this.everyMachine().filter((other) => !side.includes(other)),
    );
  }

  private separate(side: readonly string[], rest: readonly string[]): void {
    const lifts = this.blockBetween(side, rest);
    if (this.dice.chance(0.3)) lifts.push(this.world.coordinator.interrupt(side));
    this.lasting(
      `${side.join()} is cut off from ${rest.join()}${lifts.length > 2 ? ' and the coordinator' : ''}`,
      all(lifts),
    );
  }

  private blockBetween(side: readonly string[], rest: readonly string[]): Task[] {
    this.world.reach('a two-way partition');
    return [this.world.network.block(side, rest), this.world.network.block(rest, side)];
  }

  private slow({ machine }: Victim): void {
    const [from, to] = this.dice.shuffled([[machine], this.someOthers(machine)]);
    const extraMs = Math.round(this.dice.spread(10, 400));
    this.lasting(`${from.join()} to ${to.join()} takes ${extraMs} ms more`, this.world.network.slow(from, to, extraMs));
  }

  private dropSockets({ machine }: Victim): void {
    const { dice } = this;
    const { network, trace } = this.world;
    const notice = (): number => dice.pick([0, 0, dice.spread(1, 2000), Infinity]);
    const own = [...network.endpoints].filter((endpoint) => endpoint.machine === machine && !endpoint.severed);
    for (const endpoint of dice.some(own, dice.pick([0.3, 1]))) {
      const [near, far] = [notice(), notice()];
      trace.note(`the socket from ${machine} to ${endpoint.remote} drops, noticed after ${near} and ${far} ms`);
      if (near === Infinity && far === Infinity) this.world.reach('a socket drops and neither side is told');
      network.drop(endpoint, near, far);
    }
  }

  private refuseDials(victim: Victim): void {
    const { refusing } = this.world.network;
    refusing.add(victim.machine);
    this.lasting(`${victim.machine} refuses dials`, () => refusing.delete(victim.machine));
    this.dropSockets(victim);
    if (this.dice.chance(0.5)) this.outage(victim);
  }

  private outage({ machine }: Victim): void {
    const machines = this.dice.pick([undefined, [machine], [machine, ...this.someOthers(machine)]]);
    this.lasting(`the coordinator fails ${machines?.join() ?? 'everyone'}`, this.world.coordinator.interrupt(machines));
    if (machines === undefined) this.world.reach('a coordinator outage');
  }

  private jumpClock(victim: Victim): void {
    const { process } = this.dice.pick([victim, victim, ...this.cluster.clients.slice(0, 1)]);
    const skewMs = Math.round(this.dice.pick([-1, 1]) * this.dice.spread(10, 60_000));
    this.world.trace.note(`the clock of ${process.machine} jumps to ${skewMs} ms from true time`);
    this.world.reach('a wall clock jumps');
    process.setSkew(skewMs);
  }

  /** An operator does not take away the last node that is to stay. */
  private othersStay(leaver: SimNode): boolean {
    return this.cluster.nodes.some((node) => node !== leaver && node.phase === 'serving');
  }

  /** Some are too short to be noticed, some end near a timeout, and some outlast a failover. */
  private drawDuration(): number {
    const { dice } = this;
    return dice.pick([
      dice.spread(5, NOTICE_MS),
      dice.between(NOTICE_MS / 2, FAILOVER_MS + 500),
      dice.spread(FAILOVER_MS, 3 * FAILOVER_MS),
    ]);
  }

  lasting(what: string, undo: Task, durationMs: number = this.drawDuration()): void {
    const lift = (): void => {
      if (!this.lifts.delete(lift)) return;
      this.world.trace.note(`no longer: ${what}`);
      undo();
      if (!this.isHealed) this.onLift();
    };
    this.world.trace.note(`for ${Math.round(durationMs)} ms: ${what}`);
    this.lifts.add(lift);
    this.world.scheduler.after(this.isHealed ? 0 : durationMs, lift);
  }

  private later(delayMs: number, task: Task): void {
    this.world.scheduler.after(delayMs, () => this.isHealed || task());
  }

  private everyMachine(): string[] {
    const { machines, bystanders, clients } = this.cluster;
    return [...machines, ...bystanders, ...clients.map(({ process }) => process.machine)];
  }

  private someOthers(machine: string, share: number = 0.6): string[] {
    return this.dice.some(
      this.everyMachine().filter((other) => other !== machine),
      share,
    );
  }
}

function all(tasks: readonly Task[]): Task {
  return () => tasks.forEach((task) => task());
}
