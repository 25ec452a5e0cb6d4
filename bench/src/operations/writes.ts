import { range } from '../workload/workload.ts';
import {
  addCustomer,
  addRegular,
  constant,
  idsUnder,
  linear,
  orderOf,
  removeRegular,
  type Operation,
  type Step,
} from './operation.ts';

const BULK_ROWS = 100;

const addOrder: Step = (s, id) => s.order.insert(orderOf(id, s.anyId(), s.anyId()));
const removeOrder: Step = (s, id) => s.order.delete(id);
const removeCustomer: Step = (s, id) => s.customer.delete(id);
const addOrders: Step = (s, id) =>
  s.order.insertMany(idsUnder(id, BULK_ROWS).map((each) => orderOf(each, s.anyId(), s.anyId())));
const removeOrders: Step = (s, id) => s.order.deleteMany({ where: { id: { in: idsUnder(id, BULK_ROWS) } } });

const ON_AN_ORDER = { before: addOrder, after: removeOrder };
const ON_A_REGULAR = { before: addRegular, after: removeRegular };

function refused(code: string, step: Step): Step {
  return (shop, id) =>
    step(shop, id).then(
      () => false,
      (error: { code?: string }) => error.code === code || Promise.reject(error),
    );
}

export const WRITES: readonly Operation[] = [
  constant('insert', (s, id) => s.order.insert(s.workload.order(id)), { after: removeOrder }),
  constant('insert, with lines', addOrder, { after: removeOrder }),
  constant(
    'insert, idempotencyKey',
    (s, id) => s.order.insert(s.workload.order(id), { idempotencyKey: `order ${id}` }),
    { after: removeOrder },
  ),
  constant('insert, dimension', addCustomer, { after: removeCustomer }),
  constant(
    'insert, duplicate key',
    refused('DUPLICATE_KEY', (s) => s.order.insert(s.workload.order(s.anyId()))),
  ),
  constant(
    'insert, missing reference',
    refused('MISSING_REFERENCE', (s, id) => s.order.insert(orderOf(id, id, id))),
  ),
  constant('insertMany, 100 orders with lines', addOrders, { after: removeOrders }),

  constant('put', (s) => s.order.put(s.workload.order(s.anyId()))),
  constant('put, dimension', (s) => s.product.put(s.workload.product(s.anyId()))),
  constant('putMany, 100 rows', (s) =>
    s.order.putMany(Array.from({ length: BULK_ROWS }, () => s.workload.order(s.anyId()))),
  ),
  constant('upsert, new', (s, id) => s.order.upsert(s.workload.order(id), { update: { status: 'paid' } }), {
    after: removeOrder,
  }),
  constant(
    'upsert, existing',
    (s, id) => s.order.upsert(s.workload.order(id), { update: { status: 'paid' } }),
    ON_AN_ORDER,
  ),

  constant('update', (s, id) => s.order.update(id, { status: 'paid' }), ON_AN_ORDER),
  constant('update, increment', (s) => s.line.update({ orderId: s.anyId(), no: 1 }, { qty: { increment: 1 } })),
  constant(
    'update, conditional',
    (s, id) => s.order.update(id, { status: 'paid' }, { if: { status: 'new' } }),
    ON_AN_ORDER,
  ),
  constant('update, recipe', (s, id) => s.order.update(id, (draft) => void (draft.status = 'paid')), ON_AN_ORDER),
  constant('update, indexed reference', (s, id) => s.order.update(id, { customerId: s.busiest }), ON_AN_ORDER),
  constant('update, the most used dimension row', (s, id) => s.customer.update(s.busiest, { name: `Name ${id}` })),
  constant('update, its reference', (s, id) => s.customer.update(s.busiest, { nationId: 1 + (id % 25) })),
  constant(
    'updateMany, by partition key',
    (s, id) => s.line.updateMany({ where: { orderId: id }, set: { qty: 2 } }),
    ON_AN_ORDER,
  ),
  constant(
    'updateMany, by index',
    (s, id) => s.order.updateMany({ where: { customerId: id }, set: { status: 'paid' } }),
    ON_A_REGULAR,
  ),
  linear('updateMany, through a reference', (s) =>
    s.order.updateMany({ where: { customer: { email: `user${s.regular}@example.com` } }, set: { status: 'paid' } }),
  ),
  linear('updateMany, one line in 28', (s) => s.line.updateMany({ where: { no: 7 }, set: { qty: { increment: 1 } } })),

  constant('delete, child', (s, id) => s.line.delete({ orderId: id, no: 2 }), ON_AN_ORDER),
  constant('delete, cascading', removeOrder, { before: addOrder }),
  constant('delete, conditional', (s, id) => s.order.delete(id, { if: { status: 'new' } }), { before: addOrder }),
  constant('delete, dimension', removeCustomer, { before: addCustomer }),
  constant(
    'delete, still referenced',
    refused('STILL_REFERENCED', (s) => s.product.delete(s.regular)),
  ),
  constant('deleteMany, 100 keys, cascading', removeOrders, { before: addOrders }),
  constant(
    'deleteMany, by index, cascading',
    (s, id) => s.order.deleteMany({ where: { customerId: id } }),
    ON_A_REGULAR,
  ),
  linear('deleteMany, no index', (s, id) => s.line.deleteMany({ where: { productId: id } }), ON_A_REGULAR),
  linear('deleteMany, a line of every order', (s) => s.line.deleteMany({ where: { qty: 0 } }), {
    before: (s) =>
      s.line.insertMany(
        range(s.workload.counts.order).map((index) => ({
          orderId: index + 1,
          no: 0,
          productId: s.anyId(),
          qty: 0,
          price: '0',
        })),
      ),
  }),
];
