import { expect } from 'chai';
import type { Bucket } from '../../src/base/bucket.ts';

const bytes = (text: string) => new TextEncoder().encode(text);
const text = (stored: Uint8Array | undefined) => stored && new TextDecoder().decode(stored);

/** What every kind of bucket must do. `fresh` gives an empty one. */
export function behavesLikeABucket(fresh: () => Promise<Bucket>) {
  it('stores, replaces and removes objects, empty ones too', async () => {
    const bucket = await fresh();
    expect(await bucket.get('a/b')).to.equal(undefined);
    await bucket.put('a/b', bytes('one'));
    await bucket.put('a/b', bytes('two').subarray(1));
    await bucket.put('a/empty', new Uint8Array());
    expect([text(await bucket.get('a/b')), text(await bucket.get('a/empty'))]).to.eql(['wo', '']);
    await bucket.remove('a/b');
    await bucket.remove('a/b');
    expect(await bucket.get('a/b')).to.equal(undefined);
  });

  it('lets exactly one of several rivals create a key', async () => {
    const bucket = await fresh();
    const won = await Promise.all(['0', '1', '2'].map((rival) => bucket.create('a/key', bytes(rival))));
    expect(won.filter(Boolean)).to.have.length(1);
    expect(text(await bucket.get('a/key'))).to.equal(String(won.indexOf(true)));
    expect(await bucket.list('a/')).to.have.length(1);
  });

  it('lists the objects and the folders directly in a folder', async () => {
    const bucket = await fresh();
    expect([await bucket.list('a/'), await bucket.folders('a/')]).to.eql([[], []]);
    for (const key of ['a/1', 'a/2', 'a/x/3', 'a/y/z/4', 'ab/5']) await bucket.put(key, bytes(key));
    const listed = await bucket.list('a/');
    expect(listed.map(({ key }) => key)).to.have.members(['a/1', 'a/2']);
    expect(await bucket.keys('a/')).to.have.members(['a/1', 'a/2']);
    expect(listed[0].bytes).to.equal((await bucket.get(listed[0].key))!.length);
    expect(listed[0].storedAt).to.be.closeTo(Date.now(), 600_000);
    expect(await bucket.folders('a/')).to.have.members(['x', 'y']);
  });
}
