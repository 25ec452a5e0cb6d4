import { expect } from 'chai';
import { recover } from '../../sim/audit.ts';
import { decode } from '../../src/wire/codec.ts';
import { ASK, type RequestFrame } from '../../src/wire/requests.ts';
import { codeOf, range, scenario } from '../scenarios/stage.ts';
import { collect, ids } from './fixture.ts';

describe('reads on a cluster that changes', () => {
  scenario(
    'a scan starts again if a leader changes before its first row, and fails after',
    { nodes: 3 },
    async (stage) => {
      const { cluster, world, order } = stage;
      await order.insertMany(range(600).map((id) => ({ id })));
      const begun = order.scan();
      await begun.next();
      const starting = collect(order.scan());
      await world.sleep(0.5);
      cluster.crash(cluster.nodes[0]);
      expect(ids(await starting)).to.have.members(range(600));
      expect(await codeOf(collect(begun))).to.equal('CONFLICT');
    },
  );

  scenario('only the holders of a dimension row are asked for its facts', { nodes: 5 }, async (stage) => {
    const { world, client, order, product, locate } = stage;
    await product.insertMany([{ id: 1 }, { id: 2 }]);
    await order.insert({ id: 7, productId: 1 });
    const { leader } = await locate('order', 7);
    // A home learns on the first request whether it can vouch for its list of holders.
    await product.getMany([1, 2], { with: { orders: true } });
    await world.sleep(100);
    const asked = new Set<string>();
    world.network.watchers.add((from, frame) => {
      const requests = from.machine === client && from.framesSent > 0 ? (decode(frame) as RequestFrame)[3] : [];
      if (requests.some(([ask]) => ask === ASK.read)) asked.add(from.remote);
    });
    const rows = await product.getMany([1, 2], { with: { orders: true } });
    expect(rows.map((row) => ids(row!.orders as object[]))).to.deep.equal([[7], []]);
    expect(ids(await order.find({ where: { productId: 1 } }))).to.deep.equal([7]);
    expect([...asked]).to.deep.equal([leader.machine]);
    expect((await order.explain({ where: { productId: 1 } })).nodes).to.deep.equal([leader.node.id]);
  });

  scenario("a dimension row's facts are all found while their holders come and go", { nodes: 5 }, async (stage) => {
    const { cluster, world, order, product } = stage;
    await product.insertMany(range(6).map((id) => ({ id })));
    await order.insertMany(range(12).map((id) => ({ id, productId: id % 6 })));
    const changes = [
      () => cluster.start(),
      () => cluster.drain(cluster.nodes[1]),
      () => cluster.crash(cluster.nodes[0]),
    ];
    for (const change of changes) {
      change();
      for (const until = world.now + 2500; world.now < until; await world.sleep(40)) {
        const rows = await Promise.all(range(6).map((id) => product.get(id, { with: { orders: true } })));
        expect(rows.map((row) => ids(row!.orders as object[]))).to.deep.equal(range(6).map((id) => [id, id + 6]));
      }
      await recover(cluster);
    }
  });
});
