import { expect } from 'chai';
import fc from 'fast-check';
import { LIMITS } from '../../src/base/limits.ts';
import type { BulkError } from '../../src/client/writes/bulk-error.ts';
import { expectRejection } from '../platform/rejection.ts';
import { range, useGrid } from './fixture.ts';

const expectBulkFailure = expectRejection as (...args: Parameters<typeof expectRejection>) => Promise<BulkError>;

describe('bulk writes', () => {
  const the = useGrid();
  const ids = async (table: string) => (await the.loose[table].find({ orderBy: { id: 'asc' } })).map(({ id }) => id);

  it('take an array, an iterable or an async iterable, and count the rows given', async () => {
    const order = (id: number) => ({ id, customerId: 1, lines: range(2).map((no) => ({ no, qty: 1 })) });
    async function* streamed() {
      for (const id of range(30, 30)) yield order(id);
    }
    expect(await the.tables.order.insertMany(range(10).map(order))).to.equal(10);
    expect(await the.tables.order.insertMany(new Set(range(20, 10).map(order)))).to.equal(20);
    expect(await the.tables.order.insertMany(streamed())).to.equal(30);
    expect(await the.tables.order.insertMany([])).to.equal(0);
    expect(await ids('order')).to.deep.equal(range(60));
    expect(await the.tables.line.count()).to.equal(120);
    await expectRejection(the.loose.order.insertMany(order(1) as never), 'INVALID_QUERY', /iterable of rows/);
  });

  it('let the last put of a key win, across batches too', async () => {
    const rows = range(40_000).map((count) => ({ id: count % 100, count }));
    expect(await the.tables.sample.putMany(rows.values())).to.equal(40_000);
    const stored = await the.tables.sample.find({ orderBy: { id: 'asc' } });
    expect(stored.map(({ count }) => count)).to.deep.equal(range(100, 39_900));
  });

  it('store none of a short array that has a malformed row', async () => {
    const rows = range(100).map((id) => ({ id, count: id === 70 ? 'x' : 1 }));
    const message = /^sample.insertMany, row 70: sample 70, column count: .*Nothing was stored$/;
    expect(await expectBulkFailure(the.loose.sample.insertMany(rows), 'INVALID_ROW', message)).to.include({
      row: 70,
      stored: 0,
    });
    expect(await ids('sample')).to.deep.equal([]);
  });

  it('convert a long array a partition at a time, and stop at a malformed row', async () => {
    const count = 20_000;
    const rows = range(count).map((id) => ({ id, count: id === 70 ? 'x' : 1 }));
    const error = await expectBulkFailure(the.loose.sample.insertMany(rows), 'INVALID_ROW', /row 70: sample 70/);
    const unstored = new Set(error.unstored);
    expect(await ids('sample')).to.deep.equal(range(count).filter((id) => !unstored.has(id)));
    expect(error).to.include({ row: 70, stored: count - unstored.size });

    rows[70].count = 1;
    expect(await the.loose.sample.insertMany(error.unstored.map((at) => rows[at]))).to.equal(unstored.size);
    expect(await the.loose.sample.putMany([...rows, { id: 0, count: 2 }])).to.equal(count + 1);
    expect(await the.tables.sample.aggregate({ select: { n: { sum: 'count' } } })).to.deep.equal([{ n: count + 1 }]);
    expect(await the.tables.event.insertMany(rows.map(() => ({ name: 'generated key' })))).to.equal(count);
  });

  it('are atomic per partition, and say exactly which rows were stored', async () => {
    const rows = range(200).map((id) => ({ id, customerId: id === 120 ? 9 : 1 }));
    const error = await expectBulkFailure(the.tables.order.insertMany(rows), 'MISSING_REFERENCE', /order.*120/);
    const partitions = await Promise.all(rows.map(async ({ id }) => (await the.grid.locate('order', id)).partition));
    const stored = await ids('order');
    expect(stored).to.deep.equal(range(200).filter((id) => partitions[id] !== partitions[120]));
    expect(error).to.deep.include({ row: 120, stored: stored.length, inDoubt: [], retryable: false });
    expect(error.unstored).to.deep.equal(range(200).filter((id) => !stored.includes(id)));
    expect(error.message).to.include(`${stored.length} rows were stored`);
  });

  it('stop reading a stream that has failed, and let it clean up', async () => {
    await the.tables.sample.insert({ id: 5 });
    let read = 0;
    let cleaned: () => void;
    const cleanedUp = new Promise<void>((resolve) => (cleaned = resolve));
    function* rows() {
      try {
        while (read < 1e6) yield { id: read++ };
      } finally {
        cleaned();
      }
    }
    const error = await expectBulkFailure(the.tables.sample.insertMany(rows()), 'DUPLICATE_KEY');
    await cleanedUp;
    expect(read).to.be.below(50_000);
    expect(error.stored + error.unstored.length).to.equal(read);
    expect(await the.tables.sample.count()).to.equal(error.stored + 1);
  });

  it('report what was stored when the input throws', async () => {
    const broken = new Error('the disk is gone');
    function* rows() {
      for (const id of range(20_000)) yield { id };
      throw broken;
    }
    const error = await expectBulkFailure(the.tables.sample.insertMany(rows()), 'INVALID_ROW', /the disk is gone/);
    expect(error.cause).to.equal(broken);
    expect(error.stored)
      .to.be.above(0)
      .and.equal(await the.tables.sample.count());
  });

  it('can be aborted while the input stalls', async () => {
    const controller = new AbortController();
    async function* rows() {
      yield { id: 1 };
      controller.abort();
      await new Promise(() => {});
    }
    await expectRejection(the.tables.sample.insertMany(rows(), { signal: controller.signal }), 'UNAVAILABLE', /abort/);
    expect(await ids('sample')).to.deep.equal([]);
  });

  it("refuse an array too large for one partition's write", async () => {
    const blob = new Uint8Array(LIMITS.valueBytes);
    const rows = range(9).map(() => ({ id: 1, blob }));
    await expectRejection(the.tables.sample.putMany(rows), 'LIMIT_EXCEEDED', /Nothing was stored/);
  });

  describe('by filter', () => {
    beforeEach(() =>
      the.tables.order.insertMany(
        range(50).map((id) => ({ id, customerId: 1 + (id % 2), lines: [{ no: 1, qty: 1 }] })),
      ),
    );

    it('update and delete just the rows that match', async () => {
      const { order, line } = the.tables;
      expect(await order.updateMany({ where: { customer: { name: 'Bo' } }, set: { status: 'paid' } })).to.equal(25);
      expect(await line.updateMany({ where: { orderId: 4 }, set: { qty: { increment: 2 } } })).to.equal(1);
      expect(await order.deleteMany({ where: { id: { in: [] } } })).to.equal(0);
      expect(await order.deleteMany({ where: { status: 'paid' } })).to.equal(25);
      expect(await ids('order')).to.deep.equal(range(25).map((half) => half * 2));
      expect(await line.aggregate({ select: { qty: { sum: 'qty' } } })).to.deep.equal([{ qty: 27 }]);
    });

    it('need a filter, and leave keys alone', async () => {
      await expectRejection(the.loose.order.deleteMany(undefined as never), 'INVALID_QUERY', /where is required/);
      await expectRejection(the.loose.order.deleteMany({ where: null as never }), 'INVALID_QUERY');
      await expectRejection(the.loose.order.deleteMany({ id: 1 } as never), 'INVALID_QUERY', /unknown option "id"/);
      await expectRejection(the.loose.order.deleteMany({ where: { id: undefined } }), 'INVALID_QUERY');
      await expectRejection(the.loose.order.updateMany({ where: {}, set: { id: 1 } }), 'INVALID_ROW', /key cannot/);
      expect(await the.tables.order.count()).to.equal(50);
    });

    it('update all of a partition or none of it, and name the row at fault', async () => {
      const { line } = the.tables;
      await line.updateMany({ where: { orderId: { ne: 7 } }, set: { qty: 2 } });
      const lowered = line.updateMany({ where: {}, set: { qty: { decrement: 1 } } });
      const error = await expectBulkFailure(lowered, 'CHECK_FAILED', /orderId: 7, no: 1.*\d+ rows were updated/);
      const partitions = await Promise.all(range(50).map(async (id) => (await the.grid.locate('order', id)).partition));
      const neighbours = range(50).filter((id) => id !== 7 && partitions[id] === partitions[7]);
      expect(await line.count({ where: { orderId: { in: neighbours }, qty: 2 } }))
        .to.equal(neighbours.length)
        .and.be.above(0);
      expect(await line.count({ where: { orderId: { ne: 7 }, qty: 1 } })).to.equal(error.stored);
    });

    it('say how many rows went when a partition refuses', async () => {
      await the.tables.invoice.insert({ orderId: 7 });
      const error = await expectBulkFailure(the.tables.order.deleteMany({ where: {} }), 'STILL_REFERENCED', /deleted/);
      expect(await ids('order'))
        .to.include(7)
        .and.have.length(50 - error.stored);
    });
  });

  describe('on a dimension that refers to itself', () => {
    it('insert any forest in any order, and delete any part that nothing else refers to', async () => {
      const { employee } = the.tables;
      const forests = fc.array(fc.option(fc.nat()), { minLength: 1, maxLength: 60, size: 'max' }).chain((picks) => {
        const rows = picks.map((pick, id) => ({ id, bossId: pick === null || id === 0 ? null : pick % id }));
        return fc.tuple(fc.shuffledSubarray(rows, { minLength: rows.length }), fc.nat(rows.length));
      });
      const property = fc.asyncProperty(forests, async ([rows, kept]) => {
        expect(await employee.insertMany(rows)).to.equal(rows.length);
        expect(await employee.deleteMany({ where: { id: { gte: kept } } })).to.equal(rows.length - kept);
        expect(await ids('employee')).to.deep.equal(range(kept));
        expect(await employee.deleteMany({ where: {} })).to.equal(kept);
      });
      await fc.assert(property, { seed: 2, numRuns: 25 });
    });

    it('keep a row that something outside the filter refers to', async () => {
      const chain = range(20).map((id) => ({ id, bossId: id === 0 ? 0 : id - 1, team: id === 5 ? 'b' : 'a' }));
      await the.tables.employee.insertMany(chain);
      const error = await expectBulkFailure(
        the.tables.employee.deleteMany({ where: { team: 'a' } }),
        'STILL_REFERENCED',
      );
      expect(await ids('employee'))
        .to.include.members(range(6))
        .and.have.length(20 - error.stored);
    });
  });
});
