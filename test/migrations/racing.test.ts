import { expect } from 'chai';
import { AsyncLocalStorage } from 'node:async_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Coordinator } from '../../src/base/coordinator.ts';
import type { Network } from '../../src/base/host.ts';
import { connectThrough } from '../../src/client/connect.ts';
import { loadSql } from '../../src/embed/load-sql.ts';
import { LocalClock } from '../../src/embed/local-clock.ts';
import { MemoryNetwork } from '../../src/embed/memory-network.ts';
import type { Grid, Schema } from '../../src/index.ts';
import { GridNode } from '../../src/node/grid-node.ts';
import { MemoryCoordinator } from '../../src/platform/memory-coordinator.ts';
import { realRandom } from '../../src/platform/random.ts';
import { partitionOf } from '../../src/wire/hash.ts';
import { until } from '../support/processes.ts';
import { expectFailure, fill, ORDERS, range, shop } from './fixture.ts';

const PARTITIONS = 8;
const URLS = ['memory://a', 'memory://b'];
const UNIQUE = shop({ order: { unique: { total: ['total'] } } });
const allowDrop = true;

/** Can keep back what a client sends. */
function slowNetwork(network: Network) {
  const held: (() => void)[] = [];
  let heldUrls: string[] = [];
  const dial: Network['dial'] = (url, events) => {
    const socket = network.dial(url, events);
    const send = socket.send.bind(socket);
    socket.send = (frame) => (heldUrls.includes(url) ? void held.push(() => send(frame)) : send(frame));
    return socket;
  };
  const release = () => {
    heldUrls = [];
    for (const send of held.splice(0)) send();
  };
  return { dial, held, release, hold: (urls = URLS) => void (heldUrls = urls) };
}

describe('a call that races a migration', () => {
  let nodes: GridNode[], grid: Grid, old: Grid, slow: ReturnType<typeof slowNetwork>;
  /** This node does not hear that a migration has ended. */
  let laggard: number | undefined;

  async function start(schema: Schema, oldOptions: object = { schema }) {
    const network = new MemoryNetwork();
    const host = { clock: new LocalClock(), network, random: realRandom, newScope: () => new AsyncLocalStorage() };
    const shared = new MemoryCoordinator();
    laggard = undefined;
    nodes = URLS.map((url, at) => {
      let seen = { version: 0, text: '' };
      const coordinator: Coordinator = {
        swap: (version, text) => shared.swap(version, text),
        read: async () => (laggard === at && seen.text.includes('"pending"') ? seen : (seen = await shared.read())),
      };
      const node = new GridNode({ host, coordinator, url, pid: 1, partitions: PARTITIONS, backups: 0 });
      network.listen(url, node.accept);
      return node;
    });
    for (const node of nodes) await node.start();
    slow = slowNetwork(network);
    grid = await connectThrough(host, URLS, { schema });
    await until('a settled cluster', async () => (await grid.status()).healthy);
    old = await connectThrough({ ...host, network: slow }, URLS, oldOptions);
    await fill(old);
  }

  /** The call is sent before the migration, and arrives after it. */
  async function overtaken<T>(call: () => Promise<T>, next: Schema) {
    slow.hold();
    const result = call();
    await until('the call to be sent', () => slow.held.length > 0);
    await grid.migrate(next, { allowDrop });
    slow.release();
    return result;
  }

  afterEach(async () => {
    await Promise.all([grid.close(), old.close()]);
    for (const node of nodes) node.stop();
    await Promise.all(nodes.map((node) => node.stopped));
  });

  it('is refused unapplied, rather than answered with a null for a dropped column', async () => {
    await start(shop());
    const { customer } = old.tables;
    const calls = () =>
      Promise.allSettled([
        customer.update(1, { regionId: 5 }),
        customer.upsert({ id: 2 }, { update: { regionId: 5 } }),
      ]);
    const results = await overtaken(calls, shop({ customer: { columns: { email: null } } }));
    expect(results.map((each: any) => each.reason?.code)).to.deep.equal(['SCHEMA_MISMATCH', 'SCHEMA_MISMATCH']);
    expect(await grid.tables.customer.count({ where: { regionId: 5 } })).to.equal(0);
  });

  it('gives SQL no null for a dropped column, in a client that follows the schema', async () => {
    await start(shop(), { loadSql });
    await old.sql('select 1');
    const statements = [
      `insert into customer values (20, 'new', 1) returning email`,
      'update customer set "regionId" = 5 where id = 1 returning email',
      'update customer set "regionId" = 6 where id = 2 returning id',
    ];
    const results = await overtaken(
      () => Promise.all(statements.map((text) => old.sql(text).catch(({ code }) => code))),
      shop({ customer: { columns: { email: null } } }),
    );
    expect(results).to.deep.equal([[{ email: 'new' }], 'SCHEMA_MISMATCH', [{ id: 2 }]]);
    expect(await grid.tables.customer.count({ where: { regionId: 5 } })).to.equal(0);
    expect(await grid.tables.customer.get(20)).to.deep.equal({ id: 20, regionId: 1 });
  });

  it('has its commit refused by the node, and runs again under the new constraint', async () => {
    await start(shop());
    let isFirst = true;
    const committing = old.transaction(async ({ tables }) => {
      await tables.order.insert({ id: 100, customerId: 1, total: 7 });
      if (isFirst) slow.hold();
      isFirst = false;
    });
    await until('the commit to be sent', () => slow.held.length > 0);
    await grid.migrate(UNIQUE);
    slow.release();
    await expectFailure(committing, 'DUPLICATE_KEY', /total/);
  });

  it('changes every partition once, where a filtered write under a key becomes transactions', async () => {
    await start(shop());
    const options = { where: {}, set: { total: { increment: 1000 } }, idempotencyKey: 'k' };
    expect(await overtaken(() => old.tables.order.updateMany(options), UNIQUE)).to.equal(ORDERS);
    expect(await old.tables.order.updateMany(options)).to.equal(ORDERS);
    expect(await grid.tables.order.count({ where: { total: { gte: 1000, lt: 2000 } } })).to.equal(ORDERS);
  });

  for (const [title, first, next] of [
    ['added', shop(), UNIQUE],
    ['dropped', UNIQUE, shop()],
  ] as const) {
    it(`does nothing when it is repeated under its key, after a unique constraint was ${title}`, async () => {
      await start(first);
      const { order } = old.tables;
      const key = { idempotencyKey: 'k' };
      const rows = (from: number) => range(20).map((at) => ({ id: from + at, customerId: 1, total: from + at }));
      const calls = async () => [
        await order.putMany(rows(100), key),
        await order.insertMany(rows(200), key),
        await order.updateMany({ where: { id: { lt: 3 } }, set: { total: { increment: 1000 } }, ...key }),
        await order.deleteMany({ where: { customerId: 77 }, ...key }),
        await order.delete(300, key),
      ];
      expect(await calls()).to.deep.equal([20, 20, 3, 0, false]);
      await order.updateMany({ where: { id: { gte: 100 } }, set: { customerId: 77 } });
      await order.insert({ id: 300, customerId: 1, total: 300 });
      const before = await order.find({ orderBy: { id: 'asc' } });
      await grid.migrate(next, { allowDrop });
      await old.tables.order.count();
      expect(await calls()).to.deep.equal([20, 20, 3, 0, false]);
      expect(await order.find({ orderBy: { id: 'asc' } })).to.deep.equal(before);
      expect(await order.putMany(rows(400), key)).to.equal(20);
      expect(await order.count()).to.equal(before.length + 20);
    });
  }

  it('does not miss a row by asking a lagging node for the entry of a dropped unique constraint', async () => {
    await start(UNIQUE);
    const { partitions } = nodes[0].keeper.map!;
    const isAhead = (value: number) =>
      partitions[partitionOf([value], [0], PARTITIONS)].leader === partitions[0].leader;
    const values = range(100).map((at) => 100 + at);
    const row = { id: values.find(isAhead)!, customerId: 1, total: values.find((value) => !isAhead(value))! };
    laggard = nodes.findIndex(({ id }) => id !== partitions[0].leader);
    slow.hold([URLS[1 - laggard]]);
    await grid.migrate(shop(), { allowDrop });
    await grid.tables.order.insert(row);
    const found = Promise.allSettled([
      old.tables.order.getBy('total', row.total),
      old.transaction(({ tables }) => tables.order.getBy('total', row.total)),
    ]);
    await Promise.race([found, sleep(300)]);
    laggard = undefined;
    slow.release();
    for (const each of await found)
      expect(each).to.have.nested.property('reason.code').oneOf(['SCHEMA_MISMATCH', 'INVALID_QUERY']);
  });
});
