import { expect } from 'chai';
import { EncodedCache } from '../../src/engine/record-cache.ts';
import { ByteWriter } from '../../src/wire/byte-writer.ts';
import { shopModel, World } from './world.ts';

const BUDGET_BYTES = 32 * 1024 * 1024;
const RECORD_BYTES = 999;
const COPIES = 12_000;

describe('the record caches of a node', () => {
  it('share one budget, and give only right records after passing it', () => {
    const world = new World(shopModel(false), 1);
    const table = world.table('region');
    const slots = Array.from({ length: COPIES }, (_, id) => world.setCopy(table, [id, null, null]));
    const { copies } = world.store.tables[table.index];
    const caches = [0, 1, 2, 3].map(() => new EncodedCache(world.store, copies, []));
    const recordOf = (cache: number, slot: number) => Buffer.alloc(RECORD_BYTES, `${cache}:${slot},`);
    const out = new ByteWriter();

    caches.forEach((cache, at) => {
      for (const slot of slots) {
        out.length = 0;
        if (cache.write(slot, out)) continue;
        out.append(recordOf(at, slot));
        cache.keep(slot, out, 0);
      }
    });

    let keptBytes = 0;
    caches.forEach((cache, at) => {
      for (const slot of slots) {
        out.length = 0;
        if (!cache.write(slot, out)) continue;
        keptBytes += out.length;
        if (!recordOf(at, slot).equals(out.bytes.subarray(0, out.length))) expect.fail(`slot ${slot} of cache ${at}`);
      }
    });
    expect(caches.length * COPIES * RECORD_BYTES).to.be.above(1.25 * BUDGET_BYTES);
    expect(keptBytes).to.be.within(1, BUDGET_BYTES);
  });
});
