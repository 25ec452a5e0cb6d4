import { defineSchema, dimension, fact, openGrid, t, type Grid } from '../../src/index.ts';

export const schema = defineSchema({
  customer: dimension({
    columns: { id: t.int(), name: t.text(), email: t.text().nullable(), credit: t.int().default(0) },
    key: ['id'],
  }),
  employee: dimension({
    columns: { id: t.int(), bossId: t.int().nullable(), team: t.text().default('a') },
    key: ['id'],
    references: { boss: { to: 'employee', by: ['bossId'], inverse: 'reports' } },
  }),
  order: fact({
    columns: {
      id: t.int(),
      customerId: t.int(),
      status: t.text().default('open'),
      placedAt: t.timestamp().defaultNow(),
    },
    key: ['id'],
    references: { customer: { to: 'customer', by: ['customerId'], inverse: 'orders' } },
  }),
  line: fact({
    columns: { orderId: t.int(), no: t.int(), qty: t.int(), price: t.decimal(6, 2).default('1.00') },
    key: ['orderId', 'no'],
    partitionBy: ['orderId'],
    checks: { positive: { qty: { gt: 0 } } },
    references: { order: { to: 'order', by: ['orderId'], inverse: 'lines', onDelete: 'cascade' } },
  }),
  remark: fact({
    columns: { orderId: t.int(), lineNo: t.int(), id: t.id(), text: t.text() },
    key: ['orderId', 'id'],
    partitionBy: ['orderId'],
    references: { line: { to: 'line', by: ['orderId', 'lineNo'], inverse: 'remarks', onDelete: 'cascade' } },
  }),
  invoice: fact({
    columns: { orderId: t.int() },
    key: ['orderId'],
    references: { order: { to: 'order', by: ['orderId'] } },
  }),
  event: fact({
    columns: { id: t.id(), name: t.text(), at: t.timestamp().defaultNow() },
    key: ['id'],
  }),
  sample: fact({
    columns: {
      id: t.int(),
      count: t.int().default(0),
      big: t.bigint().nullable(),
      ratio: t.float().nullable(),
      amount: t.decimal(6, 2).nullable(),
      text: t.text().nullable(),
      flag: t.boolean().nullable(),
      size: t.enum(['s', 'm']).nullable(),
      day: t.date().nullable(),
      at: t.timestamp().nullable(),
      doc: t.json<any>().nullable(),
      blob: t.bytes().nullable(),
    },
    key: ['id'],
  }),
  session: fact({
    columns: { id: t.int(), expiresAt: t.timestamp().nullable() },
    key: ['id'],
    ttl: { column: 'expiresAt' },
  }),
});

export const range = (count: number, from = 0) => Array.from({ length: count }, (_, at) => from + at);

/** A three-node grid for the enclosing suite. Before each test it holds customers 1 and 2 and nothing else. */
export function useGrid(): { grid: Grid<typeof schema>; tables: Grid<typeof schema>['tables']; loose: Grid['tables'] } {
  const current = {} as ReturnType<typeof useGrid>;
  before(async () => {
    current.grid = await openGrid({ schema, nodes: 3, partitions: 16 });
    current.tables = current.grid.tables;
    current.loose = current.grid.tables as unknown as Grid['tables'];
  });
  beforeEach(async () => {
    for (const name of ['invoice', 'order', 'customer', 'employee', 'event', 'sample', 'session']) {
      await current.loose[name].deleteMany({ where: {} });
    }
    await current.tables.customer.insertMany([
      { id: 1, name: 'Ada' },
      { id: 2, name: 'Bo' },
    ]);
  });
  after(() => current.grid.close());
  return current;
}
