import { isDeepStrictEqual } from 'node:util';
import { RECOVERY_MS } from '../../audit.ts';
import { attemptIn } from '../../workload/attempt.ts';
import { definitionOf, type Row, type Table } from '../../workload/tables.ts';
import { oneLine } from '../../world/describe-frame.ts';
import { Violation } from '../../world/violation.ts';
import type { Activity, Burst, Feature, Stage } from '../feature.ts';
import { Deals } from './deals.ts';
import { Follower } from './follower.ts';
import { drawQuery, keyText, type State } from './queries.ts';
import { Subscriber } from './subscriber.ts';
import { Timeline, withWrites, writesIn } from './timeline.ts';

const TIMEOUT_MS = 3000;
const DRAINING_SPELLS = 20;

export const LIVE: Feature = { name: 'live', share: 0.04, join: (stage) => new Watching(stage) };

class Watching implements Activity {
  readonly tables: Readonly<Record<string, unknown>>;
  calls: number = 0;
  private readonly stage: Stage;
  private readonly deals: Deals;
  private readonly watched: readonly Table[];
  private readonly follower: Follower;
  private readonly subscribers: Subscriber[] = [];
  private readonly shapeSeeds: readonly number[];
  private first: State = new Map();
  private open: number = 0;

  constructor(stage: Stage) {
    const { dice, cluster, tables } = stage;
    this.stage = stage;
    this.deals = new Deals(dice.fork());
    this.tables = Object.fromEntries(this.deals.tables.map((table) => [table.name, definitionOf(table)]));
    this.watched = [...this.deals.tables, ...tables.filter(({ ballast }) => ballast === undefined)];
    this.follower = new Follower(cluster, dice.fork(), this.watched);
    this.shapeSeeds = Array.from({ length: 4 }, () => dice.int(0, 2 ** 30));
  }

  async start(): Promise<void> {
    await this.deals.load(this.stage.cluster.clients[0].grid, RECOVERY_MS);
    await this.follower.start();
    this.first = await this.readTables();
    for (let count = 0; count < 5; count++) this.subscribe();
  }

  drawBurst(): Burst {
    const { cluster, dice } = this.stage;
    return { launch: () => this.burst(), suspects: () => dice.pick(cluster.map.partitions).inSync };
  }

  isIdle(): boolean {
    return this.open === 0 && !this.follower.isReading;
  }

  async finish(): Promise<void> {
    const { world, cluster } = this.stage;
    const open = this.subscribers.filter(({ isOpen }) => isOpen);
    await Promise.all(open.map((subscriber) => subscriber.checkEnd()));
    // Now every stream is up, so only they can bring these writes.
    for (let count = 0; count < 8; count++) this.write();
    await world.until(() => this.isIdle(), RECOVERY_MS);
    await Promise.all(open.map((subscriber) => subscriber.checkEnd()));
    for (const subscriber of open) subscriber.close();
    await this.checkFeed();
    const isUnwatched = (): boolean => [...world.network.endpoints].every(({ other }) => !other.isLive);
    if (!(await world.until(isUnwatched, RECOVERY_MS, 200)))
      throw new Violation('live', 'a node keeps a socket that nobody watches');
    const timeline = new Timeline(this.first, writesIn(cluster, this.watched));
    for (const subscriber of this.subscribers) subscriber.checkShowings(timeline);
  }

  private subscribe(): void {
    const { cluster, dice } = this.stage;
    const seed = dice.pick(this.shapeSeeds);
    const query = drawQuery(seed, dice, seed % 4 === 0 ? this.watched : this.deals.tables);
    this.subscribers.push(new Subscriber(cluster, dice.pick(cluster.clients), query));
  }

  private burst(): void {
    const { dice, setup } = this.stage;
    for (let count = dice.int(3, 8); count > 0; count--) this.write();
    if (dice.chance(0.3)) void this.follower.read(dice.spread(setup.latency.typicalMs * 4, 200), true);
    if (!dice.chance(0.1)) return;
    dice.pick(this.subscribers.filter(({ isOpen }) => isOpen)).close();
    this.subscribe();
  }

  private write(): void {
    const { world, cluster, dice, setup } = this.stage;
    const [{ process, grid }, call] = [dice.pick(cluster.clients), this.deals.drawCall(TIMEOUT_MS)];
    this.open++;
    this.calls++;
    void world
      .sleep(dice.between(0, setup.latency.typicalMs * 8))
      .then(() =>
        attemptIn(
          world,
          process,
          Infinity,
          () => 'a watched write',
          () => call(grid),
        ),
      )
      .then(() => this.open--);
  }

  /** Rows may still expire meanwhile, so it has several tries. */
  private async checkFeed(): Promise<void> {
    const { follower, stage, watched } = this;
    let violation: Violation | undefined;
    for (let spell = 0; spell < DRAINING_SPELLS; spell++) {
      await follower.read(40 * stage.setup.latency.typicalMs * (spell + 1), false);
      const [rebuilt, stored] = [withWrites(this.first, follower.changes), await this.readTables()];
      const wrong = watched.find((table) => !isDeepStrictEqual(rebuilt.get(table), stored.get(table)));
      violation = follower.differenceFrom(writesIn(stage.cluster, watched));
      violation ??= wrong && new Violation('live', `the feed rebuilds ${wrong.name} as ${oneLine(rebuilt.get(wrong))}`);
      if (violation === undefined) return;
    }
    throw violation;
  }

  private async readTables(): Promise<State> {
    const { tables } = this.stage.cluster.clients[0].grid;
    const read = async (table: Table): Promise<readonly [Table, Map<string, Row>]> => {
      const rows = (await tables[table.name].find({ timeoutMs: RECOVERY_MS })) as Row[];
      return [table, new Map(rows.map((row) => [keyText(table.key, row), row]))];
    };
    return new Map(await Promise.all(this.watched.map(read)));
  }
}
