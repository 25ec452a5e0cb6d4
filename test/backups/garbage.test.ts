import { expect } from 'chai';
import { SeriesWatch } from '../../sim/checkers/backups.ts';
import { VirtualBucket } from '../../sim/world/bucket.ts';
import { World } from '../../sim/world/world.ts';
import { GridError } from '../../src/index.ts';
import { newestWhole, retain } from '../../src/persistence/objects/backup-shelf.ts';
import { Draft } from '../../src/persistence/objects/draft.ts';
import { collectGarbage, DRAFT_LAPSE_MS } from '../../src/persistence/objects/garbage.ts';
import { hashOf } from '../../src/persistence/objects/manifest.ts';
import { Series } from '../../src/persistence/objects/series.ts';
import { failureOf, ledger } from './ledger.ts';

function shelf(seed: number) {
  const world = new World(seed);
  const bucket = new VirtualBucket(world.scheduler, world.dice.fork());
  const series = new Series(bucket.clientFor({ run: (task) => task() }), 'backup', 'main');
  const watch = new SeriesWatch(bucket, series);
  /** Segments have few possible contents, so the same bytes are often uploaded while an older copy is being removed. */
  const write = async (beforeCommit?: () => Promise<unknown>) =>
    Draft.during(series, await newestWhole(series), world.dice, async (draft) => {
      const uploads = [0, 1, 2].map(async (partition) => {
        const bytes = Uint8Array.of(partition, world.dice.int(0, 1));
        const same = draft.base?.segments.find(({ hash }) => hash === hashOf(bytes));
        return same ?? series.upload(draft.id, { table: 'owner', partition, rows: 1 }, bytes);
      });
      const segments = await Promise.all(uploads);
      await beforeCommit?.();
      const origin = { cluster: 'c', stamp: 1 };
      return draft.commit({
        createdAt: 0,
        partitions: 3,
        schema: ledger.toJSON(),
        tables: ['owner'],
        segments,
        origin,
      });
    });
  const stored = () => [...bucket.objects.keys()].filter((key) => key.startsWith(series.segmentsFolder));
  return { world, bucket, series, watch, write, stored };
}

describe('collecting garbage', () => {
  it('never takes what a version needs, whatever races with it, and in the end leaves nothing else', async () => {
    let commits = 0;
    for (let seed = 1; seed <= 60; seed++) {
      const { world, bucket, series, watch, write, stored } = shelf(seed);
      const repeat = async (work: () => Promise<unknown>) => {
        for (let round = 0; round < 8; round++) {
          await world.sleep(world.dice.spread(1, 200));
          await work().catch((error: unknown) => expect(error).to.be.instanceOf(GridError));
        }
      };
      const tidy = () => retain(series, 'c', 1).then(() => collectGarbage(series));
      await world.run(async () => {
        [bucket.slowRate, bucket.failureRate] = [0.1, 0.02];
        await Promise.all([repeat(write), repeat(write), repeat(write), repeat(tidy), repeat(tidy)]);
        [bucket.slowRate, bucket.failureRate] = [0, 0];
        await world.sleep(2 * DRAFT_LAPSE_MS);
        const last = await write();
        await tidy();
        await tidy();
        expect(stored()).to.have.members(last.segments.map((segment) => series.segmentKey(segment)));
        expect(bucket.objects.size).to.equal(last.segments.length + 1);
      });
      commits += watch.committed.length;
    }
    expect(commits).to.be.above(60 * 10);
  });

  it('refuses the commit of a draft that has lapsed', async () => {
    const { world, series, write } = shelf(1);
    await world.run(async () => {
      const slow = write(async () => {
        await world.sleep(2 * DRAFT_LAPSE_MS);
        await write();
        await collectGarbage(series);
      });
      expect((await failureOf(slow)).message).to.match(/took so long/);
      expect(await series.versions()).to.eql([1]);
    });
  });
});
