import { changesOf } from '../checkers/write-evidence.ts';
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

/** Calls in bursts, each about one row, so that they race with each other and with whatever fault comes then. */
export class Workload {
  /** A fixed timeout, under which every call must get a definite answer; otherwise each call draws its own. */
  patienceMs: number | undefined = undefined;
  private readonly world: World;
  private readonly dice: Dice;
  private readonly author: Author;
  private readonly driver: Driver;
  private readonly doubts: Map<string, number> = new Map();
  private readonly idempotentShare: number;
  private readonly largestBurst: number;
  private waiting: number = 0;

  constructor(world: World, dice: Dice, author: Author, driver: Driver) {
    this.world = world;
    this.dice = dice;
    this.author = author;
    this.driver = driver;
    this.idempotentShare = dice.pick([0, 0.1, 0.3]);
    this.largestBurst = dice.int(4, 12);
    driver.watchers.add((call) => this.learnFrom(call));
  }

  get isIdle(): boolean {
    return this.waiting === 0 && this.driver.open === 0;
  }

  /** The calls start within a few round trips of now. */
  burst(focus: Focus = this.author.drawFocus()): void {
    const { dice } = this;
    const spanMs = this.world.network.latency.typicalMs * dice.spread(2, 30);
    for (let count = dice.int(2, this.largestBurst); count > 0; count--) {
      this.waiting++;
      this.world.scheduler.after(dice.between(0, spanMs), () => {
        this.waiting--;
        this.launch(this.author.draw(focus));
      });
    }
  }

  private launch(action: Action): void {
    const rows = rowsWritten(action);
    if (rows.some((row) => (this.doubts.get(row) ?? 0) >= DOUBTS_PER_ROW)) return;
    this.countDoubts(rows, 1);
    const timeoutMs =
      this.patienceMs ?? Math.round(this.dice.chance(0.15) ? this.dice.spread(5, 500) : this.dice.between(1000, 5000));
    const idempotent =
      this.patienceMs === undefined && IDEMPOTENT_KINDS.has(action.kind) && this.dice.chance(this.idempotentShare);
    void (idempotent ? this.driver.callIdempotent(action, timeoutMs) : this.driver.call(action, timeoutMs));
  }

  private learnFrom({ action, outcome }: Call): void {
    if (outcome.code !== 'OUTCOME_UNKNOWN') this.countDoubts(rowsWritten(action), -1);
    if (outcome.code === 'OK' && 'row' in action && action.kind !== 'delete') {
      this.author.lastTags.set(rowName(action.table, action.row), (outcome.value as Row).tag as number);
    }
  }

  private countDoubts(rows: readonly string[], change: number): void {
    for (const row of rows) this.doubts.set(row, Math.max(0, (this.doubts.get(row) ?? 0) + change));
  }
}

function rowsWritten(action: Action): string[] {
  return isRead(action) ? [] : changesOf(action).map(({ table, key }) => rowName(table, key));
}
