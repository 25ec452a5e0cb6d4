import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { connect, type Grid } from '../../src/index.ts';
import { ROOT, startDev, succeed } from '../cli/built-package.ts';

const FOLDER = join(ROOT, '../shared/data/tpch');
const NAMES = Array.from({ length: 22 }, (_, at) => `q${String(at + 1).padStart(2, '0')}`);
/** Their joins and subqueries all follow references. */
const ONE_PASS = 'q01 q03 q04 q05 q06 q07 q08 q09 q10 q12 q14 q18 q19 q21'.split(' ');

const read = (...path: string[]) => readFileSync(join(FOLDER, ...path), 'utf8');

describe('the TPC-H queries on three node processes', () => {
  let dev: Awaited<ReturnType<typeof startDev>>;
  let grid: Grid;

  before(async () => {
    dev = await startDev('--nodes', '3');
    await succeed(['schema', 'push', join(FOLDER, 'schema.sql'), '--facts', 'orders,lineitem', '--url', dev.url]);
    await succeed(['import', FOLDER, '--url', dev.url]);
    grid = await connect(dev.url);
  });
  after(async () => {
    await grid?.close();
    await dev?.end('SIGTERM');
  });

  for (const name of NAMES) {
    it(`${name} gives the stored answer`, async () => {
      const [header, ...lines] = read('answers', `${name}.csv`).replace(/\n$/, '').split('\n');
      const rows = await grid.sql(read('queries', `${name}.sql`));
      expect(
        rows.map((row) =>
          Object.values(row)
            .map((value) => String(value ?? 'NULL'))
            .join('|'),
        ),
      ).to.deep.equal(lines);
      for (const row of rows) expect(Object.keys(row).join('|')).to.equal(header);
    });
  }

  it('reads the nodes once for each query that only follows references', async () => {
    const once = [];
    for (const name of NAMES) {
      const lines = await grid.sql<{ 'QUERY PLAN': string }>(`explain ${read('queries', `${name}.sql`)}`);
      if (lines.filter((line) => /^ *Read /.test(line['QUERY PLAN'])).length === 1) once.push(name);
    }
    expect(once).to.deep.equal(ONE_PASS);
  });
});
