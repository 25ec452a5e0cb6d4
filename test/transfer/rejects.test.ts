import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect } from 'chai';
import { parse } from 'csv-parse/sync';
import fc from 'fast-check';
import { defineSchema, dimension, fact, type Grid, openGrid, t } from '../../src/index.ts';
import { importFolder } from '../../src/transfer/index.ts';
import { expectRejection } from '../platform/rejection.ts';
import { folderOf } from './files.ts';

const schema = defineSchema({
  person: dimension({
    columns: { id: t.int(), mail: t.text().nullable(), boss: t.int().nullable() },
    key: ['id'],
    unique: { mail: ['mail'] },
    references: { chief: { to: 'person', by: ['boss'] } },
  }),
  order: fact({
    columns: { id: t.int(), by: t.int(), on: t.date().nullable() },
    key: ['id'],
    references: { person: { to: 'person', by: ['by'] } },
  }),
  line: fact({
    columns: { id: t.int(), orderId: t.int(), qty: t.int().default(1) },
    key: ['id'],
    partitionBy: ['orderId'],
    checks: { positive: { qty: { gt: 0 } } },
    references: { order: { to: 'order', by: ['orderId'] } },
  }),
});

describe('importing with rejects', () => {
  let grid: Grid;
  beforeEach(async () => (grid = await openGrid({ schema, partitions: 4 })));
  afterEach(() => grid.close());

  async function run(files, name = 'rejects.jsonl', options = {}) {
    const rejects = join(folderOf({}), name);
    const imported = await importFolder(grid, folderOf(files), { rejects, ...options });
    const text = readFileSync(rejects, 'utf8');
    const listed = name.endsWith('.csv')
      ? parse(text, { columns: true })
      : text
          .split('\n')
          .filter(Boolean)
          .map((line) => JSON.parse(line));
    return { ...imported, listed };
  }
  const ids = async (table) => (await grid.tables[table].find({ orderBy: { id: 'asc' } })).map(({ id }) => id);

  it('lists each bad row and all that hangs on it, and loads the rest', async () => {
    const { rows, rejected, listed } = await run({
      'person.csv': 'id,mail,boss\n1,a,\n2,a,\n3,"c\nc",2\n4,12" pan,\n1,z,\n5,e,1\n6\n',
      'order.jsonl': '{"id":1,"by":5}\n{"id":2,"by":3}\n{"id":3,\n{"id":4,"by":1,"on":"soon"}\n',
      'line.json': '[{"id":1,"orderId":1},{"id":2,"orderId":2},{"id":3,"orderId":1,"qty":0}]',
    });
    expect([await ids('person'), await ids('order'), await ids('line')]).to.eql([[1, 5], [1], [1]]);
    expect([rows, rejected]).to.eql([
      { person: 2, order: 1, line: 1 },
      { person: 5, order: 3, line: 2 },
    ]);
    expect(listed.map(({ file, line, code, record }) => `${basename(file)}:${line} ${code} ${record}`)).to.eql([
      'line.json:1 MISSING_REFERENCE {"id":2,"orderId":2}',
      'line.json:1 CHECK_FAILED {"id":3,"orderId":1,"qty":0}',
      'order.jsonl:2 MISSING_REFERENCE {"id":2,"by":3}',
      'order.jsonl:3 INVALID_ROW {"id":3,',
      'order.jsonl:4 INVALID_ROW {"id":4,"by":1,"on":"soon"}',
      'person.csv:3 DUPLICATE_KEY 2,a,',
      'person.csv:4 MISSING_REFERENCE 3,"c\nc",2',
      'person.csv:6 INVALID_ROW 4,12" pan,',
      'person.csv:7 DUPLICATE_KEY 1,z,',
      'person.csv:9 INVALID_ROW 6',
    ]);
    expect(listed[4]).to.include({ table: 'order', column: 'on' });
    expect(listed[8].reason).to.equal('person 1 is also on line 2');
  });

  it('rejects what clashes with the cluster, and keeps the rows that refer to it', async () => {
    await run({ 'person.csv': 'id,mail\n1,a\n' });
    const { listed } = await run({ 'person.csv': 'mail,id,boss\n=x,1,\na,2,\nc,3,1\nd,4,2\n' }, 'rejects.csv');
    expect(await ids('person')).to.eql([1, 3]);
    expect(listed.map(({ record }) => record)).to.eql(["'=x,1,", 'a,2,', 'd,4,2']);
    expect(listed[1].reason).to.include('"a" also belongs to person 1 in the cluster');
  });

  it('still stops at what an option must settle, and never writes over an input', async () => {
    const person = { 'person.csv': 'id\n1\n' };
    await expectRejection(run({ ...person, 'order.csv': 'id,by,on\n1,1,01/02/2024\n' }), 'INVALID_ROW', /--dates/);
    await expectRejection(run({ 'person.csv': 'id,mail\n1,"a\n2,b\n' }), 'INVALID_ROW', /never closes/);
    const folder = folderOf(person);
    await expectRejection(importFolder(grid, folder, { rejects: join(folder, 'person.csv') }), 'INVALID_QUERY');
    expect(await ids('person')).to.eql([]);
  });

  it('stores or lists every row, and refuses without rejects just when it would list one', async () => {
    const key = fc.nat(40);
    const some = (...columns) => fc.array(fc.tuple(...columns), { maxLength: 4 });
    const drawn = fc.record({
      person: some(key, fc.option(key), fc.option(key, { freq: 2 })),
      order: some(key, key),
      line: some(key, key),
    });
    const headers = { person: 'id,mail,boss', order: 'id,by', line: 'id,orderId' };
    const count = async () => (await Promise.all(Object.keys(headers).map(ids))).flat().length;
    for (const tables of fc.sample(drawn, { seed: 5, numRuns: 25 })) {
      const files = Object.fromEntries(
        Object.entries(tables).map(([name, rows]) => [`${name}.csv`, [headers[name], ...rows].join('\n')]),
      );
      const before = await count();
      const isClean = await importFolder(grid, folderOf(files), { dryRun: true }).then(
        () => true,
        () => false,
      );
      const { listed } = await run(files);
      expect((await count()) - before + listed.length).to.equal(Object.values(tables).flat().length);
      expect(isClean).to.equal(listed.length === 0);
    }
    expect(await ids('line')).to.not.eql([]);
  });
});
