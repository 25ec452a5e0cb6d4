import { deepStrictEqual, ok } from 'node:assert';
import { isDeepStrictEqual } from 'node:util';
import { expect } from 'chai';
import { compilePlan } from '../../src/engine/compile.ts';
import type { Gate, Reach } from '../../src/engine/contract.ts';
import type { GroupsPlan, RowsPlan } from '../../src/plan/plan.ts';
import { type Cells, pickCells } from '../../src/schema/cell.ts';
import type { TableModel } from '../../src/schema/model.ts';
import type { Rows } from '../../src/storage/rows.ts';
import type { Segment } from '../../src/storage/segment.ts';
import { answerOf, describeCase, OPEN_GATE } from './answers.ts';
import { compareOrder, Naive } from './naive.ts';
import { own, PlanDrawer } from './random-plans.ts';
import { Dice, randomRow, randomWorld, randomWrite } from './random-rows.ts';
import { nameOf, type Tables, type World } from './world.ts';

const WORLDS = Number(process.env.ENGINE_WORLDS ?? 4);
const PLANS_PER_WORLD = 50;

/** Turns away rows that reach a copy which holds only its key, and for a while some others too. */
class FickleGate implements Gate {
  /** The tables at the start and after each pause. */
  readonly states: Tables[] = [];
  private readonly stripped = new Map<string, [TableModel, Cells]>();
  private readonly dice: Dice;
  private readonly world: World;
  private readonly table: TableModel;
  private readonly reach: Reach;
  private isMoody: boolean;
  private hasRefused = false;

  constructor(dice: Dice, world: World, table: TableModel, reach: Reach) {
    [this.dice, this.world, this.table, this.reach] = [dice, world, table, reach];
    this.isMoody = !dice.oneIn(6);
    this.disturb();
  }

  admitsRow(segment: Segment, slot: number): boolean {
    const admits = this.isWhole(segment, slot, segment.partition, this.reach) && !(this.isMoody && this.dice.oneIn(2));
    this.hasRefused ||= !admits;
    return admits;
  }

  admitsSegment(segment: Segment): boolean {
    return !this.isMoody && segment.liveSlots().every((slot) => this.admitsRow(segment, slot));
  }

  admitsAll(): boolean {
    return this.table.kind === 'fact' && !this.isMoody && this.stripped.size === 0;
  }

  paused(pause: string): void {
    ok(pause === 'blocked' ? this.hasRefused : !this.hasRefused, 'a run is blocked just when the gate refused');
    this.restore();
    this.hasRefused = false;
    this.isMoody = this.states.length < 4;
    for (let count = 0; count < 6 && this.states.length < 6; count++) this.write();
    this.disturb();
  }

  restore(): void {
    for (const [table, row] of this.stripped.values()) this.world.setCopy(table, row);
    this.stripped.clear();
  }

  private write(): void {
    const { dice, world, table } = this;
    if (dice.oneIn(8)) world.put(table, randomRow(dice, world, table, true));
    else randomWrite(dice, world, dice.oneIn(3) ? undefined : table);
  }

  private disturb(): void {
    if (this.states.length < 6) this.states.push(this.world.tables.map((rows) => new Map(rows)));
    for (let count = 0; count < 3 && this.isMoody; count++) {
      const table = this.world.table(this.dice.pick(['region', 'customer', 'product']));
      const row = this.dice.pick([...this.world.tables[table.index].values()]);
      this.stripped.set(`${table.name} ${this.world.stripCopy(table, row)}`, [table, row]);
    }
  }

  private isWhole(rows: Rows, slot: number, partition: number, { parents, children }: Reach): boolean {
    for (const { reference, next } of parents) {
      const parent = rows.links[reference.index].values[slot];
      if (parent === 0) continue;
      if (this.stripped.has(`${reference.to.name} ${parent}`)) return false;
      if (!this.isWhole(this.world.linked(reference.to, partition), parent, partition, next)) return false;
    }
    for (const { reference, next } of children) {
      const segment = this.world.linked(reference.from, partition) as Segment;
      let child = (rows as Segment).firstChild[reference.referrerIndex].values[slot];
      for (; child !== 0; child = segment.siblings[reference.index]!.next.values[child]) {
        if (!this.isWhole(segment, child, partition, next)) return false;
      }
    }
    return true;
  }
}

/** For each state, the rows that pass by the name of their key, and how to read them. */
function passingIn(states: Tables[], table: TableModel, plan: RowsPlan | GroupsPlan, drawer: PlanDrawer) {
  return states.map((tables) => {
    const naive = new Naive(tables, drawer.params);
    return {
      naive,
      rows: new Map(naive.passing(table, plan.where).map((row) => [nameOf(pickCells(row, table.key)), row])),
    };
  });
}

function checkCase(seed: number, world: World): number {
  const dice = new Dice(seed);
  const table = world.table(dice.pick(['customer', 'order', 'order', 'line', 'line', 'parcel']));
  const drawer = new PlanDrawer(dice, world);
  const plan: RowsPlan | GroupsPlan = dice.oneIn(4)
    ? { ...drawer.groups(table), groupBy: table.key.map(own), measures: [{ kind: 'count' }] }
    : { ...drawer.rows(table), sendOrder: true };
  const compiled = compilePlan(world.store, plan);
  const gate = new FickleGate(dice, world, table, compiled.reach);
  // A row that is deleted and put back was not there throughout.
  const removed = new Set<string>();
  const remove = world.remove.bind(world);
  world.remove = (from, row) => {
    if (from === table) removed.add(nameOf(pickCells(row, table.key)));
    remove(from, row);
  };
  try {
    const onPause = (pause: string) => gate.paused(pause);
    const answer = answerOf(compiled, plan, { partitions: world.partitions, params: drawer.params, gate, onPause });
    const states = passingIn(gate.states, table, plan, drawer);
    const names: string[] =
      plan.kind === 'rows'
        ? answer[0].map(({ key }: { key: Cells }) => nameOf(key))
        : answer.map((group: Cells) => nameOf(group.slice(0, -1)));
    const answered = new Set(names);
    deepStrictEqual(answered.size, names.length, 'no row comes twice');
    const missed = [...states[0].rows.keys()].filter(
      (name) => !answered.has(name) && !removed.has(name) && states.every(({ rows }) => rows.has(name)),
    );
    if (plan.kind === 'groups') {
      deepStrictEqual(missed, []);
      ok(
        answer.every((group: Cells) => group.at(-1) === 1),
        'no row counts twice',
      );
      ok(names.every((name) => states.some(({ rows }) => rows.has(name))));
      return gate.states.length - 1;
    }
    const width = plan.orderBy.length;
    const orders: Cells[] = names.map((_, at) => answer[1].slice(at * width, (at + 1) * width));
    names.forEach((name, at) => {
      const isAsIn = ({ naive, rows }: (typeof states)[number]) =>
        rows.has(name) &&
        isDeepStrictEqual(naive.record(table, rows.get(name)!, plan.fields), answer[0][at]) &&
        isDeepStrictEqual(naive.orderCells(table, rows.get(name)!, plan), orders[at]);
      ok(states.some(isAsIn), `${name} is as it was at one moment when it passed`);
      ok(at === 0 || compareOrder(plan, orders[at - 1], orders[at]) <= 0, 'rows are in order');
    });
    const limit = plan.limit === undefined ? Infinity : (drawer.params[plan.limit] as number);
    const runOf = (cells: Cells) => nameOf(cells.slice(0, plan.limitWithin ?? 0));
    const runs = orders.map(runOf);
    for (const name of missed) {
      const isBeatenIn = ({ naive, rows }: (typeof states)[number]) => {
        const cells = naive.orderCells(table, rows.get(name)!, plan);
        const run = runOf(cells);
        return orders.filter((order, at) => runs[at] === run && compareOrder(plan, order, cells) <= 0).length >= limit;
      };
      ok(states.some(isBeatenIn), `${name} is left out only for rows that came before it`);
    }
    return gate.states.length - 1;
  } catch (cause) {
    throw new Error(describeCase(seed, plan, drawer.params), { cause });
  } finally {
    gate.restore();
    world.remove = remove;
    ok(world.store.tables[table.index].segments.every((segment) => (segment?.watchers.length ?? 0) === 0));
  }
}

describe('a run that pauses', () => {
  it('meets each row once, and only while it is admitted, whatever is written meanwhile', function () {
    this.timeout(WORLDS * 15_000);
    let pauses = 0;
    for (let worldSeed = 0; worldSeed < WORLDS; worldSeed++) {
      const world = randomWorld(worldSeed, worldSeed % 5 !== 2);
      for (let count = 0; count < PLANS_PER_WORLD; count++)
        pauses += checkCase(worldSeed * PLANS_PER_WORLD + count, world);
    }
    expect(pauses).to.be.above(WORLDS * PLANS_PER_WORLD);
  });

  it('stops watching its segments when it is abandoned', () => {
    const world = randomWorld(3, false);
    const table = world.table('order');
    const gate = { ...OPEN_GATE, admitsAll: () => false, admitsSegment: () => false, admitsRow: () => false };
    const run = compilePlan(world.store, { kind: 'rows', table: table.index, orderBy: [], fields: [] }).run(
      world.partitions,
      [],
      gate,
    );
    const watchers = () => world.store.tables[table.index].segments.flatMap((segment) => segment?.watchers ?? []);
    expect(run.next().value).to.equal('blocked');
    expect(watchers()).to.not.have.length(0);
    run.return(undefined as never);
    expect(watchers()).to.have.length(0);
  });
});
