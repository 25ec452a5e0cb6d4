import { expect } from 'chai';
import { defineSchema, fact, openGrid, t } from '../../src/index.ts';
import { expectRejection } from '../platform/rejection.ts';
import { range, useGrid } from './fixture.ts';

describe('idempotencyKey', () => {
  const the = useGrid();
  let tests = 0;
  let once: { idempotencyKey: string };
  beforeEach(() => void (once = { idempotencyKey: `test ${tests++}` }));

  it("gives a repeated insert the first one's generated values, even where they decide the partition", async () => {
    const keys = range(200).map((n) => ({ idempotencyKey: `event ${n}` }));
    const first = await Promise.all(keys.map((key) => the.tables.event.insert({ name: 'a', at: new Date(1) }, key)));
    const again = await Promise.all(keys.map((key) => the.tables.event.insert({ name: 'a' }, key)));
    expect(again).to.deep.equal(first);
    expect(await the.tables.event.count()).to.equal(200);
  });

  it('returns nested children again', async () => {
    const row = { id: 1, customerId: 1, lines: [{ no: 1, qty: 1, remarks: [{ text: 'x' }, { text: 'y' }] }] };
    const [first, again] = await Promise.all([the.tables.order.insert(row, once), the.tables.order.insert(row, once)]);
    expect(again).to.deep.equal(first);
    expect(first.lines[0].remarks).to.have.deep.members(await the.tables.remark.find());
  });

  it('applies each kind of write once, and keeps methods and rows apart', async () => {
    const { sample } = the.tables;
    const step = { count: { increment: 1 } };
    for (let round = 0; round < 2; round++) {
      for (const id of range(40)) {
        expect((await sample.put({ id, count: 10 }, once)).count).to.equal(10);
        expect(await sample.update(id, step, { ...once, if: { count: 10 } })).to.include({ id, count: 11 });
        expect((await sample.upsert({ id }, { ...once, update: step })).count).to.equal(12);
      }
      expect(await sample.delete(0, once)).to.equal(true);
      expect(await sample.updateMany({ where: { count: 12 }, set: step, ...once })).to.equal(39);
      expect(await sample.deleteMany({ where: { id: { lt: 10 } }, ...once })).to.equal(9);
      expect((await sample.find()).map(({ count }) => count)).to.deep.equal(Array(30).fill(13));
    }
  });

  it("gives a repeated recipe the first one's result, whatever has become of the row", async () => {
    await the.tables.sample.insert({ id: 1, count: 1 });
    const spend = (options = once) =>
      the.tables.sample.update(
        1,
        (draft) => {
          if (draft.count-- === 0) throw new Error('sold out');
        },
        options,
      );
    const [first, ...racing] = await Promise.all(range(5).map(() => spend()));
    expect(first.count).to.equal(0);
    expect([...racing, await spend()]).to.deep.equal(Array(5).fill(first));
    expect(await spend({ idempotencyKey: 'another' }).catch(String)).to.equal('Error: sold out');
    await the.tables.sample.delete(1);
    expect(await spend()).to.deep.equal(first);
  });

  it('lets racing recipes with keys of their own all land', async () => {
    await the.tables.sample.insert({ id: 1 });
    const bump = (n: number) => the.tables.sample.update(1, (draft) => draft.count++, { idempotencyKey: `r${n}` });
    await Promise.all([...range(20), ...range(20)].map(bump));
    expect((await the.tables.sample.get(1))!.count).to.equal(20);
  });

  it('does not remember a failure, so a bulk call can be finished by repeating it', async () => {
    const rows = range(100).map((id) => ({ id, customerId: id === 50 ? 3 : 1 }));
    await expectRejection(the.tables.order.insertMany(rows, once), 'MISSING_REFERENCE');
    await the.tables.customer.insert({ id: 3, name: 'Cy' });
    expect(await the.tables.order.insertMany(rows, once)).to.equal(100);
    expect(await the.tables.order.count()).to.equal(100);
  });

  it('repeats a bulk write whose filter has a second step, though that step now finds other rows', async () => {
    const { customer, order } = the.tables;
    await customer.insertMany(range(40, 3).map((id) => ({ id, name: 'new' })));
    await order.insert({ id: 1, customerId: 1 });
    const reward = () => customer.updateMany({ where: { orders: { some: {} } }, set: { credit: 1 }, ...once });
    expect(await reward()).to.equal(1);
    await order.delete(1);
    await order.insertMany(range(40, 3).map((id) => ({ id, customerId: id })));
    expect(await reward()).to.equal(1);
    expect(await customer.count({ where: { credit: 1 } })).to.equal(1);
  });

  it('counts, in a repeated deleteMany, the rows that went in waves', async () => {
    const { employee } = the.tables;
    await employee.insertMany(range(40).map((id) => ({ id, bossId: id === 0 ? null : id >> 1 })));
    expect(await employee.deleteMany({ where: {}, ...once })).to.equal(40);
    await employee.insert({ id: 1 });
    expect(await employee.deleteMany({ where: {}, ...once })).to.equal(40);
    expect(await employee.count()).to.equal(1);
  });

  it('stores a repeated stream with generated ids once', async () => {
    const rows = range(20_000).map((n) => ({ name: `e${n}` }));
    for (let round = 0; round < 2; round++) {
      expect(await the.tables.event.insertMany(rows.values(), once)).to.equal(20_000);
    }
    expect(await the.tables.event.count()).to.equal(20_000);
  });

  it('must be short text', async () => {
    const put = (idempotencyKey: unknown) => the.loose.sample.put({ id: 1 }, { idempotencyKey } as object);
    await put('k'.repeat(256));
    await expectRejection(put('k'.repeat(257)), 'LIMIT_EXCEEDED');
    for (const key of ['', 7, null]) await expectRejection(put(key), 'INVALID_QUERY', /idempotencyKey/);
  });

  it('refuses a partition that the clock would decide', async () => {
    const schema = defineSchema({ tick: fact({ columns: { at: t.timestamp().defaultNow() }, key: ['at'] }) });
    const grid = await openGrid({ schema, partitions: 4 });
    try {
      await expectRejection(grid.tables.tick.insert({}, once), 'INVALID_ROW', /column at: it decides the partition/);
    } finally {
      await grid.close();
    }
  });
});
