import { expect } from 'chai';
import { defineSchema, fact, openGrid, t } from '../../src/index.ts';

const schema = defineSchema({
  entry: fact({ columns: { id: t.int(), account: t.int(), amount: t.int() }, key: ['id'] }),
});

describe('an aggregate with far more groups than its limit', () => {
  it('gives the best of those that pass, with ties broken by the group, from three nodes', async () => {
    const rows = Array.from({ length: 6000 }, (_, id) => ({ id, account: id % 1999, amount: (id * 7919) % 53 }));
    const totals = Array.from({ length: 1999 }, (_, account) => ({ account, total: 0 }));
    for (const { account, amount } of rows) totals[account].total += amount;
    const expected = totals.filter(({ total }) => total < 120).toSorted((a, b) => b.total - a.total);
    const grid = await openGrid({ schema, nodes: 3, partitions: 7 });
    try {
      await grid.tables.entry.insertMany(rows);
      for (const limit of [0, 1, 10, 300, 5000]) {
        const found = await grid.tables.entry.aggregate({
          groupBy: ['account'],
          select: { total: { sum: 'amount' } },
          having: { total: { lt: 120 } },
          orderBy: { total: 'desc' },
          limit,
        });
        expect(found, `limit ${limit}`).to.deep.equal(expected.slice(0, limit));
      }
    } finally {
      await grid.close();
    }
  });
});
