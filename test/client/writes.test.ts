import { expect } from 'chai';
import fc from 'fast-check';
import { LIMITS } from '../../src/base/limits.ts';
import { defineSchema, fact, openGrid, skip, t } from '../../src/index.ts';
import { expectRejection } from '../platform/rejection.ts';
import { range, useGrid } from './fixture.ts';

describe('writing one row', () => {
  const the = useGrid();

  describe('insert and put', () => {
    it('return the stored row, generated values included', async () => {
      const event = await the.tables.event.insert({ name: 'a' });
      expect(event.id).to.match(/^[\w-]{21}$/);
      expect(event.at).to.be.instanceOf(Date);
      expect(await the.tables.event.get(event.id)).to.deep.equal(event);
      const customer = await the.tables.customer.put({ id: 3, name: 'Cy', email: undefined });
      expect(customer).to.deep.equal({ id: 3, name: 'Cy', email: null, credit: 0 });
    });

    it('return what a read returns, for any values', async () => {
      const nullable = <T>(values: fc.Arbitrary<T>) => fc.option(values, { nil: null });
      const rows = fc.record({
        id: fc.maxSafeInteger(),
        big: nullable(fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n)),
        ratio: nullable(fc.oneof(fc.double(), fc.constantFrom(-0, NaN))),
        text: nullable(fc.string({ unit: 'grapheme' })),
        flag: nullable(fc.boolean()),
        size: nullable(fc.constantFrom('s' as const, 'm' as const)),
        at: nullable(fc.date({ min: new Date('0001-01-02'), max: new Date('9999-12-30'), noInvalidDate: true })),
        blob: nullable(fc.uint8Array()),
      });
      const property = fc.asyncProperty(rows, async (row) => {
        const stored = await the.tables.sample.put(row);
        expect(stored).to.deep.equal({ ...row, count: 0, amount: null, day: null, doc: null });
        expect(await the.tables.sample.get(row.id)).to.deep.equal(stored);
        expect(await the.tables.sample.update(row.id, {})).to.deep.equal(stored);
      });
      await fc.assert(property, { seed: 1, numRuns: 200 });
    });

    it("share nothing with the caller's objects", async () => {
      const row = { id: 1, at: new Date(5), doc: { tags: ['a'] }, blob: Uint8Array.of(1) };
      const inserting = the.tables.sample.insert(row);
      row.at.setTime(6);
      row.doc.tags.push('b');
      row.blob[0] = 2;
      const stored = await inserting;
      stored.doc.tags.push('c');
      stored.blob![0] = 3;
      expect(await the.tables.sample.get(1)).to.deep.include({
        at: new Date(5),
        doc: { tags: ['a'] },
        blob: Uint8Array.of(1),
      });
    });

    it('differ on a key that is taken', async () => {
      await the.tables.customer.update(1, { email: 'a@example.com' });
      await expectRejection(the.tables.customer.insert({ id: 1, name: 'X' }), 'DUPLICATE_KEY', /customer.*1/);
      await the.tables.customer.put({ id: 1, name: 'X' });
      expect(await the.tables.customer.get(1)).to.deep.equal({ id: 1, name: 'X', email: null, credit: 0 });
    });

    const badRows: [string, unknown, RegExp][] = [
      ['an unknown column', { id: 1, cuont: 1 }, /^sample 1: there is no column "cuont"/],
      ['a wrong type', { id: 1, text: 5 }, /^sample 1, column text: expected a string, got 5/],
      ['a missing value', { count: 1 }, /^sample, column id: a value is required/],
      ['a null where none is allowed', { id: 1, count: null }, /column count/],
      ['too many decimals', { id: 1, amount: '1.234' }, /column amount/],
      ['an overflow', { id: 1, amount: '10000.00' }, /column amount.*too large/],
      ['a lone surrogate', { id: 1, text: '\ud800' }, /surrogate/],
      ['an array', [{ id: 1 }], /expected a row as an object, got an array/],
      ['nothing', undefined, /expected a row/],
    ];
    for (const [what, row, message] of badRows) {
      it(`refuse ${what}`, async () => {
        await expectRejection(the.loose.sample.insert(row as object), 'INVALID_ROW', message);
        await expectRejection(the.loose.sample.put(row as object), 'INVALID_ROW', message);
        expect(await the.tables.sample.count()).to.equal(0);
      });
    }

    it('refuse a value past the limit, and options that they do not take', async () => {
      const blob = new Uint8Array(LIMITS.valueBytes + 1);
      await expectRejection(the.tables.sample.insert({ id: 1, blob }), 'LIMIT_EXCEEDED', /sample 1, column blob/);
      await expectRejection(the.loose.sample.put({ id: 1 }, { if: {} } as object), 'INVALID_QUERY', /option "if"/);
    });

    it('treat awkward column names as names', async () => {
      const odd = '"]; throw 1; //';
      const columns = { id: t.int(), constructor: t.text().default('c'), [odd]: t.int().nullable() };
      const grid = await openGrid({ schema: defineSchema({ odd: fact({ columns, key: ['id'] }) }), partitions: 1 });
      try {
        const stored = await grid.tables.odd.insert({ id: 1, [odd]: 2 } as never);
        expect(stored).to.deep.equal({ id: 1, constructor: 'c', [odd]: 2 });
      } finally {
        await grid.close();
      }
    });
  });

  describe('nested children', () => {
    it('inherit their references at any depth, and come back with their generated values', async () => {
      const stored = await the.tables.order.insert({
        id: 7,
        customerId: 1,
        lines: [
          { no: 1, qty: 2, remarks: [{ text: 'x' }] },
          { no: 2, qty: 3, orderId: 7, remarks: [] },
          { no: 3, qty: 4, price: 2.5, remarks: [{ text: 'y' }] },
        ],
      });
      expect(stored.lines[2].remarks[0]).to.include({ orderId: 7, lineNo: 3, text: 'y' });
      expect(await the.tables.order.get(7, { with: { lines: { with: { remarks: true } } } })).to.deep.equal(stored);
    });

    it('are found on a class instance too', async () => {
      class Order {
        id = 7;
        customerId = 1;
        get lines() {
          return [{ no: 1, qty: 1 }];
        }
      }
      await the.loose.order.insert(new Order());
      expect(await the.tables.line.count()).to.equal(1);
    });

    it('may not contradict their parent', async () => {
      const row = { id: 7, customerId: 1, lines: [{ orderId: 8, no: 1, qty: 1 }] };
      await expectRejection(the.tables.order.insert(row), 'INVALID_ROW', /line.*column orderId: 8 conflicts/);
    });

    it('are stored with their parent or not at all', async () => {
      const lines = [1, 0].map((qty, no) => ({ no, qty }));
      await expectRejection(the.tables.order.insert({ id: 7, customerId: 1, lines }), 'CHECK_FAILED', /positive/);
      expect([await the.tables.order.count(), await the.tables.line.count()]).to.deep.equal([0, 0]);
    });

    it('are only for facts, and only for insert', async () => {
      await expectRejection(the.loose.customer.insert({ id: 3, name: 'C', orders: [] }), 'INVALID_ROW', /child facts/);
      await expectRejection(the.loose.order.put({ id: 3, customerId: 1, lines: [] }), 'INVALID_ROW', /only insert/);
      await expectRejection(the.loose.order.insert({ id: 3, customerId: 1, lines: {} }), 'INVALID_ROW', /an array/);
    });
  });

  describe('update by patch', () => {
    beforeEach(() => the.tables.sample.insert({ id: 1, big: 2n ** 62n, ratio: 0.5, amount: '1.10', text: 'a' }));

    it('sets, clears, skips and increments', async () => {
      const stored = await the.tables.sample.update(1, {
        id: 1,
        count: { increment: -2 },
        big: { increment: 1n },
        ratio: { increment: 0.25 },
        amount: { increment: '0.20' },
        text: null,
        flag: skip,
      });
      expect(stored).to.include({
        count: -2,
        big: 2n ** 62n + 1n,
        ratio: 0.75,
        amount: '1.30',
        text: null,
        flag: null,
      });
      expect(await the.tables.sample.get(1)).to.deep.equal(stored);
    });

    it('decrements every kind of number', async () => {
      await the.tables.sample.insert({ id: 2, count: 5, big: 0n, ratio: 1, amount: '1.00' });
      const patch = {
        count: { decrement: 0 },
        big: { decrement: 2n ** 62n },
        ratio: { decrement: 0.25 },
        amount: { decrement: '1.10' },
      };
      expect(await the.tables.sample.update(2, patch)).to.include({
        count: 5,
        big: -(2n ** 62n),
        ratio: 0.75,
        amount: '-0.10',
      });
    });

    it('stores JSON that looks like an increment', async () => {
      expect((await the.tables.sample.update(1, { doc: { increment: 1 } })).doc).to.deep.equal({ increment: 1 });
    });

    it('loses no concurrent increment', async () => {
      await Promise.all(range(200).map(() => the.tables.sample.update(1, { count: { increment: 1 } })));
      expect((await the.tables.sample.get(1))!.count).to.equal(200);
    });

    const badPatches: [string, unknown, RegExp][] = [
      ['undefined', { text: undefined }, /sample 1, column text: got undefined/],
      ['an unknown name', { txet: 'b' }, /no column "txet" \(did you mean "text"\?\)/],
      ['a wrong type', { count: '1' }, /column count/],
      ['a changed key', { id: 2 }, /key cannot change/],
      ['an incremented key', { id: { increment: 1 } }, /key cannot change/],
      ['an increment of text', { text: { increment: 1 } }, /expected a string/],
      ['an unknown operator', { count: { multiply: 2 } }, /increment: amount/],
      ['too many decimals', { amount: { increment: '0.001' } }, /column amount/],
      ['an increment that overflows', { amount: { increment: '9999.00' } }, /amount/],
      ['no patch', undefined, /expected a patch/],
    ];
    for (const [what, patch, message] of badPatches) {
      it(`refuses ${what}`, async () => {
        const before = await the.tables.sample.get(1);
        await expectRejection(the.loose.sample.update(1, patch as object), 'INVALID_ROW', message);
        expect(await the.tables.sample.get(1)).to.deep.equal(before);
      });
    }

    it('fails on an absent row, and never misses a row over the type of its key', async () => {
      await expectRejection(the.tables.sample.update(2, { count: 1 }), 'NOT_FOUND', /sample.*2/);
      for (const key of ['1', 1n]) await expectRejection(the.loose.sample.delete(key), 'INVALID_QUERY', /sample key/);
    });
  });

  describe('conditions', () => {
    beforeEach(() => the.tables.order.insert({ id: 1, customerId: 1, lines: [{ no: 1, qty: 5 }] }));

    it('let exactly one of many racing writes through', async () => {
      const racing = range(20).map((n) => the.tables.order.update(1, { status: `s${n}` }, { if: { status: 'open' } }));
      const results = await Promise.allSettled(racing);
      const codes = results.map((each) => (each.status === 'rejected' ? each.reason.code : 'won'));
      expect(codes.filter((code) => code === 'PRECONDITION_FAILED')).to.have.length(19);
      expect((await the.tables.order.get(1))!.status).to.equal(`s${codes.indexOf('won')}`);
    });

    it('reach through references and children', async () => {
      const { order } = the.tables;
      await expectRejection(order.delete(1, { if: { customer: { name: 'Bo' } } }), 'PRECONDITION_FAILED', /order.*1/);
      expect(await order.delete(1, { if: { customer: { name: 'Ada' }, lines: { some: { qty: 5 } } } })).to.equal(true);
      expect(await order.delete(1, { if: { status: 'open' } })).to.equal(false);
    });

    it('may not go from a dimension back to what refers to it, which no one node can test', async () => {
      const { order, customer } = the.tables;
      const idle = { orders: { none: {} } };
      const refusal = /\.if: "orders" cannot be tested in one step with the write/;
      await expectRejection(customer.update(2, { credit: 1 }, { if: idle }), 'INVALID_QUERY', refusal);
      await expectRejection(order.delete(1, { if: { not: { customer: idle } } }), 'INVALID_QUERY', refusal);
      expect([await customer.count({ where: { credit: 0 } }), await order.count()]).to.deep.equal([2, 1]);
    });

    it('are never dropped for being undefined', async () => {
      await expectRejection(the.loose.order.delete(1, { if: undefined }), 'INVALID_QUERY', /if is undefined/);
      await expectRejection(
        the.loose.order.delete(1, { if: { status: undefined } }),
        'INVALID_QUERY',
        /order\.if\.status/,
      );
      await expectRejection(the.loose.order.delete(1, { if: null as never }), 'INVALID_QUERY');
      expect(await the.tables.order.delete(1, { if: skip })).to.equal(true);
    });
  });

  it('upserts: inserts the row once, then applies the update', async () => {
    const visit = () => the.tables.sample.upsert({ id: 1, count: 1 }, { update: { count: { increment: 1 } } });
    const counts = (await Promise.all(range(30).map(visit))).map(({ count }) => count);
    expect(counts).to.have.members(range(30, 1));
    expect((await the.tables.sample.upsert({ id: 1, count: 99 }, { update: {} })).count).to.equal(30);
    await expectRejection(
      the.loose.sample.upsert({ id: 1 }, { update: undefined }),
      'INVALID_QUERY',
      /update must say/,
    );
  });

  it('upserts the given columns, and keeps the others, when there is no update', async () => {
    const { sample } = the.tables;
    expect(await sample.upsert({ id: 1, count: 3, text: 'a', flag: true })).to.include({ count: 3, text: 'a' });
    const again = await sample.upsert({ id: 1, text: 'b', flag: null, count: undefined }, { timeoutMs: 5000 });
    expect(again).to.include({ count: 3, text: 'b', flag: null });
    await expectRejection(the.loose.sample.upsert(null as never), 'INVALID_ROW', /expected a row/);
  });

  describe('constraints', () => {
    beforeEach(() =>
      the.tables.order.insert({ id: 1, customerId: 1, lines: [{ no: 1, qty: 1, remarks: [{ text: 'x' }] }] }),
    );
    const counts = () => Promise.all(['order', 'line', 'remark'].map((name) => the.loose[name].count()));

    it('checks hold for every kind of write', async () => {
      const { line } = the.tables;
      const key = { no: 1, orderId: 1 };
      await expectRejection(line.put({ ...key, qty: 0 }), 'CHECK_FAILED', /positive/);
      await expectRejection(line.update(key, { qty: { increment: -1 } }), 'CHECK_FAILED');
      await expectRejection(line.upsert({ ...key, qty: 1 }, { update: { qty: -1 } }), 'CHECK_FAILED');
      await expectRejection(line.updateMany({ where: {}, set: { qty: 0 } }), 'CHECK_FAILED');
      expect((await line.get(key))!.qty).to.equal(1);
    });

    it('a delete cascades to child facts, and a put does not', async () => {
      await the.tables.order.put({ id: 1, customerId: 2 });
      expect(await counts()).to.deep.equal([1, 1, 1]);
      expect(await the.tables.order.delete(1)).to.equal(true);
      expect(await counts()).to.deep.equal([0, 0, 0]);
      expect(await the.tables.order.delete(1)).to.equal(false);
    });

    it('a restricting child stops the whole cascade', async () => {
      await the.tables.invoice.insert({ orderId: 1 });
      await expectRejection(the.tables.order.delete(1), 'STILL_REFERENCED', /invoice/);
      expect(await counts()).to.deep.equal([1, 1, 1]);
    });

    it('references must lead somewhere', async () => {
      await expectRejection(the.tables.order.insert({ id: 2, customerId: 9 }), 'MISSING_REFERENCE', /customer/);
      await expectRejection(the.tables.order.update(1, { customerId: 9 }), 'MISSING_REFERENCE');
      await expectRejection(the.tables.line.insert({ orderId: 2, no: 1, qty: 1 }), 'MISSING_REFERENCE');
      await expectRejection(the.tables.customer.delete(1), 'STILL_REFERENCED', /customer.*1/);
    });

    it('of an insert and the delete of what it refers to, exactly one wins', async () => {
      const { customer, order } = the.tables;
      const ids = range(60, 100);
      await customer.insertMany(ids.map((id) => ({ id, name: 'racer' })));
      for (const id of ids) {
        const calls = [() => order.insert({ id: id * 7, customerId: id }), () => customer.delete(id)];
        const results = await Promise.allSettled((id % 2 ? calls : calls.toReversed()).map((call) => call()));
        const codes = results.flatMap((each) => (each.status === 'rejected' ? [each.reason.code] : []));
        const kept = (await customer.get(id)) !== undefined;
        expect(codes).to.deep.equal([kept ? 'STILL_REFERENCED' : 'MISSING_REFERENCE']);
        expect((await order.get(id * 7)) !== undefined).to.equal(kept);
      }
    });
  });
});
