import { expect } from 'chai';
import shop from '../../schema/shop.ts';
import { GridError } from '../../src/base/errors.ts';
import { defineSchema, dimension, fact, schemaFromJSON, t } from '../../src/schema/index.ts';
import { checkSubset } from '../../src/schema/subset.ts';

function connectWith(edit) {
  const json = shop.toJSON();
  edit(Object.fromEntries(json.tables.map((table) => [table.name, table])), json);
  const { model } = schemaFromJSON(json);
  return () => checkSubset(model, shop.model);
}

const MISMATCHES: [Function, string][] = [
  [({ line }) => (line.name = 'item'), 'item is a fact here but absent in the cluster'],
  [({ line }) => line.columns.push({ name: 'tax', type: 'int' }), 'line.tax is int here but absent'],
  [({ line }) => (line.columns[5].scale = 3), 'line.price is decimal(12, 3) here but decimal(12, 2)'],
  [({ line }) => (line.columns[4].nullable = true), 'line.qty is nullable int here but int'],
  [({ line }) => line.key.reverse(), 'line.key is [no, orderId, userId] here'],
  [({ order }) => order.columns[2].values.reverse(), 'order.status is enum('],
  [({ order }) => (order.columns[2].default = 'paid'), `order.status's default is "paid" here but "open"`],
  [({ order }) => (order.ttl = { column: 'placedAt' }), 'order.ttl is placedAt here but absent'],
  [({ order }) => order.indexes.push(['status']), "order's index [status]"],
  [({ line }) => delete line.references[0].onDelete, '(restrict) here but to order by [userId, orderId] (cascade)'],
  [({ line }) => (line.references[0].inverse = 'items'), 'line.references.order.inverse is items here but lines'],
  [({ line }) => (line.checks[0].where.qty.gt = 1), 'line.checks.positive is {"qty":{"gt":1}} here'],
];

describe('checkSubset', () => {
  it('accepts a schema that leaves things out, in any order', () => {
    const connect = connectWith(({ user, order }, json) => {
      json.tables = [order, user];
      user.columns = user.columns.slice(0, 2).reverse();
      delete user.references;
      delete order.indexes;
      delete order.references[0].inverse;
      delete order.columns[2].default;
    });
    expect(connect).not.to.throw();
  });

  it('accepts an id column whose reference is left out', () => {
    const columns = { id: t.id() };
    const cluster = defineSchema({
      user: dimension({ columns, key: ['id'] }),
      cart: fact({ columns, key: ['id'], references: { user: { to: 'user', by: ['id'] } } }),
    });
    expect(() =>
      checkSubset(defineSchema({ cart: fact({ columns, key: ['id'] }) }).model, cluster.model),
    ).not.to.throw();
  });

  for (const [edit, message] of MISMATCHES) {
    it(`refuses, saying: ${message}`, () => {
      expect(connectWith(edit)).to.throw(GridError, message).with.property('code', 'SCHEMA_MISMATCH');
    });
  }
});
