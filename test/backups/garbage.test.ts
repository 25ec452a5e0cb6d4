import { expect } from 'chai';
import { Rivals } from '../../sim/features/backups/rivals.ts';
import { World } from '../../sim/world/world.ts';
import { DRAFT_LAPSE_MS } from '../../src/persistence/objects/garbage.ts';
import { failureOf, ledger } from './ledger.ts';

describe('collecting garbage', () => {
  it('never takes what a version needs, whatever races with it, and in the end leaves nothing else', async () => {
    let commits = 0;
    for (let seed = 1; seed <= 80; seed++) {
      const world = new World(seed);
      const rivals = new Rivals(world, world.dice, ledger.toJSON());
      const { series, bucket, watch } = rivals;
      await world.run(async () => {
        await rivals.race();
        await world.sleep(2 * DRAFT_LAPSE_MS);
        const { version, segments } = await rivals.write();
        await rivals.tidy();
        await rivals.tidy();
        const needed = [series.manifestKey(version), ...segments.map((segment) => series.segmentKey(segment))];
        expect([...bucket.objects.keys()]).to.have.members(needed);
      });
      commits += watch.committed.length;
    }
    expect(commits).to.be.above(80 * 8);
  });

  it('refuses the commit of a draft that has lapsed', async () => {
    const world = new World(1);
    const rivals = new Rivals(world, world.dice, ledger.toJSON());
    await world.run(async () => {
      const slow = rivals.write(async () => {
        await world.sleep(2 * DRAFT_LAPSE_MS);
        await rivals.write();
        await rivals.tidy();
      });
      expect((await failureOf(slow)).message).to.match(/took so long/);
      expect(await rivals.series.versions()).to.eql([1]);
    });
  });
});
