import { expect } from 'chai';
import type { Network } from '../../src/base/host.ts';
import { connectAdmin } from '../../src/client/admin.ts';
import { connect, defineSchema, dimension, t } from '../../src/index.ts';
import { realHost } from '../../src/platform/host.ts';
import { MemoryCoordinator } from '../../src/platform/memory-coordinator.ts';
import { serveNode, type ServedNode } from '../../src/platform/serve.ts';
import { decode, encode } from '../../src/wire/codec.ts';
import type { Hello } from '../../src/wire/requests.ts';
import { expectRejection } from '../platform/rejection.ts';

const columns = { id: t.int(), name: t.text(), tier: t.text().default('basic'), note: t.text().nullable() };
const whole = defineSchema({
  account: dimension({ columns: { id: t.int(), owner: t.text(), balance: t.int() }, key: ['id'] }),
  person: dimension({ columns, key: ['id'] }),
});
const part = defineSchema({
  person: dimension({ columns: { name: t.text(), id: t.int() }, key: ['id'] }),
  account: dimension({ columns: { id: t.int(), balance: t.int() }, key: ['id'] }),
});

describe('connecting over WebSockets', () => {
  let served: ServedNode;
  let opened: { close(): Promise<void> }[];
  const keep = async <T extends { close(): Promise<void> }>(opening: Promise<T>) => {
    const each = await opening;
    opened.push(each);
    return each;
  };
  const serve = (options = {}) =>
    keep(serveNode({ coordinator: new MemoryCoordinator(), port: 0, partitions: 4, ...options }));
  beforeEach(async () => {
    opened = [];
    served = await serve();
  });
  afterEach(() => Promise.all(opened.map((each) => each.close())));

  it("takes the first client's schema, and hands it to clients that have none", async () => {
    await expectRejection(connect(served.url), 'SCHEMA_MISMATCH', /no schema yet/);
    const first = await keep(connect(served.url, { schema: whole }));
    expect(first.schema).to.equal(whole);
    await first.tables.person.insert({ id: 1, name: 'Ada' });
    const second = await keep(connect(served.url));
    expect(second.schema.toJSON()).to.deep.equal(whole.toJSON());
    expect(await second.tables.person.get(1)).to.deep.equal({ id: 1, name: 'Ada', tier: 'basic', note: null });
  });

  it('lets only one of two different schemas win', async () => {
    const other = defineSchema({ person: dimension({ columns: { id: t.text() }, key: ['id'] }) });
    const results = await Promise.allSettled([
      keep(connect(served.url, { schema: whole })),
      keep(connect(served.url, { schema: other })),
    ]);
    expect(results.flatMap((each) => (each.status === 'rejected' ? each.reason.code : []))).to.eql(['SCHEMA_MISMATCH']);
  });

  it('serves an operator before there is a schema', async () => {
    const admin = await keep(connectAdmin(realHost, [served.url]));
    expect(await admin.schema()).to.equal(undefined);
    expect((await admin.status()).nodes[0]).to.deep.include({ url: served.url, leads: 4, tables: {} });
    await expectRejection(admin.pushSchema(whole.toJSON() as never), 'INVALID_SCHEMA', /expected a schema/);
    expect(await admin.pushSchema(part)).to.deep.equal({ created: true });
    expect(await admin.pushSchema(part)).to.deep.equal({ created: false });
    await expectRejection(admin.pushSchema(whole), 'SCHEMA_MISMATCH', /owner/);
  });

  describe('a client with a subset of the schema', () => {
    it('keeps the columns that it does not know', async () => {
      const full = (await keep(connect(served.url, { schema: whole }))).tables;
      const { person } = (await keep(connect(served.url, { schema: part }))).tables;
      await full.person.insert({ id: 1, name: 'Ada', tier: 'gold', note: 'n' });
      expect(await person.put({ id: 1, name: 'A' })).to.deep.equal({ name: 'A', id: 1 });
      await person.putMany([1, 2].map((id) => ({ id, name: 'B' })));
      expect(await person.update(1, (draft) => void (draft.name += '!'))).to.deep.equal({ name: 'B!', id: 1 });
      expect(await full.person.getMany([1, 2])).to.deep.equal([
        { id: 1, name: 'B!', tier: 'gold', note: 'n' },
        { id: 2, name: 'B', tier: 'basic', note: null },
      ]);
      await expectRejection(person.update(1, { tier: 'x' } as never), 'INVALID_ROW', /no column "tier"/);
    });

    it('can replace, but not create, a row that needs such a column', async () => {
      const full = (await keep(connect(served.url, { schema: whole }))).tables;
      const { account } = (await keep(connect(served.url, { schema: part }))).tables;
      await full.account.insert({ id: 1, owner: 'Ada', balance: 1 });
      await account.put({ id: 1, balance: 2 });
      await expectRejection(account.put({ id: 2, balance: 2 }), 'INVALID_ROW', /owner/);
      await expectRejection(account.insert({ id: 2, balance: 2 }), 'INVALID_ROW', /owner: the cluster requires it/);
      expect(await full.account.find()).to.deep.equal([{ id: 1, owner: 'Ada', balance: 2 }]);
    });
  });

  it('says so when nothing listens, and needs only one seed that does', async () => {
    const gone = await serve();
    await gone.close();
    await expectRejection(connect(gone.url, { timeoutMs: 300_000 }), 'UNAVAILABLE', /cannot connect.*nothing listens/);
    const grid = await keep(connect([gone.url, served.url], { schema: whole }));
    expect(await grid.tables.person.count()).to.equal(0);
  });

  it('takes another wire version as final', async () => {
    const network: Network = {
      dial(url, events) {
        const socket = realHost.network.dial(url, events);
        const send = (hello: Uint8Array) => socket.send(encode({ ...(decode(hello) as Hello), wire: 0 }));
        return { send, backlogBytes: 0, close: () => socket.close() };
      },
    };
    const error = await connectAdmin({ ...realHost, network }, [served.url], { timeoutMs: 300_000 }).catch((e) => e);
    expect(error.retryable).to.equal(false);
    expect(error.message).to.match(/version/);
  });

  it('takes a wrong token as final, at first and after a reconnect', async () => {
    const guarded = await serve({ secret: 'one' });
    await expectRejection(connect(guarded.url, { schema: whole, timeoutMs: 300_000 }), 'UNAUTHORIZED');
    const grid = await keep(connect(guarded.url, { schema: whole, token: 'one', timeoutMs: 300_000 }));
    await guarded.close();
    await serve({ secret: 'two', port: Number(new URL(guarded.url).port) });
    await expectRejection(grid.tables.person.get(1), 'UNAUTHORIZED', /cannot read person 1/);
  });
});
