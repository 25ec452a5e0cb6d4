import { expect } from 'chai';
import shop from '../../schema/shop.ts';
import trading from '../../schema/trading.ts';
import { defineSchema, dimension, fact, openGrid, t } from '../../src/index.ts';
import { SCHEMA_LIMITS } from '../../src/schema/reading.ts';

describe('schemas on a running grid', () => {
  let grid;
  const open = async (schema, nodes = 3) => (grid = await openGrid({ schema, nodes })).tables;
  const codeOf = (call) =>
    call.then(
      () => 'stored',
      ({ code }) => code,
    );
  afterEach(() => grid?.close());

  it("keeps a user's orders and lines in one partition of the shop", async () => {
    await open(shop);
    const partitionOf = async (table, key) => (await grid.locate(table, key)).partition;
    const partitions = new Set();
    for (let userId = 1; userId <= 20; userId++) {
      const partition = await partitionOf('order', { userId, id: 1 });
      expect(await partitionOf('line', { userId, orderId: 2, no: 3 })).to.equal(partition);
      partitions.add(partition);
    }
    expect(partitions.size).to.be.above(10);
  });

  it('stores a trade with its legs and cash flows, and joins up to a parent company', async () => {
    const { currency, book, counterparty, instrument, trade, cashFlow } = await open(trading);
    await currency.insert({ code: 'EUR', name: 'Euro' });
    await book.insert({ id: 1, name: 'Rates', desk: 'Paris', currencyCode: 'EUR' });
    await counterparty.insert({ id: 1, name: 'Group', country: 'FR' });
    await counterparty.insert({ id: 2, name: 'Branch', country: 'FR', parentId: 1 });
    await instrument.insert({ id: 'S1', name: 'Swap', kind: 'swap', currencyCode: 'EUR' });
    const cashFlows = [1, 2].map((no) => ({
      no,
      dueOn: `2030-0${no}-01`,
      amount: '400000000000000000.01',
      currencyCode: 'EUR',
    }));
    await trade.insert({
      id: 1,
      bookId: 1,
      counterpartyId: 2,
      legs: [{ no: 1, instrumentId: 'S1', side: 'pay', notional: 1e6, cashFlows }],
    });
    expect(
      await cashFlow.aggregate({
        groupBy: { group: 'leg.trade.counterparty.parent.name' },
        select: { due: { sum: 'amount' } },
      }),
    ).to.deep.equal([{ group: 'Group', due: '800000000000000000.02' }]);
    await trade.delete(1);
    expect(await cashFlow.count()).to.equal(0);
  });

  it('works with odd names, and with defaults and checks that JSON writes as text', async () => {
    const name = 'it\'s "名" `${x}` \\';
    const { constructor: teams, [name]: cars } = await open(
      defineSchema({
        constructor: dimension({
          columns: { hasOwnProperty: t.int(), toString: t.float().default(-0) },
          key: ['hasOwnProperty'],
        }),
        [name]: fact({
          columns: {
            [name]: t.int(),
            7: t.bytes().default(Uint8Array.of(7)),
            toJSON: t.int(),
            constructor: t.bigint().default(2n ** 62n),
          },
          key: [name],
          checks: { [name]: { constructor: { gt: 2n ** 60n } } },
          references: { valueOf: { to: 'constructor', by: ['toJSON'], inverse: 'length' } },
        }),
      }),
    );
    await teams.insert({ hasOwnProperty: 1 });
    const car = await cars.insert({ [name]: 5, toJSON: 1 });
    expect(car).to.deep.equal({ [name]: 5, 7: Uint8Array.of(7), toJSON: 1, constructor: 2n ** 62n });
    expect(
      await cars.find({
        where: { valueOf: { hasOwnProperty: 1 } },
        orderBy: { [name]: 'asc' },
        with: { valueOf: true },
      }),
    ).to.deep.equal([{ ...car, valueOf: { hasOwnProperty: 1, toString: -0 } }]);
    expect((await teams.get(1, { with: { length: true } })).length).to.deep.equal([car]);
    expect(await codeOf(cars.insert({ [name]: 6, toJSON: 1, constructor: 2n ** 60n }))).to.equal('CHECK_FAILED');
  });

  it('enforces a check of the greatest depth and size', async () => {
    const { checkDepth, checkTerms } = SCHEMA_LIMITS;
    const n = { gt: 0, gte: 0, lt: 9, lte: 9, ne: 5, in: [1, 2], notIn: [3], isNull: false };
    let rule = { or: Array.from({ length: checkTerms - 2 * checkDepth }, () => ({ n })) };
    for (let depth = 2; depth < checkDepth; depth++) rule = { id: { gt: 0 }, or: [rule] };
    const { a } = await open(
      defineSchema({ a: fact({ columns: { id: t.int(), n: t.int().nullable() }, key: ['id'], checks: { rule } }) }),
      1,
    );
    expect(await Promise.all([1, 3].map((id) => codeOf(a.insert({ id, n: id }))))).to.deep.equal([
      'stored',
      'CHECK_FAILED',
    ]);
  });
});
