import { expect } from 'chai';
import fc from 'fast-check';
import { defineSchema, dimension, fact, openGrid, t, type ErrorCode, type Grid } from '../../src/index.ts';
import { sourcesIn } from '../../src/transfer/folder.ts';
import { importFiles, type ImportOptions } from '../../src/transfer/import-files.ts';
import { expectRejection } from '../platform/rejection.ts';
import { folderOf } from './files.ts';

/** A dimension with an int key, and for each reference an int column named like it with `_id`. */
function referring(references: Record<string, { to: string; nullable?: boolean }>) {
  const entries = Object.entries(references);
  const columns = entries.map(([name, { nullable }]) => [`${name}_id`, nullable ? t.int().nullable() : t.int()]);
  return dimension({
    columns: { id: t.int(), ...Object.fromEntries(columns) },
    key: ['id'],
    references: Object.fromEntries(entries.map(([name, { to }]) => [name, { to, by: [`${name}_id`] }])),
  });
}

const schema = defineSchema({
  visit: fact({
    columns: { id: t.int(), store_id: t.int(), at: t.timestamp().nullable(), kind: t.text().default('walk-in') },
    key: ['id'],
    references: { store: { to: 'store', by: ['store_id'] } },
  }),
  store: referring({ manager: { to: 'staff', nullable: true } }),
  staff: referring({ store: { to: 'store' } }),
  part: referring({ whole: { to: 'part' }, twin: { to: 'part', nullable: true } }),
  hen: referring({ egg: { to: 'egg' } }),
  egg: referring({ hen: { to: 'hen' } }),
});
const stores = { 'store.csv': 'id,manager_id\n1,10\n2,\n', 'staff.csv': 'id,store_id\n10,1\n11,2\n' };

describe('importing files', () => {
  let grid: Grid;
  beforeEach(async () => (grid = await openGrid({ schema, nodes: 2, partitions: 8 })));
  afterEach(() => grid.close());

  const run = async (files, options?: ImportOptions) =>
    importFiles(grid, await sourcesIn(schema.model, folderOf(files)), options);
  const all = (table) => grid.tables[table].find({ orderBy: { id: 'asc' } });
  const parts = (rows) => ({
    'part.csv': `id,whole_id,twin_id\n${rows.map((row) => Object.values(row).join(',')).join('\n')}`,
  });

  it('loads parents first, and a cycle together', async () => {
    const stored = await run({ ...stores, 'Visit.CSV': 'id,store_id\n1,2\n', 'notes.txt': '', '._store.csv': '' });
    expect([...stored]).to.have.deep.members([
      ['store', 2],
      ['staff', 2],
      ['visit', 1],
    ]);
    expect(await all('store')).to.eql([
      { id: 1, manager_id: 10 },
      { id: 2, manager_id: null },
    ]);
    expect(await all('visit')).to.eql([{ id: 1, store_id: 2, at: null, kind: 'walk-in' }]);
  });

  it('keeps microseconds, and reads a time with no zone as UTC', async () => {
    await run({ ...stores, 'visit.csv': 'id,store_id,at\n1,1,2024-01-31 10:00:00.000001\n2,1,2024-01-31 10:00:00\n' });
    const later = await grid.tables.visit.find({ where: { at: { gt: new Date('2024-01-31T10:00:00Z') } } });
    expect(later.map(({ id }) => id)).to.eql([1]);
  });

  it('loads rows that come batches ahead of their parents', async () => {
    const count = 40_000;
    const rows = Array.from({ length: count }, (_, id) => ({ id, whole_id: id >> 3, twin_id: null }));
    const [early, late] = [rows.filter(({ id }) => id % 50 > 0), rows.filter(({ id }) => id % 50 === 0)];
    await run(parts([...late.slice(1), ...early, late[0]]));
    expect(await all('part')).to.eql(rows);
  });

  it('loads any rows, whatever their cycles and order', async () => {
    const links = fc.array(fc.tuple(fc.nat(), fc.option(fc.nat(), { freq: 3 }), fc.nat()), {
      minLength: 1,
      maxLength: 25,
    });
    for (const [round, drawn] of fc.sample(links, { seed: 1, numRuns: 25 }).entries()) {
      const base = round * 100;
      const rows = drawn.map(([whole, twin], at) => ({
        id: base + at,
        whole_id: base + (whole % drawn.length),
        twin_id: twin === null ? null : base + (twin % drawn.length),
      }));
      await run(parts(rows.toSorted((left, right) => drawn[left.id - base][2] - drawn[right.id - base][2])));
      expect(await grid.tables.part.getMany(rows.map(({ id }) => id))).to.eql(rows);
    }
  });

  it('loads tables on a cycle with nothing nullable, in more than one batch', async () => {
    const count = 9000;
    const lines = (shift) => Array.from({ length: count }, (_, id) => `${id},${(id + shift) % count}\n`).join('');
    const stored = await run({ 'hen.csv': `id,egg_id\n${lines(1)}`, 'egg.csv': `id,hen_id\n${lines(count - 1)}` });
    expect(Object.fromEntries(stored)).to.eql({ hen: count, egg: count });
    expect(await grid.tables.hen.get(5, { with: { egg: true } })).to.eql({
      id: 5,
      egg_id: 6,
      egg: { id: 6, hen_id: 5 },
    });
  });

  const refusedWhole: [string, Record<string, string>, ErrorCode, string][] = [
    ['a bad header', { 'visit.csv': 'id,shop\n' }, 'INVALID_ROW', 'visit has no column "shop"'],
    [
      'a file named after no table',
      { 'visits.csv': 'id\n' },
      'SCHEMA_MISMATCH',
      'visits.csv: the schema has no table "visits"',
    ],
    ['two files for a table', { 'staff.tsv': 'id\n' }, 'INVALID_ROW', 'is also named after staff'],
  ];
  for (const [fault, files, code, message] of refusedWhole) {
    it(`refuses ${fault} before storing anything`, async () => {
      expect((await expectRejection(run({ ...stores, ...files }), code)).message).to.include(message);
      for (const table of Object.values(grid.tables)) expect(await table.count()).to.equal(0);
    });
  }

  it('names the line that the grid refused, counts what was stored, and can finish with replace', async () => {
    const visits = (store) =>
      `id,store_id\n${Array.from({ length: 100 }, (_, id) => `${id},${id === 60 ? store : 1}\n`).join('')}`;
    const error = await expectRejection(run({ ...stores, 'visit.csv': visits(9) }), 'MISSING_REFERENCE');
    expect(error.message).to.include('visit.csv, line 62: ');
    expect(error.message)
      .to.include('store 2')
      .and.include(`visit ${await grid.tables.visit.count()}`);

    await expectRejection(run(stores), 'DUPLICATE_KEY', /(store|staff)\.csv, line [23]: .*Nothing was stored/);
    await run({ ...stores, 'visit.csv': visits(2) }, { replace: true });
    expect(await grid.tables.visit.count()).to.equal(100);
    expect(await grid.tables.store.get(1)).to.eql({ id: 1, manager_id: 10 });
  });

  it('names the line of a missing reference on a cycle, and stores none of its batch', async () => {
    const { message } = await expectRejection(
      run({ ...stores, 'store.csv': 'id,manager_id\n1,10\n2,99\n' }),
      'MISSING_REFERENCE',
    );
    expect(message).to.include('store.csv, line 3: ').and.include('Nothing was stored');
  });

  it('counts the batches stored before a bad value', async () => {
    const rows = Array.from({ length: 30_000 }, (_, id) => `${id},1\n`).join('');
    const { message } = await expectRejection(
      run({ ...stores, 'visit.csv': `id,store_id\n${rows}x,1\n` }),
      'INVALID_ROW',
    );
    expect(message).to.include('visit.csv, line 30002, column id: "x" is not a number');
    expect(message).to.include(`visit ${await grid.tables.visit.count()}`);
  });
});
