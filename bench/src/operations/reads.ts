import { range } from '../workload/workload.ts';
import { constant, linear, type Operation } from './operation.ts';

const LIMIT = 20;

async function drain(rows: AsyncIterable<unknown>, most: number = Infinity): Promise<number> {
  let count = 0;
  for await (const _ of rows) if (++count === most) break;
  return count;
}

async function secondPage(
  page: (after?: string) => Promise<{ rows: unknown[]; next: string | undefined }>,
): Promise<unknown[]> {
  return (await page((await page()).next)).rows;
}

export const READS: readonly Operation[] = [
  constant('get', (s) => s.order.get(s.anyId())),
  constant('get, select', (s) => s.order.get(s.anyId(), { select: ['id', 'status'] })),
  constant('get, composite key', (s) => s.line.get({ orderId: s.anyId(), no: 1 })),
  constant('get, missing key', async (s, id) => (await s.order.get(id)) === undefined),
  constant('get, joined', (s) => s.client.joined(s.anyId())),
  constant('get, children filtered and ordered', (s) =>
    s.order.get(s.anyId(), { with: { lines: { where: { qty: { gt: 2 } }, orderBy: { price: 'desc' }, limit: 2 } } }),
  ),
  constant('get, dimension joined', (s) => s.customer.get(s.anyId(), { with: { nation: { with: { region: true } } } })),
  constant('getMany, 100 keys', (s) => s.order.getMany(range(100).map(s.anyId))),
  constant('getMany, 100 keys, joined', (s) =>
    s.order.getMany(range(100).map(s.anyId), { with: { customer: true, lines: true } }),
  ),

  constant('find, by key', (s) => s.order.find({ where: { id: s.anyId() } })),
  constant('find, key in 20', (s) => s.order.find({ where: { id: { in: range(LIMIT).map(s.anyId) } } })),
  constant('find, by partition key', (s) => s.line.find({ where: { orderId: s.anyId() } })),
  constant('find, by index', (s) => s.order.find({ where: { customerId: s.regular } })),
  constant('find, by index, latest 20 joined', (s) => s.client.latest(s.busiest)),
  constant('find, by index range', (s) =>
    s.order.find({
      where: { customerId: s.busiest, placedAt: { gte: new Date('2025-01-01') } },
      orderBy: { placedAt: 'asc' },
      limit: LIMIT,
    }),
  ),
  constant('find, by the key of a reference', (s) => s.order.find({ where: { customer: { id: s.regular } } })),
  linear('find, no index', (s) => s.line.find({ where: { productId: s.regular } })),
  linear('find, top 20', (s) => s.line.find({ orderBy: { price: 'desc' }, limit: LIMIT })),
  linear('find, top 20 by a path', (s) => s.order.find({ orderBy: { 'customer.name': 'asc' }, limit: LIMIT })),
  linear('find, a quarter of the orders, sorted', (s) =>
    s.order.find({ where: { status: 'open' }, orderBy: { placedAt: 'desc' } }),
  ),
  linear('find, dimension by text', (s) => s.customer.find({ where: { email: `user${s.anyId()}@example.com` } })),
  linear('find, selective filter through a reference', (s) =>
    s.order.find({ where: { customer: { email: `user${s.regular}@example.com` } } }),
  ),
  linear('find, broad filter through three references', (s) =>
    s.order.find({
      where: { customer: { nation: { region: { name: 'Europe' } } } },
      orderBy: { placedAt: 'desc' },
      limit: LIMIT,
    }),
  ),

  constant("reverse read, a customer's orders", (s) =>
    s.customer.get(s.regular, { with: { orders: { with: { lines: true } } } }),
  ),
  constant("reverse read, a customer's latest 20", (s) =>
    s.customer.get(s.busiest, { with: { orders: { orderBy: { placedAt: 'desc' }, limit: LIMIT } } }),
  ),
  linear("reverse read, a product's lines, no index", (s) => s.product.get(s.regular, { with: { lines: true } })),
  linear("reverse read, a supplier's products, no index", (s) => s.supplier.get(1, { with: { products: true } })),
  linear("reverse read, a nation's customers with their orders", (s) =>
    s.customer.find({ where: { nationId: 1 }, with: { orders: true } }),
  ),
  linear('reverse filter, customers with an open order', (s) =>
    s.customer.count({ where: { orders: { some: { status: 'open' } } } }),
  ),
  linear('reverse filter, customers with no order', (s) => s.customer.count({ where: { orders: { none: {} } } })),

  linear('count', (s) => s.line.count()),
  constant('count, by index', (s) => s.order.count({ where: { customerId: s.regular } })),
  linear('count, range', (s) => s.line.count({ where: { qty: { gt: 2, lte: 8 }, price: { lt: '100.00' } } })),
  linear('count, in 1,000', (s) => s.line.count({ where: { productId: { in: range(1000) } } })),
  linear('count, and or not', (s) =>
    s.order.count({
      where: { or: [{ status: 'open' }, { not: { status: { notIn: ['paid', 'sent'] } } }], and: [{ id: { ne: 1 } }] },
    }),
  ),
  linear('count, like', (s) => s.product.count({ where: { name: { like: '%lamp%' } } })),
  linear('count, ilike through a reference', (s) =>
    s.line.count({ where: { product: { name: { ilike: 'CRÈME%' } } } }),
  ),
  linear('count, some child', (s) => s.order.count({ where: { lines: { some: { qty: { gt: 9 } } } } })),
  linear('count, every child', (s) => s.order.count({ where: { lines: { every: { qty: { gt: 2 } } } } })),
  linear('count, no child, through a reference', (s) =>
    s.order.count({ where: { lines: { none: { product: { categoryId: 1 } } } } }),
  ),

  constant('page, two pages by index', (s) =>
    secondPage((after) =>
      s.order.page({ where: { customerId: s.busiest }, orderBy: { placedAt: 'desc' }, limit: LIMIT, after }),
    ),
  ),
  linear('page, two pages by key', (s) => secondPage((after) => s.order.page({ limit: LIMIT, after }))),
  linear('page, two pages by a path', (s) =>
    secondPage((after) => s.order.page({ orderBy: [{ 'customer.name': 'asc' }], limit: LIMIT, after })),
  ),
  linear('scan, all orders', (s) => drain(s.order.scan())),
  linear('scan, filtered and joined', (s) =>
    drain(s.order.scan({ where: { status: 'open' }, with: { customer: true, lines: true } })),
  ),
  linear('scan, ordered', (s) => drain(s.order.scan({ orderBy: { placedAt: 'desc' } }))),
  linear('scan, left after 20 rows', (s) => drain(s.line.scan(), LIMIT)),

  constant('explain', (s) => s.order.explain({ where: { customerId: s.regular }, with: { customer: true } })),
  constant('locate', (s) => s.client.grid.locate('order', s.anyId())),
  constant('status', (s) => s.client.grid.status()),
];
