import { expect } from 'chai';
import fc from 'fast-check';
import { dimension, fact, type Schema, t } from '../../src/index.ts';
import { buildModel } from '../../src/schema/build-model.ts';
import { evolve } from '../../src/schema/evolve.ts';
import { Migration, published, withdrawn } from '../../src/schema/migration.ts';
import type { SchemaModel } from '../../src/schema/model.ts';
import type { Renames } from '../../src/schema/renames.ts';
import { checkSubset } from '../../src/schema/subset.ts';
import { REFERENCES, shop } from './fixture.ts';

const plan = (from: Schema, to: Schema, renames: Renames = {}) => new Migration(from.toJSON(), to.toJSON(), renames, 0);
const described = (...given: Parameters<typeof plan>) => plan(...given).changes.map(({ description }) => description);

describe('planning a migration', () => {
  it('lists each change, and none for another order of declaration', () => {
    const next = shop({
      region: null,
      note: { kind: fact, columns: { id: t.id() }, key: ['id'] },
      customer: { columns: { email: t.text(), regionId: null }, unique: { email: ['email'] }, history: { keep: '1d' } },
      order: {
        ...REFERENCES.order,
        columns: { total: null, amount: t.int(), status: t.enum(['open', 'paid', 'sent']), memo: t.text().nullable() },
        indexes: [['amount']],
        checks: { positive: { amount: { gt: 0 } } },
      },
    });
    expect(described(shop(), next, { 'order.total': 'amount' })).to.deep.equal([
      'drop table region, with its rows',
      'change column customer.email from nullable text to text',
      'drop column customer.regionId, with its values',
      'add unique customer.email',
      'add history of customer, kept for 1d',
      'rename column order.total to amount',
      'change column order.status from enum("open", "paid"), default "open" to enum("open", "paid", "sent")',
      'add column order.memo (nullable text)',
      'add reference order.customer to customer by [customerId] (restrict)',
      'add index order [amount]',
      'add check order.positive',
      'add fact table note',
    ]);
    const json = next.toJSON();
    const tables = json.tables.map((table) => ({ ...table, columns: table.columns.toReversed() })).toReversed();
    expect(new Migration(json, { ...json, tables }, {}, 0).changes).to.deep.equal([]);
  });

  const refusals: [string, Schema, Renames, RegExp][] = [
    ['another key', shop({ order: { key: ['id', 'total'] } }), {}, /order\.key: it cannot change/],
    ['other partitioning', shop({ line: { partitionBy: ['orderId', 'no'] } }), {}, /line\.partitionBy/],
    ['another kind', shop({ order: { kind: dimension } }), {}, /a fact table cannot become a dimension/],
    [
      'another type',
      shop({ order: { columns: { total: t.bigint() } } }),
      {},
      /order\.total: it cannot change from int/,
    ],
    [
      'an enum in another order',
      shop({ order: { columns: { status: t.enum(['paid', 'open']) } } }),
      {},
      /order\.status/,
    ],
    ['a rename of nothing', shop({ order: { columns: { sum: t.int() } } }), { 'order.totl': 'sum' }, /totl.*total/],
    [
      'a long default for every row',
      shop({ order: { columns: { memo: t.text().default('x'.repeat(1025)) } } }),
      {},
      /at most 1024/,
    ],
    ['a rename to nothing', shop(), { order: 'sale' }, /the new schema has no "sale"/],
    ['a swap of names', shop(), { 'line.no': 'qty', 'line.qty': 'no' }, /still has no, which older clients use/],
    [
      'one column under two names',
      shop({ line: { columns: { qty: null, a: t.int(), b: t.int() } } }),
      { 'line.qty': 'a', 'line.no': 'a' },
      /renames\.line\.no/,
    ],
  ];
  for (const [title, next, renames, message] of refusals)
    it(`refuses ${title}`, () => expect(() => plan(shop(), next, renames)).to.throw(message));

  it('needs consent to give a former name to another column', () => {
    const renamed = shop({ order: { columns: { total: null, amount: t.int() } } });
    const after = published(plan(shop(), renamed, { 'order.total': 'amount' }).begun('a'), 0);
    const reused = shop({ order: { columns: { total: t.text().nullable(), amount: t.int() } } });
    const reusing = new Migration(after, reused.toJSON(), {}, 0);
    expect(() => reusing.refuseDrops()).to.throw(/drop former column name order\.total/);
    checkSubset(shop().model, buildModel(after));
    expect(() => checkSubset(shop().model, buildModel(published(reusing.begun('b'), 0)))).to.throw(/order\.total/);
  });

  it('does not excuse a client for what the cluster has never had', () => {
    const after = buildModel(
      published(plan(shop(), shop({ customer: { columns: { email: t.text() } } })).begun('a'), 0),
    );
    checkSubset(shop().model, after);
    expect(() => checkSubset(shop({ customer: { unique: { email: ['email'] } } }).model, after)).to.throw(/unique/);
  });

  it('leaves a model that has followed any migrations equal to one built afresh', () => {
    const outline = ({ stored }: SchemaModel) =>
      stored.map((table) =>
        table.standing === 'dropped'
          ? 'dropped'
          : JSON.stringify([
              [table.name, table.standing, table.key, table.indexes, table.entryTables.map(({ index }) => index)],
              table.columns.map(({ name, index, nullable, standing, fill }) => [name, index, nullable, standing, fill]),
              table.references.map((each) => [
                each.index,
                each.to.referrers.indexOf(each),
                each.columns,
                each.standing,
              ]),
            ]),
      );
    const maybe = (value: object) => fc.constantFrom<object>({}, value);
    const merged = (...parts: fc.Arbitrary<object>[]) => fc.tuple(...parts).map((all) => Object.assign({}, ...all));
    const schemas = fc.record({
      region: fc.constantFrom({}, { history: { keep: '1h' } }),
      customer: merged(maybe(REFERENCES.customer), maybe({ unique: { email: ['email'] } })),
      order: merged(
        maybe(REFERENCES.order),
        maybe({ history: { keep: '1d' } }),
        maybe({ columns: { n: t.int().default(3) } }),
      ),
      line: fc.constantFrom(null, {}, REFERENCES.line),
    });
    fc.assert(
      fc.property(fc.array(fc.tuple(schemas, fc.boolean(), fc.boolean()), { maxLength: 6 }), (steps) => {
        let json = shop().toJSON();
        const model = buildModel(json);
        for (const [edits, isPublished, seesPending] of steps) {
          const begun = new Migration(json, shop(edits).toJSON(), {}, 0).begun('id');
          json = isPublished ? published(begun, 1) : withdrawn(begun, ['CONFLICT', '']);
          for (const version of seesPending ? [begun, json] : [json]) {
            evolve(model, buildModel(version));
            expect(outline(model)).to.deep.equal(outline(buildModel(version)));
          }
          if (isPublished) checkSubset(shop(edits).model, model);
        }
      }),
      { seed: 1, numRuns: 40 },
    );
  });
});
