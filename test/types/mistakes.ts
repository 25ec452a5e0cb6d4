// Each directive quotes what the compiler must say. types.test.ts also compiles this without them, to read the errors.
import { defineSchema, dimension, fact, t } from '../../src/schema/index.ts';
import { grid } from './store.ts';

const { order, line, customer, region } = grid.tables;
const placedAt = new Date();
const columns = { id: t.int(), name: t.text() };
const n = { count: true } as const;

// @ts-expect-error '"idd"'
fact({ columns, key: ['idd'] });
// @ts-expect-error '"nane"'
fact({ columns, key: ['id'], partitionBy: ['nane'] });
// @ts-expect-error 'partitionBy' does not exist
dimension({ columns, key: ['id'], partitionBy: ['id'] });
// @ts-expect-error 'kept' does not exist
fact({ columns, key: ['id'], history: { kept: '30d' } });
// @ts-expect-error '"nane"'
fact({ columns, key: ['id'], unique: { name: ['nane'] } });
// @ts-expect-error '"mail"'
await customer.getBy('mail', 'a@example.com');
// @ts-expect-error 'null' is not assignable
await customer.getBy('email', null);
// @ts-expect-error 'name' is missing
await customer.getBy('local', { regionId: 1 });
// @ts-expect-error '"name"'
await region.getBy('name', 'EUROPE');
// @ts-expect-error 'ordre' does not exist
await grid.transaction((tx) => tx.tables.ordre);
// @ts-expect-error '"lost"'
await grid.transaction((tx) => tx.tables.order.update(1, { status: 'lost' }));
// @ts-expect-error '"nane"'
fact({ columns, key: ['id'], indexes: [['nane']] });
// @ts-expect-error 'nane' does not exist
fact({ columns, key: ['id'], checks: { named: { nane: { ne: '' } } } });
// @ts-expect-error '"idd"'
fact({ columns, key: ['id'], references: { self: { to: 'a', by: ['idd'] } } });
// @ts-expect-error Did you mean to write 'inverse'
fact({ columns, key: ['id'], references: { self: { to: 'a', by: ['id'], invers: 'all' } } });
// @ts-expect-error a reference names the unknown table regoin
defineSchema({ a: fact({ columns, key: ['id'], references: { region: { to: 'regoin', by: ['id'] } } }) });
// @ts-expect-error '"timestamp"'
t.date().defaultNow();
// @ts-expect-error '"c"'
t.enum(['a', 'b']).default('c');

// @ts-expect-error Did you mean 'order'
await grid.tables.ordr.count();
// @ts-expect-error '"ordr"'
await grid.locate('ordr', 1);

// @ts-expect-error Did you mean to write 'status'
await order.insert({ id: 1, customerId: 7, placedAt, stauts: 'open' });
// @ts-expect-error 'placedAt' is missing
await order.insert({ id: 1, customerId: 7 });
// @ts-expect-error 'qtty' does not exist
await order.insert({ id: 1, customerId: 7, placedAt, lines: [{ no: 1, productId: 'p', qtty: 1, price: 1 }] });
// @ts-expect-error 'orders' does not exist
await customer.insert({ id: 1, name: 'Ada', regionId: 1, orders: [] });
// @ts-expect-error 'lines' does not exist
await order.put({ id: 1, customerId: 7, placedAt, lines: [] });
// @ts-expect-error 'nane' does not exist
await region.insertMany([{ id: 1, name: 'x', nane: 'x' }]);
// @ts-expect-error 'stauts' does not exist
await order.update(1, { stauts: 'paid' });
// @ts-expect-error '"payed"'
await order.update(1, { status: 'payed' });
// @ts-expect-error Did you mean to write 'increment'
await line.update({ orderId: 1, no: 1 }, { qty: { incremnt: 1 } });
// @ts-expect-error 'increment' does not exist
await order.update(1, { placedAt: { increment: 1 } });
// @ts-expect-error Did you mean 'status'
await order.update(1, (draft) => void (draft.stauts = 'paid'));
// @ts-expect-error Did you mean to write 'status'
await order.delete(1, { if: { stauts: 'paid' } });
// @ts-expect-error 'where' is missing
await order.updateMany({ set: { status: 'paid' } });

// @ts-expect-error 'string' is not assignable
await order.get('1');
// @ts-expect-error 'no' is missing
await line.get({ orderId: 1 });
// @ts-expect-error Did you mean '"status"'
await order.get(1, { select: ['stauts'] });
// @ts-expect-error 'stauts'
await order.get(1, { select: { id: true, stauts: true } });
// @ts-expect-error Did you mean to write 'customer'
await order.get(1, { with: { lines: true, custmer: true } });
// @ts-expect-error Did you mean to write 'region'
await order.get(1, { with: { customer: { with: { referrer: true, regoin: true } } } });
// @ts-expect-error 'never'
await region.get(1, { with: { customers: true } });
// @ts-expect-error '"nane"'
await order.get(1, { with: { customer: { select: ['nane'] } } });
// @ts-expect-error 'limit' does not exist
await order.get(1, { with: { customer: { select: ['name'], limit: 1 } } });
// @ts-expect-error 'qtty' does not exist
await order.get(1, { with: { lines: { where: { no: 1, qtty: 1 } } } });
// @ts-expect-error 'product.nane'
await order.get(1, { with: { lines: { orderBy: { no: 'asc', 'product.nane': 'asc' } } } });
// @ts-expect-error Did you mean to write 'where'
await order.find({ wehre: {}, limit: 1 });
// @ts-expect-error Did you mean to write 'status'
await order.find({ where: { id: 1, stauts: 'open' } });
// @ts-expect-error 'nane' does not exist
await order.find({ where: { customer: { region: { id: 1, nane: 'x' } } } });
// @ts-expect-error 'gtt' does not exist
await order.find({ where: { id: { lt: 9, gtt: 1 } } });
// @ts-expect-error 'like' does not exist
await order.find({ where: { id: { like: '1%' } } });
// @ts-expect-error 'any' does not exist
await order.find({ where: { lines: { any: {} } } });
// @ts-expect-error 'qtty' does not exist
await order.count({ where: { or: [{ lines: { some: { qtty: 1 } } }] } });
// @ts-expect-error 'placedat' does not exist
await order.find({ orderBy: { id: 'asc', placedat: 'asc' } });
// @ts-expect-error 'customer.regoin.name'
await order.page({ limit: 1, orderBy: [{ id: 'asc' }, { 'customer.regoin.name': 'asc' }] });
// @ts-expect-error '"down"'
order.scan({ orderBy: { id: 'down' } });

// @ts-expect-error Did you mean '"order.customer.name"'
await line.aggregate({ groupBy: { who: 'order.customer.nane' }, select: { n } });
// @ts-expect-error '"qtty"'
await line.aggregate({ groupBy: ['qtty'], select: { n } });
// @ts-expect-error '"order.id"'
await line.aggregate({ groupBy: { day: { trunc: 'day', of: 'order.id' } } });
// @ts-expect-error '"dai"'
await line.aggregate({ groupBy: { day: { trunc: 'dai', of: 'order.placedAt' } } });
// @ts-expect-error 'summ' does not exist
await line.aggregate({ select: { total: { summ: 'qty' } } });
// @ts-expect-error Did you mean '"price"'
await line.aggregate({ select: { total: { sum: { mul: ['qty', 'prise'] } } } });
// @ts-expect-error 'times' does not exist
await line.aggregate({ select: { total: { sum: { times: ['qty', 'price'] } } } });
// @ts-expect-error '"product.name"'
await line.aggregate({ select: { total: { sum: 'product.name' } } });
// @ts-expect-error 'qtty' does not exist
await line.aggregate({ select: { total: { sum: 'qty', where: { qtty: 1 } } } });
// @ts-expect-error 'totl' does not exist
await line.aggregate({ select: { total: { sum: 'qty' } }, having: { totl: { gt: 1 } } });
// @ts-expect-error 'totl' does not exist
await line.aggregate({ select: { total: { sum: 'qty' } }, orderBy: { totl: 'desc' } });
// @ts-expect-error Did you mean to write 'status'
await order.explain({ where: { stauts: 'open' } });
// @ts-expect-error '"stauts"'
await order.explain({ groupBy: { status: 'stauts' }, select: { n } });
