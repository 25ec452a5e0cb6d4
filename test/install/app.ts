import { defineSchema, dimension, fact, openGrid, t } from 'firngrid';

const schema = defineSchema({
  customer: dimension({ columns: { id: t.int(), name: t.text() }, key: ['id'] }),
  order: fact({
    columns: { id: t.int(), customerId: t.int(), total: t.decimal(12, 2) },
    key: ['id'],
    references: { customer: { to: 'customer', by: ['customerId'] } },
  }),
});

const grid = await openGrid({ schema, nodes: 2 });
await grid.tables.customer.insert({ id: 7, name: 'Ada' });
await grid.tables.order.insert({ id: 1, customerId: 7, total: '19.90' });
const order = await grid.tables.order.get(1, { with: { customer: true } });
const name: string = order!.customer.name;
const [{ total }] = await grid.sql('select sum(total) as total from "order"');
console.log(name, total);
await grid.close();
