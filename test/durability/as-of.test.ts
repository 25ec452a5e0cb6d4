import { expect } from 'chai';
import { SimCluster } from '../../sim/world/cluster.ts';
import { World } from '../../sim/world/world.ts';
import { defineSchema, fact, t } from '../../src/schema/index.ts';

const schema = defineSchema({
  note: fact({ columns: { id: t.int(), text: t.text() }, key: ['id'], history: { keep: '1h' } }),
});

describe('asOf on a node with a disk', () => {
  it('gives the same answer after a power cut that leaves the clock behind', async () => {
    const world = new World(1);
    const cluster = new SimCluster(world, { partitions: 2, backups: 0, zones: 0, machines: 1 });
    cluster.fitDisks({ logFileBytes: 16_384, latencyMs: 1 });
    const newClient = async () => {
      expect(await world.until(() => cluster.nodes[0].phase === 'serving', 20_000)).to.equal(true);
      return (await cluster.connect(schema)).grid.tables.note;
    };
    await world.run(async () => {
      const node = cluster.start();
      const reader = await newClient();
      await reader.put({ id: 1, text: 'old' });
      node.process.setSkew(60_000);
      const asOf = new Date(Math.floor(node.process.now()) - 1000);
      expect(await reader.get(1, { asOf })).to.eql({ id: 1, text: 'old' });

      cluster.crash(node, true);
      cluster.start(node.machine);
      const writer = await newClient();
      await writer.put({ id: 1, text: 'new' });
      expect(await reader.get(1, { asOf })).to.eql({ id: 1, text: 'old' });
    });
  });
});
