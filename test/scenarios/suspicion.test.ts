import { expect } from 'chai';
import { onFormedCluster } from './formed.ts';
import { range, schema } from './stage.ts';

describe('a cluster with members that are not neighbours', () => {
  for (const seed of [1, 2]) {
    it(`drops nobody after a short outage of the coordinator (seed ${seed})`, () =>
      onFormedCluster(schema, { nodes: 10, partitions: 64, seed }, async ({ world, tables, dropped }) => {
        // These make members hear, for the last time, from peers whose leases are running out.
        const heal = world.coordinator.interrupt();
        const inserts = range(300).map((id) => world.sleep(id * 5).then(() => tables.order.insert({ id })));
        await world.sleep(1500);
        heal();
        await Promise.all(inserts);
        await world.sleep(8000);
        expect([...dropped]).to.deep.equal([]);
        expect(await tables.order.count()).to.equal(300);
      }));

    it(`drops the three when seven split into three and four (seed ${seed})`, () =>
      onFormedCluster(schema, { nodes: 7, partitions: 32, seed }, async ({ world, cluster, dropped }) => {
        const [few, many] = [cluster.machines.slice(0, 3), cluster.machines.slice(3)];
        world.network.block(few, many);
        world.network.block(many, few);
        await world.sleep(6500);
        expect([...dropped]).to.have.members(few);
      }));
  }
});
