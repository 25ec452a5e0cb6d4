import { PGlite } from '@electric-sql/pglite';
import { expect } from 'chai';
import fc from 'fast-check';
import { openGrid } from '../../src/index.ts';
import { schemaFromSql } from '../../src/sql/index.ts';

const TESTS = [
  'n > 0',
  '1 >= n',
  'n <> -1',
  'n in (0, 2)',
  'n not in (1)',
  'n between 0 and 1',
  'n not between 0 and 1',
  'n is null',
  'price < 1.5',
  'price <= 1000',
  "price = '-1'::integer",
  'price is not null',
  "name like 'a%'",
  "name not ilike 'A_'",
  "name <> ''",
  "name::text <> all (array['ab'])",
  'flag',
  'flag = false',
];

const { condition } = fc.letrec<{ condition: string }>((tie) => ({
  condition: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(...TESTS),
    tie('condition').map((inner) => `not (${inner})`),
    fc.tuple(tie('condition'), fc.constantFrom('and', 'or'), tie('condition')).map((parts) => `(${parts.join(' ')})`),
  ),
}));

const row = fc.record({
  n: fc.constantFrom(null, -1, 0, 1, 2),
  price: fc.constantFrom(null, '-1.00', '1.49', '1.50'),
  name: fc.constantFrom(null, '', 'ab', 'Ab', 'abc'),
  flag: fc.constantFrom(null, true, false),
});

describe('a CHECK read from SQL', () => {
  it('accepts and refuses the same rows as in PostgreSQL', async () => {
    const conditions = [...TESTS, ...fc.sample(condition, { seed: 5, numRuns: 50 })];
    const rows = fc.sample(row, { seed: 6, numRuns: 20 }).map((values, id) => ({ id, ...values }));
    const ddl = conditions
      .map(
        (check, at) =>
          `create table t${at} (id int primary key, n int, price numeric(4, 2), name text, flag bool, check (${check}));`,
      )
      .join('\n');
    const postgres = await PGlite.create();
    const grid = await openGrid({ schema: await schemaFromSql(ddl) });
    try {
      await postgres.exec('create table sample (id int, n int, price numeric(4, 2), name text, flag bool)');
      await postgres.query('insert into sample select * from json_populate_recordset(null::sample, $1)', [
        JSON.stringify(rows),
      ]);
      for (const [at, check] of conditions.entries()) {
        // PostgreSQL refuses a row only if its check is false, not if it is null.
        const theirs = await postgres.query(`select (${check}) is not false as passes from sample order by id`);
        const ours = await Promise.allSettled(rows.map((each) => grid.tables[`t${at}`].insert(each)));
        expect(
          ours.map((result) => (result.status === 'fulfilled' ? 'stored' : result.reason.code)),
          check,
        ).to.deep.equal(theirs.rows.map(({ passes }) => (passes ? 'stored' : 'CHECK_FAILED')));
      }
    } finally {
      await Promise.all([grid.close(), postgres.close()]);
    }
  });
});
