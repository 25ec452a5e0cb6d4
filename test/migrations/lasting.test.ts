import { expect } from 'chai';
import { join } from 'node:path';
import { type Grid, openBackups, openGrid, t } from '../../src/index.ts';
import { scratchFolder } from '../support/processes.ts';
import { expectFailure, fill, ORDERS, REFERENCES, shop } from './fixture.ts';

const history = { keep: '1d' };
const first = shop({ order: { history } });
const next = shop({
  region: null,
  customer: { columns: { email: null, address: t.text(), regionId: null }, unique: { address: ['address'] } },
  order: { ...REFERENCES.order, history, columns: { memo: t.text().default('none'), status: null } },
});
const options = { allowDrop: true, renames: { 'customer.email': 'address' } };

async function using<T>(opening: Promise<Grid<any>>, use: (grid: Grid) => Promise<T>) {
  const grid = await opening;
  return use(grid).finally(() => grid.close());
}

async function fillFirst(grid: Grid) {
  await fill(grid);
  await grid.tables.order.update(1, { total: 10 });
}

async function expectMigrated({ tables }: Grid) {
  const customer = { id: 1, address: 'c1@example.com' };
  expect(await tables.order.get(1, { with: { customer: true } })).to.deep.equal({
    id: 1,
    customerId: 1,
    total: 10,
    memo: 'none',
    customer,
  });
  expect(await tables.customer.getBy('address', customer.address)).to.deep.equal(customer);
  expect((await tables.order.history(1)).map(({ row }) => row!.total)).to.deep.equal([1, 10]);
  expect(await tables.order.count({ where: { memo: 'none' } })).to.equal(ORDERS);
}

describe('a migration', () => {
  it('lasts in a folder, whose log has rows of the earlier schema', async () => {
    const shape = { dir: join(scratchFolder(), 'grid'), nodes: 2, partitions: 4 };
    await using(openGrid({ ...shape, schema: first }), fillFirst);
    await expectFailure(openGrid({ ...shape, schema: next }), 'SCHEMA_MISMATCH', /address/);
    await using(openGrid({ ...shape, schema: next, migrate: options }), expectMigrated);
    await using(openGrid({ ...shape, schema: next }), expectMigrated);
  });

  it('lasts in a folder whose log has whole segments of the earlier schema', async () => {
    const shape = { bucket: scratchFolder(), partitions: 4 };
    await using(openGrid({ ...shape, schema: first }), async (grid) => {
      await fillFirst(grid);
      await grid.backups.take();
    });
    const durable = { ...shape, dir: join(scratchFolder(), 'grid'), nodes: 2 };
    await using(openGrid({ ...durable, schema: first }), async (grid) => {
      await grid.backups.restore();
      await grid.migrate(next, options);
    });
    await using(openGrid({ ...durable, schema: next }), expectMigrated);
  });

  it('takes the start of its history, and its old nulls, to a cluster that restores it', async () => {
    const shape = { bucket: scratchFolder(), partitions: 4 };
    const required = shop({ customer: { history, columns: { email: t.text() } } });
    const unkept = new Date(Date.now() - 1000);
    await using(openGrid({ ...shape, schema: shop() }), async (grid) => {
      await grid.tables.customer.insert({ id: 1 });
      await grid.migrate(shop({ customer: { history } }));
      await grid.tables.customer.update(1, { email: 'a' });
      await grid.migrate(required);
      await grid.backups.take();
    });
    await using(openGrid({ ...shape, schema: required }), async ({ backups, tables: { customer } }) => {
      await backups.restore();
      expect((await customer.history(1)).map(({ row }) => row!.email)).to.deep.equal([null, 'a']);
      await expectFailure(customer.get(1, { asOf: unkept }), 'INVALID_QUERY', /before the history/);
    });
  });

  it('is in the backups that follow it, and not in those before', async () => {
    const shape = { bucket: scratchFolder(), partitions: 4 };
    await using(openGrid({ ...shape, schema: first }), async (grid) => {
      await fillFirst(grid);
      await grid.backups.take();
      await grid.migrate(next, options);
      await grid.backups.take();
    });
    await openBackups({ bucket: shape.bucket }).verify({ version: 2 });
    await using(openGrid({ ...shape, schema: next }), async (grid) => {
      await expectFailure(grid.backups.restore({ version: 1 }), 'SCHEMA_MISMATCH', /region/);
      await grid.backups.restore({ version: 2 });
      await expectMigrated(grid);
    });
    await using(openGrid({ ...shape, schema: first }), async (grid) => {
      await grid.backups.restore({ version: 1 });
      await grid.migrate(next, options);
      await expectMigrated(grid);
    });
  });
});
