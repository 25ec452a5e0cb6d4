import { defineSchema, dimension, fact, t } from '../src/schema/index.ts';

/** A shop sharded by user: a user's orders and their lines share one partition, and one write can hold them all. */
export default defineSchema({
  country: dimension({
    columns: { code: t.text(), name: t.text() },
    key: ['code'],
  }),
  user: dimension({
    columns: { id: t.int(), name: t.text(), email: t.text().nullable(), countryCode: t.text() },
    key: ['id'],
    references: { country: { to: 'country', by: ['countryCode'], inverse: 'users' } },
  }),
  category: dimension({
    columns: { id: t.int(), name: t.text(), parentId: t.int().nullable() },
    key: ['id'],
    references: { parent: { to: 'category', by: ['parentId'], inverse: 'children' } },
  }),
  supplier: dimension({
    columns: { id: t.int(), name: t.text(), countryCode: t.text() },
    key: ['id'],
    references: { country: { to: 'country', by: ['countryCode'], inverse: 'suppliers' } },
  }),
  product: dimension({
    columns: { id: t.int(), name: t.text(), price: t.decimal(12, 2), categoryId: t.int(), supplierId: t.int() },
    key: ['id'],
    checks: { priced: { price: { gte: 0 } } },
    references: {
      category: { to: 'category', by: ['categoryId'], inverse: 'products' },
      supplier: { to: 'supplier', by: ['supplierId'], inverse: 'products' },
    },
  }),
  order: fact({
    columns: {
      userId: t.int(),
      id: t.int(),
      status: t.enum(['open', 'paid', 'sent', 'cancelled']).default('open'),
      placedAt: t.timestamp().defaultNow(),
    },
    key: ['userId', 'id'],
    partitionBy: ['userId'],
    indexes: [['userId', 'placedAt']],
    references: { user: { to: 'user', by: ['userId'], inverse: 'orders' } },
  }),
  line: fact({
    columns: {
      userId: t.int(),
      orderId: t.int(),
      no: t.int(),
      productId: t.int(),
      qty: t.int(),
      price: t.decimal(12, 2),
    },
    key: ['userId', 'orderId', 'no'],
    checks: { positive: { qty: { gt: 0 } } },
    references: {
      order: { to: 'order', by: ['userId', 'orderId'], inverse: 'lines', onDelete: 'cascade' },
      product: { to: 'product', by: ['productId'], inverse: 'lines' },
    },
  }),
});
