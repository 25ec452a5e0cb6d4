import { expect } from 'chai';
import { holdingsOf, recover } from '../../sim/audit.ts';
import { findWrongCopies } from '../../sim/checkers/stores.ts';
import { WALL_START } from '../../sim/world/process.ts';
import { bareScenario, codeOf, range, scenario, schema } from './stage.ts';

describe('a cluster whose partitions move', () => {
  bareScenario(
    'gives a joining node the schema that arrives meanwhile, before it serves',
    { nodes: 2 },
    async (cluster) => {
      const joiner = cluster.start();
      await cluster.world.sleep(cluster.world.dice.between(0, 10));
      const { grid } = await cluster.connect(schema);
      await grid.tables.product.insertMany(range(5).map((id) => ({ id })));
      await grid.tables.order.insertMany(range(100).map((id) => ({ id, productId: id % 5 })));
      const joined = () => grid.tables.order.find({ select: ['id'], with: { product: true }, orderBy: { id: 'asc' } });
      const expected = range(100).map((id) => ({ id, product: { id: id % 5, version: 1 } }));
      expect(await joined()).to.deep.equal(expected);
      await recover(cluster);
      expect(await joined()).to.deep.equal(expected);
      expect((await grid.status()).nodes.find(({ id }) => id === joiner.node.id)!.tables.order.led).to.be.above(0);
    },
  );

  scenario('lists a product that no order reaches', { nodes: 3 }, async ({ order, product }) => {
    await product.insertMany([{ id: 1 }, { id: 2 }]);
    await order.insert({ id: 7, productId: 1 });
    expect(
      await product.find({ select: ['id'], with: { orders: { select: ['id'] } }, orderBy: { id: 'asc' } }),
    ).to.deep.equal([
      { id: 1, orders: [{ id: 7 }] },
      { id: 2, orders: [] },
    ]);
  });

  scenario(
    'returns the same 1,000 joined facts while nodes join and leave',
    { nodes: 3 },
    async ({ cluster, order, product }) => {
      await product.insertMany(range(50).map((id) => ({ id })));
      await order.insertMany(range(1000).map((id) => ({ id, productId: id % 50, n: id })));
      const expected = JSON.stringify(range(1000).map((n) => ({ n, product: { id: n % 50, version: 1 } })));
      const query = { where: { n: { gte: 0 } }, select: ['n'], with: { product: true }, orderBy: { n: 'asc' } };
      const changes = [
        () => cluster.start(),
        () => cluster.drain(cluster.nodes[0]),
        () => cluster.start(),
        () => cluster.crash(cluster.nodes[0]),
      ];
      let overlaps = 0;
      for (const change of changes) {
        change();
        let recovered = false;
        void recover(cluster).then(() => (recovered = true));
        await cluster.world.until(
          async () => {
            const { epoch } = cluster.map;
            expect(JSON.stringify(await order.find(query))).to.equal(expected);
            if (cluster.map.epoch !== epoch) overlaps++;
            return recovered;
          },
          30_000,
          1,
        );
      }
      expect(overlaps).to.be.above(2);
    },
  );

  scenario(
    'has one leader accept a write while a move is paused halfway',
    { nodes: 2 },
    async ({ cluster, world, order, locate }) => {
      await order.insertMany(range(100).map((id) => ({ id })));
      const partitions = await Promise.all(range(100).map(async (id) => (await locate('order', id)).partition));
      const joiner = cluster.start();
      // The map names the new leader, and neither it nor the old one has heard so.
      const [moved, giver] = await new Promise<[number, typeof joiner]>((resolve) => {
        cluster.mapWatchers.add(function watch(map, previous) {
          const partition = map.partitions.findIndex(({ leader }) => leader === joiner.node.id);
          if (partition < 0) return;
          cluster.mapWatchers.delete(watch);
          resolve([partitions.indexOf(partition), cluster.nodeById(previous!.partitions[partition].leader)!]);
        });
      });
      const endOutage = world.coordinator.interrupt([giver.machine]);
      joiner.process.pause();
      const late = (await cluster.connect(schema)).grid.tables.order;
      const claim = (table: typeof order, n: number, timeoutMs: number) =>
        codeOf(table.update(moved, { n }, { if: { n: 0 }, timeoutMs }));
      const start = world.now;
      const hurried = await claim(order, 1, 200);
      expect(hurried).to.be.oneOf(['UNAVAILABLE', 'OUTCOME_UNKNOWN']);
      expect(world.now - start).to.be.within(199, 320);
      const claims = Promise.all([claim(order, 2, 10_000), claim(late, 3, 10_000)]);
      await world.sleep(100);
      joiner.process.resume();
      endOutage();
      const outcomes = await claims;
      const { n } = (await order.get(moved))!;
      expect(n).to.be.oneOf(hurried === 'UNAVAILABLE' ? [2, 3] : [1, 2, 3]);
      expect(outcomes).to.deep.equal([2, 3].map((claimed) => (claimed === n ? 'OK' : 'PRECONDITION_FAILED')));
    },
  );

  scenario(
    'expires rows on time across a move, a refresh and a failover',
    { nodes: 3 },
    async ({ cluster, world, order, product, locate }) => {
      const start = Math.ceil(world.now);
      const at = (seconds: number) => new Date(WALL_START + start + seconds * 1000);
      const idsAt = async (seconds: number) => {
        await world.sleep(start + seconds * 1000 - world.now);
        return (await order.find({ orderBy: { id: 'asc' } })).map(({ id }) => id);
      };
      await product.insertMany(range(20).map((id) => ({ id })));
      await order.insertMany(range(20).map((id) => ({ id, productId: id, expiresAt: at(100) })));
      cluster.start();
      await idsAt(50);
      await order.update(3, { expiresAt: at(115) });
      cluster.crash((await locate('order', 3)).leader);
      expect(await idsAt(99.9)).to.deep.equal(range(20));
      expect(await idsAt(101.5)).to.deep.equal([3]);
      expect(await idsAt(114.9)).to.deep.equal([3]);
      expect(findWrongCopies(holdingsOf(cluster))).to.equal(undefined);
      expect(await idsAt(116.5)).to.deep.equal([]);
      expect(await idsAt(122)).to.deep.equal([]);
      expect(findWrongCopies(holdingsOf(cluster))).to.equal(undefined);
    },
  );
});
