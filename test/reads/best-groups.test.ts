import { expect } from 'chai';
import { defineSchema, dimension, fact, type Grid, openGrid, t } from '../../src/index.ts';

const schema = defineSchema({
  owner: dimension({ columns: { id: t.int(), name: t.text().nullable() }, key: ['id'] }),
  entry: fact({
    columns: { id: t.int(), account: t.int(), amount: t.int(), tip: t.int().nullable() },
    key: ['id'],
    references: { owner: { to: 'owner', by: ['account'] } },
  }),
});

const owners = Array.from({ length: 1999 }, (_, at) => ({
  // Some are dense enough to be numbered without a hash, and some are not.
  id: at % 5 === 0 ? -at * 2 ** 33 - 1 : at * 3,
  name: at % 7 === 0 ? null : `Åsa ${at}`,
}));
const rows = Array.from({ length: 6100 }, (_, id) => ({
  id,
  account: owners[id % 1999].id,
  amount: ((id * 7919) % 53) - 9,
  tip: (id % 1999) % 400 === 0 ? null : id % 11,
}));
const totals = owners
  .map(({ id: account, name }, at) => {
    const own = rows.filter(({ id }) => id % 1999 === at);
    const amounts = own.map(({ amount }) => amount);
    const tips = own[0].tip === null ? null : own.reduce((sum, { tip }) => sum + tip!, 0);
    return { account, name, total: amounts.reduce((a, b) => a + b), least: Math.min(...amounts), n: own.length, tips };
  })
  .toSorted((a, b) => a.account - b.account);

type Total = (typeof totals)[number];

const ORDERS: [Record<string, 'asc' | 'desc'>, (a: Total, b: Total) => number][] = [
  [{ total: 'desc' }, (a, b) => b.total - a.total],
  [{ n: 'asc', least: 'desc' }, (a, b) => a.n - b.n || b.least - a.least],
  [{ least: 'asc', account: 'desc' }, (a, b) => a.least - b.least || b.account - a.account],
];
const MEASURES = { total: { sum: 'amount' }, least: { min: 'amount' }, n: { count: true } } as const;

describe('an aggregate with far more groups than its limit, on three nodes', () => {
  let grid: Grid<typeof schema>;
  before(async () => {
    grid = await openGrid({ schema, nodes: 3, partitions: 7 });
    await grid.tables.owner.insertMany(owners);
    await grid.tables.entry.insertMany(rows);
  });
  after(() => grid.close());

  it('gives the best of those that pass, with ties broken by the group', async () => {
    for (const [orderBy, compare] of ORDERS) {
      for (const limit of [0, 1, 10, 300, 5000]) {
        for (const having of [{}, { having: { total: { lt: 60 } } }]) {
          const query = { groupBy: ['account'], select: MEASURES, orderBy, limit, ...having } as const;
          const passing = totals.filter(({ total }) => !('having' in having) || total < 60);
          const expected = passing.toSorted(compare).map(({ name: _name, tips: _tips, ...group }) => group);
          expect(await grid.tables.entry.aggregate(query), JSON.stringify(query)).to.deep.equal(
            expected.slice(0, limit),
          );
        }
      }
    }
  });

  it('gives the best of groups that each lie in one partition', async () => {
    const sorted = rows.toSorted((a, b) => b.amount - a.amount || b.id - a.id);
    const expected = sorted.slice(0, 150).map(({ id, amount }) => ({ id, total: amount }));
    const [select, orderBy] = [{ total: { sum: 'amount' } }, { total: 'desc', id: 'desc' }] as const;
    expect(await grid.tables.entry.aggregate({ groupBy: ['id'], select, orderBy, limit: 150 })).to.deep.equal(expected);
    const sql = 'select id, max(amount) as total from entry group by id order by 2 desc, 1 desc limit 140 offset 10';
    expect(await grid.sql(sql)).to.deep.equal(expected.slice(10));
  });

  it('does so in SQL, with an offset, text that the key decides, and sums that are null', async () => {
    const byTips = (a: Total, b: Total) => (b.tips ?? 1000) - (a.tips ?? 1000);
    for (const [orderBy, compare] of [...ORDERS, [{ tips: 'desc' }, byTips] as const]) {
      const order = Object.entries(orderBy).map((pair) => pair.join(' '));
      const found = await grid.sql(
        `select account, name, sum(amount)::int as total, min(amount) as least, count(*) as n, sum(tip)::int as tips
         from entry join owner on owner.id = account group by account, name
         order by ${order.join().replace('total', 'sum(amount)').replace('tips', 'sum(tip)')}, account limit $1 offset 3`,
        [12],
      );
      expect(found, order.join()).to.deep.equal(totals.toSorted(compare).slice(3, 15));
    }
  });
});
