import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as turn } from 'node:timers/promises';
import { expect } from 'chai';
import fc from 'fast-check';
import { withResplit } from '../../src/embed/resplit.ts';
import { openGrid } from '../../src/index.ts';
import { Spool } from '../../src/node/archive/spool.ts';
import { decodeManifest, encodeManifest, hashOf } from '../../src/persistence/objects/manifest.ts';
import { SegmentCache } from '../../src/persistence/objects/segment-cache.ts';
import { Series } from '../../src/persistence/objects/series.ts';
import { openBucket } from '../../src/platform/buckets.ts';
import { FolderDisk } from '../../src/platform/folder-disk.ts';
import { decodeSegment } from '../../src/storage/segment-format.ts';
import { scratchFolder } from '../support/processes.ts';
import { failureOf, fill, ledger, transfer } from './ledger.ts';

const filled = (value: number) => new Uint8Array(100).fill(value);

describe('a manifest', () => {
  const bytes = readFileSync(new URL('sample/backups/main/versions/0000000002', import.meta.url));

  it('is refused by name when any byte changes, or when it is cut short', () => {
    const harms = fc.tuple(fc.nat(bytes.length - 1), fc.integer({ min: 0, max: 255 }));
    const refused = fc.property(harms, ([at, flip]) => {
      const harmed =
        flip === 0 ? bytes.subarray(0, at) : bytes.map((byte, place) => (place === at ? byte ^ flip : byte));
      expect(() => decodeManifest('the/key', harmed)).to.throw(/the object the\/key /);
    });
    fc.assert(refused, { seed: 7, numRuns: 300 });
  });

  it('is refused when its checksum holds but its contents cannot', () => {
    const manifest = decodeManifest('key', bytes);
    const [segment] = manifest.segments;
    const wrongs = [[{ ...segment, hash: '../../other' }], [{ ...segment, partition: 2 }], [segment, segment], null];
    for (const segments of wrongs) {
      expect(() => decodeManifest('key', encodeManifest({ ...manifest, segments } as never))).to.throw(/well-formed/);
    }
  });
});

describe('the segment cache', () => {
  /** Says which of the values had to be downloaded. */
  async function missesOf(cache: SegmentCache, values: number[]) {
    const misses: number[] = [];
    for (const value of values) {
      const bytes = await cache.through(hashOf(filled(value)), async () => (misses.push(value), filled(value)));
      expect([...bytes!]).to.eql([...filled(value)]);
    }
    return misses;
  }

  it('stays within its size, drops what was used longest ago, and outlasts its process', async () => {
    const folder = scratchFolder();
    expect(await missesOf(new SegmentCache(new FolderDisk(folder), 250), [1, 2, 1, 3, 1, 2])).to.eql([1, 2, 3, 2]);
    expect(readdirSync(folder)).to.have.length(2);
    expect(await missesOf(new SegmentCache(new FolderDisk(folder), 250), [1, 2])).to.eql([]);
    await missesOf(new SegmentCache(new FolderDisk(folder), 50), [4]);
    expect(readdirSync(folder)).to.eql([]);
  });

  it('replaces a damaged file, and does without a disk that takes nothing', async () => {
    const folder = scratchFolder();
    const cache = new SegmentCache(new FolderDisk(folder), 250);
    await missesOf(cache, [1]);
    const file = join(folder, readdirSync(folder)[0]);
    writeFileSync(file, filled(9));
    expect(await missesOf(cache, [1, 1])).to.eql([1]);
    expect(await missesOf(new SegmentCache(new FolderDisk(join(file, 'below')), 250), [1, 1])).to.eql([1, 1]);
  });
});

describe('the spool', () => {
  const batchOf = (value: number) => {
    const segment = { table: 't', partition: 0, rows: 1, bytes: 100, hash: hashOf(filled(value)), draft: 'd' };
    return [{ segment, bytes: filled(value) }];
  };

  it('puts on disk what its memory cannot hold, and checks it on the way back', async () => {
    const folder = scratchFolder();
    writeFileSync(join(folder, 'left-by-a-crash'), '');
    const spool = new Spool(new FolderDisk(folder), 150);
    const parcels = [await spool.hold(batchOf(1)), await spool.hold(batchOf(2)), await spool.hold(batchOf(3))];
    expect(readdirSync(folder)).to.have.members(['1', '2']);
    expect((await parcels[1].open())[0].bytes[99]).to.equal(2);
    writeFileSync(join(folder, '2'), filled(9));
    expect((await failureOf(parcels[2].open())).code).to.equal('DATA_DAMAGED');
    for (const parcel of parcels) await parcel.discard();
    expect(readdirSync(folder)).to.eql([]);
  });

  it('waits for room when it has no disk', async () => {
    const spool = new Spool(undefined, 150);
    const first = await spool.hold(batchOf(1));
    const second = spool.hold(batchOf(2));
    expect(await Promise.race([second, turn('waiting')])).to.equal('waiting');
    await first.discard();
    expect(await (await second).open()).to.eql(batchOf(2));
  });
});

describe('dealing a backup out anew', () => {
  it('gives each partition the rows that a cluster of that size stores there, in one round or in many', async () => {
    const seriesOf = async (partitions: number) => {
      const bucket = scratchFolder();
      const grid = await openGrid({ schema: ledger, partitions, bucket });
      await fill(grid);
      for (let n = 0; n < 10; n++) await transfer(grid, `t${n}`, n, 50 + n, 1);
      await grid.backups.take().finally(() => grid.close());
      const series = new Series(await openBucket(bucket), 'backup', 'main');
      return { ...(await series.manifest()), read: series.download.bind(series) };
    };
    const placed = async <Ref>({
      segments,
      read,
    }: {
      segments: readonly Ref[];
      read: (ref: Ref, none: null) => Promise<Uint8Array>;
    }) => {
      const decoded = await Promise.all(
        segments.map(async (ref) => decodeSegment(ledger.model, await read(ref, null))),
      );
      return decoded
        .flatMap((rows) =>
          rows.liveSlots().map((slot) => `${rows.table.name} ${rows.partition} ${rows.read(slot).join()}`),
        )
        .sort();
    };
    const [seven, three] = [await seriesOf(7), await seriesOf(3)];
    for (const roundBytes of [undefined, 500])
      expect(await withResplit(seven, 3, placed, roundBytes)).to.eql(await placed(three));
  });
});
