import { defineSchema, dimension, fact, type Grid, t } from '../../src/index.ts';

/** Every type of column, and every kind of table that a node stores. */
export const schema = defineSchema({
  maker: dimension({
    columns: {
      id: t.int(),
      name: t.text(),
      parentId: t.int().nullable(),
      logo: t.bytes().nullable(),
      code: t.uuid().nullable(),
    },
    key: ['id'],
    unique: { name: ['name'] },
    references: { parent: { to: 'maker', by: ['parentId'] } },
  }),
  sale: fact({
    columns: {
      id: t.int(),
      makerId: t.int(),
      state: t.enum(['open', 'paid']),
      day: t.date(),
      at: t.timestamp().nullable(),
      note: t.json().nullable(),
    },
    key: ['id'],
    indexes: [['day']],
    history: { keep: '1d' },
    references: { maker: { to: 'maker', by: ['makerId'] } },
  }),
  item: fact({
    columns: {
      saleId: t.int(),
      no: t.text(),
      price: t.decimal(30, 2),
      weight: t.float(),
      serial: t.bigint(),
      gift: t.boolean(),
    },
    key: ['saleId', 'no'],
    partitionBy: ['saleId'],
    references: { sale: { to: 'sale', by: ['saleId'], inverse: 'items', onDelete: 'cascade' } },
  }),
});

export type Stored = Grid<typeof schema>;

export async function fill(grid: Stored, sales: number) {
  const { maker, sale } = grid.tables;
  const code = '123e4567-e89b-42d3-a456-426614174000';
  await maker.insert({ id: 0, name: 'größe', parentId: null, logo: Uint8Array.of(1, 2), code });
  await maker.insertMany([1, 2, 3].map((id) => ({ id, name: `maker ${id}`.repeat(id * 4), parentId: 0 })));
  for (let id = 0; id < sales; id++) {
    const price = `${10n ** BigInt(3 * (id % 9))}.50`;
    const items = ['a', 'é'].map((no) => ({
      no,
      price,
      weight: id / 3,
      serial: 7n ** BigInt(id % 22),
      gift: id % 2 === 0,
    }));
    const at = id % 3 === 0 ? null : new Date(1e12 + id);
    await sale.insert({
      id,
      makerId: id % 4,
      state: 'open',
      day: '2030-01-02',
      at,
      note: id % 2 ? { id } : null,
      items,
    });
  }
  await sale.update(1, { state: 'paid' });
  await sale.delete(2);
}
