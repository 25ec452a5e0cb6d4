import { deepStrictEqual } from 'node:assert';
import { expect } from 'chai';
import { compilePlan } from '../../src/engine/compile.ts';
import type { Answering } from '../../src/engine/contract.ts';
import type { Expression, GroupsPlan, Plan } from '../../src/plan/plan.ts';
import { pickCells } from '../../src/schema/cell.ts';
import { Overlay } from '../../src/storage/overlay.ts';
import { Viewpoint } from '../../src/storage/viewpoint.ts';
import { decodeAnswer, describeCase } from './answers.ts';
import { expectGroups, expectRows } from './expected.ts';
import { FickleNode, SteadyNode, writeSome } from './fickle-node.ts';
import { Naive } from './naive.ts';
import { PlanDrawer } from './random-plans.ts';
import { Dice, randomWorld } from './random-rows.ts';
import { nameOf, type Tables, type World } from './world.ts';

const WORLDS = Number(process.env.ENGINE_WORLDS ?? 4);
const PLANS_PER_WORLD = 25;

type Kind = 'pinned' | 'rewound' | 'overlaid' | 'asOf';

const copyOf = (world: World): Tables => world.tables.map((rows) => new Map(rows));

/** The writes that would take the world back to an earlier state. */
function overlaysFor(world: World, wanted: Tables): (Overlay | undefined)[] {
  return world.store.schema.tables.map((table) => {
    const [stored, rows] = [world.tables[table.index], wanted[table.index]];
    const puts = [...rows].filter(([name, row]) => stored.get(name) !== row).map(([, row]) => row);
    const deletes = [...stored].filter(([name]) => !rows.has(name)).map(([, row]) => pickCells(row, table.key));
    return puts.length + deletes.length > 0 ? new Overlay(table, puts, deletes, world.partitions.length) : undefined;
  });
}

/** Every row then reaches a customer, its region and that region's parent. */
function throughDimensions(world: World, plan: GroupsPlan): GroupsPlan {
  const column = world.table('region').columns.findIndex(({ name }) => name === 'name');
  const key: Expression = { kind: 'column', path: [0, 0, 0], column };
  return { ...plan, where: plan.groupBy.length === 1 ? plan.where : undefined, groupBy: [key, ...plan.groupBy] };
}

function checkCase(seed: number, world: World, kind: Kind): number {
  const { store } = world;
  const dice = new Dice(seed);
  const isRewound = kind === 'rewound';
  const table = world.table(isRewound ? 'order' : dice.pick(['customer', 'order', 'order', 'line', 'line', 'parcel']));
  const drawer = new PlanDrawer(dice, world);
  const drawn: Plan = isRewound
    ? throughDimensions(world, drawer.groups(table))
    : dice.oneIn(3)
      ? drawer.groups(table)
      : drawer.rows(table);
  // The model knows no stamps.
  const plan =
    drawn.kind === 'rows' ? { ...drawn, fields: drawn.fields.filter((field) => field.kind !== 'stamp') } : drawn;
  const { params } = drawer;
  const compiled = compilePlan(store, plan);

  const [wanted, wantedAt] = [copyOf(world), world.stamp];
  if (kind === 'overlaid' || kind === 'asOf') writeSome(dice, world, table, dice.below(30));
  const [began, atHomes] = [world.stamp, kind === 'asOf' ? wanted : copyOf(world)];
  const overlays = kind === 'overlaid' ? overlaysFor(world, wanted) : undefined;
  const viewpoint = new Viewpoint(store, kind === 'asOf' ? wantedAt : began, began, overlays);
  const pin = store.keeper.pin(began, began);
  writeSome(dice, world, isRewound ? world.table(dice.pick(['region', 'customer'])) : table, dice.pick([0, 2, 30]));

  const node = new (isRewound ? SteadyNode : FickleNode)(dice, world, compiled, viewpoint, atHomes);
  const finish = (run: Answering) => {
    let step = run.next();
    for (; step.done !== true; step = run.next()) node.paused(step.value);
    return decodeAnswer(plan, step.value);
  };
  try {
    const naive = new Naive(wanted, params);
    const rows = [...wanted[table.index].values()];
    const answer = finish(compiled.run(world.partitions, params, node, node));
    if (plan.kind === 'groups') expectGroups(naive, table, rows, plan, answer);
    if (plan.kind === 'groups') return node.pauses;
    expectRows(naive, table, rows, plan, answer);

    const [now, then] = [world.tables[table.index], wanted[table.index]];
    const changed = [...then, ...now].filter(([name]) => now.get(name) !== then.get(name)).map(([, row]) => row);
    const asked = [...changed, ...dice.list(10, () => dice.pick(rows))];
    const keys = asked.map((row) => pickCells(row, table.key));
    const partitions = asked.map((row) => world.partitionOf(table, row));
    const expected = keys.map((key) => {
      const [row] = naive.passing(table, plan.where, then.has(nameOf(key)) ? [then.get(nameOf(key))!] : []);
      return row === undefined ? null : naive.record(table, row, plan.fields);
    });
    deepStrictEqual(finish(compiled.fetch(partitions, keys, params, node, node)), expected);
    return node.pauses;
  } catch (cause) {
    throw new Error(describeCase(seed, plan, params), { cause });
  } finally {
    node.restore();
    store.keeper.release(pin);
    deepStrictEqual(store.keeper.bytes, 0);
  }
}

describe('a run that pauses while rows are written', () => {
  const claims: Record<Kind, string> = {
    pinned: 'answers for the rows as they were at its stamp',
    rewound: 'groups by copies as they were at its stamp',
    overlaid: "shows an overlay's writes as if they had been made",
    asOf: 'answers for an earlier time from the history',
  };
  for (const [kind, claim] of Object.entries(claims)) {
    it(claim, function () {
      this.timeout(WORLDS * 15_000);
      let pauses = 0;
      for (let worldSeed = 0; worldSeed < WORLDS; worldSeed++) {
        const world = randomWorld(worldSeed, worldSeed % 5 !== 2, kind === 'asOf');
        for (let count = 0; count < PLANS_PER_WORLD; count++) {
          pauses += checkCase((worldSeed * PLANS_PER_WORLD + count) * kind.length, world, kind as Kind);
        }
      }
      expect(pauses).to.be.above(WORLDS * PLANS_PER_WORLD);
    });
  }
});
