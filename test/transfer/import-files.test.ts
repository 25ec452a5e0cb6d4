import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import fc from 'fast-check';
import { defineSchema, dimension, fact, openGrid, t, type ErrorCode, type Grid } from '../../src/index.ts';
import { gridLinks } from '../../src/client/grid-links.ts';
import { exportFolder, importFolder, type ImportOptions } from '../../src/transfer/index.ts';
import { expectRejection } from '../platform/rejection.ts';
import { until } from '../support/processes.ts';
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

  const run = async (files, options?: ImportOptions) => importFolder(grid, folderOf(files), options);
  const all = (table) => grid.tables[table].find({ orderBy: { id: 'asc' } });
  const parts = (rows) => ({
    'part.csv': `id,whole_id,twin_id\n${rows.map((row) => Object.values(row).join(',')).join('\n')}`,
  });

  it('loads parents first, and a cycle together', async () => {
    const stored = await run({
      ...stores,
      'Visit.CSV': 'id,store_id\n1,2\n',
      'notes.txt': '',
      '._store.csv': '',
      'schema.json': '{}',
    });
    expect(stored.rows).to.eql({ store: 2, staff: 2, visit: 1 });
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
    const count = 17_000;
    const rows = Array.from({ length: count }, (_, id) => ({ id, whole_id: id >> 3, twin_id: null }));
    const [early, late] = [rows.filter(({ id }) => id % 50 > 0), rows.filter(({ id }) => id % 50 === 0)];
    await run(parts([late[0]]));
    await run(parts([...late.slice(2), ...early, late[1]]));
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
    const count = 8100;
    await run({ 'hen.csv': 'id,egg_id\n-1,-1', 'egg.csv': 'id,hen_id\n-1,-1' });
    const lines = (shift) => Array.from({ length: count }, (_, id) => `${id},${(id + shift) % count}\n`).join('');
    const stored = await run({ 'hen.csv': `id,egg_id\n${lines(1)}`, 'egg.csv': `id,hen_id\n${lines(count - 1)}` });
    expect(stored.rows).to.eql({ hen: count, egg: count });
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

  it('names the line of an orphan or a taken key, stores nothing, and replaces when told to', async () => {
    const visits = (store) =>
      `id,store_id\n${Array.from({ length: 100 }, (_, id) => `${id},${id === 60 ? store : 1}\n`).join('')}`;
    await run(stores);
    await expectRejection(
      run({ 'visit.csv': visits(9) }),
      'MISSING_REFERENCE',
      /visit\.csv, line 62: .*store 9.*Nothing was stored/,
    );
    await expectRejection(
      run({ ...stores, 'visit.csv': visits(2) }),
      'DUPLICATE_KEY',
      /staff\.csv, line 2: staff 10 is in the cluster already; .*--replace \(and 3 more problems\)/,
    );
    expect(await grid.tables.visit.count()).to.equal(0);
    await run({ ...stores, 'store.csv': 'id,manager_id\n1,11\n', 'visit.csv': visits(2) }, { replace: true });
    expect(await grid.tables.visit.count({ where: { store: { manager: { store_id: 2 } } } })).to.equal(99);
  });

  it('stores nothing before a bad value, however late it comes, or in a dry run', async () => {
    const rows = Array.from({ length: 30_000 }, (_, id) => `${id},1\n`).join('');
    const failing = run({ ...stores, 'visit.csv': `id,store_id\n${rows}x,1\n` });
    await expectRejection(failing, 'INVALID_ROW', /visit\.csv, line 30002, column id: "x" is not a number/);
    expect((await run(stores, { dryRun: true })).rows).to.eql({ staff: 2, store: 2 });
    for (const table of Object.values(grid.tables)) expect(await table.count()).to.equal(0);
  });

  it('shows tables that it stores whole to a live query that was open before', async () => {
    const live = grid.tables.visit.watch({ with: { store: true } }, () => {});
    await live.ready;
    await run({ ...stores, 'visit.csv': 'id,store_id\n1,1\n' });
    expect((await until('the row', () => live.current[0])).store).to.eql({ id: 1, manager_id: 10 });
  });

  it('goes on row by row if someone writes to an empty table after the check', async () => {
    const link = gridLinks.get(grid);
    const load = link.load.bind(link);
    let written;
    link.load = async (...call) => {
      await (written ??= grid.tables.store.insert({ id: 7 }));
      return load(...call);
    };
    await run(stores);
    expect((await all('store')).map(({ id }) => id)).to.eql([1, 2, 7]);
  });

  it('says what was stored if it is stopped while storing', async () => {
    await run(stores);
    const stop = new AbortController();
    let [phase, steps] = ['', 0];
    const progress = {
      began: (next) => (phase = next),
      advance: () => phase === 'storing' && ++steps === 7 && stop.abort(),
    };
    const rows = Array.from({ length: 40_000 }, (_, id) => `${id},1\n`).join('');
    const { message } = await run({ 'visit.csv': `id,store_id\n${rows}` }, { progress, signal: stop.signal }).catch(
      (error) => error,
    );
    const [, stored, inDoubt = 0] = /Rows stored: visit (\d+)(?:; (\d+) more)?.*--replace/.exec(message);
    expect(await grid.tables.visit.count()).to.be.within(Number(stored), Number(stored) + Number(inDoubt));
  });

  it('fills and exports tables that a migration has changed', async () => {
    const visit = fact({ columns: { note: t.text().default('-'), id: t.int(), at: t.timestamp() }, key: ['id'] });
    await grid.migrate(defineSchema({ visit }), { allowDrop: true });
    await expectRejection(run({ 'visit.csv': 'id,at\n1,\n' }), 'INVALID_ROW', /column at: the value is missing/);
    await run({ 'visit.csv': 'id,at\n1,2024-01-31\n' });
    await run({ 'visit.jsonl': '{"id":2,"at":"2024-01-31","note":"b"}' });
    const folder = folderOf({});
    await exportFolder(grid, folder);
    expect(readFileSync(join(folder, 'visit.csv'), 'utf8').split('\n')).to.have.members([
      'note,id,at',
      `'-,1,2024-01-31T00:00:00.000Z`,
      'b,2,2024-01-31T00:00:00.000Z',
      '',
    ]);
  });

  it('rejects the end of a chain of any length with its head', async () => {
    const rows = Array.from({ length: 3000 }, (_, id) => ({
      id,
      whole_id: id === 10 ? -1 : Math.max(0, id - 1),
      twin_id: null,
    }));
    const imported = await run(parts(rows), { rejects: join(folderOf({}), 'rejects') });
    expect(imported).to.eql({ rows: { part: 10 }, rejected: { part: 2990 } });
  });
});
