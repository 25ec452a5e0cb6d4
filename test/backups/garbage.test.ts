import { expect } from 'chai';
import { Rivals } from '../../sim/features/backups/rivals.ts';
import { World } from '../../sim/world/world.ts';
import { Draft } from '../../src/persistence/objects/draft.ts';
import { collectGarbage, DRAFT_LAPSE_MS } from '../../src/persistence/objects/garbage.ts';
import { encodeManifest, type Manifest } from '../../src/persistence/objects/manifest.ts';
import { Series } from '../../src/persistence/objects/series.ts';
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
        const lastRemoved = await series.versions();
        const { version, segments } = await rivals.write();
        await rivals.tidy();
        await rivals.tidy();
        expect(await series.versions()).to.eql([version]);
        const needed = [
          ...[...lastRemoved, version].map((each) => series.manifestKey(each)),
          ...segments.map((segment) => series.segmentKey(segment)),
        ];
        expect([...bucket.objects.keys()]).to.have.members(needed);
      });
      commits += watch.committed.length;
    }
    expect(commits).to.be.above(80 * 8);
  });

  describe('when a lapsed draft takes the number of a removed version', () => {
    function withTwoVersions(play: (rivals: Rivals, first: Manifest, world: World) => Promise<void>) {
      const world = new World(1);
      const rivals = new Rivals(world, world.dice, ledger.toJSON());
      return world.run(async () => {
        rivals.bucket.watchers.clear(); // The watch would object to the number's second use.
        const first = await rivals.write();
        await Draft.during(rivals.series, undefined, world.dice, (draft) => draft.commit(emptied(first)));
        await play(rivals, first, world);
      });
    }
    const emptied = ({ version: _version, draft: _draft, ...contents }: Manifest) => ({ ...contents, segments: [] });
    async function replaceFirst({ series }: Rivals, first: Manifest) {
      const late = encodeManifest({ ...first, draft: 'f'.repeat(24), segments: [] });
      await series.bucket.remove(series.manifestKey(1));
      await series.bucket.create(series.manifestKey(1), late);
    }

    it('refuses a draft that is based on the removed one', () =>
      withTwoVersions(async (rivals, first, world) => {
        await replaceFirst(rivals, first);
        const drafting = Draft.during(rivals.series, first, world.dice, async () => {});
        expect((await failureOf(drafting)).message).to.match(/was just removed/);
      }));

    it('spares the base of a draft that began after the markers were listed', () =>
      withTwoVersions(async (rivals, first, world) => {
        const { series } = rivals;
        const held = new Series(series.bucket, 'backup', 'main');
        let drafting: Promise<void> | undefined;
        held.find = async (version) => {
          drafting ??= Draft.during(series, first, world.dice, async () => {
            await replaceFirst(rivals, first);
            await world.sleep(10_000);
          });
          await world.sleep(1000);
          return series.find(version);
        };
        await collectGarbage(held);
        for (const segment of first.segments) expect(await series.hasIntact(segment)).to.equal(true);
        await drafting;
      }));
  });

  it('refuses a draft that stalled while its number was given and removed', async () => {
    const world = new World(1);
    const rivals = new Rivals(world, world.dice, ledger.toJSON());
    const { bucket } = rivals.series;
    const create = bucket.create.bind(bucket);
    bucket.create = async (key, bytes) => {
      bucket.create = create;
      await rivals.write();
      await rivals.write();
      await rivals.tidy();
      return create(key, bytes);
    };
    await world.run(async () => {
      expect((await failureOf(rivals.write())).message).to.match(/later ones have replaced it/);
      expect(await rivals.series.versions()).to.eql([2]);
    });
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
