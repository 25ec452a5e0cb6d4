import { expect } from 'chai';
import { mapParallel } from '../../src/base/parallel.ts';
import { openBucket } from '../../src/platform/buckets.ts';
import { behavesLikeABucket } from '../backups/bucket-contract.ts';
import { failureOf } from '../backups/ledger.ts';
import { Relay, seaweed } from './seaweed.ts';

describe('an S3 bucket', () => {
  let s3: Awaited<ReturnType<typeof seaweed>>;
  before(async () => (s3 = await seaweed()));

  behavesLikeABucket(() => openBucket(s3.fresh()));

  it('lists more than a page of objects', async () => {
    const options = s3.fresh();
    const bucket = await openBucket(options);
    const keys = Array.from({ length: 2100 }, (_, at) => `many/${at}`);
    await mapParallel(keys, 8, (key) => bucket.put(key, new Uint8Array()));
    const relay = new Relay();
    const listed = await (await openBucket(await relay.start(options))).list('many/').finally(() => relay.stop());
    expect(listed.map(({ key }) => key).sort()).to.eql(keys.sort());
    expect(relay.requests.length).to.be.above(1);
  });

  it('is refused with a wrong secret, and where there is no such bucket', async () => {
    const wrong = await openBucket({ ...s3.fresh(), secretAccessKey: 'a-wrong-secret' });
    const failure = await failureOf(wrong.put('a', new Uint8Array(1)));
    expect(failure.code).to.equal('UNAUTHORIZED');
    expect(failure.message)
      .to.match(/SignatureDoesNotMatch/)
      .and.not.to.match(/a-wrong-secret|test-access-key/);
    const absent = await openBucket({ ...s3.fresh(), url: 's3://absent' });
    expect((await failureOf(absent.list('a/'))).message).to.match(/NoSuchBucket/);
  });
});
