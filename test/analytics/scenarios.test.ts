import { expect } from 'chai';
import { SimCluster } from '../../sim/world/cluster.ts';
import { urlOf } from '../../sim/world/network.ts';
import { World } from '../../sim/world/world.ts';
import { connectThrough } from '../../src/client/connect.ts';
import { AnalyticsNode } from '../../src/node/analytics/analytics-node.ts';
import type { NodeOptions } from '../../src/node/node-options.ts';
import { schemaFromJSON } from '../../src/schema/index.ts';
import { isReady } from '../../src/server/monitoring/probes.ts';
import { contentsOf, fill, type Ledger, ledger } from '../backups/ledger.ts';

/** One serving node and a client, in simulated time. */
function scenario(script: (scene: Awaited<ReturnType<typeof setUp>>) => Promise<void>, hasDisk = false) {
  const world = new World(1);
  return world.run(async () => script(await setUp(world, hasDisk)));
}

async function setUp(world: World, hasDisk: boolean) {
  const cluster = new SimCluster(world, { partitions: 8, backups: 0, machines: 1, zones: 0 });
  if (hasDisk) cluster.fitDisks({ logFileBytes: 32_768, latencyMs: 1 });
  const startMember = async () => {
    const member = cluster.start();
    await world.until(() => member.phase === 'serving', 5000);
    return member;
  };
  const member = await startMember();
  const grid = (await cluster.connect(ledger)).grid as unknown as Ledger;
  await fill(grid, 40);
  const startAnalyst = async (machine: string, options: Partial<NodeOptions> = {}) => {
    const { process, host } = world.spawn(machine);
    const coordinator = world.coordinator.clientFor(process);
    const node = new AnalyticsNode({ host, coordinator, url: urlOf(machine), pid: 0, ...options });
    world.network.listen(process, node.accept);
    await node.start();
    return { process, node };
  };
  return { world, cluster, member, grid, startMember, startAnalyst };
}

describe('analytics nodes, in simulated time', () => {
  it('never have a write stamped below a read, when a member restarts with its clock behind', () =>
    scenario(async ({ world, cluster, member, grid, startMember, startAnalyst }) => {
      const analyst = await startAnalyst('a0');
      member.process.setSkew(30_000);
      await world.sleep(500);
      const { stamp } = await grid.analytics.catchUp();
      analyst.process.pause();
      cluster.crash(member, true);

      expect((await startMember()).node.stamps.latest).to.be.at.least(stamp);
    }, true));

  it('catch up from segments when the entries that they missed are gone, and cost the member no more than its bound', () =>
    scenario(async ({ world, member, grid, startAnalyst }) => {
      const analyst = await startAnalyst('a0');
      const { mirror } = analyst.node.follower!;
      member.node.serving!.feeder.mostTailBytes = 2000;
      analyst.process.pause();
      for (let id = 0; id < 40; id++) await grid.tables.account.update(id, { balance: id });
      await world.sleep(200);
      expect(member.node.replicas!.reduce((bytes, { tail }) => bytes + tail!.bytes, 0)).to.be.at.most(2000);
      analyst.process.resume();
      await grid.analytics.catchUp();

      expect(analyst.node.follower!.mirror).not.to.equal(mirror);
      expect(await contentsOf(grid.analytics)).to.eql(await contentsOf(grid));
    }));

  it('go on from their entries when partitions move to a new member', () =>
    scenario(async ({ world, cluster, grid, startAnalyst }) => {
      const analyst = await startAnalyst('a0');
      const { mirror } = analyst.node.follower!;
      analyst.process.pause();
      await grid.tables.account.updateMany({ where: {}, set: { balance: 1 } });
      const { id } = cluster.start(cluster.addMachine()).node;
      expect(await world.until(() => cluster.map.partitions.some(({ leader }) => leader === id), 3000)).to.equal(true);
      analyst.process.resume();
      await grid.analytics.catchUp();

      expect(await grid.analytics.tables.account.count({ where: { balance: 1 } })).to.equal(40);
      expect(analyst.node.follower!.mirror).to.equal(mirror);
    }));

  it('take over the share of one that hangs, and of one that leaves before it has gone', () =>
    scenario(async ({ grid, startAnalyst }) => {
      const [hanging, leaving, staying] = [
        await startAnalyst('a0'),
        await startAnalyst('a1'),
        await startAnalyst('a2'),
      ];
      const heldBy = ({ node }: typeof staying) =>
        node.store!.tables[1].segments.reduce((rows, each) => rows + (each?.size ?? 0), 0);
      hanging.process.pause();
      expect(await grid.analytics.tables.account.count()).to.equal(40);
      expect(heldBy(staying)).to.be.below(40);
      await leaving.node.drain();

      expect(heldBy(staying)).to.equal(40);
      expect(await grid.analytics.tables.account.count()).to.equal(40);
    }));

  it('are ready only while they answer reads', () =>
    scenario(async ({ world, cluster, member, startAnalyst }) => {
      const { node } = await startAnalyst('a0');
      expect(isReady(node)).to.equal(true);
      const mend = world.network.block(['a0'], [member.machine]);
      expect(await world.until(() => cluster.map.analytics!.length === 0, 10_000)).to.equal(true);
      await world.sleep(2000);
      expect(isReady(node)).to.equal(false);
      mend();

      expect(await world.until(() => isReady(node), 40_000)).to.equal(true);
    }));

  it('wait for a past time that they have yet to reach', () =>
    scenario(async ({ world, member, grid, startAnalyst }) => {
      await startAnalyst('a0');
      const mend = world.network.block(['a0'], [member.machine]);
      await world.sleep(3000);
      await grid.tables.owner.update(1, { note: 'late' });
      const asOf = new Date(Math.floor(member.node.stamps.latest / 1000));
      await world.sleep(10);
      world.scheduler.after(300, mend);

      expect(await grid.analytics.tables.owner.get(1, { asOf })).to.include({ note: 'late' });
    }));

  it('are a way in for a client whose schema they have yet to adopt', () =>
    scenario(async ({ world, member, grid, startAnalyst }) => {
      await startAnalyst('a0');
      world.network.block(['a0'], [member.machine]);
      const { tables } = ledger.toJSON();
      const schema = schemaFromJSON({ ...ledger.toJSON(), tables: [...tables, { ...tables[0], name: 'other' }] });
      await grid.migrate(schema);
      const late = await connectThrough(world.spawn('late').host, [urlOf('a0')], { schema });

      expect(await late.tables.other.count()).to.equal(0);
    }));

  it('stop when their share outgrows their memory', () =>
    scenario(async ({ startAnalyst }) => {
      let maxBytes = 2 ** 30;
      const { node } = await startAnalyst('a0', { memory: { maxBytes: () => maxBytes } });
      maxBytes = 1000;
      await node.stopped;

      expect(node.failure).to.include({ code: 'OUT_OF_MEMORY' });
    }));
});
