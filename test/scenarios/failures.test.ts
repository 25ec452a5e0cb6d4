import { expect } from 'chai';
import { recover } from '../../sim/audit.ts';
import type { SimNode } from '../../sim/world/cluster.ts';
import { isClient } from '../../sim/world/describe-frame.ts';
import { codeOf, range, scenario, schema } from './stage.ts';

const rowsOn = ({ node }: SimNode, partition: number) =>
  node.store!.segmentsOf(partition).flatMap((segment) => segment.liveSlots().map((slot) => segment.read(slot)));

describe('a cluster whose nodes fail', () => {
  scenario(
    'increments once when the leader dies between the backup and the reply',
    { nodes: 3 },
    async ({ cluster, world, client, order, locate }) => {
      await order.insert({ id: 1 });
      const { partition, leader, backups } = await locate('order', 1);
      const lift = world.network.block([leader.machine], [client]);
      const increment = order.update(1, { n: { increment: 1 } });
      expect(await world.until(() => rowsOn(backups[0], partition)[0][2] === 1, 100, 1)).to.equal(true);
      cluster.crash(leader, true);
      for (const endpoint of world.network.endpoints) {
        if (endpoint.remote === leader.machine) world.network.drop(endpoint, 1, Infinity);
      }
      lift();
      expect(await increment).to.include({ n: 1 });
      expect(await order.get(1)).to.include({ n: 1 });
    },
  );

  scenario(
    'loses nothing when a backup restarts unnoticed, and later its leader',
    { nodes: 3 },
    async ({ cluster, order, locate }) => {
      await order.insertMany(range(50).map((id) => ({ id })));
      for (const role of ['backup', 'leader']) {
        const { leader, backups } = await locate('order', 1);
        const victim = role === 'leader' ? leader : backups[0];
        cluster.crash(victim, true);
        cluster.start(victim.machine);
        await recover(cluster);
        expect(await order.count()).to.equal(50);
      }
    },
  );

  scenario(
    'gives an error, never "not found", when both restart at once',
    { nodes: 3 },
    async ({ cluster, world, grid, order, locate, orderWhere }) => {
      const { leader, backups } = await locate('order', 1);
      const elsewhere = await orderWhere((place) => ![leader, backups[0]].includes(place.leader));
      await order.insertMany([{ id: 1 }, { id: elsewhere }]);
      for (const victim of [backups[0], leader]) {
        cluster.crash(victim, true);
        cluster.start(victim.machine);
      }
      for (const _ of range(10)) {
        expect(await codeOf(order.get(1, { timeoutMs: 500 }))).to.equal('UNAVAILABLE');
        await world.sleep(500);
      }
      expect(await codeOf(order.insert({ id: 1 }, { timeoutMs: 500 }))).to.equal('UNAVAILABLE');
      expect(await codeOf(order.count({ timeoutMs: 500 }))).to.equal('UNAVAILABLE');
      expect(await order.get(elsewhere)).to.include({ id: elsewhere });
      expect((await grid.status()).healthy).to.equal(false);
    },
  );

  scenario('finds the new leader when the old one goes silent', { nodes: 3 }, async ({ world, order, locate }) => {
    await order.insert({ id: 1 });
    const { leader } = await locate('order', 1);
    leader.process.pause();
    const start = world.now;
    expect(await codeOf(order.get(1, { timeoutMs: 300 }))).to.equal('UNAVAILABLE');
    expect(world.now - start).to.be.within(299, 420);
    expect(await order.update(1, { n: { increment: 1 } })).to.include({ n: 1 });
    expect((await locate('order', 1)).leader).to.not.equal(leader);
    leader.process.resume();
    await world.sleep(3000);
    expect(await order.get(1)).to.include({ n: 1 });
  });

  scenario(
    'settles and forgets calls while the whole cluster is down',
    { nodes: 2 },
    async ({ cluster, world, grid, client, order }) => {
      const lift = world.network.isolate(client);
      for (const endpoint of world.network.endpoints)
        if (endpoint.machine === client) world.network.drop(endpoint, 0, 0);
      await world.sleep(10);
      const codes = await Promise.all(range(200).map((id) => codeOf(order.insert({ id }, { timeoutMs: 1000 }))));
      expect(new Set(codes)).to.deep.equal(new Set(['UNAVAILABLE']));
      lift();
      await world.sleep(3000);
      expect(await order.count()).to.equal(0);

      for (const node of cluster.nodes) cluster.crash(node);
      await world.sleep(10);
      const open = codeOf(order.insert({ id: 1 }));
      await world.sleep(500);
      await grid.close();
      expect(await open).to.equal('UNAVAILABLE');
      expect([...world.network.endpoints]).to.deep.equal([]);
      await world.sleep(3000);
      expect(world.scheduler.isIdle).to.equal(true);
    },
  );
});

describe('a cluster whose network fails', () => {
  scenario(
    'keeps a draining node up while its only heir is cut off and dropped',
    { nodes: 2 },
    async ({ cluster, world, order }) => {
      await order.insertMany(range(50).map((id) => ({ id })));
      const [leaver, heir] = cluster.nodes;
      const lifts = [world.network.isolate(heir.machine), world.coordinator.interrupt([heir.machine])];
      expect(await order.updateMany({ where: {}, set: { n: 1 } })).to.equal(50);
      cluster.drain(leaver);
      await world.sleep(5000);
      for (const lift of lifts) lift();
      expect(await world.until(() => !cluster.nodes.includes(leaver), 10_000)).to.equal(true);
      expect(await order.count({ where: { n: 1 } })).to.equal(50);
    },
  );

  scenario(
    'acknowledges one update at most when five nodes split three and two',
    { nodes: 5 },
    async ({ cluster, world, client, order, orderWhere }) => {
      const few = cluster.nodes.slice(0, 2);
      const straddles = ({ leader, backups }: { leader: SimNode; backups: SimNode[] }) =>
        few.includes(leader) && !few.includes(backups[0]);
      const claimed = await orderWhere(straddles);
      const deleted = await orderWhere((place) => !few.includes(place.leader) && few.includes(place.backups[0]));
      await order.insertMany([{ id: claimed }, { id: deleted }]);
      const other = await cluster.connect(schema);
      const small = [...few.map(({ machine }) => machine), other.process.machine];
      const large = [...cluster.machines.filter((machine) => !small.includes(machine)), client];
      const lifts = [world.network.block(small, large), world.network.block(large, small)];
      const claim = (table: typeof order, n: number) =>
        codeOf(table.update(claimed, { n }, { if: { n: 0 }, timeoutMs: 15_000 }));
      const [first, second, gone] = await Promise.all([
        claim(order, 1),
        claim(other.grid.tables.order, 2),
        order.delete(deleted),
      ]);
      for (const lift of lifts) lift();
      await recover(cluster);
      expect([first, gone]).to.deep.equal(['OK', true]);
      expect(second).to.not.equal('OK');
      expect(await other.grid.tables.order.getMany([claimed, deleted], { select: ['n'] })).to.deep.equal([
        { n: 1 },
        undefined,
      ]);
    },
  );

  scenario(
    'never leaves a copy at version 1 when the reply that carries it is delayed',
    { nodes: 3, backups: 0 },
    async ({ world, order, product, locate, orderWhere }) => {
      await product.insert({ id: 1 });
      const home = (await locate('product', 1)).leader;
      const id = await orderWhere(({ leader }) => leader !== home);
      const holder = (await locate('order', id)).leader;
      const lift = world.network.block([home.machine], [holder.machine]);
      const insert = order.insert({ id, productId: 1 });
      await world.sleep(50);
      const update = product.update(1, { version: 2 });
      await world.sleep(50);
      // What the old socket holds arrives after all that its successor carries.
      const old = [...world.network.endpoints].filter(
        ({ machine, remote }) => machine === home.machine && remote === holder.machine,
      );
      for (const endpoint of old) endpoint.notifyClosed({ refused: false, detail: 'timed out' });
      const liftSlow = world.network.slow([home.machine], [holder.machine], 500);
      lift();
      liftSlow();
      await Promise.all([insert, update]);
      for (const _ of range(10)) {
        expect((await order.get(id, { with: { product: true } }))!.product).to.deep.equal({ id: 1, version: 2 });
        await world.sleep(200);
      }
    },
  );

  scenario(
    'does not let a node that is cut off from its peers drop them',
    { nodes: 3 },
    async ({ cluster, world, order }) => {
      await order.insertMany(range(50).map((id) => ({ id })));
      const [outcast, ...peers] = cluster.nodes;
      const [alone, rest] = [[outcast.machine], peers.map(({ machine }) => machine)];
      const incarnations = () => cluster.map.members.filter(({ id }) => id !== outcast.node.id);
      const before = incarnations();
      const lifts = [world.network.block(alone, rest), world.network.block(rest, alone)];
      await world.sleep(30_000);
      expect(incarnations()).to.deep.equal(before);
      expect(await order.updateMany({ where: {}, set: { n: 1 } })).to.equal(50);
      for (const lift of lifts) lift();
      await recover(cluster);
      expect(await order.count({ where: { n: 1 } })).to.equal(50);
    },
  );

  scenario(
    'pauses through a coordinator outage, and loses no data or member',
    { nodes: 3 },
    async ({ cluster, world, order }) => {
      await order.insertMany(range(50).map((id) => ({ id })));
      const { epoch } = cluster.map;
      let peerFrames = 0;
      const endOutage = world.coordinator.interrupt();
      await world.sleep(2000);
      world.network.watchers.add(({ machine, remote }) => isClient(machine) || isClient(remote) || peerFrames++);
      expect(await codeOf(order.update(1, { n: 1 }, { timeoutMs: 8000 }))).to.equal('UNAVAILABLE');
      expect(peerFrames).to.be.above(0);
      endOutage();
      expect(await order.count({ where: { n: 0 } })).to.equal(50);
      await recover(cluster);
      expect(cluster.map.epoch).to.equal(epoch);
    },
  );
});
