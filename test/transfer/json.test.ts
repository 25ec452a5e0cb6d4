import { join } from 'node:path';
import { expect } from 'chai';
import { defineSchema, dimension, openGrid, t } from '../../src/index.ts';
import { importFolder } from '../../src/transfer/index.ts';
import { TableFile } from '../../src/transfer/table-file.ts';
import { expectRejection } from '../platform/rejection.ts';
import { folderOf, rowsIn } from './files.ts';

const columns = {
  id: t.bigint(),
  name: t.text().default('none'),
  price: t.decimal(30, 2).nullable(),
  tags: t.json().nullable(),
};
const schema = defineSchema({ item: dimension({ columns, key: ['id'] }) });

async function read(content: string, ending = 'json', format = {}) {
  const path = join(folderOf({ [`item.${ending}`]: content }), `item.${ending}`);
  return rowsIn(await TableFile.open(schema.model.tables[0], path, format));
}
const valuesOf = async (...args: Parameters<typeof read>) => (await read(...args)).map(({ values }) => values);

describe('reading JSON', () => {
  const first = '{"id":9007199254740993,"name":"a\\"\\u00e9","price":12345678901234567890.12,"tags":[{"x":"]}"}]}';
  const second = '{"Price": "1234,5", "ID": "2"}';
  const expected = [
    { id: 9007199254740993n, name: 'a"é', price: '12345678901234567890.12', tags: [{ x: ']}' }] },
    { id: 2n, name: 'none', price: '1234.50', tags: null },
  ];
  const layouts = [
    ['json', `[${first},${second}]`],
    ['json', `\ufeff [\r\n${first.replaceAll(',"', ',\r\n\t"')} ,\r\n${second}\r\n]\r\n`],
    ['json', `{"items": [${first}, ${second}]}`],
    ['json', `${first}\n${second}`],
    ['jsonl', `\n${first}\r\n\r\n${second}\r\n`],
    ['ndjson', `{\n  ${first.slice(1)}\n${second}`],
    ['jsonl', `[${first},\n${second}]`],
  ];
  for (const [at, [ending, content]] of layouts.entries())
    it(`keeps long numbers exact in layout ${at}`, async () =>
      expect(await valuesOf(content, ending)).to.eql(expected));

  it('gives what JSON.parse gives, with lines, across chunks', async () => {
    const rows = Array.from({ length: 5000 }, (_, id) => ({
      id,
      name: `"\\😀${'é'.repeat(id % 40)}`,
      tags: { a: [id] },
    }));
    const text = JSON.stringify(rows, null, 1).replaceAll('\n', '\r\n');
    expect(await read(text)).to.eql(
      rows.map((row, at) => ({ line: 2 + 9 * at, values: { ...row, id: BigInt(at), price: null } })),
    );
  });

  const refused = [
    ['json', '', 'the file is empty'],
    ['json', '[{"id":1},\n{"id":2}', 'line 2: the file ends before its array'],
    ['json', '[{"id":1},]', 'expected a row'],
    ['json', '[{"id":1} {"id":2}]', 'expected a comma or ]'],
    ['json', '[{"id":1}][{"id":2}]', 'expected nothing after the rows'],
    ['json', '[{"id":1},{"id":"x"}]', 'line 1, row 2, column id: "x" is not a number'],
    ['jsonl', '{"id":1}\n{"id":2,\n{"id":3}', 'line 2: the line ends within its row'],
    ['jsonl', '{"id":1,"id":2}', 'column id: the row names it twice'],
    ['jsonl', '{"name":"a"}', 'column id: the row lacks it'],
    ['jsonl', '{"id":1,"nmae":"a"}', 'has no column "nmae"'],
    ['jsonl', '{"id":1,"name":null}', 'column name: the value is missing'],
    ['jsonl', '{"id":1,"name":word}', 'is not a JSON value'],
    ['jsonl', '{"id":1,"name":["a"]}', 'only a json column'],
    ['jsonl', '{"id":1,"name":"\\ud800"}', 'lone surrogate'],
    ['jsonl', '{"id":1,"price":0.125}', 'more than 2 decimal places'],
    ['jsonl', '{"id":1,"tags":[1,]}', 'is not JSON'],
    ['jsonl', '{"id":1,"tags":[12345678901234567890]}', 'would be rounded'],
  ];
  for (const [ending, content, cause] of refused) {
    it(`refuses ${content}`, async () => {
      expect((await expectRejection(read(content, ending), 'INVALID_ROW')).message).to.include(cause);
    });
  }

  it('reads an array in stretches, also if a cut falls inside a row', async () => {
    const grid = await openGrid({ schema, partitions: 2 });
    const rows = (tags) => Array.from({ length: 2200 }, (_, id) => ({ id, name: 'x'.repeat(1000), tags: tags(id) }));
    const nested = (id) => (id === 1100 ? Array.from({ length: 2000 }, (_, at) => ({ id: -at })) : null);
    try {
      for (const tags of [() => null, nested]) {
        const folder = folderOf({ 'item.json': JSON.stringify(rows(tags)) });
        expect((await importFolder(grid, folder, { workers: 2, dryRun: true })).rows).to.eql({ item: 2200 });
      }
    } finally {
      await grid.close();
    }
  });
});
