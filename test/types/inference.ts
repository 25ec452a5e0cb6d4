// Compiled by types.test.ts, never run.
import { expectTypeOf } from 'expect-type';
import type { Grid, Table, UntypedRow, UntypedTable } from '../../src/client/api.ts';
import {
  defineSchema,
  dimension,
  fact,
  t,
  type Insert,
  type Key,
  type Row,
  type Schema,
  skip,
  type Where,
} from '../../src/schema/index.ts';
import { grid, type schema } from './store.ts';

type Store = typeof schema;
type Status = 'open' | 'paid' | 'sent';
type Order = { id: number; customerId: number; status: Status; placedAt: Date };
type Line = { orderId: number; no: number; productId: string; qty: number; price: string };

const { order, line, customer, product, sample } = grid.tables;
const placedAt = new Date();

expectTypeOf<Row<Store, 'order'>>().toEqualTypeOf<Order>();
expectTypeOf<Row<Store, 'sample'>>().toEqualTypeOf<{
  id: string;
  big: bigint;
  ratio: number;
  flag: boolean;
  day: string;
  at: Date;
  doc: { tags: string[] };
  blob: Uint8Array | null;
}>();
expectTypeOf<Insert<Store, 'product'>>().toEqualTypeOf<{ id?: string; name: string; price: string | number }>();
expectTypeOf<Insert<Store, 'line'>['productId']>().toEqualTypeOf<string>();
expectTypeOf<Key<Store, 'order'>>().toEqualTypeOf<number>();
expectTypeOf<Key<Store, 'line'>>().toEqualTypeOf<{ readonly orderId: number; readonly no: number }>();
expectTypeOf(order).toEqualTypeOf<Table<Store, 'order'>>();
expectTypeOf<keyof typeof order>().toEqualTypeOf<keyof UntypedTable>();

// Writes
expectTypeOf(await order.insert({ id: 1, customerId: 7, placedAt })).toEqualTypeOf<Order>();
const placed = await order.insert({
  id: 1,
  customerId: 7,
  placedAt,
  status: 'paid',
  lines: [{ no: 1, productId: 'p1', qty: 2, price: 9.99 }],
});
expectTypeOf(placed.lines).toEqualTypeOf<Line[]>();
declare const prepared: Insert<Store, 'order'>;
expectTypeOf((await order.insert(prepared)).lines).toEqualTypeOf<Line[] | undefined>();
declare const stream: AsyncIterable<Line>;
expectTypeOf(await line.insertMany(stream)).toEqualTypeOf<number>();
await order.putMany([{ id: 1, customerId: 7, placedAt: '2024-01-01T00:00:00.000001Z' }]);
expectTypeOf(
  await order.update(1, { status: 'sent' }, { if: { status: 'paid' }, idempotencyKey: 'k' }),
).toEqualTypeOf<Order>();
await line.update({ orderId: 1, no: 1 }, { qty: { increment: 1 }, price: skip });
await order.update(1, (draft) => {
  expectTypeOf(draft).toEqualTypeOf<Order>();
  draft.status = 'paid';
});
await product.upsert({ name: 'Tea', price: '1.00' }, { update: { price: { increment: '0.10' } } });
await order.updateMany({ where: { status: 'open' }, set: { status: 'paid' }, timeoutMs: 100 });
expectTypeOf(await order.delete(1)).toEqualTypeOf<boolean>();
await grid.locate('line', { orderId: 1, no: 1 });

await product.upsert({ id: 'p1', name: 'Tea', price: '1.00' });
await line.update({ orderId: 1, no: 1 }, { qty: { decrement: 1 } });

// Reads
expectTypeOf(await order.find({ select: { id: true }, with: { lines: { select: { qty: true } } } })).toEqualTypeOf<
  { id: number; lines: { qty: number }[] }[]
>();
expectTypeOf(await order.get(1)).toEqualTypeOf<Order | undefined>();
expectTypeOf(await order.getMany([1], { select: ['id', 'status'] })).toEqualTypeOf<
  ({ id: number; status: Status } | undefined)[]
>();
expectTypeOf(
  await order.find({
    select: ['id'],
    with: {
      customer: { select: ['name'], with: { region: true, referrer: { select: ['email'] }, orders: false } },
      lines: { select: ['qty'], where: { qty: { gt: 1 } }, orderBy: { 'product.name': 'asc' }, limit: 3 },
    },
  }),
).toEqualTypeOf<
  {
    id: number;
    customer: { name: string; region: { id: number; name: string }; referrer: { email: string | null } | null };
    lines: { qty: number }[];
  }[]
>();
expectTypeOf((await customer.get(1, { with: { orders: { with: { lines: true } } } }))!.orders[0].lines).toEqualTypeOf<
  Line[]
>();
declare const wanted: boolean;
expectTypeOf((await order.find({ with: { lines: wanted } }))[0].lines).toEqualTypeOf<Line[] | undefined>();

const where: Where<Store, 'order'> = {
  status: { in: ['open', 'paid'] },
  customer: { region: { name: 'EUROPE' }, referrer: null, email: { ilike: '%@example.com' } },
  lines: { some: { qty: { gt: 5 } }, every: { price: { lte: 100 } } },
  or: [{ id: 1 }, skip, { not: { placedAt: { lt: placedAt } } }],
  id: wanted ? 1 : skip,
};
await customer.count({ where: { referrer: { isNull: false }, email: null } });
const page = await order.page({
  where,
  orderBy: [{ 'customer.referrer.referrer.name': 'asc' }, { id: 'desc' }],
  limit: 50,
});
expectTypeOf(page.rows).toEqualTypeOf<Order[]>();
await order.page({ limit: 50, after: page.next });
for await (const row of order.scan({ where, with: { customer: true } }))
  expectTypeOf(row.customer.name).toEqualTypeOf<string>();

// Aggregates
expectTypeOf(
  await line.aggregate({
    where: { order: { placedAt: { gte: placedAt } } },
    groupBy: {
      region: 'order.customer.region.name',
      referrer: 'order.customer.referrer.name',
      day: { trunc: 'day', of: 'order.placedAt', tz: 'Europe/Oslo' },
    },
    select: {
      revenue: { sum: { mul: ['qty', 'price', { sub: [1, 'product.price'] }, 0.25] } },
      taxed: { sum: { mul: ['qty', '1.25'] } },
      lines: { count: true, where: { qty: { gt: 1 } } },
      units: { sum: 'qty' },
      mean: { avg: 'qty' },
      meanPrice: { avg: 'price' },
      products: { countDistinct: 'product.name' },
      furthest: { max: 'order.status' },
    },
    having: { revenue: { gt: 100 }, or: [{ lines: { gte: 2 } }, { region: { like: 'E%' } }] },
    orderBy: [{ revenue: 'desc' }, { day: 'asc' }],
    limit: 5,
  }),
).toEqualTypeOf<
  {
    region: string;
    referrer: string | null;
    day: Date;
    revenue: string;
    taxed: string;
    lines: number;
    units: number;
    mean: number | null;
    meanPrice: string | null;
    products: number;
    furthest: Status | null;
  }[]
>();
expectTypeOf(
  await sample.aggregate({
    groupBy: ['flag'],
    select: { total: { sum: 'big' }, half: { sum: { div: ['big', 2] } }, least: { min: { add: ['big', 1] } } },
  }),
).toEqualTypeOf<{ flag: boolean; total: bigint; half: number; least: bigint | null }[]>();

await order.explain();
await order.explain({ where, select: ['id'], with: { lines: true }, orderBy: { 'customer.name': 'asc' } });
await order.explain({ groupBy: { who: 'customer.name' }, select: { n: { count: true } }, orderBy: { n: 'desc' } });
await order.explain({ select: { last: { max: 'placedAt' } } });

// Names that every object inherits
const racing = defineSchema({
  team: dimension({
    columns: { id: t.int(), valueOf: t.int().nullable() },
    key: ['id'],
    checks: { c: { id: { gt: 0 } } },
  }),
  car: fact({
    columns: { id: t.int(), teamId: t.int() },
    key: ['id'],
    references: { constructor: { to: 'team', by: ['teamId'] } },
  }),
});
declare const races: Grid<typeof racing>;
const { team, car } = races.tables;
await team.insert({ id: 1 });
await team.update(1, {});
await team.find({ where: { id: 1 }, orderBy: { id: 'asc' } });
expectTypeOf(await car.find({ where: { id: 1 }, with: { constructor: true } }))
  .items.toHaveProperty('constructor')
  .toEqualTypeOf<{ id: number; valueOf: number | null }>();

// Without a schema
declare const untyped: Grid;
expectTypeOf(untyped.tables.anything).toEqualTypeOf<UntypedTable>();
expectTypeOf<Row<Schema, 'anything'>>().toEqualTypeOf<UntypedRow>();
await untyped.tables.order.update(1, (draft) => void (draft.status = 'paid'));
await untyped.tables.order.aggregate({ groupBy: ['status'], select: { n: { count: true } } });
await untyped.locate('order', 1);

// @ts-expect-error A column that was not selected is not there.
expectTypeOf((await order.find({ select: ['id'] }))[0].status);
// @ts-expect-error Nor is a reference that was not followed.
expectTypeOf((await order.find())[0].customer);

expectTypeOf(await customer.getBy('email', 'a@example.com')).toEqualTypeOf<Row<Store, 'customer'> | undefined>();
expectTypeOf(
  await customer.getBy('local', { regionId: 1, name: 'Ada' }, { select: ['id'], with: { region: true } }),
).toEqualTypeOf<{ id: number; region: { id: number; name: string } } | undefined>();
expectTypeOf(
  await grid.transaction(async ({ tables }) => {
    expectTypeOf(await tables.order.update(1, { status: 'paid' })).toEqualTypeOf<Order>();
    return tables.order.find({ select: ['id'], with: { lines: true } });
  }),
).toEqualTypeOf<{ id: number; lines: Line[] }[]>();
expectTypeOf(await grid.transaction(() => 1, { maxAttempts: 3, idempotencyKey: 'once' })).toEqualTypeOf<number>();
