import { deepStrictEqual } from 'node:assert';
import { expect } from 'chai';
import { compilePlan } from '../../src/engine/compile.ts';
import { describeAccess } from '../../src/plan/access-path.ts';
import type { GroupsPlan, Params, RowsPlan } from '../../src/plan/plan.ts';
import type { Cells } from '../../src/schema/cell.ts';
import { answerOf, decodeAnswer, describeCase } from './answers.ts';
import { expectGroups, expectRows } from './expected.ts';
import { Naive } from './naive.ts';
import { PlanDrawer } from './random-plans.ts';
import { Dice, randomWorld } from './random-rows.ts';
import type { World } from './world.ts';

const WORLDS = Number(process.env.ENGINE_WORLDS ?? 4);
const PLANS_PER_WORLD = 150;

function rowsIn(world: World, table: number, partitions: number[]): Cells[] {
  const model = world.store.schema.tables[table];
  return [...world.tables[table].values()].filter((row) => partitions.includes(world.partitionOf(model, row)));
}

function checkRows(world: World, plan: RowsPlan, params: Params, partitions: number[]): number {
  const compiled = compilePlan(world.store, plan);
  const { table } = compiled;
  const naive = new Naive(world.tables, params);
  const asked = rowsIn(world, plan.table, partitions);
  const rows = expectRows(naive, table, asked, plan, answerOf(compiled, plan, { partitions, params }));

  for (const row of [...rows.slice(0, 2), ...asked.slice(0, 2)]) {
    const segment = world.segmentOf(table, row);
    const slot = segment.find(row, table.key);
    const passes = naive.passing(table, plan.where, [row]).length === 1;
    const record = decodeAnswer(plan, (out) => compiled.writeRow(segment, slot, params, out));
    deepStrictEqual(record, passes ? naive.record(table, row, plan.fields) : null);
    deepStrictEqual(compiled.passingSlots(segment, params).includes(slot), passes);
  }
  return rows.length;
}

function checkGroups(world: World, plan: GroupsPlan, params: Params, partitions: number[]): number {
  const compiled = compilePlan(world.store, plan);
  const groups: Cells[] = answerOf(compiled, plan, { partitions, params });
  expectGroups(new Naive(world.tables, params), compiled.table, rowsIn(world, plan.table, partitions), plan, groups);
  return groups.length;
}

describe('random plans', () => {
  it('answer as a naive evaluator does, with and without indexes', function () {
    this.timeout(WORLDS * 15_000);
    const answered = new Set<string>();
    for (let worldSeed = 0; worldSeed < WORLDS; worldSeed++) {
      const worlds = [randomWorld(worldSeed, true), randomWorld(worldSeed, false)];
      for (let seed = worldSeed * PLANS_PER_WORLD; seed < (worldSeed + 1) * PLANS_PER_WORLD; seed++) {
        const dice = new Dice(seed);
        const table = worlds[0].table(dice.pick(['region', 'customer', 'order', 'order', 'line', 'line', 'parcel']));
        const drawer = new PlanDrawer(dice, worlds[0]);
        const plan = dice.oneIn(3) ? drawer.groups(table) : drawer.rows(table);
        const partitions = dice.oneIn(4) ? worlds[0].partitions.filter(() => dice.oneIn(2)) : worlds[0].partitions;
        try {
          for (const world of dice.oneIn(3) ? worlds : worlds.slice(0, 1)) {
            const size =
              plan.kind === 'rows'
                ? checkRows(world, plan, drawer.params, partitions)
                : checkGroups(world, plan, drawer.params, partitions);
            if (size > 0) answered.add(describeAccess(table, plan).access);
          }
        } catch (cause) {
          throw new Error(describeCase(seed, plan, drawer.params), { cause });
        }
      }
    }
    expect([...answered]).to.have.members(['key', 'parent', 'index', 'dimension', 'scan']);
  });
});
