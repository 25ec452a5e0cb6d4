import { expect } from 'chai';
import { expectRejection } from '../platform/rejection.ts';
import { useGrid } from './fixture.ts';

const JOINED = 'select count(*)::int as n from complaint x join customer c on c.id = x."customerId"';

describe('a reference that has no target yet', () => {
  const at = useGrid();

  it('leads to no row in filters, orderings, pages and aggregates', () =>
    at.grid.transaction(async ({ tables: { complaint, customer } }) => {
      await customer.insert({ id: 1, visits: 5 });
      await complaint.insertMany([
        { id: 1, customerId: 9 },
        { id: 2, customerId: 1 },
      ]);
      expect(await complaint.count({ where: { customer: { visits: 0 } } })).to.equal(0);
      expect(await complaint.count({ where: { customer: {} } })).to.equal(1);
      expect(await complaint.aggregate({ select: { least: { min: 'customer.visits' } } })).to.eql([{ least: 5 }]);
      const query = { orderBy: { 'customer.visits': 'asc' }, limit: 1 } as const;
      const first = await complaint.page(query);
      const second = await complaint.page({ ...query, after: first.next });
      expect([...first.rows, ...second.rows].map(({ id }) => id)).to.eql([2, 1]);
      await complaint.delete(1);
    }));

  it('stops SQL that joins, until it has one', async () => {
    await at.tables.customer.insert({ id: 1 });
    await at.tables.complaint.insert({ id: 1, customerId: 1 });
    await at.grid.transaction(async ({ tables: { complaint, customer }, sql }) => {
      await complaint.insert({ id: 2, customerId: 9 });
      await expectRejection(sql(JOINED), 'MISSING_REFERENCE', /complaint 2.*customer 9/);
      expect(await sql('select count(*)::int as n from complaint')).to.eql([{ n: 2 }]);
      await customer.insert({ id: 9 });
      expect(await sql(JOINED)).to.eql([{ n: 2 }]);
      await customer.delete(1);
      const purge = 'delete from complaint x using customer c where c.id = x."customerId"';
      await expectRejection(sql(purge), 'MISSING_REFERENCE', /complaint 1.*customer 1/);
      await complaint.delete(1);
      expect(await sql(JOINED)).to.eql([{ n: 1 }]);
    });
  });
});
