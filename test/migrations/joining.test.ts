import { expect } from 'chai';
import { converge, LINGER_MS, recover } from '../../sim/audit.ts';
import { findStrayRows, findWrongCopies } from '../../sim/checkers/stores.ts';
import { dimension, t } from '../../src/index.ts';
import { bareScenario } from '../scenarios/stage.ts';
import { fill, ORDERS, range, shop } from './fixture.ts';

const coupon = { kind: dimension, columns: { id: t.int(), off: t.int() }, key: ['id'] };
const next = shop({
  coupon,
  order: { columns: { couponId: t.int().nullable() }, references: { coupon: { to: 'coupon', by: ['couponId'] } } },
});

describe('a table is added while a node joins', () => {
  for (const headStartMs of [0, 15]) {
    bareScenario(
      `then facts refer to it, and every node has the schema (${headStartMs} ms apart)`,
      { nodes: 2, partitions: 8 },
      async (cluster) => {
        const { grid } = await cluster.connect(shop());
        await fill(grid);
        await recover(cluster);
        const joiner = cluster.start();
        await cluster.world.sleep(headStartMs);
        await grid.migrate(next);
        await grid.tables.coupon.insertMany(range(5).map((id) => ({ id, off: 10 * id })));
        await Promise.all(range(ORDERS).map((id) => grid.tables.order.update(id, { couponId: id % 5 })));
        const offs = async () =>
          (await grid.tables.order.find({ orderBy: { id: 'asc' }, with: { coupon: true } })).map(
            (row: any) => row.coupon.off,
          );
        const wanted = range(ORDERS).map((id) => 10 * (id % 5));
        expect(await offs()).to.deep.equal(wanted);

        await recover(cluster);
        const { nodes } = await grid.status();
        expect(nodes.find(({ id }) => id === joiner.node.id)!.tables.coupon.copies).to.be.above(0);
        await converge(cluster, LINGER_MS, (holdings) => findWrongCopies(holdings) ?? findStrayRows(holdings));
        expect(await offs()).to.deep.equal(wanted);
      },
    );
  }
});
