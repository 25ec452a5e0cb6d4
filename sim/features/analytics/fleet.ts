import { AnalyticsNode } from '../../../src/node/analytics/analytics-node.ts';
import { analyticsEntryOf } from '../../../src/wire/analytics.ts';
import type { ClusterMap } from '../../../src/wire/cluster-map.ts';
import { ANALYTICS_PREFIX } from '../../world/describe-frame.ts';
import { urlOf } from '../../world/network.ts';
import type { Process } from '../../world/process.ts';
import type { Stage } from '../feature.ts';

const MACHINES = 3;

interface Analyst {
  readonly machine: string;
  readonly process: Process;
  readonly node: AnalyticsNode;
}

/** The analytics nodes of a trial, which come, go and suffer. */
export class Fleet {
  running: readonly Analyst[] = [];
  private readonly stage: Stage;
  private readonly machines: readonly string[] = Array.from({ length: MACHINES }, (_, at) => ANALYTICS_PREFIX + at);

  constructor(stage: Stage) {
    this.stage = stage;
    stage.cluster.bystanders.push(...this.machines);
    stage.cluster.mapWatchers.add((map, previous) => this.noteLosses(map, previous));
  }

  /** The map lists just those that run, and each has what it should. */
  get isReady(): boolean {
    const { map } = this.stage.cluster;
    const isReady = ({ node }: Analyst): boolean =>
      analyticsEntryOf(map, node.id)?.state === 'ready' && node.follower?.isWhole === true && !node.isDraining;
    return (map.analytics ?? []).length === this.running.length && this.running.every(isReady);
  }

  start(): void {
    const { world, cluster, dice } = this.stage;
    const free = this.machines.filter((machine) => this.running.every((each) => each.machine !== machine));
    if (free.length === 0) return;
    const machine = dice.pick(free);
    const { process, host } = world.spawn(machine);
    const coordinator = world.coordinator.clientFor(process);
    const node = new AnalyticsNode({
      host,
      coordinator,
      access: cluster.access,
      routines: cluster.routines,
      url: urlOf(machine),
      pid: world.processes.length,
    });
    const analyst = { machine, process, node };
    world.trace.note(`${machine} starts as analytics node ${node.id}`);
    this.running = [...this.running, analyst];
    world.network.listen(process, node.accept);
    node.start().catch((error: unknown) => node.isDraining || world.scheduler.fail(error));
    void node.stopped.then(() => (node.failure ? world.scheduler.fail(node.failure) : this.end(analyst, false)));
  }

  strike(): void {
    const { world, dice, faults } = this.stage;
    if (faults.isHealed) return;
    if (this.running.length === 0 || dice.chance(0.2)) return this.start();
    const victim = dice.pick(this.running);
    if (dice.chance(0.55)) return faults.trouble(victim);
    if (dice.chance(0.3)) this.drain(victim);
    else this.end(victim, dice.chance(0.4));
    if (dice.chance(0.7)) world.scheduler.after(dice.spread(1, 1500), () => faults.isHealed || this.start());
  }

  drain({ machine, process, node }: Analyst): void {
    this.stage.world.trace.note(`${machine} is told to leave`);
    process.run(() => void node.drain());
  }

  private end(analyst: Analyst, silently: boolean): void {
    if (!this.running.includes(analyst)) return;
    this.stage.world.trace.note(`${analyst.machine} ends`);
    this.running = this.running.filter((each) => each !== analyst);
    this.stage.world.kill(analyst.process, silently);
  }

  private noteLosses(map: ClusterMap, previous: ClusterMap | undefined): void {
    for (const { id } of previous?.analytics ?? []) {
      if (analyticsEntryOf(map, id) !== undefined) continue;
      const isAlive = this.running.some(({ node }) => node.id === id && !node.isDraining);
      this.stage.world.reach(isAlive ? 'a live analytics node is unlisted' : 'an analytics node leaves');
    }
  }
}
