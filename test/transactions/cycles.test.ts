import { expect } from 'chai';
import { LIMITS } from '../../src/base/limits.ts';
import { openGrid } from '../../src/index.ts';
import { expectRejection } from '../platform/rejection.ts';
import { ids, intermission, range, schema, useGrid } from './fixture.ts';

describe('cascades from dimensions', () => {
  const at = useGrid();
  beforeEach(async () => {
    await at.tables.region.insertMany([{ id: 0 }, { id: 1 }]);
    await at.tables.customer.insertMany(range(4).map((id) => ({ id, regionId: id % 2, email: `m${id}` })));
    await at.tables.order.insertMany(range(8).map((id) => ({ id, customerId: id % 4, items: [{ id }] })));
  });
  const left = () => Promise.all([at.tables.customer, at.tables.order, at.tables.item].map(ids));

  it('reach any depth, and free the keys and values of what they take', async () => {
    expect(await at.tables.region.delete(0)).to.equal(true);
    expect(await left()).to.eql([
      [1, 3],
      [1, 3, 5, 7],
      [1, 3, 5, 7],
    ]);
    await at.tables.customer.insert({ id: 9, email: 'm0' });
    await at.tables.item.insert({ id: 0, orderId: 1 });
    expect(await at.tables.region.deleteMany({ where: {} })).to.equal(1);
    expect(await left()).to.eql([[9], [], []]);
  });

  it('take nothing if a row that does not cascade refers to any of it', async () => {
    await at.tables.complaint.insert({ id: 1, customerId: 2 });
    await expectRejection(at.tables.region.delete(0), 'STILL_REFERENCED', /customer 2/);
    expect(await left()).to.eql([range(4), range(8), range(8)]);
  });

  it("follow a transaction's own writes, and never a put", async () => {
    await at.grid.transaction(async ({ tables }) => {
      await tables.order.update(0, { customerId: 1 });
      await tables.order.update(1, { customerId: 0 });
      await tables.order.insert({ id: 9, customerId: 0, items: [{ id: 9 }] });
      await tables.customer.put({ id: 1 });
      await tables.customer.delete(0);
      await tables.customer.insert({ id: 0 });
    });
    expect(await ids(at.tables.item)).to.eql([0, 2, 3, 5, 6, 7]);
  });

  it('take a row that arrives before they commit', async () => {
    for (const comesBack of [false, true]) {
      const id = Number(comesBack);
      const meanwhile = intermission(() => at.tables.order.insert({ id: 20, customerId: id }));
      await at.grid.transaction(async ({ tables }) => {
        await tables.customer.delete(id);
        if (comesBack) await tables.customer.insert({ id });
        await meanwhile();
      });
      expect(await at.tables.order.count({ where: { customerId: id } })).to.equal(0);
    }
  });

  it('take many rows, but are refused by name past the limit of a transaction', async () => {
    const grid = await openGrid({ schema, partitions: 4 });
    const { customer, order } = grid.tables;
    const { transactionRows } = LIMITS;
    try {
      await customer.insert({ id: 1 });
      await order.insertMany(range(17_000).map((id) => ({ id, customerId: 1 })));
      Object.assign(LIMITS, { transactionRows: 17_000 });
      await expectRejection(customer.delete(1), 'LIMIT_EXCEEDED', /deleting customer 1 cascades to more rows of order/);
      expect(await order.count()).to.equal(17_000);
      Object.assign(LIMITS, { transactionRows: 17_001 });
      expect([await customer.delete(1), await order.count()]).to.eql([true, 0]);
    } finally {
      Object.assign(LIMITS, { transactionRows });
      await grid.close();
    }
  });

  it('end on a cycle', async () => {
    await at.tables.link.insertMany([
      ...range(30).map((id) => ({ id, nextId: (id + 1) % 30 })),
      { id: 40, nextId: 40 },
    ]);
    await at.tables.link.delete(7);
    expect(await ids(at.tables.link)).to.eql([40]);
  });
});

describe('rows that refer to each other', () => {
  const at = useGrid();

  it('are inserted and deleted together within a table, or not at all', async () => {
    const { pair } = at.tables;
    const rows = range(40).map((id) => ({ id, otherId: id ^ 1 }));
    const refused = await expectRejection(pair.insertMany(rows.slice(1)), 'MISSING_REFERENCE', /row 0: pair 1/);
    expect(refused).to.include({ stored: 0 });
    expect(await pair.insertMany(rows)).to.equal(40);
    await expectRejection(pair.deleteMany({ where: { id: { gt: 0 } } }), 'STILL_REFERENCED');
    expect(await pair.deleteMany({ where: { id: { gt: 1 } } })).to.equal(38);
    expect(await pair.find({ with: { other: true }, limit: 1 })).to.eql([{ ...rows[0], other: rows[1] }]);
  });

  it('are inserted and deleted across tables in a transaction', async () => {
    await at.grid.transaction(async ({ tables: { store, staff } }) => {
      await store.insertMany(range(10).map((id) => ({ id, managerId: 20 + id })));
      await staff.insertMany(range(10).map((id) => ({ id: 20 + id, storeId: id })));
    });
    expect(await at.tables.store.count({ where: { manager: { store: { id: { lt: 5 } } } } })).to.equal(5);
    await expectRejection(at.tables.store.deleteMany({ where: {} }), 'STILL_REFERENCED');
    await at.grid.transaction(({ tables }) => Promise.all([tables.store.delete(3), tables.staff.delete(23)]));
    expect([await at.tables.store.count(), await at.tables.staff.count()]).to.eql([9, 9]);
  });

  it('may not be left referring to a row that the transaction deletes', async () => {
    await at.tables.customer.insert({ id: 1 });
    const orphaning = at.grid.transaction(async ({ tables }) => {
      await tables.customer.delete(1);
      await tables.order.insert({ id: 1, customerId: 1 });
    });
    await expectRejection(orphaning, 'MISSING_REFERENCE', /order 1.*customer 1/);
  });
});
