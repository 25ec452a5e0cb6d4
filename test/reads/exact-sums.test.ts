import { expect } from 'chai';
import fc from 'fast-check';
import { defineSchema, fact, openGrid, t } from '../../src/index.ts';

const schema = defineSchema({
  entry: fact({ columns: { id: t.int(), account: t.int(), amount: t.bigint() }, key: ['id'] }),
});

const amount = fc
  .tuple(fc.constantFrom(0n, 2n ** 29n, 2n ** 30n, 2n ** 31n, 2n ** 52n, 2n ** 53n), fc.bigInt(-3n, 3n), fc.boolean())
  .map(([edge, offset, isNegative]) => (isNegative ? -edge : edge) + offset);

describe('grouped exact sums', () => {
  it('equal sums of bigints as they cross 2^30 and 2^53, in either direction', async () => {
    const drawn = fc.sample(fc.array(amount, { minLength: 1, maxLength: 10 }), { seed: 1, numRuns: 1000 });
    const thereAndBack = drawn.map((amounts) => [...amounts, 1n, ...amounts.map((each) => -each)]);
    const accounts = [...drawn, ...thereAndBack];
    const grid = await openGrid({ schema, partitions: 1 });
    try {
      const { entry } = grid.tables;
      const rows = accounts.flatMap((amounts, account) => amounts.map((each) => ({ account, amount: each })));
      await entry.insertMany(rows.map((row, id) => ({ id, ...row })));
      const sums = await entry.aggregate({
        groupBy: ['account'],
        select: { total: { sum: 'amount' }, credits: { count: true, where: { amount: { gt: 0n } } } },
        orderBy: { account: 'asc' },
      });
      expect(sums).to.deep.equal(
        accounts.map((amounts, account) => ({
          account,
          total: amounts.reduce((sum, each) => sum + each),
          credits: amounts.filter((each) => each > 0n).length,
        })),
      );
    } finally {
      await grid.close();
    }
  });
});
