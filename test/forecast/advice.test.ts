import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { advise } from '../../src/forecast/advice.ts';
import { cellsAt } from '../../src/forecast/data-set.ts';
import { generateDataSet } from '../../src/forecast/generate.ts';
import { planLayout } from '../../src/forecast/layout.ts';
import { readDataSet } from '../../src/forecast/read-folder.ts';
import { defineSchema, dimension, fact, schemaFromJSON, t } from '../../src/schema/index.ts';
import { scratchFolder } from '../support/processes.ts';

const layout = planLayout({
  nodes: ['a', 'b', 'c', 'd'].map((name) => ({ url: `ws://${name}`, zone: null })),
  backups: 1,
  partitions: 16,
});
const product = dimension({
  columns: { id: t.int(), description: t.text().default('none') },
  key: ['id'],
  checks: { positive: { id: { gt: 0 } } },
});
const orders = (kind: any, partitionBy?: string[]) =>
  defineSchema({
    product,
    order: dimension({ columns: { id: t.int(), note: t.text() }, key: ['id'] }),
    line: kind({
      columns: { orderId: t.int(), no: t.int(), productId: t.int() },
      key: ['orderId', 'no'],
      partitionBy,
      references: { order: { to: 'order', by: ['orderId'] }, product: { to: 'product', by: ['productId'] } },
    }),
  } as any).model;

describe('advice', () => {
  const adviceFor = (model, tables) => advise(generateDataSet(model, { seed: 1, facts: 0, tables }), layout);
  const roles = ({ tables }) => tables.map(({ kind, partitionBy }) => `${kind} ${partitionBy}`);
  const tables = { order: { rows: 2000, skew: 0 }, line: { rows: 6000 }, product: { rows: 1000, skew: 1.2 } };

  it('keeps orders with their lines, in a schema that is accepted', () => {
    const { given, recommended, schema, warnings } = adviceFor(orders(fact), tables);
    expect(roles(recommended)).to.eql(['dimension id', 'fact id', 'fact orderId']);
    expect(recommended.fullestNodeBytes).to.be.below(given.fullestNodeBytes);
    expect(schemaFromJSON(JSON.parse(JSON.stringify(schema))).model.tables[1].kind).to.equal('fact');
    expect(warnings.find(({ kind }) => kind === 'hot-row')!.message).to.match(/refer to product 1;/);
  });

  it('finds facts where none were named', () => {
    expect(roles(adviceFor(orders(dimension), tables).recommended)).to.eql(['dimension id', 'fact id', 'fact orderId']);
  });

  it('replaces a partition key that few values dominate', () => {
    expect(roles(adviceFor(orders(fact, ['no']), tables).recommended)[2]).to.equal('fact orderId');
  });

  it('warns of a skewed key that it cannot replace', () => {
    const { model } = defineSchema({
      shop: fact({ columns: { id: t.int() }, key: ['id'] }),
      sale: fact({
        columns: { shopId: t.int(), no: t.int() },
        key: ['shopId', 'no'],
        references: { shop: { to: 'shop', by: ['shopId'], onDelete: 'cascade' } },
      }),
    });
    const { warnings } = adviceFor(model, { shop: { rows: 100, skew: 3 }, sale: { rows: 4000 } });
    expect(warnings.map(({ kind }) => kind)).to.eql(['skewed-key']);
    expect(warnings[0].message).to.match(/share of sale.*commonest value, 1, has 2\d\d\d of its 4000 rows/);
  });

  it('warns where every node copies a table anyway', () => {
    const { warnings } = adviceFor(orders(fact), { ...tables, product: { rows: 300, skew: 0 } });
    expect(warnings.map(({ kind, table }) => `${kind} ${table}`)).to.eql(['little-saved product']);
  });
});

describe('a folder of rows', () => {
  const GOOD = { product: 'id\n1\n2\n', order: 'id,note\n7,x\n', line: 'orderId,no,productId\n7,1,2\n' };
  const read = (files) => {
    const folder = scratchFolder();
    for (const [name, text] of Object.entries({ ...GOOD, ...files }))
      writeFileSync(join(folder, `${name}.csv`), text as string);
    return readDataSet(orders(fact), folder);
  };

  it('gets its defaults and targets', async () => {
    const { tables } = await read({});
    expect(cellsAt(tables[0], 1)).to.eql([2, 'none']);
    expect(tables[2].targets.map((targets) => targets[0])).to.eql([0, 1]);
  });

  for (const [files, message] of [
    [{ product: 'id\n2\n2\n' }, /product.csv, line 3: product 2 is also on line 2/],
    [{ product: 'id\n1\n' }, /line.csv, line 2: line.product refers to product 2, which is in no file/],
    [{ product: 'id\n-1\n' }, /line 2: .*check positive/],
    [{ product: 'id\ntwo\n' }, /line 2, column id/],
    [{ prodct: 'id\n' }, /no table "prodct"/],
  ] as const) {
    it(`is refused with ${message}`, async () => {
      expect(await read(files).catch((error) => error.message)).to.match(message);
    });
  }
});
