import { expect } from 'chai';
import { recover } from '../../sim/audit.ts';
import type { SimCluster } from '../../sim/world/cluster.ts';
import { GridNode } from '../../src/node/grid-node.ts';
import { codeOf, range } from '../scenarios/stage.ts';
import { diskScenario, ORDERS } from './stage.ts';

function flipByteOfLog(cluster: SimCluster, machine: string) {
  const [name, file] = [...cluster.diskOf(machine).files].findLast(
    ([path, { cached }]) => path.endsWith('.log') && cached[0],
  )!;
  const at = file.cached.findLastIndex((byte) => byte !== 0);
  file.cached[at] = file.lasting[at] ^= 1;
  return name;
}

function replaceFiles(cluster: SimCluster, machine: string, { files }: ReturnType<SimCluster['diskOf']>) {
  cluster.diskOf(machine).files.clear();
  for (const [path, file] of files) cluster.diskOf(machine).files.set(path, file);
}

describe('a full disk', () => {
  for (const nodes of [1, 2]) {
    diskScenario(`on one of ${nodes} refuses writes, serves reads, and recovers`, { nodes }, async (stage) => {
      const { cluster } = stage;
      const disk = cluster.diskOf('n0');
      disk.isFull = true;
      let next = ORDERS;
      let refusal;
      while (refusal === undefined && next < 5000)
        await stage.addOrder(next, 500).then(
          () => next++,
          (error) => (refusal = error),
        );
      expect(refusal).to.include({ code: 'UNAVAILABLE' });
      expect(refusal!.message).to.match(/was not applied.*the disk that holds n0:\/ is full/);
      const others = await Promise.all(range(20).map((at) => codeOf(stage.addOrder(next + at, 300))));
      expect(new Set(others)).to.eql(new Set(['UNAVAILABLE']));
      await stage.expectOrders(next);

      const ended = cluster.nodes;
      for (const node of ended) cluster.crash(node, true);
      for (const { machine } of ended) cluster.start(machine);
      await stage.serving();
      await stage.expectOrders(next);
      expect((await stage.grid.status()).healthy).to.equal(false);
      disk.isFull = false;
      await stage.restart();
      await stage.addOrder(next);
      await stage.expectOrders(next + 1);
    });
  }

  diskScenario(
    'forgets a write too large for the room that it had kept',
    { nodes: 1, partitions: 1 },
    async (stage) => {
      const disk = stage.cluster.diskOf('n0');
      const many = range(5000).map((at) => ({ id: ORDERS + at, productId: at % 10 }));
      disk.isFull = true;
      const error = await stage.order.insertMany(many, { timeoutMs: 2000 }).catch((caught) => caught);
      expect(error.message).to.include('is full');
      expect(stage.world.reached['a log overruns its room']).to.equal(1);
      await stage.expectOrders();
      disk.isFull = false;
      await stage.world.sleep(1000);
      await stage.order.insertMany(many);
      await stage.expectOrders(ORDERS + 5000);
    },
  );
});

describe('a failed sync', () => {
  diskScenario('stops the node, whose restart does not trust the page cache', { nodes: 1 }, async (stage) => {
    const { cluster } = stage;
    const [{ node }] = cluster.nodes;
    await stage.world.sleep(3000);
    cluster.diskOf('n0').failsNextSync = true;
    let isAcknowledged = false;
    const adding = stage.addOrder(ORDERS).then(() => (isAcknowledged = true));
    await node.stopped;
    expect(node.failure?.message).to.match(/n0:\/: EIO/);
    expect(isAcknowledged).to.equal(false);
    await stage.restart({ machine: 'n0' });
    await adding;
    cluster.crash(cluster.nodes[0], true);
    await stage.restart({ machine: 'n0' });
    await stage.expectOrders(ORDERS + 1);
  });
});

describe('a damaged log', () => {
  diskScenario('is mended from the other nodes, after a power cut too', { nodes: 3 }, async (stage) => {
    const { cluster } = stage;
    const ended = cluster.nodes;
    await stage.world.sleep(3000);
    for (const node of ended) cluster.crash(node, true);
    flipByteOfLog(cluster, 'n1');
    await stage.restart(...ended);
    expect(stage.world.reached['damage is found']).to.equal(1);
    cluster.crash(cluster.nodeById(ended[0].node.id)!);
    await stage.expectOrders();
  });

  diskScenario('is refused by name, and left as it is, with no other copy', { nodes: 2, backups: 0 }, async (stage) => {
    const { cluster } = stage;
    cluster.crash(cluster.nodes[1]);
    const name = flipByteOfLog(cluster, 'n1');
    const before = cluster.diskOf('n1').lastingCopy().files;
    expect(await stage.refusalOf('n1')).to.include(`n1:/ is damaged: ${name}`);
    expect(cluster.diskOf('n1').lastingCopy().files).to.eql(before);
    expect(await codeOf(stage.order.count({ timeoutMs: 3000 }))).to.equal('UNAVAILABLE');
  });
});

describe('the wrong folder', () => {
  diskScenario('is refused if it is an old copy', { nodes: 1 }, async ({ cluster, restart, addOrder, refusalOf }) => {
    cluster.crash(cluster.nodes[0]);
    const old = cluster.diskOf('n0').lastingCopy();
    await restart({ machine: 'n0' });
    await addOrder(ORDERS);
    cluster.crash(cluster.nodes[0]);
    replaceFiles(cluster, 'n0', old);
    expect(await refusalOf('n0')).to.include('is an out-of-date copy');
  });

  diskScenario("is refused if it is a running node's copy", { nodes: 2 }, async ({ cluster, refusalOf }) => {
    const { epoch } = cluster.map;
    replaceFiles(cluster, 'n2', cluster.diskOf('n0').lastingCopy());
    expect(await refusalOf('n2')).to.match(/already running at .*n0/);
    expect(cluster.map.epoch).to.equal(epoch);
  });

  diskScenario('is filled by the others if it is empty', { nodes: 3 }, async ({ cluster, world, expectOrders }) => {
    cluster.crash(cluster.nodes[0]);
    cluster.diskOf('n0').files.clear();
    const began = world.now;
    cluster.start('n0');
    await recover(cluster);
    expect(world.now - began, 'nobody waits for the old one').to.be.below(10_000);
    await expectOrders();
  });

  diskScenario('or none at all, is refused by a cluster on disk', { nodes: 1 }, async ({ world }) => {
    const { process, host } = world.spawn('n1');
    const node = new GridNode({ host, coordinator: world.coordinator.clientFor(process), url: 'ws://n1', pid: 1 });
    expect(await node.start().catch((error) => error.message)).to.include('keeps its data on disk');
  });
});
