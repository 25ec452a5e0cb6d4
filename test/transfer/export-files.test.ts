import { appendFileSync, copyFileSync, readdirSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { expect } from 'chai';
import { parse } from 'csv-parse/sync';
import { buildDataset, publishDataset } from '../../src/datasets/index.ts';
import { defineSchema, fact, type Grid, openGrid, t } from '../../src/index.ts';
import { FORMATS } from '../../src/transfer/file-names.ts';
import { exportFile, exportFolder, importFile, importFolder } from '../../src/transfer/index.ts';
import { expectRejection } from '../platform/rejection.ts';
import { scratchFolder } from '../support/processes.ts';
import { contentsOf, drawThings, schema } from './every-type.ts';

describe('exporting', () => {
  // The first would pass for a repeated header, and the next two for empty rows.
  const odd = [
    { note: 'note', '=x': '=x' },
    { note: '', '=x': null },
    { note: ' ', '=x': '' },
    { note: "'=1", '=x': '=2' },
  ];
  let source: Grid;
  let expected;
  before(async () => {
    source = await openGrid({ schema, partitions: 4 });
    await source.tables.thing.insertMany(drawThings(300));
    await source.tables['a/b'].insertMany(odd);
    expected = await contentsOf(source);
  });
  after(() => source.close());

  async function filled(fill: (grid: Grid) => Promise<unknown>) {
    const grid = await openGrid({ schema, partitions: 2 });
    return fill(grid)
      .then(() => contentsOf(grid))
      .finally(() => grid.close());
  }
  async function exported(options = {}) {
    const folder = scratchFolder();
    await exportFolder(source, folder, options);
    return folder;
  }

  for (const format of FORMATS) {
    it(`gives back the same rows from ${format}, by import and, gzipped, by build`, async () => {
      const [plain, gzipped, location] = [
        await exported({ format }),
        await exported({ format, gzip: true }),
        scratchFolder(),
      ];
      expect(readdirSync(gzipped)).to.include.members([
        `thing.${format}.gz`,
        `a%2Fb.${format}.gz`,
        `empty.${format}.gz`,
      ]);
      expect(await filled((grid) => importFolder(grid, plain))).to.eql(expected);
      await buildDataset(gzipped, location, { schema, partitions: 2, name: 'all' });
      expect(await filled((grid) => publishDataset(grid, location))).to.eql(expected);
    });
  }

  it('gives back numbers on both sides of 32 bits from columns that have no null', async () => {
    const edges = [0, 5, 2 ** 31 - 1, 2 ** 31, 2 ** 32, 2 ** 39 - 3].flatMap((edge) => [edge, -1 - edge]);
    const rows = edges.map((id) => ({ id, big: BigInt(id), money: `${id}e-2`, wide: `${id}e-10`, at: new Date(id) }));
    const grid = await openGrid({ schema, partitions: 2 });
    try {
      await grid.tables.thing.insertMany(rows);
      const stored = await contentsOf(grid);
      for (const format of ['csv', 'parquet', 'arrow']) {
        const path = join(scratchFolder(), `thing.${format}`);
        await exportFile(grid, 'thing', path);
        expect(await filled((copy) => importFile(copy, 'thing', path)), format).to.eql(stored);
      }
    } finally {
      await grid.close();
    }
  });

  it('gives back the same rows where they are stored one by one', async () => {
    const folder = await exported();
    expect(
      await filled((grid) => importFolder(grid, folder).then(() => importFolder(grid, folder, { replace: true }))),
    ).to.eql(expected);
  });

  it('writes no cell that a spreadsheet would run, whichever separator it takes', async () => {
    const formulas = (folder) =>
      ['thing.csv', 'a%2Fb.csv']
        .flatMap((name) => parse(readFileSync(join(folder, name))).flat())
        .flatMap((field) => field.split(';'))
        .filter((cell) => /^[\t\r]|^\s*[=+\-@＝]/.test(cell) && !/^-\d[\d.e+-]*$/.test(cell));
    expect(formulas(await exported())).to.eql([]);
    const raw = await exported({ escape: false });
    expect(formulas(raw)).to.include('=2');
    expect(await filled((grid) => importFolder(grid, raw))).to.eql(expected);
  });

  it('unescapes only what its folder records, and asks about a file that was changed', async () => {
    const folder = scratchFolder();
    const notes = async (path, format = {}) =>
      (await filled((grid) => importFile(grid, 'a/b', path, { format }))).odd.map(({ note }) => note);
    await exportFile(source, 'a/b', join(folder, 'one.csv.gz'));
    await exportFile(source, 'empty', join(folder, 'two.csv'));
    const path = join(folder, 'one.csv');
    writeFileSync(path, gunzipSync(readFileSync(`${path}.gz`)));
    expect(await notes(path)).to.include("'=1");
    writeFileSync(path, "note\n'=1\n");
    await expectRejection(notes(path), 'INVALID_ROW', /line 2, column note: .*--escaped yes/);
    expect([await notes(path, { escaped: true }), await notes(path, { escaped: false })]).to.eql([['=1'], ["'=1"]]);
    copyFileSync(path, join(folder, 'other.csv'));
    expect(await notes(join(folder, 'other.csv'))).to.eql(["'=1"]);
    appendFileSync(join(folder, 'firngrid-export.json'), '!');
    await expectRejection(notes(path), 'DATA_DAMAGED', /firngrid-export\.json/);
  });

  it('replaces no file unless told to, and leaves none when it fails', async () => {
    const folder = await exported({ tables: ['empty'], format: 'json' });
    await expectRejection(exportFolder(source, folder, { format: 'json' }), 'PRECONDITION_FAILED', /--overwrite/);
    const stop = new AbortController();
    const progress = { began() {}, advance: () => stop.abort() };
    await expectRejection(exportFolder(source, folder, { progress, signal: stop.signal }), 'UNAVAILABLE');
    expect(readdirSync(folder)).to.eql(['empty.json']);
    const { rows } = await exportFolder(source, folder, { format: 'json', overwrite: true });
    expect(rows).to.eql({ thing: 300, 'a/b': 4, empty: 0 });
  });

  for (const ending of ['json', 'parquet', 'arrow', 'csv.gz']) {
    it(`is not imported from ${ending} that was cut short`, async () => {
      const path = join(scratchFolder(), `thing.${ending}`);
      await exportFile(source, 'thing', path);
      truncateSync(path, readFileSync(path).length - 3);
      await expectRejection(
        filled((grid) => importFile(grid, 'thing', path)),
        'INVALID_ROW',
        /Nothing was stored/,
      );
    });
  }

  for (const [what, count, length] of [
    ['rows', 140_000, 0],
    ['bytes', 9, 7_500_000],
  ] as const) {
    it(`writes each row once where a partition has more ${what} than one answer holds`, async () => {
      const big = fact({ columns: { id: t.int(), text: t.text() }, key: ['id'] });
      const grid = await openGrid({ schema: defineSchema({ big }), partitions: 1 });
      const [text, path] = [`a${'b'.repeat(length)}`, join(scratchFolder(), 'big.csv')];
      const rows = Array.from({ length: count }, (_, at) => ({ id: count - at, text }));
      for (const some of [rows.slice(0, 4), rows.slice(4)]) await grid.tables.big.insertMany(some);
      await exportFile(grid, 'big', path).finally(() => grid.close());
      const lines = readFileSync(path, 'latin1').split('\n').slice(1, -1);
      lines.sort((one, other) => parseInt(one) - parseInt(other));
      expect([lines.length, lines.findIndex((line, at) => line !== `${at + 1},${text}`)]).to.eql([count, -1]);
    });
  }

  it('shows one moment of all tables while they are written', async () => {
    const account = () => fact({ columns: { id: t.int(), amount: t.int() }, key: ['id'] });
    const grid = await openGrid({ schema: defineSchema({ from: account(), to: account() }), nodes: 2, partitions: 8 });
    const rows = Array.from({ length: 500 }, (_, id) => ({ id, amount: 0 }));
    await Promise.all([grid.tables.from.insertMany(rows), grid.tables.to.insertMany(rows)]);
    let [isExporting, moves] = [true, 0];
    const moving = (async () => {
      for (; isExporting; moves++) {
        await grid.transaction(async ({ tables }) => {
          await tables.from.update(moves % 500, { amount: { increment: -1 } });
          await tables.to.update(moves % 500, { amount: { increment: 1 } });
        });
      }
    })();
    const folder = scratchFolder();
    await exportFolder(grid, folder, { format: 'json' }).finally(() => (isExporting = false));
    await moving.finally(() => grid.close());
    const all = ['from', 'to'].flatMap((name) => JSON.parse(readFileSync(join(folder, `${name}.json`), 'utf8')));
    expect([all.length, all.reduce((total, { amount }) => total + amount, 0)]).to.eql([1000, 0]);
    expect(moves).to.be.above(1);
  });
});
