import { defineSchema, dimension, fact, type Grid, openGrid, t } from '../../src/index.ts';

export const schema = defineSchema({
  region: dimension({ columns: { id: t.int(), name: t.text() }, key: ['id'] }),
  customer: dimension({
    columns: { id: t.int(), name: t.text(), email: t.text().nullable(), regionId: t.int().nullable() },
    key: ['id'],
    references: { region: { to: 'region', by: ['regionId'], inverse: 'customers' } },
  }),
  product: dimension({ columns: { id: t.text(), name: t.text() }, key: ['id'] }),
  order: fact({
    columns: {
      id: t.int(),
      customerId: t.int().nullable(),
      status: t.text().default('open'),
      placedAt: t.timestamp().defaultNow(),
      extra: t.json<any>().nullable(),
      seal: t.bytes().nullable(),
    },
    key: ['id'],
    references: { customer: { to: 'customer', by: ['customerId'], inverse: 'orders' } },
    indexes: [['customerId', 'placedAt']],
  }),
  line: fact({
    columns: { orderId: t.int(), no: t.int(), productId: t.text(), qty: t.int(), price: t.decimal(6, 2) },
    key: ['orderId', 'no'],
    partitionBy: ['orderId'],
    references: {
      order: { to: 'order', by: ['orderId'], inverse: 'lines', onDelete: 'cascade' },
      product: { to: 'product', by: ['productId'], inverse: 'lines' },
    },
  }),
  reading: fact({
    columns: { level: t.float(), at: t.timestamp(), count: t.int().default(0), total: t.bigint().default(0n) },
    key: ['level', 'at'],
  }),
  note: fact({ columns: { id: t.int(), text: t.text() }, key: ['id'] }),
});

export const range = (count: number) => Array.from({ length: count }, (_, at) => at);
export const ids = (rows: readonly ({ id?: unknown } | undefined)[]) => rows.map((row) => row?.id);

export async function collect<T>(rows: AsyncIterable<T>): Promise<T[]> {
  const all: T[] = [];
  for await (const row of rows) all.push(row);
  return all;
}

/** A small shop on three nodes, for the enclosing suite. Product B has no lines, and order 4 no customer. */
export function useShop(partitions = 16) {
  const shop = {} as { grid: Grid<typeof schema>; tables: Grid<typeof schema>['tables']; loose: Record<string, any> };
  before(async () => {
    shop.grid = await openGrid({ schema, nodes: 3, partitions });
    shop.loose = shop.tables = shop.grid.tables;
    const { region, customer, product, order } = shop.tables;
    await region.insert({ id: 1, name: 'EUROPE' });
    await customer.insertMany([
      { id: 1, name: 'Ada', email: 'ada@example.com', regionId: 1 },
      { id: 2, name: 'Bo' },
      { id: 3, name: 'Cy', email: 'cy@example.com', regionId: 1 },
    ]);
    await product.insertMany(['A', 'B', 'C'].map((id) => ({ id, name: `product ${id}` })));
    const lines = [
      { no: 2, productId: 'C', qty: 3, price: '0.20' },
      { no: 1, productId: 'A', qty: 2, price: '0.10' },
    ];
    await order.insert({ id: 1, customerId: 1, extra: { tags: ['gift'] }, seal: Uint8Array.of(1, 2), lines });
    await order.insert({ id: 2, customerId: 1, status: 'paid', lines: [{ ...lines[0], qty: 2, price: '9.99' }] });
    await order.insertMany([{ id: 3, customerId: 2 }, { id: 4 }]);
  });
  after(() => shop.grid.close());
  return shop;
}
