import { STAR_QUERIES } from '../workload/star.ts';
import { constant, linear, type Operation } from './operation.ts';

const REVENUE = { revenue: { sum: { mul: ['qty', 'price'] } } } as const;
const COUNT = { count: { count: true } } as const;

export const AGGREGATES: readonly Operation[] = [
  linear('aggregate, one group', (s) =>
    s.line.aggregate({ select: { ...REVENUE, mean: { avg: 'price' }, least: { min: 'qty' }, most: { max: 'price' } } }),
  ),
  constant('aggregate, one order', (s) => s.line.aggregate({ where: { orderId: s.anyId() }, select: REVENUE })),
  constant('aggregate, by index', (s) => s.order.aggregate({ where: { customerId: s.regular }, select: COUNT })),
  linear('aggregate, few groups by text', (s) => s.order.aggregate({ groupBy: { status: 'status' }, select: COUNT })),
  linear('aggregate, star', (s) => s.client.star(STAR_QUERIES[0])),
  linear('aggregate, filtered through a reference', (s) =>
    s.line.aggregate({
      where: { order: { placedAt: { gte: new Date('2024-07-01'), lt: new Date('2025-07-01') } } },
      groupBy: { region: 'order.customer.nation.region.name' },
      select: REVENUE,
    }),
  ),
  linear('aggregate, a filter for each measure', (s) =>
    s.line.aggregate({
      select: {
        large: { count: true, where: { qty: { gt: 5 } } },
        paid: { sum: 'price', where: { order: { status: 'paid' } } },
      },
    }),
  ),
  linear('aggregate, division', (s) => s.line.aggregate({ select: { each: { avg: { div: ['price', 'qty'] } } } })),
  linear('aggregate, a group for each order', (s) =>
    s.line.aggregate({ groupBy: { order: 'orderId' }, select: REVENUE }),
  ),
  linear('aggregate, top 10 of many groups by text', (s) =>
    s.line.aggregate({
      groupBy: { product: 'product.name' },
      select: REVENUE,
      orderBy: { revenue: 'desc' },
      limit: 10,
    }),
  ),
  linear('aggregate, having over many groups', (s) =>
    s.order.aggregate({ groupBy: { customer: 'customerId' }, select: COUNT, having: { count: { gt: 10 } } }),
  ),
  linear('aggregate, countDistinct', (s) =>
    s.line.aggregate({ groupBy: { status: 'order.status' }, select: { products: { countDistinct: 'productId' } } }),
  ),
  linear('aggregate, by day', (s) =>
    s.order.aggregate({ groupBy: { day: { trunc: 'day', of: 'placedAt' } }, select: COUNT }),
  ),
  linear('aggregate, by day in a time zone', (s) =>
    s.order.aggregate({ groupBy: { day: { trunc: 'day', of: 'placedAt', tz: 'Europe/Oslo' } }, select: COUNT }),
  ),
  linear('aggregate, by month through a reference', (s) =>
    s.line.aggregate({ groupBy: { month: { trunc: 'month', of: 'order.placedAt' } }, select: REVENUE }),
  ),
  linear('aggregate, from a dimension', (s) =>
    s.product.aggregate({ groupBy: { nation: 'supplier.nation.name' }, select: { mean: { avg: 'price' } } }),
  ),
];
