import { defineSchema, dimension, fact, t } from 'firngrid';

/** A customer's account, orders and lines share one partition, so one procedure can change them all. Money is in cents. */
export default defineSchema({
  product: dimension({
    columns: { id: t.int(), name: t.text(), price: t.int(), grams: t.int() },
    key: ['id'],
  }),
  account: fact({
    columns: { customerId: t.int(), balance: t.int(), orderCount: t.int().default(0) },
    key: ['customerId'],
  }),
  order: fact({
    columns: { customerId: t.int(), no: t.int(), total: t.int(), placedAt: t.timestamp().defaultNow() },
    key: ['customerId', 'no'],
    references: { account: { to: 'account', by: ['customerId'], inverse: 'orders' } },
  }),
  line: fact({
    columns: { customerId: t.int(), orderNo: t.int(), no: t.int(), productId: t.int(), qty: t.int(), price: t.int() },
    key: ['customerId', 'orderNo', 'no'],
    checks: { positive: { qty: { gt: 0 } } },
    references: {
      order: { to: 'order', by: ['customerId', 'orderNo'], inverse: 'lines', onDelete: 'cascade' },
      product: { to: 'product', by: ['productId'] },
    },
  }),
  parcelUse: fact({
    columns: { limitGrams: t.int(), parcels: t.int(), percentFull: t.int() },
    key: ['limitGrams'],
  }),
});
