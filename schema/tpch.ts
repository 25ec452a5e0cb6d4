import { defineSchema, dimension, fact, t } from '../src/schema/index.ts';

const amount = t.decimal(15, 2);

/** The tables of the TPC-H benchmark, named as `schemaFromSql` names them when `orders` and `lineitem` are facts. */
export default defineSchema({
  region: dimension({
    columns: { r_regionkey: t.int(), r_name: t.text(), r_comment: t.text().nullable() },
    key: ['r_regionkey'],
  }),
  nation: dimension({
    columns: { n_nationkey: t.int(), n_name: t.text(), n_regionkey: t.int(), n_comment: t.text().nullable() },
    key: ['n_nationkey'],
    references: { region: { to: 'region', by: ['n_regionkey'], inverse: 'nation' } },
  }),
  customer: dimension({
    columns: {
      c_custkey: t.int(),
      c_name: t.text(),
      c_address: t.text(),
      c_nationkey: t.int(),
      c_phone: t.text(),
      c_acctbal: amount,
      c_mktsegment: t.text(),
      c_comment: t.text(),
    },
    key: ['c_custkey'],
    references: { nation: { to: 'nation', by: ['c_nationkey'], inverse: 'customer' } },
  }),
  supplier: dimension({
    columns: {
      s_suppkey: t.int(),
      s_name: t.text(),
      s_address: t.text(),
      s_nationkey: t.int(),
      s_phone: t.text(),
      s_acctbal: amount,
      s_comment: t.text(),
    },
    key: ['s_suppkey'],
    references: { nation: { to: 'nation', by: ['s_nationkey'], inverse: 'supplier' } },
  }),
  part: dimension({
    columns: {
      p_partkey: t.int(),
      p_name: t.text(),
      p_mfgr: t.text(),
      p_brand: t.text(),
      p_type: t.text(),
      p_size: t.int(),
      p_container: t.text(),
      p_retailprice: amount,
      p_comment: t.text(),
    },
    key: ['p_partkey'],
  }),
  partsupp: dimension({
    columns: {
      ps_partkey: t.int(),
      ps_suppkey: t.int(),
      ps_availqty: t.int(),
      ps_supplycost: amount,
      ps_comment: t.text(),
    },
    key: ['ps_partkey', 'ps_suppkey'],
    references: {
      part: { to: 'part', by: ['ps_partkey'], inverse: 'partsupp' },
      supplier: { to: 'supplier', by: ['ps_suppkey'], inverse: 'partsupp' },
    },
  }),
  orders: fact({
    columns: {
      o_orderkey: t.int(),
      o_custkey: t.int(),
      o_orderstatus: t.text(),
      o_totalprice: amount,
      o_orderdate: t.date(),
      o_orderpriority: t.text(),
      o_clerk: t.text(),
      o_shippriority: t.int(),
      o_comment: t.text(),
    },
    key: ['o_orderkey'],
    references: { customer: { to: 'customer', by: ['o_custkey'], inverse: 'orders' } },
  }),
  lineitem: fact({
    columns: {
      l_orderkey: t.int(),
      l_partkey: t.int(),
      l_suppkey: t.int(),
      l_linenumber: t.int(),
      l_quantity: amount,
      l_extendedprice: amount,
      l_discount: amount,
      l_tax: amount,
      l_returnflag: t.text(),
      l_linestatus: t.text(),
      l_shipdate: t.date(),
      l_commitdate: t.date(),
      l_receiptdate: t.date(),
      l_shipinstruct: t.text(),
      l_shipmode: t.text(),
      l_comment: t.text(),
    },
    key: ['l_orderkey', 'l_linenumber'],
    references: {
      orders: { to: 'orders', by: ['l_orderkey'], inverse: 'lineitem' },
      partsupp: { to: 'partsupp', by: ['l_partkey', 'l_suppkey'], inverse: 'lineitem' },
    },
  }),
});
