import { deepStrictEqual } from 'node:assert';
import { expect } from 'chai';
import { skip } from '../../src/index.ts';
import { expectRejection } from '../platform/rejection.ts';
import { collect, ids, range, useShop } from './fixture.ts';

describe('what reads answer', () => {
  const shop = useShop();

  it('takes a key as the same key or refuses it, and never just misses', async () => {
    const { order, line, reading } = shop.loose;
    expect((await order.get(1.0)).id).to.equal(1);
    for (const key of [1n, '1', 1.5, null, undefined, { id: 1 }]) {
      await expectRejection(order.get(key), 'INVALID_QUERY', /order key id: expected a safe integer/);
    }
    expect((await line.get({ no: 2, orderId: 1 })).qty).to.equal(3);
    await expectRejection(line.get(1), 'INVALID_QUERY', /expected an object \{ orderId, no \}/);
    await expectRejection(line.get({ orderId: 1 }), 'INVALID_QUERY', /line key no/);
    await expectRejection(line.get({ orderId: 1, no: 1, qty: 2 }), 'INVALID_QUERY', /unknown key column "qty"/);

    const { level, at } = await reading.insert({ level: -0, at: new Date(5000) });
    for (const key of [
      { level, at },
      { at: new Date(5000), level: 0 },
      { level: -0, at: '1970-01-01T01:00:05+01:00' },
    ]) {
      expect(await reading.get(key)).to.include({ level: 0, count: 0 });
    }
    await reading.delete({ level, at });
  });

  it('leaves out a filter that is `skip`', async () => {
    const { order } = shop.tables;
    expect(ids(await order.find({ where: { status: skip, id: { gt: 2, lt: skip } } }))).to.deep.equal([3, 4]);
    expect(await order.count({ where: skip })).to.equal(4);
    expect(await order.count({ where: { or: [skip, { id: 1 }] } })).to.equal(1);
  });

  it('compares nulls as JavaScript does', async () => {
    const found = async (where: object) => ids(await shop.loose.customer.find({ where }));
    expect(await found({ email: { ne: 'ada@example.com' } })).to.deep.equal([2, 3]);
    expect(await found({ email: null })).to.deep.equal([2]);
    expect(await found({ email: { in: [null, 'cy@example.com'] } })).to.deep.equal([2, 3]);
    expect(await found({ email: { notIn: ['cy@example.com'] } })).to.deep.equal([1, 2]);
    expect(await found({ not: { email: { gt: 'b' } } })).to.deep.equal([1, 2]);
  });

  it('gives null for a null reference, and keeps a null group', async () => {
    const { order } = shop.tables;
    expect(await order.get(4, { select: [], with: { customer: true } })).to.deep.equal({ customer: null });
    expect(
      await order.aggregate({ groupBy: { region: 'customer.region.name' }, select: { n: { count: true } } }),
    ).to.deep.equal([
      { region: 'EUROPE', n: 2 },
      { region: null, n: 2 },
    ]);
  });

  it('answers for no rows', async () => {
    const { line, order, product } = shop.tables;
    const select = {
      n: { count: true },
      kinds: { countDistinct: 'productId' },
      qty: { sum: 'qty' },
      price: { sum: 'price' },
      avg: { avg: 'price' },
      min: { min: 'qty' },
      max: { max: 'qty' },
    } as const;
    const zeros = [{ n: 0, kinds: 0, qty: 0, price: '0.00', avg: null, min: null, max: null }];
    expect(await line.aggregate({ where: { qty: 99 }, select })).to.deep.equal(zeros);
    expect(await line.aggregate({ where: { orderId: { in: [] } }, select })).to.deep.equal(zeros);
    expect(await line.aggregate({ where: { qty: 99 }, groupBy: ['no'], select })).to.deep.equal([]);
    expect(ids(await order.find({ where: { lines: { every: { qty: 99 } } } }))).to.deep.equal([3, 4]);
    expect(ids(await product.find({ where: { lines: { every: { qty: 99 } } } }))).to.deep.equal(['B']);
    expect(await order.find({ where: { status: { in: [] } } })).to.deep.equal([]);
  });

  it('compares exactly or not at all', async () => {
    const { line } = shop.tables;
    await expectRejection(
      line.find({ where: { price: { gt: '0.195' } } }),
      'INVALID_QUERY',
      /more than 2 decimal places/,
    );
    await expectRejection(line.find({ where: { qty: { gt: 2.5 } } }), 'INVALID_QUERY', /safe integer/);
    expect(await line.count({ where: { price: { lt: '1e30', gt: '0.1000' } } })).to.equal(2);
    expect(await line.count({ where: { price: { in: ['1e30', 0.1] } } })).to.equal(1);
  });

  it('refuses a sum that overflows its type, but not one that only passes through overflow', async () => {
    const { reading } = shop.tables;
    const most = { count: Number.MAX_SAFE_INTEGER, total: 2n ** 63n - 1n, at: new Date(0) };
    await reading.insertMany([1, 2, 3].map((level) => ({ ...most, level })));
    await expectRejection(reading.aggregate({ select: { s: { sum: 'count' } } }), 'INVALID_QUERY', /overflows a safe/);
    await expectRejection(
      reading.aggregate({ select: { s: { sum: 'total' } } }),
      'INVALID_QUERY',
      /overflows a 64-bit/,
    );
    expect(await reading.aggregate({ select: { s: { sum: { mul: ['count', '1'] } } } })).to.deep.equal([
      { s: '27021597764222973' },
    ]);
    await reading.insertMany([4, 5].map((level) => ({ ...most, level, count: -most.count, total: -most.total })));
    expect(await reading.aggregate({ select: { count: { sum: 'count' }, total: { sum: 'total' } } })).to.deep.equal([
      { count: most.count, total: most.total },
    ]);
  });

  it('breaks ties by key, and lists children in key order', async () => {
    const { order } = shop.tables;
    expect(ids(await order.find({ orderBy: { status: 'desc' } }))).to.deep.equal([2, 1, 3, 4]);
    expect((await order.get(1, { with: { lines: true } }))!.lines.map(({ no }) => no)).to.deep.equal([1, 2]);
  });

  it('gives getMany in input order, with undefined for a miss', async () => {
    const rows = await shop.tables.order.getMany([3, 99, 1, 3], { select: ['id'] });
    expect(rows).to.deep.equal([{ id: 3 }, undefined, { id: 1 }, { id: 3 }]);
    expect(rows[0]).not.to.equal(rows[3]);
    expect(await shop.tables.order.getMany([])).to.deep.equal([]);
  });

  it('takes `select` as a list or as an object', async () => {
    const { order } = shop.tables;
    const picked = await order.get(1, { select: { id: true }, with: { lines: { select: { no: true } } } });
    expect(picked).to.deep.equal({ id: 1, lines: [{ no: 1 }, { no: 2 }] });
    expect(await order.get(1, { select: ['id'], with: { lines: { select: ['no'] } } })).to.deep.equal(picked);
  });

  it('sums and averages floats to numbers', async () => {
    const { reading } = shop.tables;
    const where = { at: new Date(7000) };
    await reading.insertMany([0.25, 1.5].map((level) => ({ level, ...where })));
    const totals = await reading.aggregate({ where, select: { sum: { sum: 'level' }, avg: { avg: 'level' } } });
    await reading.deleteMany({ where });
    expect(totals).to.deep.equal([{ sum: 1.75, avg: 0.875 }]);
  });

  it('sums integers to numbers and decimals to exact text', async () => {
    const [totals] = await shop.tables.line.aggregate({
      select: {
        qty: { sum: 'qty' },
        mean: { avg: 'qty' },
        revenue: { sum: { mul: ['qty', 'price'] } },
        price: { avg: 'price' },
      },
    });
    expect(totals).to.deep.equal({ qty: 7, mean: 7 / 3, revenue: '20.78', price: '3.4300000000000000' });
  });

  it("returns rows that are the caller's own", async () => {
    const read = () =>
      shop.tables.line.find({
        where: { orderId: 1 },
        with: { order: { with: { customer: { with: { orders: true } } } } },
      });
    const before = structuredClone(await read());
    const [first, second] = await read();
    for (const order of [first.order, first.order.customer!.orders[0]]) {
      order.extra.tags.pop();
      order.seal![0] = 9;
      order.placedAt.setTime(0);
    }
    deepStrictEqual(second, before[1]);
    deepStrictEqual(await read(), before);
  });

  it('lists dimension rows that nothing refers to', async () => {
    const rows = await shop.tables.product.find({
      where: { id: { in: ['A', 'B'] } },
      select: ['id'],
      with: { lines: { select: ['orderId'] } },
    });
    expect(rows).to.deep.equal([
      { id: 'A', lines: [{ orderId: 1 }] },
      { id: 'B', lines: [] },
    ]);
  });

  it('tells a filter on what is joined from a filter on the rows', async () => {
    const { customer } = shop.tables;
    const paid = { status: 'paid' };
    const joined = await customer.find({ with: { orders: { where: paid } } });
    expect(joined.map(({ orders }) => ids(orders))).to.deep.equal([[2], [], []]);
    expect(ids(await customer.find({ where: { orders: { some: paid } } }))).to.deep.equal([1]);
  });

  it('refuses a result that is too large, and scans it instead', async () => {
    const { note } = shop.tables;
    const text = 'x'.repeat(7_000_000);
    const leader = (await shop.grid.locate('note', 0)).leader;
    const places = await Promise.all(range(100).map((id) => shop.grid.locate('note', id)));
    const together = range(100)
      .filter((id) => places[id].leader === leader)
      .slice(0, 10);
    for (const id of together) await note.insert({ id, text });
    await expectRejection(note.find(), 'LIMIT_EXCEEDED', /scan/);
    const rows = await collect(note.scan({ orderBy: { id: 'asc' } }));
    expect(ids(rows)).to.deep.equal(together);
    expect(rows.every((row) => row.text === text)).to.equal(true);
  });

  it('refuses a second step that would multiply a result past the limit', async () => {
    const { product, order, line } = shop.tables;
    await product.insert({ id: 'D', name: 'popular' });
    await order.insert({ id: 5, lines: range(2000).map((no) => ({ no, productId: 'D', qty: 1, price: 1 })) });
    await expectRejection(line.find({ with: { product: { with: { lines: true } } } }), 'LIMIT_EXCEEDED', /limit.*scan/);
    await order.delete(5);
  });
});
