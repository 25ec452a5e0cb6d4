import { expect } from 'chai';
import { holdingsOf, recover } from '../../sim/audit.ts';
import { findWrongCopies } from '../../sim/checkers/stores.ts';
import { urlOf } from '../../sim/world/network.ts';
import { placementOf } from '../../src/cluster/placement.ts';
import { defineSchema, dimension, fact, t } from '../../src/schema/index.ts';
import { onFormedCluster } from './formed.ts';
import { codeOf, range } from './stage.ts';

const schema = defineSchema({
  product: dimension({
    columns: { id: t.int(), version: t.int().default(1), expiresAt: t.timestamp().nullable() },
    key: ['id'],
    ttl: { column: 'expiresAt' },
  }),
  order: fact({ columns: { id: t.int() }, key: ['id'] }),
  line: fact({
    columns: { orderId: t.int(), no: t.int(), productId: t.int().nullable(), qty: t.int().default(0) },
    key: ['orderId', 'no'],
    partitionBy: ['orderId'],
    references: {
      order: { to: 'order', by: ['orderId'], inverse: 'lines' },
      product: { to: 'product', by: ['productId'] },
    },
    indexes: [['qty']],
  }),
});

const withIds = (count: number) => range(count).map((id) => ({ id }));
const INCREMENT = { increment: 1 };

describe('a cluster under pressure', () => {
  it('keeps updating a row that is asked for more than it can do, and recovers', () =>
    onFormedCluster(schema, { nodes: 3 }, async ({ world, cluster, tables: { product, order, line } }) => {
      await product.insert({ id: 1 });
      await order.insertMany(withIds(30));
      await line.insertMany(range(30).map((orderId) => ({ orderId, no: 0, productId: 1 })));
      world.network.slow(cluster.machines, cluster.machines, 20);
      const update = (timeoutMs: number) => codeOf(product.update(1, { version: INCREMENT }, { timeoutMs }));
      const versionAfter = (ms: number) => world.sleep(ms).then(async () => (await product.get(1))!.version as number);
      const midway = versionAfter(2000);
      const codes = await Promise.all(range(800).map((at) => world.sleep(at * 5).then(() => update(500))));
      expect(codes.filter((code) => code !== 'OK').length, 'updates that timed out').to.be.above(400);
      expect(await versionAfter(0)).to.be.above(await midway);
      expect(await update(1000)).to.equal('OK');
    }));

  it('writes to a dimension whose many expired rows are still referred to', () =>
    onFormedCluster(
      schema,
      { nodes: 3, partitions: 3 },
      async ({ world, cluster, tables: { product, order, line } }) => {
        await product.insertMany(withIds(600));
        await order.insert({ id: 1 });
        await line.insertMany(range(600).map((no) => ({ orderId: 1, no, productId: no })));
        world.network.slow(cluster.machines, cluster.machines, 20);
        await product.updateMany({ where: { id: { gte: 0 } }, set: { expiresAt: new Date(1000) } });
        for (const at of range(8)) {
          await world.sleep(150);
          expect(await codeOf(product.insert({ id: 1000 + at }, { timeoutMs: 500 }))).to.equal('OK');
        }
        expect(await product.count()).to.equal(608);
      },
    ));

  it('applies thousands of writes once each, though they overtake each other and are all sent again', () =>
    onFormedCluster(schema, { nodes: 3 }, async ({ world, cluster, client, tables: { product, order, line } }) => {
      const count = 2000;
      await product.insertMany(withIds(count));
      await order.insert({ id: 1 });
      await line.insertMany(range(count).map((no) => ({ orderId: 1, no })));
      const lift = world.network.block(cluster.machines, [client]);
      // Every other write has to wait for a copy.
      const updates = range(count).map((no) =>
        line.update({ orderId: 1, no }, { qty: INCREMENT, productId: no % 2 === 0 ? no : null }),
      );
      await world.sleep(300);
      for (const endpoint of world.network.endpoints)
        if (endpoint.remote === client) world.network.drop(endpoint, 1, Infinity);
      lift();
      expect((await Promise.all(updates)).filter(({ qty }) => qty !== 1)).to.deep.equal([]);
      expect(await line.count({ where: { qty: 1 } })).to.equal(count);
    }));

  for (const seed of [1, 2]) {
    it(`serves a partition of many linking steps through a failover and hand-overs (seed ${seed})`, () =>
      onFormedCluster(
        schema,
        { nodes: 4, seed },
        async ({ world, cluster, grid, tables: { product, order, line } }) => {
          const [count, products] = [7000, 7];
          const lastNo = count - 1;
          await product.insertMany(withIds(products + 1));
          const spare = cluster.addMachine();
          const members = [...cluster.map.members, { ...cluster.map.members[0], id: spare, url: urlOf(spare) }];
          const wanted = placementOf({ ...cluster.map, members });
          const places = await Promise.all(range(100).map((id) => grid.locate('order', id)));
          const orderId = places.findIndex(({ partition }) => wanted[partition][0] === spare);
          const { partition } = places[orderId];
          await order.insert({ id: orderId });
          // Only the row that is linked last keeps the last product from being deleted.
          await line.insertMany(
            range(count).map((no) => ({ orderId, no, productId: no === lastNo ? products : no % products })),
          );
          let written = 0;
          const write = async () => {
            const no = lastNo - written++;
            expect(await line.update({ orderId, no }, { qty: INCREMENT })).to.include({ qty: 1 });
            expect(await line.count({ where: { qty: 1 } })).to.equal(written);
          };
          const read = async () => {
            expect(await line.aggregate({ select: { sum: { sum: 'product.version' } } })).to.deep.equal([
              { sum: count },
            ]);
            const lines = { select: ['no'], orderBy: { no: 'desc' }, limit: 1 };
            expect(await order.get(orderId, { with: { lines } })).to.deep.equal({
              id: orderId,
              lines: [{ no: lastNo }],
            });
          };
          const remove = async () => expect(await codeOf(product.delete(products))).to.equal('STILL_REFERENCED');
          const leader = () => cluster.nodeById(cluster.map.partitions[partition].leader)!;

          const callOff = async () => {
            const { term } = cluster.map.partitions[partition];
            const orders =
              leader().node.store!.tables[schema.model.tableByName.get('order')!.index].segments[partition]!;
            const isLinked = () => orders.firstChild.length > 0;
            const joiner = cluster.start(spare);
            expect(await world.until(() => !isLinked(), 2000, 0.05), 'put down').to.equal(true);
            const heal = world.coordinator.interrupt([leader().machine]);
            cluster.crash(joiner);
            void world.sleep(300).then(heal);
            expect(await world.until(isLinked, 1000, 0.05), 'taken up again').to.equal(true);
            // These arrive between the first step and the last.
            const { process } = leader();
            process.pause();
            void world.sleep(10).then(() => process.resume());
            await Promise.all([read(), remove(), line.insert({ orderId, no: -1, qty: 5 })]);
            expect(await line.find({ where: { qty: 5 }, select: ['no'] })).to.deep.equal([{ no: -1 }]);
            expect(await line.count({ where: { order: { id: orderId } } })).to.equal(count + 1);
            expect(cluster.map.partitions[partition]).to.include({ term });
          };
          const failOver = async () => cluster.crash(leader());
          const handOver = async () => cluster.drain(leader());
          for (const change of [callOff, failOver, handOver]) {
            const moving = { isOver: false };
            const repeat = async (call: () => Promise<unknown>) => {
              for (; !moving.isOver; await world.sleep(20)) await call();
            };
            const move = async () => {
              await change();
              await world.until(() => cluster.nodes.every(({ phase }) => phase === 'serving'), 10_000);
              await recover(cluster);
              moving.isOver = true;
            };
            await Promise.all([move(), ...[write, read, remove].map(repeat)]);
          }
          await read();
          expect(await world.until(() => findWrongCopies(holdingsOf(cluster)) === undefined, 6000, 500)).to.equal(true);
        },
      ));
  }
});
