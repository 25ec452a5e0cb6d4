import { expect } from 'chai';
import { compilePlan } from '../../src/engine/compile.ts';
import { LEAST_FACTS } from '../../src/engine/memos.ts';
import type { GroupsPlan } from '../../src/plan/plan.ts';
import { Viewpoint } from '../../src/storage/viewpoint.ts';
import { decodeAnswer } from './answers.ts';
import { nameOf, shopModel, World } from './world.ts';

const customerRow = (id: number, regionId: number) => [`c${id}`, regionId, null, 0, new Uint8Array(0)];

describe('a rewound aggregate', () => {
  it('follows a link that has come back to a parent whose copy was let go and fetched again', () => {
    const world = new World(shopModel(false), 1);
    const [region, customer, order] = ['region', 'customer', 'order'].map((name) => world.table(name));
    const north = [1, 'north', null];
    world.put(region, north);
    world.put(region, [2, 'south', null]);
    // With more customers than orders, only the regions have a memo.
    for (let id = 0; id < 2 * LEAST_FACTS; id++) world.put(customer, customerRow(id, id === 0 ? 1 : 2));
    for (let id = 0; id < LEAST_FACTS; id++) world.put(order, [id, 'c0', 0, null, 0, null, null]);
    const atHomes = world.tables.map((rows) => new Map(rows));
    let isHeld = true;
    let looks = 0;
    const node = {
      viewpoint: new Viewpoint(world.store, world.stamp, world.stamp),
      waitsForCopies: true,
      hasOldRows: true,
      admitsAll: () => ++looks <= 2 || !isHeld,
      admitsSegment: () => !isHeld,
      admitsRow: () => !isHeld,
      isCurrent: () => true,
      fromHome: ({ index }, key) => {
        const cells = atHomes[index].get(nameOf(key));
        return cells === undefined ? null : { cells, stamp: 1 };
      },
    };
    const plan: GroupsPlan = {
      kind: 'groups',
      table: order.index,
      groupBy: [{ kind: 'column', path: [0, 0], column: 1 }],
      measures: [{ kind: 'count' }],
    };
    const run = compilePlan(world.store, plan).run(world.partitions, [], node, node);
    expect(run.next().value).to.equal('blocked');

    const { copies } = world.store.tables[region.index];
    world.stamp++;
    world.put(customer, customerRow(0, 2));
    copies.remove(copies.find(north, region.key));
    world.put(region, [3, 'east', null]);
    world.setCopy(region, north);
    world.stamp++;
    world.put(customer, customerRow(0, 1));
    isHeld = false;

    let step = run.next();
    while (step.done !== true) step = run.next();
    expect(decodeAnswer(plan, step.value)).to.deep.equal([['north', LEAST_FACTS]]);
  });
});
