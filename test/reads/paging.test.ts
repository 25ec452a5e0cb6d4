import { expect } from 'chai';
import { expectRejection } from '../platform/rejection.ts';
import { collect, ids, range, useShop } from './fixture.ts';

describe('page', () => {
  const shop = useShop();

  it('keeps its place among rows that differ by less than a millisecond, even if the last row goes', async () => {
    const { order } = shop.tables;
    await order.insertMany(
      range(6).map((at) => ({ id: 20 - at, status: 'close', placedAt: `2030-01-01T00:00:00.00000${at}Z` })),
    );
    const query = { where: { status: 'close' }, orderBy: { placedAt: 'asc' }, limit: 3 } as const;
    const first = await order.page(query);
    expect(ids(first.rows)).to.deep.equal([20, 19, 18]);
    expect(first.rows[2].placedAt).to.deep.equal(new Date('2030-01-01T00:00:00Z'));
    expect(first.next).to.match(/^[\w-]+$/);
    await order.delete(18);
    expect(await order.page({ ...query, select: ['id'], after: first.next })).to.deep.equal({
      rows: [{ id: 17 }, { id: 16 }, { id: 15 }],
      next: undefined,
    });
  });

  it('refuses a cursor of another query, and text that is no cursor', async () => {
    const { order, note } = shop.tables;
    const query = { where: { status: 'open' }, limit: 1 };
    const after = (await order.page(query)).next!;
    await expectRejection(order.page({ ...query, after, orderBy: { id: 'desc' } }), 'INVALID_QUERY', /another/);
    await expectRejection(order.page({ ...query, after, where: { status: 'paid' } }), 'INVALID_QUERY', /another/);
    await expectRejection(note.page({ limit: 1, after }), 'INVALID_QUERY', /another/);
    for (const text of ['', '2', 'page two', after.slice(0, -2)]) {
      await expectRejection(order.page({ ...query, after: text }), 'INVALID_QUERY', /cursor/);
    }
  });
});

describe('scan', () => {
  const shop = useShop(1);
  const count = 40_000;
  before(() => shop.tables.note.insertMany(range(count).map((id) => ({ id, text: `note ${id % 7}` }))));

  it('goes through a partition that takes several listings', async () => {
    const rows = await collect(shop.tables.note.scan({ select: ['id'] }));
    expect(rows.length).to.equal(count);
    expect(new Set(ids(rows)).size).to.equal(count);
  });

  it('keeps an order and a limit across listings', async () => {
    const rows = await collect(shop.tables.note.scan({ orderBy: { text: 'desc' }, limit: count - 5 }));
    const expected = range(count).sort((left, right) => (right % 7) - (left % 7) || left - right);
    expect(ids(rows).join()).to.equal(expected.slice(0, -5).join());
  });

  it('shows the rows as they were when it began', async () => {
    const { note } = shop.tables;
    const before = await note.count({ where: { text: 'note 0' } });
    const rows = note.scan({ where: { text: 'note 0' } });
    await rows.next();
    await note.updateMany({ where: { text: 'note 0' }, set: { text: 'changed' } });
    expect((await collect(rows)).map(({ text }) => text)).to.deep.equal(Array(before - 1).fill('note 0'));
  });

  it('stops at its signal', async () => {
    const controller = new AbortController();
    const rows = shop.tables.note.scan({ signal: controller.signal });
    await rows.next();
    controller.abort();
    await expectRejection(rows.next(), 'UNAVAILABLE', /aborted/);
  });
});
