import { backupsOf } from '../src/wire/cluster-map.ts';
import { ambush } from './ambushes/ambushes.ts';
import { resurrect } from './ambushes/deletes.ts';
import { Scene } from './ambushes/scene.ts';
import {
  auditQuiet,
  auditRows,
  awaitCalls,
  greatestLeadOf,
  holdingsOf,
  recover,
  RECOVERY_MS,
  requireAnswer,
} from './audit.ts';
import { AcknowledgedWrites, partitionOfRow } from './checkers/acknowledged.ts';
import { violationIn } from './checkers/evidence.ts';
import { checkHistory } from './checkers/history.ts';
import { checkLosses, orphaned } from './checkers/losses.ts';
import { Faults } from './faults.ts';
import type { Activity, Burst, Feature } from './features/feature.ts';
import { chooseFeatures } from './features/features.ts';
import { drawSetup, leavingRoom, type Setup } from './setup.ts';
import { countOutcomes, watchSituations } from './situations.ts';
import { Author, type Focus } from './workload/author.ts';
import { ballastRows } from './workload/ballast.ts';
import { Driver } from './workload/driver.ts';
import { drawTables, type Row, schemaOf, type Table } from './workload/tables.ts';
import { Workload } from './workload/workload.ts';
import { SimCluster } from './world/cluster.ts';
import type { Dice } from './world/dice.ts';
import type { Task } from './world/scheduler.ts';
import type { World } from './world/world.ts';

const HEALED_BURSTS = 3;
/** Of the bursts and ambushes of a seed that has features. The rest are plain. */
const FEATURES_SHARE = 0.7;

/** One seed's run: start a cluster, load it, work it under faults, heal it, and check all that happened. */
export class Trial {
  readonly features: readonly Feature[];
  private readonly driver: Driver;
  private readonly world: World;
  private readonly dice: Dice;
  private readonly setup: Setup;
  private readonly tables: readonly Table[];
  private readonly cluster: SimCluster;
  private readonly author: Author;
  private readonly workload: Workload;
  private readonly faults: Faults;
  private readonly scene: Scene;
  private readonly activities: readonly Activity[];

  constructor(world: World, nodes: number | undefined, featureNames: readonly string[] | undefined) {
    const dice = world.dice;
    this.world = world;
    const setupDice = dice.fork();
    const drawn = drawSetup(setupDice, nodes);
    this.features = chooseFeatures(setupDice.fork(), featureNames);
    this.setup = this.features.reduce(
      (setup, feature) => feature.adjust?.(setup, setupDice) ?? setup,
      this.features.length > 0 ? leavingRoom(drawn) : drawn,
    );
    this.tables = drawTables(dice.fork(), this.setup.ballastRows, this.features.length > 0);
    this.cluster = new SimCluster(world, this.setup.shape);
    this.author = new Author(world, dice.fork(), this.tables);
    this.driver = new Driver(world, dice.fork(), this.cluster.clients);
    this.workload = new Workload(world, dice.fork(), this.author, this.driver);
    this.faults = new Faults(this.cluster, dice.fork(), this.setup.mayLoseData);
    this.dice = dice.fork();
    this.scene = new Scene(this.cluster, dice.fork(), this.author, this.driver, this.tables);
    const { cluster, setup, faults, scene, tables, author, driver } = this;
    this.activities = this.features.map((feature) =>
      feature.join({ world, cluster, dice: dice.fork(), setup, faults, scene, tables, author, driver }),
    );
  }

  async run(): Promise<void> {
    const { world, cluster, driver, tables, activities } = this;
    watchSituations(cluster);
    await this.start();
    await this.workUnderFaults();
    await this.heal();
    for (const activity of activities) await activity.healed?.();
    if (this.setup.ambushes && orphaned(cluster).length === 0) {
      await this.ambush();
      await this.heal();
    }
    if (orphaned(cluster).length === 0) {
      await this.workHealed();
      for (const activity of activities) await activity.finish?.();
      await awaitCalls(world, this);
      if (this.setup.resurrects) await resurrect(this.scene);
      await auditQuiet(cluster, driver, tables);
      for (const activity of activities) await activity.inspect?.();
    } else world.reach('a partition is lost');
    await auditRows(cluster, driver, tables);
    checkHistory(driver.history, greatestLeadOf(world) + 1);
    countOutcomes(world, driver.history);
    for (const activity of activities) activity.check?.();
  }

  get calls(): number {
    return this.activities.reduce((sum, { calls = 0 }) => sum + calls, this.driver.history.length);
  }

  get isIdle(): boolean {
    return this.workload.isIdle && this.activities.every((activity) => activity.isIdle?.() ?? true);
  }

  private async start(): Promise<void> {
    const { world, cluster, driver, setup } = this;
    const schema = schemaOf(
      this.tables,
      this.activities.map(({ tables = {} }) => tables),
    );
    world.trace.print?.(
      `${JSON.stringify(setup)}\nfeatures: ${this.features.map(({ name }) => name).join()}\n${JSON.stringify(schema)}`,
    );
    world.clocks = setup.clocks;
    world.network.latency = { ...setup.latency, spikeRate: 0, slowShare: 0 };
    world.coordinator.latencyMs = setup.coordinatorMs;
    for (let count = 0; count < setup.nodes; count++) cluster.start();
    await world.until(() => cluster.nodes.every(({ phase }) => phase === 'serving'), RECOVERY_MS);
    for (let count = 0; count < setup.clients; count++) await cluster.connect(schema);

    for (const table of this.tables.filter(({ ballast }) => ballast !== undefined)) {
      await cluster.clients[0].grid.tables[table.name].insertMany(ballastRows(table), { timeoutMs: RECOVERY_MS });
    }
    if (setup.ballastRows > 0) world.reach('tables are large');

    const acknowledged = new AcknowledgedWrites();
    cluster.mapWatchers.add((map) => acknowledged.mapChanged(map, world.now));
    driver.watchers.add((call) => {
      const { action, outcome } = call;
      if (outcome.code !== 'OK' || !('row' in action) || action.kind === 'delete') return;
      acknowledged.check(call, outcome.value as Row, holdingsOf(cluster));
    });
    for (const write of this.author.firstRows()) {
      const call = await driver.call(write, RECOVERY_MS, cluster.clients[0]);
      if (call.outcome.code !== 'OK') throw violationIn(call, 'recovery', 'a new cluster did not take its first rows');
    }
    for (const activity of this.activities) await activity.start?.();
    if (setup.settlesFirst) await recover(cluster);
  }

  /** Calls are short, so faults and bursts are aimed at each other, and both at changes of the map. */
  private async workUnderFaults(): Promise<void> {
    const { world, cluster, dice, setup, faults, workload } = this;
    const end = world.now + setup.durationMs;
    const soon = (withinMs: number, task: Task): void =>
      void world.scheduler.after(dice.between(0, withinMs), () => world.now < end && task());
    const tripMs = setup.latency.typicalMs * 2;
    const reactions = { bursts: setup.bursts, faults: setup.faults };
    const burst = (): void => this.drawBurst().launch();
    workload.echoes = true;
    world.network.latency = setup.latency;
    world.coordinator.swapTimeoutRate = setup.swapTimeoutRate;
    for (const { process } of cluster.nodes) process.stallRate = setup.stallRate;

    for (let count = 0; count < setup.bursts; count++) soon(setup.durationMs, burst);
    for (let count = 0; count < setup.faults; count++) {
      soon(setup.durationMs * 0.8, () => {
        const aimed = this.drawBurst();
        soon(tripMs * 8, () => aimed.launch());
        soon(tripMs * 10, () => faults.strike(dice.chance(0.8) ? aimed.suspects() : []));
        soon(dice.spread(tripMs, 1500), () => aimed.launch());
      });
    }
    faults.onLift = () => soon(tripMs, burst);
    cluster.mapWatchers.add((map, previous) => {
      if (dice.chance(0.5) && reactions.bursts-- > 0) soon(dice.spread(tripMs, 300), burst);
      if (!dice.chance(setup.followUpRate) || reactions.faults-- <= 0) return;
      const changed = map.partitions.filter(
        (entry, at) => entry.inSync.join() !== previous!.partitions[at].inSync.join() || entry.term === map.epoch,
      );
      soon(dice.spread(0.1, 300), () => faults.strike(changed.flatMap(({ inSync }) => inSync)));
    });
    await world.sleep(setup.durationMs);
  }

  private drawBurst(): Burst {
    const bursting = this.activities.filter((activity) => activity.drawBurst !== undefined);
    if (bursting.length > 0 && this.dice.chance(FEATURES_SHARE)) return this.dice.pick(bursting).drawBurst!();
    const focus = this.author.drawFocus();
    return { launch: () => this.workload.burst(focus), suspects: () => this.keepersOf(focus) };
  }

  private async ambush(): Promise<void> {
    for (const activity of this.dice.shuffled(this.activities)) {
      if (this.dice.chance(FEATURES_SHARE) && (await activity.ambush?.())) return;
    }
    await ambush(this.scene);
  }

  private async heal(): Promise<void> {
    const { world, cluster, faults } = this;
    world.trace.note('faults stop');
    faults.heal();
    this.workload.echoes = false;
    world.network.latency = { ...this.setup.latency, spikeRate: 0, slowShare: 0 };
    world.coordinator.swapTimeoutRate = 0;
    for (const process of world.processes) process.stallRate = 0;
    await awaitCalls(world, this);
    await recover(cluster);
    checkLosses(cluster, faults.endangered);
  }

  /** A hold that the faults lost shows only when its row changes, so every dimension row is written once more. */
  private async workHealed(): Promise<void> {
    const { driver, workload } = this;
    const from = driver.history.length;
    workload.patienceMs = RECOVERY_MS;
    for (let count = 0; count < (this.features.length > 0 ? 1 : HEALED_BURSTS); count++) {
      workload.burst();
      await awaitCalls(this.world, workload);
    }
    const dimensions = this.tables.filter(({ kind }) => kind === 'dimension');
    const touches = dimensions.flatMap((table) => table.keys.map((key) => this.author.increment(table, key)));
    await Promise.all(touches.map((touch) => driver.call(touch, RECOVERY_MS, driver.clients[0])));
    driver.history.slice(from).forEach(requireAnswer);
  }

  /** The leader and backups of the row, or of one that could refer to it. The leader is there twice, for weight. */
  private keepersOf(focus: Focus): (string | null)[] {
    const { referrers } = focus.table;
    const table = referrers.length > 0 && this.dice.chance(0.5) ? this.dice.pick(referrers).from : focus.table;
    const key = table === focus.table ? focus.key : this.dice.pick(table.keys);
    const store = this.cluster.nodes.find(({ node }) => node.store !== undefined)?.node.store;
    if (store === undefined) return [];
    const entry = this.cluster.map.partitions[partitionOfRow(store, table, key)];
    return [entry.leader, entry.leader, ...backupsOf(entry)];
  }
}
