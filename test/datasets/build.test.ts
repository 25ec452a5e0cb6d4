import { appendFileSync, existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import fc from 'fast-check';
import { buildDataset, type BuildOptions } from '../../src/datasets/build.ts';
import { defineSchema, fact, t } from '../../src/schema/index.ts';
import { scratchFolder } from '../support/processes.ts';
import { folderOf } from '../transfer/files.ts';
import { FILES, PARTITIONS, refusal, schema, seriesAt, storedRows } from './fixture.ts';

const FIRST = { schema, partitions: PARTITIONS };

async function built(files: Record<string, string> = FILES, options: BuildOptions = FIRST) {
  const location = join(scratchFolder(), 'Price List');
  return { location, version: await buildDataset(folderOf(files), location, options) };
}

async function hashes(location: string, version?: number) {
  return (await (await seriesAt(location)).manifest(version)).segments.map(({ hash }) => hash);
}

describe('building a dataset', () => {
  it('partitions the rows, with their defaults and unique entries', async () => {
    const { location, version } = await built();
    expect(version).to.deep.include({ name: 'price-list', version: 1 });
    expect(version.rows).to.deep.equal({ maker: 3, product: 4, review: 3, reply: 2 });
    const rows = await storedRows(location);
    expect(rows).to.have.keys('maker', 'product', 'product.unique.code', 'review', 'reply', 'reply.key');
    expect(rows.product[0]).to.deep.equal(['a', 'A1', 150, 1]);
    expect(rows.review[2]).to.deep.equal([3, 'b', 3]);
    expect(rows['product.unique.code'].join(' ')).to.equal('A1,a B1,b');
    expect(rows['reply.key'].join(' ')).to.equal('1,1 2,3');
  });

  it('writes nothing again for the same rows in another order and spelling', async () => {
    const { location } = await built();
    const product = 'Products\n\nprice;id;code;makerId\r\n4,00;d;;3\r\n3,25;c;;2\r\n2;b;B1;2\r\n1,5;a;A1;1\r\n';
    const again = await buildDataset(folderOf({ ...FILES, 'product.csv': product }), location);
    expect(again).to.deep.include({ version: 2, written: 0 });
    expect(await hashes(location, 2)).to.deep.equal(await hashes(location, 1));
  });

  it('shares no segment that is damaged or missing', async () => {
    const { location } = await built();
    const rows = await storedRows(location);
    const series = await seriesAt(location);
    const [damaged, missing] = (await series.manifest()).segments.map((each) =>
      join(location, series.segmentKey(each)),
    );
    appendFileSync(damaged, '!');
    rmSync(missing);
    expect(await buildDataset(folderOf(FILES), location)).to.deep.include({ version: 2, written: 2 });
    expect(await storedRows(location)).to.deep.equal(rows);
  });

  it('goes on after a damaged manifest, if it is given the schema', async () => {
    const { location } = await built();
    const rows = await storedRows(location);
    appendFileSync(join(location, (await seriesAt(location)).manifestKey(1)), '!');
    expect(await refusal(buildDataset(folderOf(FILES), location))).to.match(/^DATA_DAMAGED .*0000000001/);
    expect(await buildDataset(folderOf(FILES), location, FIRST)).to.deep.include({ version: 2 });
    expect(await storedRows(location)).to.deep.equal(rows);
  });

  const mistakes: [file: keyof typeof FILES, lines: string, error: string][] = [
    ['maker.csv', '2,Again,', 'DUPLICATE_KEY maker.csv, line 5: maker 2 is also on line 3'],
    ['reply.csv', '1,2,elsewhere', 'DUPLICATE_KEY reply.csv, line 5: reply 1 is also on line 2'],
    [
      'product.csv',
      'e,B1,1,1',
      'DUPLICATE_KEY product.csv, line 6: product "e" breaks the unique constraint code: "B1" also belongs to product "b" on line 3',
    ],
    ['product.csv', 'e,,0,1', 'CHECK_FAILED product.csv, line 6: product "e" breaks the check priced'],
    [
      'maker.csv',
      '4,Dud,9',
      'MISSING_REFERENCE maker.csv, line 5: maker.owner refers to maker 9, which does not exist',
    ],
    [
      'review.csv',
      '4,x\n5,y\n6,z',
      'MISSING_REFERENCE review.csv, line 5: review.product refers to product "x", which does not exist (and 2 more problems)',
    ],
    ['reply.csv', '3,9,hm', 'MISSING_REFERENCE reply.csv, line 5: reply.review refers to review 9, which does not'],
    ['product.csv', 'e,,cheap,1', 'INVALID_ROW product.csv, line 6, column price: "cheap" is not a number'],
  ];
  for (const [file, lines, error] of mistakes) {
    it(`refuses, and leaves nothing behind: ${error}`, async () => {
      const [location, scratch] = [join(scratchFolder(), 'out'), scratchFolder()];
      const folder = folderOf({ ...FILES, [file]: `${FILES[file]}${lines}\n` });
      expect(await refusal(buildDataset(folder, location, { ...FIRST, scratch }))).to.contain(error);
      expect(existsSync(location)).to.equal(false);
      expect(readdirSync(scratch)).to.deep.equal([]);
    });
  }

  it('refuses files that cannot make a dataset', async () => {
    const expiring = defineSchema({
      visit: fact({ columns: { id: t.int(), until: t.timestamp() }, key: ['id'], ttl: { column: 'until' } }),
    });
    expect(await refusal(built({ 'review.csv': FILES['review.csv'] }))).to.contain('product, which has no file');
    expect(await refusal(built({ ...FILES, 'makr.csv': 'id\n' }))).to.contain('has no table "makr"');
    expect(await refusal(built({ ...FILES, 'maker.deletes.csv': 'id\n1\n' }))).to.contain('pass --from');
    expect(await refusal(built({ 'visit.csv': 'id,until\n' }, { schema: expiring }))).to.contain('expire');
    expect(await refusal(built(FILES, {}))).to.contain('needs a schema');
    expect(await refusal(built(FILES, { from: 'latest' }))).to.contain('NOT_FOUND');
  });
});

describe('building from changes', () => {
  const changed = async (files: Record<string, string>) =>
    buildDataset(folderOf(files), (await built()).location, { from: 'latest' });

  it('rewrites only the segments that change', async () => {
    expect(await changed({ 'product.csv': 'id,code,price,makerId\nb,B1,9,2\n' })).to.deep.include({ written: 1 });
  });

  const mistakes: [files: Record<string, string>, error: string][] = [
    [
      { 'product.deletes.csv': 'id\nc\nb\n' },
      'STILL_REFERENCED product.deletes.csv, line 3: product "b" cannot go, since review 3 refers to it as product',
    ],
    [{ 'review.deletes.csv': 'id\n3\n' }, 'line 2: review 3 cannot go, since reply 2 refers to it'],
    [{ 'reply.deletes.csv': 'id\n7\n' }, 'NOT_FOUND reply.deletes.csv, line 2: reply 7 cannot be deleted'],
    [
      { 'review.csv': 'id,productId\n2,b\n', 'review.deletes.csv': 'id\n2\n' },
      'review.csv, line 2: review 2 is stored here, and deleted on line 2 of review.deletes.csv',
    ],
    [{ 'product.csv': 'id,code,price,makerId\nz,A1,1,1\n' }, 'also belongs to product "a" in the earlier version'],
  ];
  for (const [files, error] of mistakes) {
    it(`refuses: ${error}`, async () => void expect(await refusal(changed(files))).to.contain(error));
  }

  it("never loses one build's changes to another", async () => {
    const { location } = await built();
    const outcomes = await Promise.allSettled(
      [4, 5].map((id) => buildDataset(folderOf({ 'maker.csv': `id,name\n${id},New\n` }), location, { from: 'latest' })),
    );
    const succeeded = outcomes.filter(({ status }) => status === 'fulfilled').length;
    expect((await storedRows(location)).maker).to.have.length(3 + succeeded);
    expect(succeeded).to.be.above(0);
  });

  it('gives the segments of a whole build of the same rows, or refuses as that does', async () => {
    const column = (...values: string[]) => fc.constantFrom(...values);
    const tableOf = (keys: string[], ...columns: fc.Arbitrary<string>[]) =>
      fc.dictionary(column(...keys), fc.option(fc.tuple(...columns).map(String), { freq: 3 }), { maxKeys: 2 });
    const changes = fc.record({
      maker: tableOf(['1', '3', '4'], column('X', 'Y'), column('', '1', '2', '4')),
      product: tableOf(['b', 'c', 'd', 'e'], column('', '', 'B1', 'C1'), column('1', '7'), column('1', '2')),
      review: tableOf(['2', '3', '4'], column('a', 'a', 'b', 'e')),
      reply: tableOf(['1', '2', '3'], column('1', '1', '2', '4'), column('x')),
    });
    const before = { ...FILES, 'reply.csv': 'id,reviewId,text\n1,1,x\n2,3,y\n' };
    const { location } = await built(before);
    let accepted = 0;
    const agrees = fc.asyncProperty(changes, async (tables) => {
      const [whole, partial]: Record<string, string>[] = [{}, {}];
      for (const [table, edits] of Object.entries(tables)) {
        const [header, ...lines] = before[`${table}.csv` as keyof typeof before].trim().split('\n');
        const keys = lines.map((line) => line.split(',')[0]);
        const puts = Object.entries(edits).flatMap(([key, rest]) => (rest === null ? [] : [`${key},${rest}`]));
        whole[`${table}.csv`] = [header, ...lines.filter((_, at) => !(keys[at] in edits)), ...puts].join('\n');
        partial[`${table}.csv`] = [header, ...puts].join('\n');
        partial[`${table}.deletes.csv`] = ['id', ...keys.filter((key) => edits[key] === null)].join('\n');
      }
      const outcome = (files: Record<string, string>, options: BuildOptions) =>
        buildDataset(folderOf(files), location, options).then(
          ({ version }) => hashes(location, version),
          (error: { code: string }) => (/KEY|REFERENC/.test(error.code) ? 'refused' : Promise.reject(error)),
        );
      const expected = await outcome(whole, {});
      expect(await outcome(partial, { from: 1 })).to.deep.equal(expected);
      if (expected !== 'refused') accepted++;
    });
    await fc.assert(agrees, { seed: 7, numRuns: 30 });
    expect(accepted).to.be.within(5, 25);
  });
});

describe('building on several cores', () => {
  const notes = defineSchema({
    note: fact({ columns: { id: t.int(), size: t.float(), text: t.text() }, key: ['id'] }),
  });
  const FILLER = 'é'.repeat(1000);
  const ROWS = 2200;
  const fileOf = (line: (id: number) => string) => ({
    'note.csv': `id;size;text\r\n${Array.from({ length: ROWS }, (_, id) => `${line(id)}\r\n`).join('')}`,
  });
  const options = { schema: notes, partitions: PARTITIONS, workers: 2 };

  it('reads a file in stretches as it does from the top, also if a cut falls inside quotes', async () => {
    const files = fileOf((id) => `${id};0,5;"${FILLER}${id === ROWS / 2 ? `\n${ROWS};1;x`.repeat(2000) : ''}"`);
    const [apart, alone] = [await built(files, options), await built(files, { ...options, workers: 1 })];
    expect(apart.version.rows).to.deep.equal({ note: ROWS });
    expect(await hashes(apart.location)).to.deep.equal(await hashes(alone.location));
  });

  it('names lines by their place in the whole file', async () => {
    const files = fileOf((id) => `${id === ROWS - 1 ? 5 : id};1;${FILLER}`);
    expect(await refusal(built(files, options))).to.contain(`line ${ROWS + 1}: note 5 is also on line 7`);
  });

  it('holds all stretches to one decimal mark', async () => {
    const files = fileOf((id) => `${id};${id === 0 ? '0,5' : id === ROWS - 1 ? '0.5' : 1};${FILLER}`);
    expect(await refusal(built(files, options))).to.contain(
      `line ${ROWS + 1}, column size: "0.5" has the decimal mark`,
    );
  });
});
