import { expect } from 'chai';
import { defineSchema, dimension, fact, job, openGrid, procedure, t } from '../../src/index.ts';

export const tables = {
  country: dimension({ columns: { code: t.text(), name: t.text() }, key: ['code'] }),
  user: dimension({
    columns: { id: t.int(), name: t.text(), countryCode: t.text(), email: t.text().nullable() },
    key: ['id'],
    unique: { email: ['email'] },
    references: { country: { to: 'country', by: ['countryCode'], inverse: 'users' } },
  }),
  product: dimension({
    columns: { id: t.int(), price: t.decimal(12, 2), countryCode: t.text() },
    key: ['id'],
    references: { country: { to: 'country', by: ['countryCode'] } },
  }),
  order: fact({
    columns: { userId: t.int(), id: t.int(), status: t.text().default('open'), code: t.text().nullable() },
    key: ['userId', 'id'],
    partitionBy: ['userId'],
    unique: { code: ['userId', 'code'] },
    history: { keep: '1d' },
    references: { user: { to: 'user', by: ['userId'], inverse: 'orders' } },
  }),
  line: fact({
    columns: { userId: t.int(), orderId: t.int(), no: t.int(), productId: t.int(), qty: t.int() },
    key: ['userId', 'orderId', 'no'],
    checks: { positive: { qty: { gt: 0 } } },
    indexes: [['userId', 'qty']],
    references: {
      order: { to: 'order', by: ['userId', 'orderId'], inverse: 'lines', onDelete: 'cascade' },
      product: { to: 'product', by: ['productId'], inverse: 'lines' },
    },
  }),
  invoice: fact({
    columns: { userId: t.int(), orderId: t.int(), data: t.json().nullable(), scan: t.bytes().nullable() },
    key: ['userId', 'orderId'],
    references: { order: { to: 'order', by: ['userId', 'orderId'] } },
  }),
  shift: fact({ columns: { day: t.date(), site: t.text(), hours: t.int() }, key: ['day', 'site'] }),
  tally: fact({ columns: { key: t.text(), value: t.int() }, key: ['key'] }),
};
export const schema = defineSchema(tables);

export const USERS = 12;
export const PRODUCTS = 30;
export const range = (count) => [...Array(count).keys()];

/** The nodes are in this process, so a test can hand them the code to run. */
export const hooks = { run: undefined, map: undefined, reduce: (left, right) => left + right, where: {} };

export const code = {
  forUser: procedure(schema, 'order', (...args) => hooks.run(...args)),
  forShift: procedure(schema, 'shift', (...args) => hooks.run(...args)),
  overLines: job(schema, 'line', {
    where: () => hooks.where,
    with: { order: { with: { user: true } }, product: { with: { country: true } } },
    map: (...args) => hooks.map(...args),
    reduce: (...args) => hooks.reduce(...args),
  }),
};

export async function openShop(options = {}) {
  const grid = await openGrid({ schema, module: code, partitions: 4, nodes: 3, ...options });
  await fill(grid);
  return grid;
}

export async function fill({ tables: { country, user, product } }) {
  await country.insertMany([
    { code: 'NO', name: 'Norway' },
    { code: 'PE', name: 'Perú' },
  ]);
  const countryOf = (id) => (id % 2 ? 'NO' : 'PE');
  await user.insertMany(range(USERS).map((id) => ({ id, name: `user ${id}`, countryCode: countryOf(id) })));
  await product.insertMany(range(PRODUCTS).map((id) => ({ id, price: `${id}.50`, countryCode: countryOf(id) })));
}

export async function failure(promise, code, ...texts) {
  const error = await promise.then(
    (value) => expect.fail(`it gave ${JSON.stringify(value)}`),
    (thrown) => thrown,
  );
  expect(error.code, error.stack).to.equal(code);
  for (const text of texts) expect(error.message).to.include(text);
  return error;
}
