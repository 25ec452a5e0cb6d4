import { changesOf } from '../checkers/write-evidence.ts';
import type { SimClient } from '../world/cluster.ts';
import type { Dice } from '../world/dice.ts';
import type { World } from '../world/world.ts';
import type { Author, Focus } from './author.ts';
import { type Action, type Call, isRead } from './calls.ts';
import type { Driver } from './driver.ts';
import { rowName } from './rows.ts';
import type { Row } from './tables.ts';

/** Writes to one row that are open or of unknown outcome. Each may double the work of checking the row's history. */
const DOUBTS_PER_ROW = 7;
const IDEMPOTENT_KINDS: ReadonlySet<Action['kind']> = new Set(['insert', 'put', 'upsert', 'update', 'delete']);
/** A write that took this long has probably waited out a failover. */
const DELAYED_MS = 400;
const ECHO_GAP_MS = 30;

/** Calls in bursts, each about one row, so that they race with each other and with whatever fault comes then. */
export class Workload {
  /** A fixed timeout, under which every call must get a definite answer; otherwise each call draws its own. */
  patienceMs: number | undefined = undefined;
  /** Whether acknowledged writes are followed at once by calls that would notice if they had not taken effect. */
  echoes: boolean = false;
  private readonly world: World;
  private readonly dice: Dice;
  private readonly author: Author;
  private readonly driver: Driver;
  private readonly doubts: Map<string, number> = new Map();
  private readonly echoedAt: Map<string, number> = new Map();
  private readonly idempotentShare: number;
  private readonly hastyShare: number;
  private readonly purgeShare: number;
  private readonly largestBurst: number;
  private waiting: number = 0;

  constructor(world: World, dice: Dice, author: Author, driver: Driver) {
    this.world = world;
    this.dice = dice;
    this.author = author;
    this.driver = driver;
    this.idempotentShare = dice.pick([0, 0.1, 0.3]);
    this.hastyShare = dice.pick([0.05, 0.15, 0.5]);
    this.purgeShare = dice.pick([0.1, 0.4, 0.8]);
    this.largestBurst = dice.int(3, 8);
    driver.watchers.add((call) => this.learnFrom(call));
  }

  get isIdle(): boolean {
    return this.waiting === 0 && this.driver.open === 0;
  }

  /** The calls start within a few round trips of now. */
  burst(focus: Focus = this.author.drawFocus()): void {
    const { dice, author } = this;
    const spanMs = this.world.network.latency.typicalMs * dice.spread(2, 60);
    const purge = dice.chance(this.purgeShare) ? author.purge(focus) : [];
    purge.forEach((step, at) =>
      step.forEach((action) => this.launchAfter(((at + dice.fraction()) * spanMs) / 2, action)),
    );
    for (let count = dice.int(2, this.largestBurst); count > 0; count--) {
      this.launchAfter(dice.between(0, spanMs * Math.max(1, purge.length / 2)), author.draw(focus));
    }
  }

  private launchAfter(delayMs: number, action: Action, client?: SimClient): void {
    this.waiting++;
    this.world.scheduler.after(delayMs, () => {
      this.waiting--;
      this.launch(action, client);
    });
  }

  private launch(action: Action, client: SimClient | undefined): void {
    const { dice, driver, patienceMs } = this;
    const rows = rowsWritten(action);
    if (rows.some((row) => (this.doubts.get(row) ?? 0) >= DOUBTS_PER_ROW)) return;
    this.countDoubts(rows, 1);
    const timeoutMs =
      patienceMs ?? Math.round(dice.chance(this.hastyShare) ? dice.spread(5, 500) : dice.between(1000, 6000));
    const idempotent =
      patienceMs === undefined && IDEMPOTENT_KINDS.has(action.kind) && dice.chance(this.idempotentShare);
    void (idempotent ? driver.callIdempotent(action, timeoutMs) : driver.call(action, timeoutMs, client));
  }

  private learnFrom(call: Call): void {
    const { action, outcome } = call;
    if (outcome.code !== 'OUTCOME_UNKNOWN') this.countDoubts(rowsWritten(action), -1);
    if (outcome.code !== 'OK' || !('row' in action) || action.kind === 'delete') return;
    const row = outcome.value as Row;
    this.author.lastTags.set(rowName(action.table, row), row.tag as number);
    if (this.echoes) this.echo(call, row);
  }

  private echo({ action: { table }, start, end, client: writer }: Call, row: Row): void {
    const { dice } = this;
    const name = rowName(table, row);
    const delayed = end - start > DELAYED_MS;
    if (!(delayed || dice.chance(0.4)) || end < (this.echoedAt.get(name) ?? 0) + ECHO_GAP_MS) return;
    this.echoedAt.set(name, end);
    // Another client may still trust the old leader, and does not carry the write's stamp.
    const others = this.driver.clients.filter(({ process }) => process.machine !== writer);
    for (const client of delayed ? others : [dice.pick(others)]) {
      this.launchAfter(0.01, this.author.witness(table, row), client);
    }
    if (table.role === 'counters' && dice.chance(0.4))
      this.launchAfter(0.01, this.author.sequel(table, row), dice.pick(others));
  }

  private countDoubts(rows: readonly string[], change: number): void {
    for (const row of rows) this.doubts.set(row, Math.max(0, (this.doubts.get(row) ?? 0) + change));
  }
}

function rowsWritten(action: Action): string[] {
  return isRead(action) ? [] : changesOf(action).map(({ table, key }) => rowName(table, key));
}
