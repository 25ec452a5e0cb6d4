import { deepStrictEqual } from 'node:assert';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { expect } from 'chai';
import { connect, type Grid } from '../../src/index.ts';
import { ROOT, startDev, succeed } from '../cli/built-package.ts';
import { until } from '../support/processes.ts';
import { DATA_SETS } from './data-sets.ts';
import { PostgresOracle, type ForeignKey, type Row } from './postgres-oracle.ts';
import { writeAtRandom } from './random-writes.ts';
import { copyCounts, reachableCounts } from './reachable.ts';

const LONGEST_PATH = 5;
const WRITES = 900;
/** Copies that nothing reaches linger for up to five seconds. */
const SETTLING_MS = 15_000;

/** Row by row, so that a failure shows one row and not sixty thousand. */
function expectRows(actual: unknown[], expected: unknown[], what: string) {
  expect(actual.length, what).to.equal(expected.length);
  const at = actual.findIndex((row, index) => !isDeepStrictEqual(row, expected[index]));
  if (at >= 0) deepStrictEqual({ what, at, row: actual[at] }, { what, at, row: expected[at] });
}

for (const { name, facts, flags = [], longestPath = LONGEST_PATH, aggregates } of DATA_SETS) {
  describe(`${[name, ...flags].join(' ')} on three node processes`, () => {
    const folder = join(ROOT, '../shared/data', name);
    let oracle: PostgresOracle;
    let dev: Awaited<ReturnType<typeof startDev>>;
    let grid: Grid;

    before(async () => {
      dev = await startDev('--nodes', '3');
      await succeed(['schema', 'push', join(folder, 'schema.sql'), ...flags, '--url', dev.url]);
      oracle = new PostgresOracle();
      await Promise.all([succeed(['import', folder, '--url', dev.url]), oracle.load(folder)]);
      grid = await connect(dev.url);
    });
    after(async () => {
      await Promise.all([grid?.close(), oracle?.close()]);
      await dev?.end('SIGTERM');
    });

    const inKeyOrder = (table: string) => oracle.keys.get(table)!.map((column) => ({ [column]: 'asc' }));
    const joinMessages = async () => (await grid.status()).nodes.map((node) => node.joinMessages);
    const joinOn = ({ columns, targets }: ForeignKey, child: string, parent: string) =>
      columns.map((column, at) => `${child}.${column} = ${parent}.${targets[at]}`).join(' and ');

    function referenceOf({ from, columns }: ForeignKey) {
      const table = grid.schema.model.tableByName.get(from)!;
      return table.references.find(
        (reference) => reference.columns.map((at) => table.columns[at].name).join() === columns.join(),
      )!;
    }

    function pathsFrom(table: string, length = longestPath): ForeignKey[][] {
      const steps = length === 0 ? [] : oracle.foreignKeys.filter(({ from }) => from === table);
      return steps.flatMap((step) => [[step], ...pathsFrom(step.to, length - 1).map((rest) => [step, ...rest])]);
    }

    /** Every row of the table, joined along every path of foreign keys. */
    async function compareJoins(table: string) {
      for (const path of pathsFrom(table)) {
        const names = path.map((step) => referenceOf(step).name);
        const query = names.reduceRight<any>((inner, step) => ({ with: { [step]: inner } }), true);
        const found = await grid.tables[table].find({
          ...query,
          select: oracle.keys.get(table),
          orderBy: inKeyOrder(table),
        });
        const ends = found.map((row) => names.reduce<Row | null>((reached, step) => reached && reached[step], row));

        const joins = path.map(
          (step, at) => `left join ${step.to} t${at + 1} on ${joinOn(step, `t${at}`, `t${at + 1}`)}`,
        );
        const sql = `select t${path.length}.* from ${table} t0 ${joins.join(' ')} order by ${oracle.keyOrder(table, 't0')}`;
        const [endKey] = path.at(-1)!.targets;
        const expected = (await oracle.query(sql)).map((row) => (row[endKey] === null ? null : row));
        expectRows(ends, expected, [table, ...names].join('.'));
      }
    }

    async function expectMinimalCopies() {
      const reachable = await reachableCounts(grid, oracle, facts);
      const settled = async () => isDeepStrictEqual(await copyCounts(grid), reachable) || sleep(100);
      await until('the copies to settle', settled, SETTLING_MS).catch(() => {});
      expect(await copyCounts(grid)).to.eql(reachable);
      for (const counts of Object.values(reachable)) expect(Math.max(...Object.values(counts))).to.be.above(0);
    }

    // With the counts equal, joins that need no message show that the copies are the reachable rows themselves.
    async function expectLocalJoins() {
      const quiet = await until('a quiet cluster', async () => {
        const before = await joinMessages();
        await sleep(300);
        return isDeepStrictEqual(before, await joinMessages()) ? before : undefined;
      });
      for (const table of facts) await compareJoins(table);
      for (const { table, query, sql } of aggregates) {
        const expected = await oracle.query(sql);
        expect(expected.length).to.be.above(1);
        expectRows(await grid.tables[table].aggregate(query), expected, sql);
      }
      expect(Math.min(...quiet)).to.be.above(0);
      expect(await joinMessages()).to.eql(quiet);
    }

    async function expectSameTables() {
      expect(Object.keys(grid.tables)).to.have.members([...oracle.keys.keys()]);
      for (const table of oracle.keys.keys()) {
        expectRows(await grid.tables[table].find({ orderBy: inKeyOrder(table) }), await oracle.rows(table), table);
      }
    }

    it('has the tables that PostgreSQL has', expectSameTables);
    it('copies to each node just the rows that its facts reach', expectMinimalCopies);
    it('joins and aggregates facts as PostgreSQL does, with no message between nodes', expectLocalJoins);

    it('joins from dimensions, and back to the rows that refer to them, as PostgreSQL does', async () => {
      for (const table of oracle.keys.keys()) if (!facts.includes(table)) await compareJoins(table);
      for (const foreignKey of oracle.foreignKeys) {
        const { from, to } = foreignKey;
        const inverse = referenceOf(foreignKey).inverse!;
        const children = { select: oracle.keys.get(from) };
        const parents = await grid.tables[to].find({ with: { [inverse]: children }, orderBy: inKeyOrder(to) });
        const found = parents.flatMap((parent: Row, place) => parent[inverse].map((child) => ({ place, ...child })));
        const expected = await oracle.query(`select place, ${oracle.keyOrder(from, 'child')} from ${from} child
          join (select *, row_number() over (order by ${oracle.keyOrder(to)}) - 1 as place from ${to}) parent
          on ${joinOn(foreignKey, 'child', 'parent')} order by place, ${oracle.keyOrder(from, 'child')}`);
        expectRows(found, expected, `${to}.${inverse}`);
      }
    });

    describe('after random inserts, re-pointing and deletes', () => {
      before(async () => {
        const applied = await writeAtRandom(grid, oracle, facts, WRITES);
        expect(Math.min(...Object.values(applied)), JSON.stringify(applied)).to.be.above(WRITES / 20);
      });

      it('has the tables that PostgreSQL has', expectSameTables);
      it('copies to each node just the rows that its facts reach', expectMinimalCopies);
      it('joins and aggregates facts as PostgreSQL does, with no message between nodes', expectLocalJoins);
    });
  });
}
