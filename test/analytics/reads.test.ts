import { join } from 'node:path';
import { expect } from 'chai';
import { buildDataset, publishDataset } from '../../src/datasets/index.ts';
import { defineSchema, dimension, fact, type Grid, openGrid, t } from '../../src/index.ts';
import { contentsOf, expectOneMoment, failureOf, fill, keepTransferring, ledger } from '../backups/ledger.ts';
import { FILES, PARTITIONS, schema as catalogue } from '../datasets/fixture.ts';
import { scratchFolder, until } from '../support/processes.ts';
import { folderOf } from '../transfer/files.ts';

describe('analytics nodes', () => {
  const opened: Pick<Grid, 'close'>[] = [];
  const open: typeof openGrid = async (options) => {
    const grid = await openGrid({ partitions: 8, analytics: 2, ...options });
    opened.push(grid);
    return grid;
  };

  afterEach(() => Promise.all(opened.splice(0).map((grid) => grid.close())));

  it('show whole transactions, at stamps that never go back, and all that came before catchUp', async () => {
    const grid = await open({ schema: ledger, nodes: 2 });
    const { analytics } = grid;
    await fill(grid);
    const load = keepTransferring(grid);
    const stamps = [];
    for (let round = 0; round < 6; round++) {
      const acknowledged = round % 2 === 0 ? [...load.done] : [];
      if (round % 2 === 0) await analytics.catchUp();
      expectOneMoment(await analytics.snapshot(contentsOf), acknowledged);
      stamps.push(analytics.lastRead!.stamp);
    }
    await load.stop();
    await analytics.catchUp();

    expect(load.done).not.to.be.empty;
    expect(stamps).to.eql(stamps.toSorted((left, right) => left - right));
    expect(await contentsOf(analytics)).to.eql(await contentsOf(grid));
  });

  it('answer every kind of read as the serving nodes do', async () => {
    const grid = await open({ schema: ledger });
    await fill(grid);
    await grid.tables.entry.insert({ id: 'e', accountId: 3, amount: 5 });
    const asOf = (await grid.analytics.catchUp()).time;
    await until('a later millisecond', () => Date.now() > asOf.getTime() + 1);
    await grid.tables.owner.update(3, { note: 'changed' });
    await grid.analytics.catchUp();
    const ask = async ({
      tables: { owner, account, entry },
      sql,
    }: Omit<typeof grid.analytics, 'lastRead'> | typeof grid) => {
      const scanned = [];
      for await (const row of account.scan({ orderBy: { id: 'asc' }, with: { owner: true } })) scanned.push(row);
      return Promise.all([
        Promise.resolve(scanned),
        account.get(3, { with: { owner: true, entries: true } }),
        account.getMany([1, 999, 2]),
        entry.get('e', { with: { account: true } }),
        owner.getBy('email', 'öwner4@example.com'),
        owner.find({ where: { id: { lt: 3 } }, orderBy: { id: 'asc' }, with: { accounts: { limit: 2 } } }),
        owner.get(3, { asOf }),
        owner.history(3),
        account.page({ where: { ownerId: 5 }, orderBy: { id: 'desc' }, limit: 3 }),
        account.aggregate({ groupBy: { note: 'owner.note' }, select: { n: { count: true } }, orderBy: { n: 'asc' } }),
        sql('select count(*) as n from account a join owner o on o.id = a."ownerId" where o.note is null'),
        sql('select balance from account where id = $1', [3]),
      ]);
    };

    expect(await ask(grid.analytics)).to.eql(await ask(grid));
  });

  it("take a grid's plain reads with reads: 'analytics', and leave it its writes and transactions", async () => {
    const grid = await open({ schema: ledger, reads: 'analytics' });
    const { account } = grid.tables;
    await fill(grid, 3);
    await grid.sql('update account set balance = 7 where id = $1', [1]);
    await account.update(1, (draft) => void (draft.balance += 1));

    expect(await grid.transaction(async ({ tables }) => (await tables.account.get(1))!.balance)).to.equal(8);
    expect(grid.analytics.lastRead).to.equal(undefined);
    const { stamp } = await grid.analytics.catchUp();
    expect(await account.get(1)).to.include({ balance: 8 });
    expect(grid.analytics.lastRead!.stamp).to.be.at.least(stamp);
    expect((await failureOf(grid.transaction(() => account.count()))).message).to.contain('use tx.tables.account');
    expect((await failureOf(grid.analytics.sql('delete from account where id = 99'))).code).to.equal('READ_ONLY');
  });

  it('share the partitions, and tell their lag', async () => {
    const grid = await open({ schema: ledger, partitions: 64 });
    const { analytics } = await until('both to report', async () => {
      const status = await grid.status();
      return status.analytics.every(({ lagMs }) => lagMs !== null) ? status : undefined;
    });
    const before = Date.now();
    await grid.analytics.catchUp();
    const { time, lagMs } = await grid.analytics.lag();

    expect(analytics.map(({ state }) => state)).to.eql(['ready', 'ready']);
    expect(analytics[0].partitions + analytics[1].partitions).to.equal(64);
    expect(Math.min(...analytics.map(({ partitions }) => partitions))).to.be.above(0);
    expect(time.getTime()).to.be.at.least(before);
    expect(lagMs).to.be.within(0, Date.now() - before + 1);
  });

  it('are never replaced by the serving nodes when there is none', async () => {
    const grid = await open({ schema: ledger, analytics: 0 });
    const { tables, sql } = grid.analytics;
    const calls = [
      tables.owner.get(1),
      tables.owner.count(),
      tables.owner.scan().next(),
      sql('table owner'),
      grid.analytics.lag(),
    ];

    for (const { code, message } of await Promise.all(calls.map(failureOf))) {
      expect(code).to.equal('UNAVAILABLE');
      expect(message).to.contain('the cluster has no analytics node');
    }
    expect((await failureOf(open({ schema: ledger, analytics: 0, reads: 'analytics' }))).message).to.contain(
      'needs analytics',
    );
    expect((await failureOf(open({ schema: ledger, reads: 'old' as never }))).message).to.contain('reads must be');
  });

  it('follow a restore', async () => {
    const bucket = scratchFolder();
    const source = await open({ schema: ledger, analytics: 0, bucket });
    await fill(source);
    await source.backups.take();
    const grid = await open({ schema: ledger, bucket });
    expect(await grid.analytics.tables.account.count()).to.equal(0);
    await grid.backups.restore();
    await grid.analytics.catchUp();

    expect(await contentsOf(grid.analytics)).to.eql(await contentsOf(source));
  });

  it('follow a dataset that is published whole, and then by its difference', async () => {
    const location = join(scratchFolder(), 'catalogue');
    const grid = await open({ schema: catalogue, partitions: PARTITIONS });
    const prices = async () => {
      await publishDataset(grid, location);
      await grid.analytics.catchUp();
      const reviews = await grid.analytics.tables.review.find({ orderBy: { id: 'asc' }, with: { product: true } });
      return reviews.map(({ product }) => product.price);
    };
    const build = (files: typeof FILES) =>
      buildDataset(folderOf(files), location, { schema: catalogue, partitions: PARTITIONS });

    await build(FILES);
    expect(await prices()).to.eql(['1.50', '1.50', '2.00']);
    await build({ ...FILES, 'product.csv': FILES['product.csv'].replace('1.50', '9.00') });
    expect(await prices()).to.eql(['9.00', '9.00', '2.00']);
  });

  it('lose a row when it expires on the serving nodes', async () => {
    const columns = { id: t.int(), until: t.timestamp().nullable() };
    const grid = await open({
      schema: defineSchema({ pass: fact({ columns, key: ['id'], ttl: { column: 'until' } }) }),
    });
    await grid.tables.pass.insertMany([{ id: 1 }, { id: 2 }]);
    await grid.analytics.catchUp();
    expect(await grid.analytics.tables.pass.count()).to.equal(2);
    await grid.tables.pass.update(2, { until: new Date() });

    await until('the row to go', async () => (await grid.analytics.tables.pass.count()) === 1);
  });

  it('follow a migration', async () => {
    const id = t.int();
    const shelf = dimension({ columns: { id, name: t.text() }, key: ['id'] });
    const before = defineSchema({ shelf, book: fact({ columns: { id, shelfId: id, old: t.text() }, key: ['id'] }) });
    const after = defineSchema({
      shelf,
      book: fact({
        columns: { id, shelfId: id, pages: t.int().default(100) },
        key: ['id'],
        unique: { place: ['shelfId'] },
        references: { shelf: { to: 'shelf', by: ['shelfId'] } },
      }),
      loan: fact({ columns: { id }, key: ['id'] }),
    });
    const grid = (await open({ schema: before, reads: 'analytics' })) as unknown as Grid;
    await grid.tables.shelf.insertMany([1, 2].map((each) => ({ id: each, name: `s${each}` })));
    await grid.tables.book.insert({ id: 1, shelfId: 1, old: 'x' });
    await grid.analytics.catchUp();
    expect(await grid.tables.book.find()).to.eql([{ id: 1, shelfId: 1, old: 'x' }]);

    await grid.migrate(after, { allowDrop: true });
    await grid.tables.book.insert({ id: 2, shelfId: 2, pages: 7 });
    await grid.tables.loan.insert({ id: 5 });
    await grid.analytics.catchUp();

    expect(await grid.tables.book.getBy('place', 1, { with: { shelf: true } })).to.eql({
      id: 1,
      shelfId: 1,
      pages: 100,
      shelf: { id: 1, name: 's1' },
    });
    expect(await grid.sql('select sum(pages)::int as pages, (select max(id)::int from loan) as loan from book')).to.eql(
      [{ pages: 107, loan: 5 }],
    );
  });
});
