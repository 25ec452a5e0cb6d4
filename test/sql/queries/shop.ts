import { defineSchema, dimension, fact, type Grid, openGrid, t } from '../../../src/index.ts';

export const schema = defineSchema({
  country: dimension({ columns: { code: t.text(), name: t.text() }, key: ['code'] }),
  customer: dimension({
    columns: {
      id: t.int(),
      name: t.text(),
      email: t.text().nullable(),
      country: t.text().nullable(),
      extra: t.json().nullable(),
    },
    key: ['id'],
    unique: { email: ['email'] },
    references: { home: { to: 'country', by: ['country'] } },
  }),
  product: dimension({ columns: { id: t.text(), price: t.decimal(8, 2), weight: t.float().nullable() }, key: ['id'] }),
  orders: fact({
    columns: {
      id: t.int(),
      customer_id: t.int().nullable(),
      status: t.enum(['open', 'paid', 'closed']).default('open'),
      placed: t.timestamp().nullable(),
      due: t.date().nullable(),
    },
    key: ['id'],
    references: { customer: { to: 'customer', by: ['customer_id'] } },
    indexes: [['customer_id', 'placed']],
  }),
  line: fact({
    columns: {
      order_id: t.int(),
      no: t.int(),
      product_id: t.text(),
      qty: t.int().default(1),
      serial: t.bigint().nullable(),
    },
    key: ['order_id', 'no'],
    partitionBy: ['order_id'],
    checks: { positive: { qty: { gt: 0 } } },
    references: {
      order: { to: 'orders', by: ['order_id'], onDelete: 'cascade' },
      product: { to: 'product', by: ['product_id'] },
    },
  }),
  note: fact({
    columns: { id: t.int(), order_id: t.int(), body: t.text() },
    key: ['id'],
    partitionBy: ['order_id'],
    references: { order: { to: 'orders', by: ['order_id'], onDelete: 'cascade' } },
  }),
});

export const DDL = `
  set timezone = 'UTC'; drop schema public cascade; create schema public;
  create type status as enum ('open', 'paid', 'closed');
  create table country (code text collate "C" primary key, name text collate "C" not null);
  create table customer (id int8 primary key, name text collate "C" not null, email text collate "C" constraint email unique,
    country text collate "C" references country, extra json);
  create table product (id text collate "C" primary key, price numeric(8, 2) not null, weight float8);
  create table orders (id int8 primary key, customer_id int8 references customer, status status not null default 'open',
    placed timestamptz, due date);
  create table line (order_id int8 references orders on delete cascade, no int8,
    product_id text collate "C" not null references product, qty int8 not null default 1 check (qty > 0), serial int8,
    primary key (order_id, no));
  create table note (id int8 primary key, order_id int8 not null references orders on delete cascade, body text not null);`;

/** Product B has no order. Orders 1 to 3 have a British customer, a French one, and none. */
export const ROWS = [
  `insert into country values ('GB', 'Britain'), ('FR', 'France'), ('JP', '日本')`,
  `insert into customer values (1, 'Ann', 'ann@example.com', 'GB', '{"tags":["a","b"],"n":1.5}'), (2, 'Zoé', null, 'FR', null),
    (3, 'Bob', 'bob@example.com', null, '[1,2]'), (4, 'ann', null, 'GB', '"x"')`,
  `insert into product values ('A', 9.99, 0.5), ('B', 120, null), ('C', 0.05, '-0'), ('D', 3.335, 1e300)`,
  `insert into orders values (1, 1, 'paid', '2024-01-31 23:59:59.999999', '2024-02-29'), (2, 2, default, '2024-03-31 02:30+02', null),
    (3, null, 'closed', null, '2023-12-31'), (4, 1, 'open', '2023-07-01', '2024-01-01')`,
  `insert into line values (1, 1, 'A', 2, 9223372036854775807), (1, 2, 'C', 7, 1), (2, 1, 'C', default, null), (4, 1, 'D', 3, -5), (4, 2, 'C', 3, 2)`,
  `insert into note values (10, 1, 'first'), (11, 1, 'second'), (12, 4, 'third')`,
];

export async function openShop(): Promise<Grid<typeof schema>> {
  const grid = await openGrid({ schema, nodes: 3, partitions: 7 });
  for (const statement of ROWS) await grid.sql(statement);
  return grid;
}
