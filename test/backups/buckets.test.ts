import { once } from 'node:events';
import { statSync } from 'node:fs';
import { createServer, type RequestListener, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { expect } from 'chai';
import { openBucket } from '../../src/platform/buckets.ts';
import { scratchFolder } from '../support/processes.ts';
import { behavesLikeABucket } from './bucket-contract.ts';
import { failureOf } from './ledger.ts';

const KEYS = { accessKeyId: 'the-access-key', secretAccessKey: 'the-secret-key', sessionToken: 'the-session-token' };

describe('a directory bucket', () => {
  behavesLikeABucket(() => openBucket(join(scratchFolder(), 'not/made/yet')));

  it('keeps objects from other users', async () => {
    const folder = scratchFolder();
    await (await openBucket(folder)).put('a/b', new Uint8Array(1));
    expect([statSync(join(folder, 'a')).mode & 0o77, statSync(join(folder, 'a/b')).mode & 0o77]).to.eql([0, 0]);
  });
});

describe('opening a bucket', () => {
  const s3 = { url: 's3://shop/nightly', endpoint: 'http://127.0.0.1:1', ...KEYS };

  it('refuses what is not a whole location, and repeats no secret', async () => {
    const refused = [
      '',
      's3://shop',
      'S3://shop',
      'gs://shop',
      { ...s3, endpoint: undefined },
      { ...s3, endpoint: '127.0.0.1:1' },
      { ...s3, endpoint: 'http://me:the-secret-key@127.0.0.1:1' },
      { ...s3, endpoint: 'http://127.0.0.1:1/shop' },
      { ...s3, secretAccessKey: undefined },
      { ...s3, sessionToken: 'the-session-token\n' },
      { ...s3, url: 's3://shop/../other' },
      { ...s3, url: 's3://the-access-key:the-secret-key@shop' },
      { ...s3, secret: 'the-secret-key' },
    ];
    for (const options of refused) {
      const failure = await failureOf(openBucket(options as never));
      expect(failure.code, JSON.stringify(options)).to.equal('INVALID_QUERY');
      expect(failure.message).not.to.match(/the-\w+-(key|token)/);
    }
  });

  it('shows no key when it is printed', async () => {
    expect(inspect(await openBucket(s3), { depth: 8, showHidden: true })).not.to.match(/the-\w+-(key|token)/);
  });
});

describe('an S3 bucket whose server misbehaves', () => {
  const servers: Server[] = [];
  let requests = 0;

  async function serve(listener: RequestListener) {
    const server = createServer((request, response) => {
      requests++;
      listener(request, response);
    }).listen(0, '127.0.0.1');
    servers.push(server);
    await once(server, 'listening');
    return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  }

  async function bucketAt(listener: RequestListener, signal?: AbortSignal) {
    requests = 0;
    return openBucket({ url: 's3://shop', endpoint: await serve(listener), ...KEYS }, signal);
  }

  afterEach(() => {
    for (const server of servers.splice(0)) server.close().closeAllConnections();
  });

  it('tries again after a busy answer and after one that is cut short', async () => {
    const bucket = await bucketAt((_, response) => {
      if (requests === 1) response.writeHead(503).end('<Error><Code>SlowDown</Code></Error>');
      else if (requests === 2) response.writeHead(200, { 'content-length': 5 }).write('wh', () => response.destroy());
      else response.end('whole');
    });
    expect(String(await bucket.get('a'))).to.equal('whole');
  });

  it('gives up after five attempts', async () => {
    const bucket = await bucketAt((_, response) => response.writeHead(500).end());
    expect((await failureOf(bucket.put('a', new Uint8Array(1)))).code).to.equal('UNAVAILABLE');
    expect(requests).to.equal(5);
  });

  it('reports a refusal once, without what the server quotes', async () => {
    const bucket = await bucketAt(({ headers }, response) =>
      response
        .writeHead(403)
        .end(`<Error><Code>AccessDenied</Code><Message>${JSON.stringify(headers)}</Message></Error>`),
    );
    const failure = await failureOf(bucket.get('a'));
    expect([failure.code, requests]).to.eql(['UNAUTHORIZED', 1]);
    expect(inspect(failure))
      .to.match(/AccessDenied/)
      .and.not.to.match(/the-\w+-(key|token)/);
  });

  it('follows no redirect', async () => {
    const location = await serve((_, response) => response.end());
    const bucket = await bucketAt((_, response) => response.writeHead(307, { location }).end());
    expect((await failureOf(bucket.get('a'))).message).to.match(/status 307.*check the endpoint/);
    expect(requests).to.equal(1);
  });

  it('takes neither a missing bucket for a missing object, nor another page for a listing', async () => {
    const missing = await bucketAt((_, response) => response.writeHead(404).end('<Code>NoSuchBucket</Code>'));
    expect((await failureOf(missing.get('a'))).message).to.match(/NoSuchBucket/);
    const endless = '<ListBucketResult><IsTruncated>true</IsTruncated><NextContinuationToken>x</NextContinuationToken>';
    for (const page of [
      '<html>welcome</html>',
      '<ListBucketResult><IsTruncated>false</IsTruncated>',
      `${endless}</ListBucketResult>`,
    ]) {
      const bucket = await bucketAt((_, response) => response.end(page));
      expect((await failureOf(bucket.list('a/'))).message).to.match(/not a whole S3 listing/);
    }
  });

  it('stops waiting when it is told to', async () => {
    const stop = new AbortController();
    const bucket = await bucketAt(() => stop.abort(), stop.signal);
    expect((await failureOf(bucket.get('a'))).code).to.equal('UNAVAILABLE');
    expect(requests).to.equal(1);
  });
});
