import { expect } from 'chai';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connectThrough } from '../../src/client/connect.ts';
import { connect } from '../../src/index.ts';
import { realHost } from '../../src/platform/host.ts';
import { ASK } from '../../src/wire/requests.ts';
import { renewalFrame } from '../../src/wire/token.ts';
import { expectRejection } from '../platform/rejection.ts';
import { scratchFolder, until } from '../support/processes.ts';
import { type Guarded, guardedCluster, schema, SECRET, tokenFor } from './fixture.ts';
import { rawClient } from './raw-client.ts';

const NEXT = `the next ${SECRET}`;

describe('tokens on open sockets', () => {
  const secretFile = join(scratchFolder(), 'secrets');
  let cluster: Guarded;
  let aheadMs = 0;

  async function setSecrets(text: string) {
    writeFileSync(secretFile, text);
    await Promise.all(cluster.nodes.map(({ security }) => security.refresh().then(() => security.refresh())));
  }

  before(async () => {
    writeFileSync(secretFile, `${SECRET}\r\n`);
    cluster = await guardedCluster(2, { secretFile, now: () => Date.now() + aheadMs });
  });
  after(() => cluster.close());

  const letTokensExpire = () => (aheadMs = 61_000);
  afterEach(() => (aheadMs = 0));

  it('end them when they expire, silent ones too', async () => {
    await cluster.signIn('anyone', SECRET);
    const token = tokenFor({ read: ['sale'], expiresIn: '1m' });
    const [idle, grid, postgres] = await Promise.all([
      rawClient(cluster.url, token),
      cluster.open(token),
      cluster.signIn('token', token),
    ]);
    const farewell = once(postgres, 'error');
    const errors: unknown[] = [];
    const live = grid.tables.sale.watch({ onError: (error) => errors.push(error) }, () => {});
    await live.ready;
    letTokensExpire();
    await idle.closed;
    await cluster.grid.tables.sale.insert({ id: 2, customerId: 1 });
    await expectRejection(grid.tables.sale.get(1), 'UNAUTHORIZED', /expired/);
    expect(await until('the live query to say why', () => errors[0])).to.include({ code: 'UNAUTHORIZED' });
    expect(live.current.map(({ id }) => id)).to.deep.equal([1]);
    expect((await farewell)[0]).to.include({ code: '28000', message: 'the token has expired' });
  });

  it('are renewed by a function with no new socket', async () => {
    await setSecrets(`${SECRET}\n${NEXT}`);
    let [issued, dials] = [0, 0];
    const dial: typeof realHost.network.dial = (url, events) => (dials++, realHost.network.dial(url, events));
    // To this client, a token of a minute is nearly over.
    const clock = { ...realHost.clock, now: () => Date.now() + 59_800 };
    const token = async () => tokenFor({ secret: issued++ === 0 ? NEXT : SECRET, read: ['sale'], expiresIn: '1m' });
    const grid = cluster.keep(
      await connectThrough({ ...realHost, clock, network: { dial } }, [cluster.url], { token }),
    );
    await until('a renewal', async () => (await grid.tables.sale.count()) > 0 && issued > 1);
    await grid.tables.sale.count();
    await setSecrets(SECRET);
    await grid.tables.sale.count();
    expect(dials).to.equal(2);
  });

  it('do not keep a socket open for other rights', async () => {
    const client = await rawClient(cluster.url, tokenFor({ name: 'a', write: ['sale'] }));
    client.socket.send(renewalFrame('no token at all'));
    await client.ask(ASK.map);
    client.socket.send(renewalFrame(tokenFor({ name: 'a', read: ['sale'] })));
    await client.closed;
  });

  it('must come from a function that works, and keeps to one holder', async () => {
    const open = (token: () => unknown) =>
      connect(cluster.url, { schema, token: token as () => string, timeoutMs: 300 });
    await expectRejection(
      open(() => Promise.reject(new Error('no issuer'))),
      'UNAVAILABLE',
      /function failed: no issuer/,
    );
    await expectRejection(
      open(() => new Promise(() => {})),
      'UNAVAILABLE',
      /function did not answer/,
    );
    await expectRejection(
      open(() => 7),
      'UNAUTHORIZED',
      /must give text/,
    );
    await expectRejection(
      open(() => 'wrong'),
      'UNAUTHORIZED',
      /nor signed/,
    );
    let names = 0;
    const grid = await cluster.open(() => tokenFor({ name: `holder ${names++}`, read: ['sale'], expiresIn: '1m' }));
    letTokensExpire();
    const error = await until('a refusal', () =>
      grid.tables.sale.count().then(
        () => undefined,
        (cause: Error) => cause,
      ),
    );
    expect(error.message).to.include('another holder');
  });

  it('follow the secret through a rotation, as do the nodes', async () => {
    const { epoch } = await cluster.grid.status();
    let signing = SECRET;
    const renewing = await cluster.open(() => tokenFor({ secret: signing, write: ['sale'] }));
    const old = await cluster.open(tokenFor({ read: ['sale'] }));
    await setSecrets('');
    expect(cluster.logged.join('')).to.include('keeps the earlier one');
    await setSecrets(`${NEXT}\n${SECRET}\n`);
    signing = NEXT;
    expect(await old.tables.sale.get(1)).to.include({ id: 1 });

    await setSecrets(NEXT);
    await expectRejection(old.tables.sale.get(1), 'UNAUTHORIZED');
    await expectRejection(cluster.open(SECRET), 'UNAUTHORIZED');
    await renewing.tables.sale.update(1, { total: { increment: 1 } });
    expect(await cluster.grid.status()).to.include({ epoch, healthy: true });
    await cluster.serve();
    await until('the third node to take its share', async () => {
      const { healthy, nodes } = await cluster.grid.status();
      return healthy && nodes.length === 3;
    });
    const postgres = await until('the door to read the file', () =>
      cluster.signIn('anyone', NEXT).catch(() => undefined),
    );
    expect((await postgres.query('select total::int from sale where id = 1')).rows).to.deep.equal([{ total: 1 }]);
    expect(cluster.logged.join('')).not.to.include(SECRET);
  });
});
