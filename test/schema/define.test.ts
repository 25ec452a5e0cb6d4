import { expect } from 'chai';
import fc from 'fast-check';
import shop from '../../schema/shop.ts';
import tpch from '../../schema/tpch.ts';
import trading from '../../schema/trading.ts';
import { GridError } from '../../src/base/errors.ts';
import { defineSchema, dimension, fact, schemaFromJSON, t } from '../../src/schema/index.ts';
import { SCHEMA_LIMITS } from '../../src/schema/reading.ts';

const ints = (...names) => Object.fromEntries(names.map((name) => [name, t.int()]));
const columns = { id: t.int(), name: t.text(), doc: t.json(), maybe: t.int().nullable() };
const one = (options) => ({ a: fact({ columns, key: ['id'], ...options }) });
const withColumn = (column, name = 'x') => one({ columns: { id: t.int(), [name]: column } });
const pair = (reference, name = 'd') => ({
  d: dimension({ columns, key: ['id'] }),
  ...one({ references: { [name]: { to: 'd', by: ['id'], ...reference } } }),
});
const typed = (from, to) => ({
  d: dimension({ columns: { id: to }, key: ['id'] }),
  a: fact({ columns: { id: from }, key: ['id'], references: { d: { to: 'd', by: ['id'] } } }),
});
const checked = (where) => one({ checks: { rule: where } });
const order = fact({ columns: ints('user', 'shop', 'id'), key: ['user', 'shop', 'id'], partitionBy: ['shop', 'user'] });
const child = (key, options) =>
  fact({
    columns: ints('u', 's', 'o', 'no'),
    key,
    references: { order: { to: 'order', by: ['u', 's', 'o'] } },
    ...options,
  });
const noteOn = (to, ...names) =>
  fact({ columns: ints('id', ...names), key: ['id'], references: { on: { to, by: [names[0]] } } });
const partitioning = (tables) =>
  defineSchema(tables)
    .toJSON()
    .tables.map(({ partitionBy }) => partitionBy?.join());
const endless = {};
endless.not = endless;

const REFUSED: [object, string][] = [
  [{}, 'at least one table'],
  [{ a: { columns, key: ['id'] } }, 'wrap the table in fact() or dimension()'],
  [withColumn(t.text), 'a.x: expected a column such as t.text()'],
  [one({ index: [] }), 'a: unknown option "index"'],
  [one({ kind: 'dimension' }), 'a: unknown option "kind"'],
  [one({ key: undefined }), 'a.key: expected an array'],
  [one({ key: [] }), 'at least one column'],
  [one({ key: ['idd'] }), 'a.key: no column "idd" (did you mean "id"?)'],
  [one({ key: ['id', 'id'] }), '"id" appears twice'],
  [one({ key: ['doc'] }), 'doc is json'],
  [one({ key: ['maybe'] }), 'make maybe required'],
  [{ a: dimension({ columns, key: ['id'], partitionBy: ['id'] }) }, 'a dimension is placed by its key'],
  [one({ unique: { name: ['nane'] } }), 'a.unique.name: no column "nane"'],
  [one({ unique: { name: 'name' } }), 'a.unique.name: expected an array'],
  [one({ unique: [['name']] }), 'a.unique: expected an object'],
  [one({ unique: { doc: ['doc'] } }), 'doc is json'],
  [one({ history: true }), 'a.history: expected an object'],
  ...[30, '30', '0s', '1.5h', '3 days', '36501d'].map((keep) => [one({ history: { keep } }), "such as '30d'"]),
  [one({ indexes: ['name'] }), 'a.indexes[0]: expected an array'],
  [one({ indexes: [['name'], ['name']] }), 'appears twice'],
  [one({ ttl: { column: 'id' } }), 'name a timestamp'],
  [one({ ttl: { column: 'id', after: 5 } }), 'unknown option "after"'],
  [withColumn(t.decimal(5, 6)), 'a.x.scale: expected an integer from 0 to 5'],
  [withColumn(t.decimal()), 'a.x.precision'],
  [withColumn(t.enum([])), 'at least one value'],
  [withColumn(t.enum(['a', 'a'])), '"a" appears twice'],
  [withColumn(t.int().default('1')), 'a.x.default: expected a safe integer'],
  [withColumn(t.int().default(null)), 'got null'],
  [withColumn(t.int().default(undefined)), 'got undefined'],
  [withColumn(t.date().defaultNow()), 'unknown option "defaultNow"'],
  [withColumn(t.timestamp().defaultNow().default(new Date(0))), 'not both'],
  ...['__proto__', 'and', 'or', 'not', 'a.b', '', 'a\n', '\ud800', 'x'.repeat(129)].map((name) => [
    withColumn(t.int(), name),
    'cannot be a name',
  ]),
  [one({ columns: ints('id', ...Array(SCHEMA_LIMITS.columns).keys()) }), 'the limit is 1000'],
  [pair({ to: 'dd' }), 'a.references.d.to: no table "dd"'],
  [pair({ to: 'constructor' }), 'no table "constructor"'],
  [pair({ by: ['id', 'maybe'] }), "one column for each of d's key [id]"],
  [pair({ invers: 'all' }), 'unknown option "invers" (did you mean "inverse"?)'],
  [pair({ onDelete: 'set null' }), "expected 'restrict' or 'cascade'"],
  [pair({}, 'name'), '"name" names both a column and a reference'],
  [pair({ inverse: 'name' }), 'd: "name" names both a column and the inverse of a.references.d'],
  [
    { ...one(), d: dimension({ columns, key: ['id'], references: { a: { to: 'a', by: ['id'] } } }) },
    'make a a dimension, make d a fact',
  ],
  [typed(t.text(), t.int()), 'id is text but d.id is int'],
  [typed(t.uuid(), t.text()), 'give them one type'],
  [typed(t.decimal(5, 1), t.decimal(5, 2)), 'decimal(5, 1) but d.id is decimal(5, 2)'],
  [typed(t.enum(['a', 'b']), t.enum(['b', 'a'])), 'give them one type'],
  [{ order, line: child(['u', 's', 'o', 'no'], { partitionBy: ['u', 's'] }) }, "set line's partitionBy to [s, u]"],
  [
    { order, line: child(['no']), note: noteOn('line', 'no') },
    'line is partitioned by s, which note lacks; give note a column s of type int, or make order a dimension',
  ],
  [one({ references: { parent: { to: 'a', by: ['maybe'] } } }), 'or make a a dimension'],
  [checked({ nane: 'x' }), 'a.checks.rule: no column "nane"'],
  [checked({ id: { above: 0 } }), 'unknown operator "above"'],
  [checked({ id: { gt: '0' } }), 'a.checks.rule.id: expected a safe integer'],
  [checked({ id: { gt: null } }), 'got null'],
  [checked({ id: undefined }), 'got undefined'],
  [checked({ id: {} }), 'give an operator'],
  [checked({ id: { like: '1' } }), 'like takes a text column'],
  [checked({ name: { like: 'a\\' } }), 'escape character'],
  [checked({ doc: 1 }), 'only be tested with isNull'],
  [checked({ or: { id: 1 } }), 'expected an array'],
  [checked(endless), 'nested more than'],
];

describe('defineSchema', () => {
  for (const [tables, message] of REFUSED) {
    it(`refuses, saying: ${message}`, () => {
      expect(() => defineSchema(tables))
        .to.throw(GridError, message)
        .with.property('code', 'INVALID_SCHEMA');
    });
  }

  it('accepts references between types whose cells are equal', () => {
    for (const types of [
      [t.int(), t.bigint()],
      [t.text(), t.id()],
      [t.decimal(5, 2), t.decimal(9, 2)],
    ]) {
      expect(defineSchema(typed(...types)).model.tables[0].referrers).to.have.length(1);
    }
  });

  it('hides a table for each unique constraint, locator and history that needs one', () => {
    const unique = { name: ['name'], local: ['name', 'maybe'], implied: ['name', 'id'] };
    const { stored, tables } = defineSchema(one({ partitionBy: ['maybe'], unique, history: { keep: '1h' } })).model;
    const names = (table, positions) => positions.map((at) => table.columns[at].name).join();
    expect(tables).to.have.length(1);
    expect(stored.map((each) => [each.index, each.name, names(each, each.key), names(each, each.partitionBy)])).to.eql([
      [0, 'a', 'id', 'maybe'],
      [1, 'a.key', 'id', 'id'],
      [2, 'a.unique.name', 'name', 'name'],
      [3, 'a.unique.local', 'name,maybe', 'maybe'],
      [4, 'a.history', 'id,history.until', 'maybe'],
      [5, '.followed', 'id', 'id'],
      [6, '.published', 'dataset', 'dataset'],
    ]);
    expect(defineSchema(one()).model.stored).to.have.length(3);
  });

  it('partitions outside the key: by a parent, and by its namesake columns further down', () => {
    const tables = { note: noteOn('line', 'no', 'u', 's'), line: child(['no']), order };
    expect(partitioning(tables)).to.deep.equal(['s,u', 's,u', 'shop,user']);
  });

  it('resolves repeated, nullable and self references', () => {
    const { referrers } = trading.model.tableByName.get('counterparty');
    expect(referrers.map((r) => [r.from.name, r.name, r.index, r.referrerIndex, r.nullable])).to.deep.equal([
      ['counterparty', 'parent', 0, 0, true],
      ['instrument', 'issuer', 1, 1, true],
      ['trade', 'counterparty', 1, 2, false],
      ['trade', 'broker', 2, 3, true],
    ]);
    const { columns: legColumns } = trading.model.tableByName.get('leg');
    expect(legColumns.filter((c) => c.identifying).map((c) => c.name)).to.deep.equal(['tradeId', 'no', 'instrumentId']);
  });

  it("partitions a child by its parent's columns, in the parent's order, wherever it is declared", () => {
    expect(partitioning({ line: child(['no', 'o', 'u', 's']), order })).to.deep.equal(['s,u', 'shop,user']);
    expect(partitioning({ a: fact({ columns: ints('x', 'y'), key: ['y', 'x'] }) })).to.deep.equal(['y,x']);
  });

  it('partitions facts that refer to themselves or to each other', () => {
    const post = fact({
      columns: { ...ints('thread', 'no'), replyTo: t.int().nullable() },
      key: ['thread', 'no'],
      references: { parent: { to: 'post', by: ['thread', 'replyTo'] } },
    });
    expect(partitioning({ post })).to.deep.equal(['thread']);
    const item = fact({
      columns: ints('cartId', 'no'),
      key: ['cartId', 'no'],
      references: { cart: { to: 'cart', by: ['cartId'] } },
    });
    const cart = fact({ columns, key: ['id'], references: { latest: { to: 'item', by: ['id', 'maybe'] } } });
    expect(partitioning({ item, cart })).to.deep.equal(['cartId', 'id']);
  });

  it('generates an id unless it names another row', () => {
    const [target, referrer] = defineSchema(typed(t.id(), t.id())).model.tables;
    expect([target.columns[0].fallback, referrer.columns[0].fallback]).to.deep.equal([{ kind: 'id' }, undefined]);
  });
});

describe('schema JSON', () => {
  const odd = defineSchema({
    'my "table"': fact({
      columns: {
        constructor: t.bigint().default(2n ** 62n),
        'naïve 名': t.timestamp().default('2024-01-01T00:00:00.000001Z'),
        "it's": t.bytes().default(Uint8Array.of(0, 255)),
        toString: t.float().default(-0),
        doc: t.json().default({ a: [1] }),
        token: t.id().nullable().default(null),
        price: t.decimal(5, 2).default(1.5),
        expires: t.timestamp().nullable().defaultNow(),
      },
      key: ['constructor'],
      ttl: { column: 'expires' },
      unique: { 'both é': ['token', 'price'] },
      history: { keep: '48h' },
      checks: {
        sane: {
          constructor: { gt: 2n ** 60n },
          or: [{ expires: { gte: new Date(0) } }, { not: { toString: { in: [Infinity, null] } } }],
          price: { lt: 1000 },
          "it's": { ne: Uint8Array.of(1) },
        },
      },
    }),
  });

  it('round-trips through text', () => {
    for (const schema of [shop, trading, tpch, odd]) {
      const again = schemaFromJSON(JSON.parse(JSON.stringify(schema)));
      expect(again.toJSON()).to.deep.equal(schema.toJSON());
      const parts = ({ model }) =>
        model.tables.map((table) => [
          table.columns,
          table.checks,
          table.ttlColumn,
          table.indexes,
          table.history?.keepMs,
        ]);
      expect(parts(again)).to.deep.equal(parts(schema));
    }
  });

  it('writes as text the values that JSON lacks', () => {
    const [table] = odd.toJSON().tables;
    expect(table.columns.map((column) => column.default)).to.deep.equal([
      '4611686018427387904',
      '2024-01-01T00:00:00.000001Z',
      '00ff',
      '-0',
      { a: [1] },
      null,
      '1.50',
      undefined,
    ]);
    expect([table.unique, table.history]).to.eql([[{ name: 'both é', columns: ['token', 'price'] }], { keep: '2d' }]);
    expect(table.checks[0].where.or).to.deep.equal([
      { expires: { gte: '1970-01-01T00:00:00.000Z' } },
      { not: { toString: { in: ['Infinity', null] } } },
    ]);
  });

  it('refuses another format', () => {
    expect(() => schemaFromJSON({ ...shop.toJSON(), format: 2 })).to.throw(GridError, 'reads format 1');
  });

  it('answers any damaged JSON with a schema or INVALID_SCHEMA', () => {
    const places = (value) =>
      typeof value === 'object' && value !== null
        ? Object.keys(value).flatMap((name) => [[value, name], ...places(value[name])])
        : [];
    const junk = fc.oneof(
      fc.anything({ maxDepth: 1, withBigInt: true, withNullPrototype: true }),
      fc.constantFrom('id', 'order', 'userId', 'fact', 'dimension', '__proto__'),
    );
    let refusals = 0;
    fc.assert(
      fc.property(fc.constantFrom(shop, odd), fc.nat(), junk, (schema, pick, value) => {
        const json = schema.toJSON();
        const all = places(json);
        const [holder, name] = all[pick % all.length];
        holder[name] = value;
        try {
          schemaFromJSON(json).toJSON();
        } catch (error) {
          expect(error).to.have.property('code', 'INVALID_SCHEMA');
          refusals++;
        }
      }),
      { seed: 4, numRuns: 1500 },
    );
    expect(refusals).to.be.within(1000, 1499);
  });
});
