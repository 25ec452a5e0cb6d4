import { expect } from 'chai';
import { connectAdmin } from '../../src/client/admin.ts';
import { expectRejection } from '../platform/rejection.ts';
import { range } from './fixture.ts';
import { simulate } from './simulated.ts';

const sum = (numbers: number[]) => numbers.reduce((total, each) => total + each, 0);

describe('status, locate and drain', () => {
  it('accounts for every partition and row', () =>
    simulate({ nodes: 3, zones: 3 }, async ({ grid, tables }) => {
      await tables.sample.insertMany(range(90).map((id) => ({ id })));
      const status = await grid.status();
      expect(status).to.deep.include({ healthy: true, partitions: 8, backups: 1, unavailable: [] });
      expect(status.nodes.map(({ zone }) => zone)).to.have.members(['zone0', 'zone1', 'zone2']);
      expect([sum(status.nodes.map(({ leads }) => leads)), sum(status.nodes.map(({ backs }) => backs))]).to.eql([8, 8]);
      const places = await Promise.all(range(90).map((id) => grid.locate('sample', id)));
      for (const { id, tables } of status.nodes) {
        expect(tables.sample.led).to.equal(places.filter(({ leader }) => leader === id).length);
        expect(tables.sample.backedUp).to.equal(places.filter(({ backups }) => backups.includes(id)).length);
      }
      await expectRejection(grid.locate('smaple' as never, 1 as never), 'INVALID_QUERY', /no table "smaple"/);
    }));

  for (const silently of [false, true]) {
    it(`is unhealthy at once when a node ${silently ? 'falls silent' : 'dies'}, and healthy once it is made up for`, () =>
      simulate({ nodes: 3 }, async ({ world, cluster, grid, healthy }) => {
        const [victim] = cluster.nodes;
        if (silently) victim.process.pause();
        else cluster.crash(victim);
        const began = world.now;
        const status = await grid.status();
        expect(world.now - began).to.be.below(1500);
        expect(status.healthy).to.equal(false);
        expect(status.nodes.filter(({ reachable }) => !reachable).map(({ id }) => id)).to.deep.equal([victim.node.id]);
        await healthy();
        expect((await grid.status()).nodes).to.have.length(2);
      }));
  }

  it('is unhealthy, and does not fail, when no node is left', () =>
    simulate({ nodes: 2 }, async ({ cluster, grid }) => {
      for (const node of cluster.nodes) cluster.crash(node);
      expect((await grid.status()).healthy).to.equal(false);
    }));

  it('drains nodes down to the last', () =>
    simulate({ nodes: 2 }, async ({ world, cluster, tables }) => {
      await tables.sample.insertMany(range(50).map((id) => ({ id })));
      const admin = await connectAdmin(world.spawn('cli').host, cluster.urls);
      const [first, last] = cluster.nodes.map(({ node }) => node.id);
      await expectRejection(admin.drain('nobody'), 'NOT_FOUND', new RegExp(last));
      await admin.drain(first);
      expect(cluster.map.members.map(({ id }) => id)).to.deep.equal([last]);
      expect(await tables.sample.count()).to.equal(50);
      await admin.drain(last);
      expect(cluster.nodes).to.deep.equal([]);
    }));
});
