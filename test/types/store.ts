import type { Grid } from '../../src/client/api.ts';
import { defineSchema, dimension, fact, t } from '../../src/schema/index.ts';

export const schema = defineSchema({
  region: dimension({ columns: { id: t.int(), name: t.text() }, key: ['id'] }),
  customer: dimension({
    columns: {
      id: t.int(),
      name: t.text(),
      email: t.text().nullable(),
      regionId: t.int(),
      referrerId: t.int().nullable(),
    },
    key: ['id'],
    unique: { email: ['email'], local: ['regionId', 'name'] },
    history: { keep: '30d' },
    references: {
      region: { to: 'region', by: ['regionId'] },
      referrer: { to: 'customer', by: ['referrerId'], inverse: 'referred' },
    },
  }),
  product: dimension({ columns: { id: t.id(), name: t.text(), price: t.decimal(12, 2) }, key: ['id'] }),
  order: fact({
    columns: {
      id: t.int(),
      customerId: t.int(),
      status: t.enum(['open', 'paid', 'sent']).default('open'),
      placedAt: t.timestamp(),
    },
    key: ['id'],
    references: { customer: { to: 'customer', by: ['customerId'], inverse: 'orders' } },
    indexes: [['customerId', 'placedAt']],
  }),
  line: fact({
    columns: { orderId: t.int(), no: t.int(), productId: t.id(), qty: t.int(), price: t.decimal(12, 2) },
    key: ['orderId', 'no'],
    partitionBy: ['orderId'],
    checks: { positive: { qty: { gt: 0 } } },
    references: {
      order: { to: 'order', by: ['orderId'], inverse: 'lines', onDelete: 'cascade' },
      product: { to: 'product', by: ['productId'] },
    },
  }),
  sample: fact({
    columns: {
      id: t.uuid(),
      big: t.bigint(),
      ratio: t.float(),
      flag: t.boolean(),
      day: t.date(),
      at: t.timestamp().defaultNow(),
      doc: t.json<{ tags: string[] }>(),
      blob: t.bytes().nullable(),
    },
    key: ['id'],
  }),
});

export declare const grid: Grid<typeof schema>;
