import { CEILING_LEAD_MS } from '../../../src/node/analytics/promises.ts';
import type { TableModel } from '../../../src/schema/model.ts';
import { RECOVERY_MS } from '../../audit.ts';
import { orphaned } from '../../checkers/losses.ts';
import { attemptIn } from '../../workload/attempt.ts';
import type { Outcome } from '../../workload/calls.ts';
import { definitionOf, makeTable, numbered, type Table } from '../../workload/tables.ts';
import type { SimClient } from '../../world/cluster.ts';
import { Violation } from '../../world/violation.ts';
import { TABLES as CATALOGUE } from '../datasets/catalogue.ts';
import type { Activity, Burst, Feature, Stage } from '../feature.ts';
import { Deals } from '../live/deals.ts';
import { Chronicle } from './chronicle.ts';
import { Fleet } from './fleet.ts';
import { drawnQuestion, type Question, sqlQuestion, together, wholeQuestion } from './questions.ts';

const TIMEOUT_MS = 4000;
const UNANSWERED = ['UNAVAILABLE', 'CONFLICT'];
/** With no fault: a tick between questions, and the slowest round trips. */
const MOST_CALM_LAG_MS = 1000;
const REFUSAL_MS = 1000;
const SMALL_TAILS = { mostTailBytes: 1000, pieceBytes: 700 };

export const ANALYTICS: Feature = { name: 'analytics', share: 0.1, join: (stage) => new Reporting(stage) };

/** A member that restarts on its disk may begin with its stamps ahead of every wall clock. */
function allowForCeilings({ world, cluster }: Stage): void {
  const { process: ahead } = world.spawn('ceilings');
  cluster.mapWatchers.add(({ isDurable }) => {
    const leads = world.processes.filter((each) => each !== ahead).map(({ greatestLeadMs }) => greatestLeadMs);
    if (isDurable) ahead.greatestLeadMs = Math.max(...leads) + CEILING_LEAD_MS;
  });
}

/** Analytics nodes that come and go, and readers whose every answer is compared with the cluster at its stamp. */
class Reporting implements Activity {
  readonly tables: Activity['tables'];
  calls: number = 0;
  private readonly stage: Stage;
  private readonly deals: Deals;
  private readonly beacon: Table = makeTable('beacon', 'fact', numbered(1));
  private readonly fleet: Fleet;
  private readonly chronicle: Chronicle;
  private readonly shapeSeeds: readonly number[];
  private readonly hasSmallTails: boolean;
  private models: readonly TableModel[] = [];
  /** A grid tells only its last read's stamp, so each makes one at a time. */
  private readonly turns: Map<SimClient, Promise<unknown>> = new Map();
  private readonly lastStamps: Map<SimClient, number> = new Map();
  private open: number = 0;
  private isCalm: boolean = false;
  private isJudgedAtEnd: boolean = false;

  constructor(stage: Stage) {
    const { dice } = stage;
    this.stage = stage;
    this.deals = new Deals(dice.fork(), 'past');
    this.tables = Object.fromEntries(
      [...this.deals.tables, this.beacon].map((table) => [table.name, definitionOf(table)]),
    );
    this.fleet = new Fleet(stage);
    this.chronicle = new Chronicle(stage);
    this.shapeSeeds = Array.from({ length: 3 }, () => dice.int(0, 2 ** 30));
    this.hasSmallTails = dice.chance(0.3);
    allowForCeilings(stage);
  }

  async start(): Promise<void> {
    const { stage, fleet } = this;
    const { world, cluster, dice, setup } = stage;
    const [{ grid }] = cluster.clients;
    await this.deals.load(grid, RECOVERY_MS);
    this.models = grid.schema.model.tables;
    // A change feed has the rows of whole segments put in the log, which would hide it if a node missed the segments.
    this.isJudgedAtEnd = Object.keys(CATALOGUE).every((name) => name in grid.tables) && dice.chance(0.5);
    await this.chronicle.start(this.known, this.models, !this.isJudgedAtEnd);
    for (let count = dice.pick([1, 2, 2, 3]); count > 0; count--) fleet.start();
    if (dice.chance(0.8)) await this.awaitFleet();
    for (let count = Math.min(setup.faults, dice.int(0, 4)); count > 0; count--)
      world.scheduler.after(dice.between(0, setup.durationMs), () => fleet.strike());
  }

  drawBurst(): Burst {
    const { cluster, dice } = this.stage;
    return { launch: () => this.burst(), suspects: () => dice.pick(cluster.map.partitions).inSync };
  }

  isIdle(): boolean {
    return this.open === 0;
  }

  /** Now, since a node that is later left without memory drops the changes that it keeps. */
  healed(): Promise<void> {
    this.check();
    return Promise.resolve();
  }

  /** With no fault every read is answered, and once the nodes have left, refused at once. */
  async finish(): Promise<void> {
    const { world, cluster, dice } = this.stage;
    const { fleet } = this;
    await world.until(() => fleet.running.every(({ node }) => !node.isDraining), RECOVERY_MS);
    if (fleet.running.length === 0) fleet.start();
    await this.awaitFleet();
    this.isCalm = true;
    await this.chronicle.record();
    const [client] = cluster.clients;
    await this.followBeacon(client);
    for (const model of this.isJudgedAtEnd ? this.models : dice.some(this.models, 0.5))
      await this.read(client, wholeQuestion(model, this.chronicle.tables, undefined, false));
    const lag = await this.call(client, 'the lag', () => client.grid.analytics.lag());
    if (lag.code === 'OK' && (lag.value as { lagMs: number }).lagMs > MOST_CALM_LAG_MS)
      throw new Violation('analytics', `with no fault, the lag is ${JSON.stringify(lag.value)}`);
    for (const analyst of fleet.running) fleet.drain(analyst);
    await world.until(() => fleet.running.length === 0, RECOVERY_MS);
    await this.awaitFleet();
    const { code } = await attemptIn(
      world,
      client.process,
      REFUSAL_MS,
      () => 'a read with no analytics node',
      () => client.grid.analytics.tables.beacon.count({ timeoutMs: RECOVERY_MS }),
    );
    if (code !== 'UNAVAILABLE') throw new Violation('analytics', `with no analytics node, a read came to ${code}`);
  }

  async inspect(): Promise<void> {
    const { world, cluster } = this.stage;
    const isClear = (): boolean =>
      cluster.nodes.every(({ node }) => node.replicas!.every(({ tail }) => tail === undefined));
    if (!(await world.until(isClear, RECOVERY_MS)))
      throw new Violation('analytics', 'a member keeps entries for nobody');
  }

  check(): void {
    if (orphaned(this.stage.cluster).length > 0) this.stage.world.reach('analytics reads are checked after a loss');
    this.chronicle.check();
  }

  private get known(): Table[] {
    return [...this.deals.tables, ...this.stage.tables];
  }

  private async awaitFleet(): Promise<void> {
    if (await this.stage.world.until(() => this.fleet.isReady, RECOVERY_MS, 50)) return;
    throw new Violation(
      'analytics',
      `the nodes do not become ready: ${JSON.stringify(this.stage.cluster.map.analytics)}`,
    );
  }

  private burst(): void {
    const { cluster, dice, setup } = this.stage;
    if (this.hasSmallTails)
      for (const { node } of cluster.nodes) if (node.serving) Object.assign(node.serving.feeder, SMALL_TAILS);
    // Over a few of the nodes' rounds, so that some round falls among the writes.
    const spanMs = dice.pick([setup.latency.typicalMs * 8, 200]);
    for (let count = dice.int(3, 7); count > 0; count--) {
      const [{ process, grid }, write] = [dice.pick(cluster.clients), this.deals.drawCall(TIMEOUT_MS)];
      this.soon(spanMs, () =>
        attemptIn(
          this.stage.world,
          process,
          Infinity,
          () => 'a write',
          () => write(grid),
        ),
      );
    }
    for (let count = dice.int(2, 5); count > 0; count--) {
      const client = dice.pick(cluster.clients);
      const question = dice.chance(0.15)
        ? together([this.drawQuestion(), this.drawQuestion()], client.grid)
        : this.drawQuestion();
      const step = dice.chance(0.1) ? () => this.followBeacon(client) : () => this.read(client, question);
      this.soon(spanMs + 150, () => this.inTurn(client, step));
    }
  }

  private drawQuestion(): Question {
    const { dice } = this.stage;
    const { chronicle, deals } = this;
    if (dice.chance(0.05)) return sqlQuestion(dice.pick(deals.tables));
    if (dice.chance(0.35)) return drawnQuestion(dice.pick(this.shapeSeeds), dice, deals.tables);
    const isOwn = dice.chance(0.5);
    const table = dice.pick(isOwn ? deals.tables : chronicle.tables);
    const rows = [...chronicle.first.get(table)!.values()];
    const row = rows.length > 0 && dice.chance(0.25) ? dice.pick(rows) : undefined;
    return wholeQuestion(this.models[chronicle.tables.indexOf(table)], chronicle.tables, row, dice.chance(0.2));
  }

  private soon(withinMs: number, step: () => Promise<unknown>): void {
    const { world, dice } = this.stage;
    this.open++;
    this.calls++;
    world
      .sleep(dice.between(0, withinMs))
      .then(step)
      .then(
        () => this.open--,
        (error: unknown) => world.scheduler.fail(error),
      );
  }

  private inTurn(client: SimClient, step: () => Promise<unknown>): Promise<unknown> {
    const turn = (this.turns.get(client) ?? Promise.resolve()).then(step);
    this.turns.set(client, turn);
    return turn;
  }

  private async read(client: SimClient, question: Question): Promise<void> {
    const { analytics } = client.grid;
    const { world } = this.stage;
    const outcome = await this.call(client, question.text, async (options) => {
      const answer = await question.ask(analytics, options);
      const { stamp } = analytics.lastRead!;
      if (stamp < (this.lastStamps.get(client) ?? 0))
        throw new Violation('analytics', `a client went back to ${stamp}`);
      this.lastStamps.set(client, stamp);
      this.chronicle.add(question, stamp, answer);
    });
    world.reach(outcome.code === 'OK' ? 'an analytics read is answered' : 'an analytics read is refused');
  }

  /** After `catchUp`, a client sees what it wrote before. */
  private followBeacon(client: SimClient): Promise<Outcome> {
    const { tables, analytics } = client.grid;
    const row = { id: this.stage.cluster.clients.indexOf(client), tag: ++this.calls, n: 0 };
    return this.call(client, 'catching up', async (options) => {
      if (!(await tables.beacon.put(row, options).catch(() => undefined))) return;
      await analytics.catchUp(options);
      const seen = await analytics.tables.beacon.get(row.id, options);
      // An earlier put of unknown outcome may land after this one, but the row cannot be missing.
      const stored = seen?.tag === row.tag ? seen : await tables.beacon.get(row.id, options);
      if (seen === undefined || stored?.tag !== seen.tag)
        throw new Violation('analytics', `after catching up, ${JSON.stringify(row)} read as ${JSON.stringify(seen)}`);
    });
  }

  private async call(
    { process }: SimClient,
    text: string,
    call: (options: { readonly timeoutMs: number }) => Promise<unknown>,
  ): Promise<Outcome> {
    const { world, dice } = this.stage;
    const timeoutMs = this.isCalm ? RECOVERY_MS : dice.spread(300, 2000);
    const outcome = await attemptIn(
      world,
      process,
      Infinity,
      () => text,
      () => call({ timeoutMs }),
    );
    world.trace.print?.(`${process.machine} reads ${text} from analytics: ${JSON.stringify(outcome)}`);
    if (outcome.code === 'OK' || (!this.isCalm && UNANSWERED.includes(outcome.code))) return outcome;
    throw new Violation(
      'analytics',
      `${text}${this.isCalm ? ', with no fault,' : ''} came to ${JSON.stringify(outcome)}`,
    );
  }
}
