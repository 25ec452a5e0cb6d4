import { expect } from 'chai';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { fact, t } from '../../src/index.ts';
import { servePostgres } from '../../src/server/postgres/serve-postgres.ts';
import { until } from '../support/processes.ts';
import { expectFailure, ORDERS, range, REFERENCES, shop, useCluster } from './fixture.ts';

const RENAMED = shop({
  order: null,
  sale: { like: 'order', columns: { total: null, amount: t.int() } },
  line: { columns: { no: null, position: t.int() }, key: ['orderId', 'position'] },
});
const renames = { order: 'sale', 'order.total': 'amount', 'line.no': 'position' };

describe('migrating a running cluster', () => {
  const stage = useCluster();

  it('adds columns of every kind, which older clients fill in and keep', async () => {
    const { grid, old } = stage;
    const added = { memo: t.text().default('é'), n: t.bigint().default(2n ** 60n), x: t.float().nullable() };
    const more = {
      at: t.timestamp().defaultNow(),
      data: t.json().default({ a: 1 }),
      raw: t.bytes().default(Uint8Array.of(1)),
    };
    const { order } = grid.tables;
    const began = Date.now();
    const report = await grid.migrate(shop({ order: { columns: { ...added, ...more } } }));
    expect([report.applied, report.changes.length, report.grid]).to.deep.equal([true, 6, grid]);
    const stored = (await order.get(5))!;
    expect(stored).to.deep.include({
      total: 5,
      memo: 'é',
      n: 2n ** 60n,
      x: null,
      data: { a: 1 },
      raw: Uint8Array.of(1),
    });
    expect(Number(stored.at)).to.be.within(began, Date.now());

    await order.update(5, { memo: 'kept' });
    await old.tables.order.put({ id: 5, customerId: 1, total: 50 });
    await old.transaction(({ tables }) => tables.order.update(5, { total: { increment: 1 } }));
    await old.sql('update "order" set total = total + 1 where id = 5');
    await old.tables.order.insert({ id: 100, customerId: 1, total: 1 });
    expect(await old.tables.order.get(5)).to.deep.equal({ id: 5, customerId: 1, total: 52, status: 'open' });
    expect(await grid.sql('select memo, count(*) as n from "order" group by 1 order by 1')).to.deep.equal([
      { memo: 'kept', n: 1 },
      { memo: 'é', n: ORDERS },
    ]);
  });

  it('adds a table, references, an index and constraints at once, and enforces them on older clients', async () => {
    const { grid, old } = stage;
    await grid.migrate(
      shop({
        ...REFERENCES,
        customer: { ...REFERENCES.customer, columns: { email: t.text() }, unique: { email: ['email'] } },
        order: { ...REFERENCES.order, indexes: [['total']], checks: { positive: { total: { gte: 0 } } } },
        note: {
          kind: fact,
          columns: { id: t.int(), customerId: t.int() },
          key: ['id'],
          references: { by: { to: 'customer', by: ['customerId'] } },
        },
      }),
    );
    const { order, customer, note } = grid.tables;
    expect(
      await order.get(13, {
        select: ['id'],
        with: { customer: { select: ['id'], with: { region: true } }, lines: { select: ['no'] } },
      }),
    ).to.deep.equal({
      id: 13,
      customer: { id: 3, region: { id: 1, name: 'region 1' } },
      lines: [{ no: 0 }, { no: 1 }],
    });
    const query = { where: { total: { gte: 57 } }, orderBy: { total: 'desc' }, select: ['id'] } as const;
    expect(await order.find(query)).to.deep.equal([{ id: 59 }, { id: 58 }, { id: 57 }]);
    expect(JSON.stringify(await order.explain(query))).to.contain('"index":["total"]');
    expect(await customer.getBy('email', 'c4@example.com')).to.include({ id: 4 });
    await note.insert({ id: 1, customerId: 4 });

    await expectFailure(old.tables.customer.insert({ id: 20, email: 'c4@example.com' }), 'DUPLICATE_KEY', /email/);
    await expectFailure(old.tables.customer.insert({ id: 20 }), 'INVALID_ROW', /email/);
    await expectFailure(old.tables.customer.update(1, { email: null }), 'INVALID_ROW', /email/);
    await expectFailure(old.tables.order.update(1, { total: -1 }), 'CHECK_FAILED', /positive/);
    await expectFailure(old.tables.order.update(1, { customerId: 77 }), 'MISSING_REFERENCE', /customer/);
    await expectFailure(old.tables.region.delete(1), 'STILL_REFERENCED', /customer/);
    await old.tables.order.delete(13);
    expect(await old.tables.line.count({ where: { orderId: 13 } })).to.equal(0);
  });

  const breaches: [string, object, string, RegExp][] = [
    ['a unique value', { customer: { unique: { region: ['regionId'] } } }, 'DUPLICATE_KEY', /region must be unique/],
    ['a check', { order: { checks: { small: { total: { ne: 17 } } } } }, 'CHECK_FAILED', /order 17.*small/],
    ['not null', { customer: { columns: { email: t.text() } } }, 'INVALID_ROW', /customer 77.*email is null/],
    ['a new required column', { region: { columns: { code: t.text() } } }, 'INVALID_ROW', /new column code/],
    ['a reference to a dimension', { customer: REFERENCES.customer }, 'MISSING_REFERENCE', /customer 77.*region 9/],
    ['a reference to a fact', { line: REFERENCES.line }, 'MISSING_REFERENCE', /orderId: 999/],
  ];
  for (const [title, edits, code, message] of breaches) {
    it(`changes nothing if a stored row breaks ${title}`, async () => {
      const { grid, old } = stage;
      await old.tables.customer.insert({ id: 77, regionId: 9 });
      await old.tables.line.insert({ orderId: 999, no: 0, qty: 1 });
      const extra = { kind: fact, columns: { id: t.int() }, key: ['id'] };
      await expectFailure(grid.migrate(shop({ ...edits, extra })), code, message);
      expect((await stage.connect()).schema.toJSON()).to.deep.equal(shop().toJSON());
      await grid.tables.customer.insert({ id: 78, regionId: 9 });
      await grid.tables.order.insert({ id: 78, customerId: 1, total: 17 });
      await grid.tables.region.insert({ id: 5, name: 'more' });
      await grid.tables.order.delete(0);
      expect(await grid.tables.line.count()).to.equal(2 * ORDERS + 1);
    });
  }

  it('renames, and clients of the old names go on, also those that connect later', async () => {
    const { grid, old } = stage;
    const live = old.tables.order.watch({ where: { total: { gte: 59 } } });
    const feed = old.changes({ tables: ['order'] });
    await Promise.all([live.ready, feed.ready]);
    await expectFailure(grid.migrate(RENAMED), 'INVALID_SCHEMA', /line\.key.*renamed/);
    await grid.migrate(RENAMED, { renames });
    expect(await grid.migrate(RENAMED, { renames })).to.deep.equal({ changes: [], applied: false });
    await grid.tables.sale.update(1, { amount: 70 });
    const row = { id: 1, customerId: 1, total: 70, status: 'open' };
    for (const client of [old, await stage.connect(shop())]) {
      expect(await client.tables.order.get(1)).to.deep.equal(row);
      expect(await client.tables.line.get({ orderId: 1, no: 1 })).to.deep.equal({ orderId: 1, no: 1, qty: 1 });
      expect(await client.sql('select max(total) as most from "order"')).to.deep.equal([{ most: 70 }]);
    }
    expect((await feed.next()).value).to.deep.include({ table: 'order', row });
    await until('the live result', () => live.current.length === 2);
    expect(live.current).to.deep.include(row);
    expect(Object.keys((await grid.status()).nodes[0].tables)).to.deep.equal(['region', 'customer', 'line', 'sale']);
  });

  it('drops only with consent, and then refuses just the calls that need what is gone', async () => {
    const { grid, old } = stage;
    const less = shop({ line: null, customer: { columns: { email: null } } });
    expect((await grid.migrate(less, { dryRun: true })).changes.map(({ action }) => action)).to.deep.equal([
      'drop',
      'drop',
    ]);
    await expectFailure(grid.migrate(less), 'SCHEMA_MISMATCH', /customer\.email.*table line.*allowDrop/);
    expect(await old.tables.line.count()).to.equal(2 * ORDERS);
    await grid.migrate(less, { allowDrop: true });
    await expectFailure(old.tables.line.count(), 'SCHEMA_MISMATCH', /line has been dropped/);
    await expectFailure(old.tables.customer.get(1), 'SCHEMA_MISMATCH', /email has been dropped/);
    await expectFailure(old.sql('select email from customer'), 'SCHEMA_MISMATCH', /email has been dropped/);
    await expectFailure(old.tables.customer.put({ id: 1, email: 'lost' }), 'SCHEMA_MISMATCH', /email has been dropped/);
    await expectFailure(stage.connect(shop()), 'SCHEMA_MISMATCH', /customer\.email/);
    expect(await old.tables.customer.get(1, { select: ['regionId'] })).to.deep.equal({ regionId: 1 });
    expect(await old.tables.order.count()).to.equal(ORDERS);

    await grid.migrate(shop());
    expect(await grid.tables.customer.get(1)).to.deep.equal({ id: 1, email: null, regionId: 1 });
    expect(await grid.tables.line.count()).to.equal(0);
  });

  it('widens types, and older clients read the new values', async () => {
    const { grid, old } = stage;
    await old.tables.order.update(1, (row) => void (row.total = 2));
    await grid.migrate(
      shop({ order: { columns: { total: t.int().nullable(), status: t.enum(['open', 'paid', 'sent']) } } }),
    );
    await grid.tables.order.update(1, { total: null, status: 'sent' });
    expect(await old.tables.order.update(1, (row) => void (row.customerId = 2))).to.include({
      total: null,
      status: 'sent',
    });
    expect(await old.sql('select count(total) as n from "order"')).to.deep.equal([{ n: ORDERS - 1 }]);
  });

  it('keeps history across added columns, and refuses times from before it was kept', async () => {
    const { grid, old } = stage;
    const moment = async () => (await sleep(3), new Date(await sleep(3, Date.now())));
    const history = { keep: '1d' };
    const unkept = await moment();
    await grid.migrate(shop({ order: { history } }));
    const kept = await moment();
    await old.tables.order.update(1, { total: 10 });
    await grid.tables.order.history(1);
    await grid.migrate(shop({ order: { history, columns: { memo: t.text().default('none'), customerId: null } } }), {
      allowDrop: true,
    });
    await grid.tables.order.update(1, { memo: 'late' });
    expect(await grid.tables.order.get(1, { asOf: kept })).to.deep.equal({
      id: 1,
      total: 1,
      status: 'open',
      memo: 'none',
    });
    const versions = await grid.tables.order.history(1);
    expect(versions.map(({ row }) => `${row!.total} ${row!.memo}`)).to.deep.equal(['1 none', '10 none', '10 late']);
    expect(versions[0].until).to.deep.equal(versions[1].from);
    await expectFailure(grid.tables.order.get(1, { asOf: unkept }), 'INVALID_QUERY', /before the history/);
  });

  it('lets a scan, a bulk load, a transaction and a feed that it interrupts finish', async () => {
    const { grid, old } = stage;
    const next = shop({ order: { columns: { memo: t.text().default('m') }, unique: { total: ['total'] } } });
    const feed = old.changes({ tables: ['order'] });
    await feed.ready;
    await old.tables.order.update(0, { total: -1 });
    const scan = old.tables.order.scan()[Symbol.asyncIterator]();
    const scanned = [(await scan.next()).value];
    let migrated!: () => void;
    const migration = new Promise<void>((resolve) => (migrated = resolve));
    const loading = old.tables.order.insertMany(
      (async function* () {
        for (const id of range(20)) {
          if (id === 10) await migration;
          yield { id: 100 + id, customerId: 1, total: 100 + id };
        }
      })(),
    );
    const transaction = old.transaction(async ({ tables }) => {
      await tables.order.update(1, { total: { increment: 500 } });
      await migration;
    });
    await grid.migrate(next).then(migrated);
    expect((await Promise.all([loading, transaction]))[0]).to.equal(20);
    for (let step = await scan.next(); !step.done; step = await scan.next()) scanned.push(step.value);
    expect(scanned).to.have.length(ORDERS);
    for (const [total, id] of [
      [501, 1],
      [105, 105],
      [115, 115],
    ])
      expect(await grid.tables.order.getBy('total', total)).to.include({ id, memo: 'm' });
    const resumed = grid.changes({ tables: ['order'], after: feed.cursor });
    expect((await resumed.next()).value.row).to.include({ total: -1, memo: 'm' });
    await Promise.all([feed.close(), resumed.close()]);
  });

  it('applies once when several clients ask for it together', async () => {
    const next = shop(REFERENCES);
    const reports = await Promise.all([stage.grid, stage.old, await stage.connect()].map((grid) => grid.migrate(next)));
    expect(reports.filter(({ applied }) => applied)).to.have.length(1);
    expect(await stage.old.tables.order.get(1, { with: { lines: true } })).to.have.nested.property('lines.length', 2);
  });

  it('shows in open PostgreSQL sessions, whose prepared statements go on', async () => {
    const server = await servePostgres({ host: '127.0.0.1', port: 0, openGrid: () => stage.connect() });
    const session = new pg.Client({ host: '127.0.0.1', port: server.port, user: 'analyst' });
    await session.connect();
    try {
      const prepared = { name: 'total', text: 'select total from "order" where id = $1', values: [7] };
      await session.query(prepared);
      await session.query('begin; update "order" set total = 0');
      await stage.grid.migrate(RENAMED, { renames });
      await expectFailure(session.query('commit'), '40001', /schema has changed/);
      expect((await session.query(prepared)).rows).to.deep.equal([{ total: '7' }]);
      expect((await session.query('select amount from sale where id = 7')).rows).to.deep.equal([{ amount: '7' }]);
      const listed = await session.query(`select 1 from information_schema.tables where table_name = 'sale'`);
      expect(listed.rowCount).to.equal(1);
    } finally {
      await session.end();
      await server.close();
    }
  });
});
