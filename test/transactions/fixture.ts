import { defineSchema, dimension, fact, openGrid, t, type Grid } from '../../src/index.ts';

export const schema = defineSchema({
  account: fact({
    columns: { id: t.int(), balance: t.int(), kind: t.text().default('plain') },
    key: ['id'],
    checks: { covered: { balance: { gte: 0 } } },
  }),
  region: dimension({ columns: { id: t.int(), name: t.text().default('') }, key: ['id'] }),
  customer: dimension({
    columns: {
      id: t.int(),
      email: t.text().nullable(),
      regionId: t.int().nullable(),
      no: t.int().nullable(),
      visits: t.int().default(0),
      expiresAt: t.timestamp().nullable(),
    },
    key: ['id'],
    unique: { email: ['email'], local: ['regionId', 'no'], both: ['id', 'visits'] },
    ttl: { column: 'expiresAt' },
    references: { region: { to: 'region', by: ['regionId'], inverse: 'customers', onDelete: 'cascade' } },
  }),
  order: fact({
    columns: { id: t.int(), customerId: t.int().nullable() },
    key: ['id'],
    references: { customer: { to: 'customer', by: ['customerId'], inverse: 'orders', onDelete: 'cascade' } },
  }),
  /** Partitioned by its order, outside its key. */
  item: fact({
    columns: { id: t.int(), orderId: t.int(), qty: t.int().default(1) },
    key: ['id'],
    indexes: [['qty']],
    references: { order: { to: 'order', by: ['orderId'], inverse: 'items', onDelete: 'cascade' } },
  }),
  note: fact({
    columns: { id: t.id(), orderId: t.int(), itemId: t.int() },
    key: ['id'],
    references: { item: { to: 'item', by: ['itemId'], inverse: 'notes', onDelete: 'cascade' } },
  }),
  complaint: fact({
    columns: { id: t.int(), customerId: t.int() },
    key: ['id'],
    references: { customer: { to: 'customer', by: ['customerId'] } },
  }),
  store: dimension({
    columns: { id: t.int(), managerId: t.int() },
    key: ['id'],
    references: { manager: { to: 'staff', by: ['managerId'] } },
  }),
  staff: dimension({
    columns: { id: t.int(), storeId: t.int() },
    key: ['id'],
    references: { store: { to: 'store', by: ['storeId'] } },
  }),
  link: dimension({
    columns: { id: t.int(), nextId: t.int() },
    key: ['id'],
    references: { next: { to: 'link', by: ['nextId'], onDelete: 'cascade' } },
  }),
  pair: dimension({
    columns: { id: t.int(), otherId: t.int() },
    key: ['id'],
    references: { other: { to: 'pair', by: ['otherId'] } },
  }),
});

export type Shop = Grid<typeof schema>;

export const range = (count: number, from = 0) => Array.from({ length: count }, (_, at) => from + at);

export const ids = async (table) => (await table.find({ orderBy: { id: 'asc' } })).map(({ id }) => id);

/** A three-node grid for the enclosing suite, which is empty before each test. */
export function useGrid(): { grid: Shop; tables: Shop['tables'] } {
  const current = {} as ReturnType<typeof useGrid>;
  before(async () => {
    current.grid = await openGrid({ schema, nodes: 3, partitions: 16 });
    current.tables = current.grid.tables;
  });
  beforeEach(() =>
    current.grid.transaction(async ({ tables }) => {
      for (const table of Object.values(tables)) await table.deleteMany({ where: {} });
    }),
  );
  after(() => current.grid.close());
  return current;
}

/** Lets a test act from outside a callback, at a point that the callback chooses. */
export function intermission(act: () => Promise<unknown>, times = 1): () => Promise<unknown> {
  const turns = range(times).map(() => {
    let begin;
    const done = new Promise((resolve) => (begin = resolve)).then(act);
    return () => (begin(), done);
  });
  return async () => turns.shift()?.();
}
