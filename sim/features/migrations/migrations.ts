import { isDeepStrictEqual } from 'node:util';
import type { Live } from '../../../src/client/api-live.ts';
import { connectThrough } from '../../../src/client/connect.ts';
import { type Schema, schemaFromJSON } from '../../../src/schema/index.ts';
import type { TableJSON } from '../../../src/schema/json.ts';
import { layoutVersion } from '../../../src/schema/layout.ts';
import type { UntypedRow } from '../../../src/schema/rows.ts';
import { openRunner } from '../../../src/sql/runner.ts';
import type { ClusterMap } from '../../../src/wire/cluster-map.ts';
import { RECOVERY_MS } from '../../audit.ts';
import { orphaned } from '../../checkers/losses.ts';
import type { Deed } from '../../workload/calls.ts';
import type { SimClient } from '../../world/cluster.ts';
import { CLIENT_PREFIX } from '../../world/describe-frame.ts';
import { Violation } from '../../world/violation.ts';
import type { Activity, Burst, Feature, Stage } from '../feature.ts';
import { Crew } from '../transactions/crew.ts';
import type { Job } from '../transactions/play.ts';
import { COUNTED, Jobs, KEPT } from './jobs.ts';
import { drawShape, FIRST_SHAPE, FIRST_TALLY, namesIn, renamesTo, schemaOf, type Shape, tablesOf } from './shape.ts';
import { Tallies } from './tallies.ts';
import { checkConstraints, checkRows, demand, sight, type Sighting } from './witness.ts';

const MOST_MIGRATIONS = 6;
const MOST_AIMED_FAULTS = 3;
const REFUSALS = ['DUPLICATE_KEY', 'MISSING_REFERENCE', 'CHECK_FAILED', 'INVALID_ROW'] as const;

export const MIGRATIONS: Feature = { name: 'migrations', share: 0.1, join: (stage) => new Migrations(stage) };

/** A client, and the shape that it connected with. */
interface User {
  readonly client: SimClient;
  readonly shape: Shape;
}

/** Changes some tables again and again, while clients of their first shape and of each later one write to them. */
class Migrations implements Activity {
  readonly tables: Activity['tables'] = tablesOf(FIRST_SHAPE);
  private readonly stage: Stage;
  private readonly crew: Crew;
  private readonly tallies: Tallies = new Tallies();
  private readonly jobs: Jobs;
  /** Each shape that has been asked for, with the cluster's whole schema in it. */
  private readonly asked: Map<Shape, Schema> = new Map();
  /** Those that the cluster has had, in order. */
  private readonly shapes: Shape[] = [FIRST_SHAPE];
  /** Columns that a migration of unknown outcome drops. A later one that kept them could add them anew. */
  private readonly doomed: Set<string> = new Set();
  private others: readonly TableJSON[] = [];
  private readonly newcomers: User[] = [];
  private operator!: SimClient;
  private watch!: Live<UntypedRow>;
  private isWatching: boolean = false;
  private cursor: string | undefined = undefined;
  private isMigrating: boolean = false;
  private isHealed: boolean = false;
  private aimedFaults: number;

  constructor(stage: Stage) {
    this.stage = stage;
    this.crew = new Crew(stage.cluster, stage.dice);
    this.jobs = new Jobs(stage.dice, this.tallies);
    this.aimedFaults = Math.min(stage.setup.faults, stage.dice.int(0, MOST_AIMED_FAULTS));
  }

  get calls(): number {
    return this.crew.calls;
  }

  async start(): Promise<void> {
    const { cluster, dice } = this.stage;
    const { grid } = cluster.clients[0];
    this.others = cluster.map.schema!.tables.filter(({ name }) => !(name in this.tables!));
    this.operator = await this.connect(undefined, RECOVERY_MS);
    // A node that is short of memory lets kept changes go.
    if (dice.chance(0.4) && cluster.machines.every((machine) => cluster.memoryOf(machine) === undefined)) {
      const feed = grid.changes({ tables: ['bale'], timeoutMs: RECOVERY_MS });
      await feed.ready;
      this.cursor = feed.cursor;
      await feed.close();
    }
    await this.crew.run({ text: 'load', writes: true, isStepwise: true, run: this.jobs.load() }, RECOVERY_MS);
    this.watch = grid.tables.bale.watch({ orderBy: { id: 'asc' }, timeoutMs: RECOVERY_MS });
    await this.watch.ready;
    this.isWatching = dice.chance(0.4);
    if (!this.isWatching) await this.watch.close();
    cluster.mapWatchers.add((map, previous) => this.mapChanged(map, previous!));
  }

  drawBurst(): Burst {
    const { cluster } = this.stage;
    const launch = (): void => {
      void this.busy(() => this.race(3));
      if (!this.isMigrating && this.asked.size < MOST_MIGRATIONS) void this.busy(() => this.migrate());
    };
    return { launch, suspects: () => cluster.map.partitions[0].inSync };
  }

  isIdle(): boolean {
    return this.crew.open === 0;
  }

  async healed(): Promise<void> {
    this.aimedFaults = 0;
    const { world, cluster } = this.stage;
    const { watch } = this;
    if (orphaned(cluster).length === 0) await this.settle();
    if (orphaned(cluster).length === 0 && this.isWatching) {
      const rows = await cluster.clients[0].grid.tables.bale.find({ orderBy: { id: 'asc' }, timeoutMs: RECOVERY_MS });
      const isLevel = await world.until(() => isDeepStrictEqual(watch.current, rows), RECOVERY_MS);
      demand(isLevel, `a live result is not ${JSON.stringify(rows)}`, watch.current);
    }
    await watch.close();
  }

  async finish(): Promise<void> {
    const { world } = this.stage;
    await this.settle();
    this.isHealed = true;
    await this.migrate();
    await world.until(() => this.isIdle(), RECOVERY_MS);
    const shape = this.shapes.at(-1)!;
    const latest = { shape, client: await this.connect(shape, RECOVERY_MS) };
    const { bales, quays } = valueOf(await this.witness(latest)) as Sighting;
    for (const id of COUNTED) this.tallies.check(`bale ${id}'s hits`, Number(bales[id].hits));
    for (const [table, rows] of Object.entries({ bale: bales, quay: quays })) {
      const kept = rows.find(({ id }) => id === KEPT)!;
      for (const column of shape.tallies) this.tallies.check(`${table}.${column}`, Number(kept[column]) - FIRST_TALLY);
    }
    if (this.cursor !== undefined) await this.replayFeed(latest);
  }

  /** The schema goes from one that was asked for to another, in one step. */
  private mapChanged({ schema, partitions }: ClusterMap, previous: ClusterMap): void {
    const { world, dice, faults, setup } = this.stage;
    if (layoutVersion(schema) === layoutVersion(previous.schema)) return;
    const { pending, outcomes } = schema!.layout!;
    if (pending === undefined && outcomes.at(-1)!.failure === null) {
      const [shape] =
        [...this.asked].findLast(([, each]) => isDeepStrictEqual(each.toJSON().tables, schema!.tables)) ?? [];
      demand(shape !== undefined, 'the cluster has a schema that nobody asked for', schema!.tables);
      this.shapes.push(shape!);
      world.reach('a migration takes effect');
    } else {
      demand(isDeepStrictEqual(schema!.tables, previous.schema!.tables), 'part of a migration shows', schema!.tables);
      if (pending === undefined) world.reach('a migration is withdrawn');
    }
    if (pending !== undefined) void this.busy(() => this.race(4));
    if (this.aimedFaults === 0 || !dice.chance(0.4)) return;
    this.aimedFaults--;
    world.reach('a fault strikes in the middle of a migration');
    const keepers = [partitions[0], dice.pick(partitions)].flatMap(({ inSync }) => inSync);
    void this.busy(async () => {
      await world.sleep(setup.latency.typicalMs * dice.spread(0.1, 40));
      if (!faults.isHealed) faults.strike(keepers);
    });
  }

  /** A keyed write is made before it and repeated after it. */
  private async migrate(): Promise<void> {
    const { dice, world } = this.stage;
    this.isMigrating = true;
    const drawn = drawShape(dice, this.shapes.at(-1)!, this.asked.size);
    const shape = { ...drawn, tallies: drawn.tallies.filter((name) => !this.doomed.has(name)) };
    const schema = schemaFromJSON({ format: 1, tables: [...this.others, ...schemaOf(shape).toJSON().tables] });
    this.asked.set(shape, schema);
    if (dice.chance(0.6)) await this.run(this.oldUser(), this.jobs.repair(FIRST_SHAPE));
    const [repeater, { counter, jobFor }] = [this.oldUser(), this.jobs.repeatable()];
    const first = await this.run(repeater, jobFor(FIRST_SHAPE));
    const job: Job = {
      text: `migrate to ${JSON.stringify(shape)}`,
      writes: true,
      isStepwise: true,
      earns: REFUSALS,
      run: ({ grid, options }) => grid.migrate(schema, { ...options, allowDrop: true, renames: renamesTo(shape) }),
    };
    const { outcome } = await this.crew.run(job, this.timeoutMs(), this.operator);
    if (outcome.code === 'OUTCOME_UNKNOWN')
      for (const name of this.shapes.flatMap(({ tallies }) => tallies))
        if (!shape.tallies.includes(name)) this.doomed.add(name);
    const hasShape = isDeepStrictEqual(this.stage.cluster.map.schema!.tables, schema.toJSON().tables);
    if (outcome.code !== 'OUTCOME_UNKNOWN' && outcome.code !== 'UNAVAILABLE')
      demand(hasShape === (outcome.code === 'OK'), `a migration came to ${outcome.code}`, shape);
    this.isMigrating = false;
    const second = await this.run(repeater, jobFor(FIRST_SHAPE));
    const answers = [first, second].filter((deed) => deed.outcome.code === 'OK');
    demand(new Set(answers.map(valueOf)).size < 2, 'a write under one key applied twice', answers);
    this.tallies.note(counter, answers[0] ?? (first.outcome.code === 'OUTCOME_UNKNOWN' ? first : second));
    if (outcome.code !== 'OK') return;
    // Now and then the client that connects is one of an earlier shape.
    const own = dice.chance(0.8) ? shape : dice.pick(this.shapes);
    // This stays the timeout of each read in its transactions, also once the faults have stopped.
    const client = await this.connect(own, Math.max(this.timeoutMs(), 1500)).catch(() => undefined);
    if (client === undefined) return;
    world.reach(own === shape ? 'a client connects with a new schema' : 'a client connects with an older schema');
    this.newcomers.push({ client, shape: own });
    await Promise.all([this.witness({ client, shape: own }), this.race(3)]);
  }

  private async race(count: number): Promise<void> {
    const { world, dice } = this.stage;
    const spanMs = world.network.latency.typicalMs * dice.spread(1, 60);
    const one = async (): Promise<void> => {
      await world.sleep(dice.between(0, spanMs));
      const user = this.newcomers.length > 0 && dice.chance(0.5) ? dice.pick(this.newcomers.slice(-2)) : this.oldUser();
      await (dice.chance(0.12) ? this.witness(user) : this.run(user, this.jobs.draw(user.shape)));
    };
    await Promise.all(Array.from({ length: count }, one));
  }

  private witness(user: User): Promise<Deed> {
    const { shape } = user;
    return this.run(
      user,
      sight(shape, (sighting) => {
        checkRows(shape, sighting);
        if (this.isStill(shape)) checkConstraints(shape, sighting);
      }),
    );
  }

  /** Only a client whose own tables, columns or references may have been dropped is refused for that. */
  private async run({ client, shape }: User, job: Job): Promise<Deed> {
    const earns = [...(job.earns ?? []), 'SCHEMA_MISMATCH', 'INVALID_QUERY'] as const;
    const deed = await this.crew.run({ ...job, earns }, this.timeoutMs(), client);
    const isRefused = deed.outcome.code === 'SCHEMA_MISMATCH' || deed.outcome.code === 'INVALID_QUERY';
    demand(!isRefused || this.hasLost(shape), 'a client that has lost nothing was refused', deed);
    return deed;
  }

  private hasLost(own: Shape): boolean {
    const used = (['labels', 'quayReference', 'tractReference', 'baleReference', 'uniqueSerial'] as const).filter(
      (name) => own[name],
    );
    return this.shapes
      .slice(this.shapes.findIndex((each) => isDeepStrictEqual(each, own)))
      .some((later) => used.some((name) => !later[name]) || own.tallies.some((name) => !later.tallies.includes(name)));
  }

  /** Whether the cluster has had this shape since before any client could connect with it. */
  private isStill(shape: Shape): boolean {
    return this.shapes.indexOf(shape) === this.shapes.length - 1;
  }

  /** The changes since the start, some written before columns were added, must add up to the present rows. */
  private async replayFeed({ client: { grid }, shape }: User): Promise<void> {
    const { bale } = namesIn(shape);
    const wanted = await grid.tables[bale].find({ orderBy: { id: 'asc' }, timeoutMs: RECOVERY_MS });
    const feed = grid.changes({ tables: [bale], after: this.cursor, timeoutMs: RECOVERY_MS });
    const rows: (UntypedRow | undefined)[] = [];
    const reading = (async (): Promise<void> => {
      for await (const { key, row } of feed) rows[key as number] = row;
    })();
    const isLevel = (): boolean => isDeepStrictEqual(rows.filter(Boolean), wanted);
    await Promise.race([reading, this.stage.world.until(isLevel, RECOVERY_MS)]);
    demand(isLevel(), `the feed does not add up to ${JSON.stringify(wanted)}`, rows);
    await feed.close();
  }

  private async settle(): Promise<void> {
    const { world, cluster } = this.stage;
    if (await world.until(() => cluster.map.schema!.layout?.pending === undefined && this.isIdle(), RECOVERY_MS))
      return;
    throw new Violation('recovery', 'a migration never ends');
  }

  private async connect(shape: Shape | undefined, timeoutMs: number): Promise<SimClient> {
    const { world, cluster } = this.stage;
    const { process, host } = world.spawn(`${CLIENT_PREFIX}${world.processes.length}`);
    const options = { schema: shape && schemaOf(shape), timeoutMs, loadSql: openRunner };
    return { process, grid: await connectThrough(host, cluster.urls, options) };
  }

  private oldUser(): User {
    return { client: this.stage.dice.pick(this.stage.cluster.clients), shape: FIRST_SHAPE };
  }

  private timeoutMs(): number {
    const { dice } = this.stage;
    return this.isHealed ? RECOVERY_MS : Math.round(dice.chance(0.1) ? dice.spread(5, 500) : dice.between(1500, 6000));
  }

  private async busy(work: () => Promise<void>): Promise<void> {
    this.crew.open++;
    await work().catch((error: unknown) => this.stage.world.scheduler.fail(error));
    this.crew.open--;
  }
}

function valueOf({ outcome }: Deed): unknown {
  return outcome.code === 'OK' ? outcome.value : undefined;
}
