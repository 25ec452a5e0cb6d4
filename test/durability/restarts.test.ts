import { expect } from 'chai';
import { recover } from '../../sim/audit.ts';
import type { SimCluster } from '../../sim/world/cluster.ts';
import { range } from '../scenarios/stage.ts';
import { diskScenario, LOG_FILE_BYTES, ORDERS } from './stage.ts';

const placesOf = ({ map }: SimCluster) => map.partitions.map(({ leader, inSync }) => [leader, inSync.toSorted()]);

/** From now on: how often a partition is sent whole or caught up, and who is ever listed for each. */
function watchMoves(cluster: SimCluster) {
  const moves = { replace: 0, catchUp: 0, holders: cluster.map.partitions.map(({ inSync }) => new Set(inSync)) };
  cluster.world.network.watchers.add((_, frame) => {
    const text = Buffer.from(frame).toString('latin1');
    for (const type of ['replace', 'catchUp'] as const) moves[type] += text.split(type).length - 1;
  });
  cluster.mapWatchers.add(({ partitions }) => {
    partitions.forEach(({ inSync }, partition) => inSync.forEach((id) => moves.holders[partition].add(id)));
  });
  return moves;
}

describe('a node with a disk', () => {
  for (const how of ['is killed', 'loses power', 'is told to stop']) {
    diskScenario(`that ${how} comes back as itself, and fetches only what it missed`, { nodes: 3 }, async (stage) => {
      const { cluster, world } = stage;
      const [before, moves, [victim]] = [placesOf(cluster), watchMoves(cluster), cluster.nodes];
      if (how === 'is told to stop') cluster.drain(victim, true);
      else cluster.crash(victim, how === 'loses power');
      await world.sleep(500);
      await Promise.all(range(50).map((at) => stage.addOrder(ORDERS + at)));
      await world.sleep(8000);
      expect(victim.process.state).to.equal('ended');
      expect((await stage.grid.status()).healthy).to.equal(false);
      await stage.restart(victim);

      expect(placesOf(cluster)).to.eql(before);
      expect(moves.holders.map(({ size }) => size)).to.eql(range(8).map(() => 2));
      expect(moves.replace).to.equal(0);
      expect(moves.catchUp).to.be.above(0);
      await stage.expectOrders(ORDERS + 50);
    });
  }

  diskScenario('keeps its partitions at a new address', { nodes: 3 }, async ({ cluster, restart, expectOrders }) => {
    const [before, moves, [victim]] = [placesOf(cluster), watchMoves(cluster), cluster.nodes];
    cluster.crash(victim);
    for (const [path, file] of cluster.diskOf(victim.machine).files) cluster.diskOf('n3').files.set(path, file);
    await restart({ machine: 'n3' });
    expect(placesOf(cluster)).to.eql(before);
    expect(moves.replace).to.equal(0);
    await expectOrders();
  });

  diskScenario('is replaced if it stays away, and can still come back', { nodes: 3 }, async (stage) => {
    const [before, [victim]] = [placesOf(stage.cluster), stage.cluster.nodes];
    stage.cluster.crash(victim);
    await recover(stage.cluster);
    await stage.order.delete(ORDERS - 1);
    await stage.restart(victim);
    expect(placesOf(stage.cluster)).to.eql(before);
    await stage.expectOrders(ORDERS - 1);
  });

  diskScenario('keeps its log short under endless updates', { nodes: 1 }, async ({ cluster, order, restart }) => {
    const disk = cluster.diskOf('n0');
    let mostFiles = 0;
    for (const _ of range(30)) {
      await Promise.all(range(ORDERS / 3).map((id) => order.update(id, { n: { increment: 1 } })));
      await cluster.world.sleep(50);
      mostFiles = Math.max(mostFiles, disk.files.size);
    }
    const written = Math.max(...[...disk.files.keys()].map((name) => Number.parseInt(name) || 0));
    expect(written * LOG_FILE_BYTES).to.be.above(300_000);
    expect(mostFiles).to.be.below(written * 0.6);
    cluster.crash(cluster.nodes[0], true);
    await restart({ machine: 'n0' });
    expect(await order.count({ where: { n: 30 } })).to.equal(ORDERS / 3);
  });

  diskScenario('stamps later writes higher, though its clock went back', { nodes: 1 }, async ({ cluster, restart }) => {
    const [first] = cluster.nodes;
    first.process.setSkew(3_600_000);
    const { grid } = cluster.clients[0];
    await grid.tables.order.update(1, { n: 1 });
    const stamp = first.node.stamps.latest;
    cluster.crash(first, true);
    const second = cluster.start('n0');
    await cluster.world.until(() => second.node.store !== undefined, 1000, 0.1);
    expect(second.node.stamps.latest).to.be.at.least(stamp);
    await restart();
  });
});

describe('a whole cluster', () => {
  for (const order of ['012', '201', '120']) {
    diskScenario(`that lost power starts again in the order ${order}`, { nodes: 3 }, async (stage) => {
      const { cluster, world } = stage;
      const before = placesOf(cluster);
      await stage.order.insert({ id: ORDERS, productId: 0 }, { idempotencyKey: 'once' });
      for (const node of cluster.nodes) cluster.crash(node, true);
      for (const position of order) {
        await world.sleep(Number(position) * 9000);
        cluster.start(`n${position}`);
      }
      await stage.restart();
      expect(placesOf(cluster)).to.eql(before);
      await stage.order.insert({ id: ORDERS, productId: 0 }, { idempotencyKey: 'once' });
      await stage.expectOrders(ORDERS + 1);
    });
  }
});
