import { firngrid } from './build.ts';

const { defineSchema, dimension, fact, t } = firngrid;

export const schema = defineSchema({
  region: dimension({ columns: { id: t.int(), name: t.text() }, key: ['id'] }),
  nation: dimension({
    columns: { id: t.int(), name: t.text(), regionId: t.int() },
    key: ['id'],
    references: { region: { to: 'region', by: ['regionId'], inverse: 'nations' } },
  }),
  category: dimension({ columns: { id: t.int(), name: t.text() }, key: ['id'] }),
  supplier: dimension({
    columns: { id: t.int(), name: t.text(), nationId: t.int() },
    key: ['id'],
    references: { nation: { to: 'nation', by: ['nationId'] } },
  }),
  customer: dimension({
    columns: { id: t.int(), name: t.text(), email: t.text(), nationId: t.int() },
    key: ['id'],
    references: { nation: { to: 'nation', by: ['nationId'] } },
  }),
  product: dimension({
    columns: { id: t.int(), name: t.text(), price: t.decimal(12, 2), supplierId: t.int(), categoryId: t.int() },
    key: ['id'],
    references: {
      supplier: { to: 'supplier', by: ['supplierId'], inverse: 'products' },
      category: { to: 'category', by: ['categoryId'] },
    },
  }),
  order: fact({
    columns: { id: t.int(), customerId: t.int(), status: t.text(), placedAt: t.timestamp() },
    key: ['id'],
    references: { customer: { to: 'customer', by: ['customerId'], inverse: 'orders' } },
    indexes: [['customerId', 'placedAt']],
  }),
  line: fact({
    columns: { orderId: t.int(), no: t.int(), productId: t.int(), qty: t.int(), price: t.decimal(12, 2) },
    key: ['orderId', 'no'],
    partitionBy: ['orderId'],
    references: {
      order: { to: 'order', by: ['orderId'], inverse: 'lines', onDelete: 'cascade' },
      product: { to: 'product', by: ['productId'], inverse: 'lines' },
    },
  }),
});
