import { expect } from 'chai';
import { expectRejection } from '../platform/rejection.ts';
import { ids, range, useGrid } from './fixture.ts';

describe('partitionBy outside the key', () => {
  const at = useGrid();
  const partitionOf = async (table, key) => (await at.grid.locate(table, key)).partition;
  beforeEach(() => at.tables.order.insertMany(range(20).map((id) => ({ id, items: [{ id: 100 + id }] }))));

  it('keeps a row with its parent, and finds it by key with every call', async () => {
    const { item } = at.tables;
    for (const id of range(20)) expect(await partitionOf('item', 100 + id)).to.equal(await partitionOf('order', id));
    await expectRejection(at.grid.locate('item', 1), 'NOT_FOUND');
    expect((await item.get(103, { with: { order: true } }))!.order.id).to.equal(3);
    expect(await item.getMany([119, 1, 100], { select: ['orderId'] })).to.eql([
      { orderId: 19 },
      undefined,
      { orderId: 0 },
    ]);
    expect(await item.find({ where: { id: { in: [104, 105] } }, select: ['orderId'] })).to.eql([
      { orderId: 4 },
      { orderId: 5 },
    ]);
    await Promise.all(range(10).map(() => item.update(101, { qty: { increment: 1 } })));
    await item.update(101, (draft) => void (draft.qty *= 2), { if: { order: { id: 1 } } });
    expect(await item.upsert({ id: 101, orderId: 1 }, { update: { qty: { increment: 1 } } })).to.include({ qty: 23 });
    await expectRejection(item.update(1, { qty: 1 }), 'NOT_FOUND');
    expect([await item.delete(101), await item.delete(101), await item.get(101)]).to.eql([true, false, undefined]);
  });

  it('keeps the key unique across partitions, in nested inserts and races too', async () => {
    const { item, order } = at.tables;
    for (const orderId of range(20))
      await expectRejection(item.insert({ id: 100, orderId }), 'DUPLICATE_KEY', /item 100/);
    await expectRejection(order.insert({ id: 50, items: [{ id: 1 }, { id: 100 }] }), 'DUPLICATE_KEY');
    await expectRejection(item.insertMany([3, 4].map((orderId) => ({ id: 1, orderId }))), 'DUPLICATE_KEY', /twice/);
    const races = await Promise.allSettled(range(20).map((orderId) => item.insert({ id: 2, orderId })));
    expect(races.filter(({ status }) => status === 'fulfilled')).to.have.length(1);
    expect([await order.get(50), await item.count()]).to.eql([undefined, 21]);
  });

  it('keeps the last of several puts of a key that name different partitions', async () => {
    const { order, item } = at.tables;
    await order.putMany(range(8, 100).map((id) => ({ id })));
    await item.putMany(
      range(8).flatMap((id) => [100, 100 + id, 100].map((orderId, qty) => ({ id: 500 + id, orderId, qty }))),
    );
    expect(await item.getMany(range(8, 500))).to.eql(range(8, 500).map((id) => ({ id, orderId: 100, qty: 2 })));
  });

  it('moves a row whose partition columns change', async () => {
    const { item } = at.tables;
    for (const orderId of range(8)) {
      await (orderId % 2 === 0 ? item.update(100, { orderId }) : item.put({ id: 100, orderId }));
      expect(await item.find({ where: { id: 100 } })).to.eql([{ id: 100, orderId, qty: 1 }]);
      expect(await partitionOf('item', 100)).to.equal(await partitionOf('order', orderId));
    }
    await at.grid.transaction(async ({ tables }) => {
      await tables.item.updateMany({ where: {}, set: { orderId: 5 } });
      expect(await tables.item.count()).to.equal(20);
      expect((await tables.order.get(6, { with: { items: true } }))!.items).to.eql([]);
      expect((await tables.item.get(106, { with: { order: true } }))!.order.id).to.equal(5);
    });
    expect((await at.tables.order.get(5, { with: { items: true } }))!.items).to.have.length(20);
  });

  it('keeps an index true while rows move between the partitions of a node', async () => {
    const { item } = at.tables;
    for (const orderId of range(20)) expect(await item.updateMany({ where: {}, set: { orderId } })).to.equal(20);
    const found = await item.find({ where: { qty: 1 }, orderBy: { qty: 'asc' }, limit: 30 });
    expect(found).to.eql(range(20, 100).map((id) => ({ id, orderId: 19, qty: 1 })));
  });

  it('has children that share its partition columns, and move only with it', async () => {
    const { item, note, order } = at.tables;
    const [{ notes }] = (await order.insert({ id: 50, items: [{ id: 1, notes: [{}] as any }] })).items as any;
    expect(await note.get(notes[0].id)).to.include({ orderId: 50, itemId: 1 });
    for (const orderId of range(20)) {
      await expectRejection(note.insert({ orderId, itemId: 1 }), 'MISSING_REFERENCE');
      await expectRejection(item.update(1, { orderId }), 'STILL_REFERENCED', /item 1: note/);
    }
    await at.grid.transaction(async ({ tables }) => {
      await tables.item.update(1, { orderId: 3 });
      await tables.note.updateMany({ where: { itemId: 1 }, set: { orderId: 3 } });
    });
    await order.delete(3);
    expect(await ids(note)).to.eql([]);
    await item.insertMany([1, 103].map((id) => ({ id, orderId: 4 })));
  });
});
