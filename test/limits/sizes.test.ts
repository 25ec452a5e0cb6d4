import { expect } from 'chai';
import { LIMITS } from '../../src/base/limits.ts';
import { defineSchema, fact, type Grid, openGrid, t } from '../../src/index.ts';
import { range } from '../client/fixture.ts';
import { expectRejection } from '../platform/rejection.ts';
import { useLoweredLimits } from './support.ts';

const bytes = () => t.bytes().nullable();
const schema = defineSchema({
  item: fact({
    columns: { id: t.int(), text: t.text().default(''), a: bytes(), b: bytes(), c: bytes(), d: bytes() },
    key: ['id'],
  }),
});

const exceeds = (call: Promise<unknown>, message?: RegExp) => expectRejection(call, 'LIMIT_EXCEEDED', message);

describe('each limit of size, just below and just above', () => {
  const lower = useLoweredLimits();
  let grid: Grid<typeof schema>;
  let item: typeof grid.tables.item;
  const rows = (count: number, text = '') => range(count).map((id) => ({ id, text }));

  beforeEach(async () => {
    grid = await openGrid({ schema, partitions: 1 });
    item = grid.tables.item;
  });
  afterEach(() => grid.close());

  it('a value', async () => {
    await item.insert({ id: 1, a: new Uint8Array(LIMITS.valueBytes) });
    await exceeds(item.insert({ id: 2, a: new Uint8Array(LIMITS.valueBytes + 1) }));
  });

  it('a row, also when an update makes it grow', async () => {
    lower({ rowBytes: 4000 });
    const value = new Uint8Array(1000);
    const last = 1000 - 6;
    await item.insert({ id: 1, a: value, b: value, c: value, d: value.slice(0, last) });
    await exceeds(item.insert({ id: 2, a: value, b: value, c: value, d: value.slice(0, last + 1) }), /item.*a row/);
    await exceeds(item.update(1, { text: 'x' }), /a row/);
    expect(await item.find({ select: ['id', 'text'] })).to.eql([{ id: 1, text: '' }]);
  });

  it('the rows of a write', async () => {
    await item.insertMany(rows(101));
    lower({ writeRows: 100 });
    await exceeds(item.updateMany({ where: {}, set: { text: 'x' } }), /more than 100 rows/);
    expect(await item.updateMany({ where: { id: { lt: 100 } }, set: { text: 'y' } })).to.equal(100);
  });

  it('the bytes of a write', async () => {
    await item.insertMany(rows(100));
    lower({ writeBytes: 100 * 106 });
    await exceeds(item.updateMany({ where: {}, set: { text: 'x'.repeat(101) } }), /bytes/);
    expect(await item.updateMany({ where: {}, set: { text: 'x'.repeat(100) } })).to.equal(100);
  });

  it("a partition's column, which then takes only deletes", async () => {
    lower({ partitionColumnBytes: 1000 });
    for (const row of rows(10, 'x'.repeat(98))) await item.insert(row);
    await exceeds(item.insert({ id: 10 }), /item.text/);
    await item.delete(0);
    await item.insert({ id: 10 });
  });

  it('a result', async () => {
    await item.insertMany(rows(101, 'x'.repeat(10_000)));
    lower({ resultBytes: 1_005_000 });
    expect(await item.find({ limit: 100 })).to.have.length(100);
    await exceeds(item.find(), /scan/);
    expect(await item.getMany(range(100))).to.have.length(100);
    await exceeds(item.getMany(range(101)), /scan/);
  });

  it('groups', async () => {
    await item.insertMany(rows(1001));
    lower({ groups: 1000 });
    const grouped = (lt: number) =>
      item.aggregate({ where: { id: { lt } }, groupBy: { id: 'id' }, select: { rows: { count: true } } });
    expect(await grouped(1000)).to.have.length(1000);
    await exceeds(grouped(1001), /groups/);
  });

  it("a query's depth", async () => {
    const nested = (depth: number): any => (depth === 0 ? { id: { eq: 1 } } : { and: [nested(depth - 1)] });
    await item.find({ where: nested(LIMITS.queryDepth) });
    await exceeds(item.find({ where: nested(LIMITS.queryDepth + 2) }), /nested/);
  });

  it("a query's terms", async () => {
    lower({ queryTerms: 100 });
    const anyOf = (count: number) => ({ or: range(count).map((id) => ({ id })) });
    await item.find({ where: anyOf(48) });
    await exceeds(item.find({ where: anyOf(50) }), /terms/);
  });

  it('open calls', async () => {
    lower({ openCalls: 100 });
    const calls = await Promise.allSettled(range(101).map((id) => item.get(id)));
    expect(calls.map(({ status }) => status)).to.eql([...Array(100).fill('fulfilled'), 'rejected']);
  });

  it('a timeout', async () => {
    await item.get(1, { timeoutMs: LIMITS.timeoutMs });
    await exceeds(item.get(1, { timeoutMs: LIMITS.timeoutMs + 1 }));
  });

  it("an idempotency key's length", async () => {
    await item.insert({ id: 1 }, { idempotencyKey: 'k'.repeat(LIMITS.idempotencyKeyLength) });
    await exceeds(item.insert({ id: 2 }, { idempotencyKey: 'k'.repeat(LIMITS.idempotencyKeyLength + 1) }));
  });

  it('what idempotency keys remember, of which nothing is forgotten to make room', async () => {
    lower({ idempotencyBytes: 10_000 });
    await item.insert({ id: 1 });
    const update = async (idempotencyKey: string, length: number) => {
      const { text } = await item.update(1, { text: 'x'.repeat(length) }, { idempotencyKey });
      await grid.status();
      return text.length;
    };
    await update('first', 9000);
    await update('second', 1000);
    await expectRejection(update('third', 1), 'OUT_OF_MEMORY', /idempotency keys/);
    await item.update(1, { text: 'without a key' });
    expect(await update('first', 1)).to.equal(9000);
  });

  it("a transaction's rows and bytes", async () => {
    const put = (batch: { id: number; text: string }[]) => grid.transaction((tx) => tx.tables.item.putMany(batch));
    lower({ transactionRows: 100, transactionBytes: 100_000 });
    await put(rows(100));
    await exceeds(put(rows(101)), /100 rows/);
    await exceeds(put(rows(1, 'x'.repeat(100_000))), /100000 bytes/);
    await put(rows(1, 'x'.repeat(99_000)));
  });

  it("a transaction's remembered result", async () => {
    const giving = (length: number) =>
      grid.transaction(async () => 'x'.repeat(length), { idempotencyKey: `${length}` });
    await giving(LIMITS.transactionResultBytes - 16);
    await exceeds(giving(LIMITS.transactionResultBytes + 1));
  });

  it('subscriptions', async () => {
    lower({ subscriptions: 3 });
    const watch = (id: number) => item.watch({ where: { id } }, () => {}).ready;
    await Promise.all(range(3).map(watch));
    await exceeds(watch(3), /3 different queries/);
  });

  it('all that is kept for live queries', async () => {
    await item.insertMany(rows(101, 'x'.repeat(100_000)));
    lower({ liveBytes: 10_350_000 });
    const below = item.watch({ where: { id: { lt: 100 } } }, () => {});
    await below.ready;
    await below.close();
    await exceeds(item.watch({ where: { id: { lt: 101 } } }, () => {}).ready);
  });

  it('a live result', async () => {
    await item.insertMany(rows(101, 'x'.repeat(10_000)));
    lower({ resultBytes: 1_008_000 });
    await item.watch({ where: { id: { lt: 100 } } }, () => {}).ready;
    await exceeds(item.watch({}, () => {}).ready);
  });

  it('partitions and backups', async () => {
    await (await openGrid({ schema, partitions: 1, backups: LIMITS.backups })).close();
    await exceeds(openGrid({ schema, partitions: 1, backups: LIMITS.backups + 1 }));
    lower({ partitions: 4 });
    await (await openGrid({ schema, partitions: 4 })).close();
    await exceeds(openGrid({ schema, partitions: 5 }));
  });
});
