import { expect } from 'chai';
import { recover } from '../../sim/audit.ts';
import { decode } from '../../src/wire/codec.ts';
import { ASK, type RequestFrame } from '../../src/wire/requests.ts';
import { range, scenario } from '../scenarios/stage.ts';
import { ids } from './fixture.ts';

describe('reads on a cluster that changes', () => {
  scenario('a scan gives each row once through a crash, a join and a slow consumer', { nodes: 3 }, async (stage) => {
    const { cluster, world, order, product } = stage;
    await product.insertMany(range(5).map((id) => ({ id })));
    await order.insertMany(range(600).map((id) => ({ id, productId: id % 5 })));
    const seen: number[] = [];
    for await (const row of order.scan({ with: { product: true }, timeoutMs: 5000 })) {
      expect(row.product).to.deep.equal({ id: row.productId, version: 1 });
      if (seen.push(row.id as number) === 1) cluster.crash(cluster.nodes[0]);
      if (seen.length === 50) cluster.start();
      if (seen.length === 60) await world.sleep(6000);
    }
    expect(seen.toSorted((left, right) => left - right)).to.deep.equal(range(600));
  });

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
