import { readFileSync } from 'node:fs';
import { PGlite } from '@electric-sql/pglite';
import { expect } from 'chai';
import tpch from '../../schema/tpch.ts';
import { checkSubset } from '../../src/schema/subset.ts';
import { schemaFromSql } from '../../src/sql/index.ts';

const ddlOf = (name) => readFileSync(new URL(`../../../shared/data/${name}/schema.sql`, import.meta.url), 'utf8');
const sorted = (rows) => rows.map((row) => JSON.stringify(row)).sort();

const KINDS = {
  smallint: 'int',
  integer: 'int',
  real: 'float',
  numeric: 'decimal',
  text: 'text',
  character: 'text',
  'character varying': 'text',
  boolean: 'boolean',
  date: 'date',
  'timestamp without time zone': 'timestamp',
  bytea: 'bytes',
};

const CASES = [
  { name: 'chinook', expected: ['invoice_line', 'playlist_track'] },
  { name: 'sakila', expected: ['film_actor', 'film_category', 'payment'] },
  { name: 'northwind', expected: ['customer_customer_demo', 'employee_territories', 'order_details', 'us_states'] },
  { name: 'northwind', facts: ['order_details', 'orders'] },
  { name: 'tpch', facts: ['lineitem', 'orders'] },
];

describe('the DDL of real data sets', () => {
  let postgres;
  before(async () => void (postgres = await PGlite.create()));
  after(() => postgres.close());
  const rowsOf = async (sql) => (await postgres.query(sql, [], { rowMode: 'array' })).rows;

  for (const { name, facts, expected } of CASES) {
    it(`reads ${name}${facts ? ` with the facts ${facts.join()}` : ''} as PostgreSQL does`, async () => {
      const { tables } = (await schemaFromSql(ddlOf(name), { facts })).toJSON();
      expect(tables.filter(({ kind }) => kind === 'fact').map((table) => table.name)).to.deep.equal(facts ?? expected);

      await postgres.exec(`drop schema public cascade; create schema public; ${ddlOf(name)}`);
      const columns = await rowsOf(`
        select table_name, ordinal_position, column_name, is_nullable = 'YES', data_type, numeric_precision, numeric_scale
        from information_schema.columns where table_schema = 'public'`);
      expect(
        sorted(
          tables.flatMap((table) =>
            table.columns.map((c, at) => [table.name, at + 1, c.name, !!c.nullable, c.type, c.precision, c.scale]),
          ),
        ),
      ).to.deep.equal(
        sorted(
          columns.map((row) => [
            ...row.slice(0, 4),
            KINDS[row[4]],
            ...(row[4] === 'numeric' ? row.slice(5) : [null, null]),
          ]),
        ),
      );

      const constraints = await rowsOf(`
        select conrelid::regclass::text, nullif(confrelid, 0)::regclass::text,
          array(select attname::text from unnest(conkey) with ordinality k(n, at)
                join pg_attribute on attrelid = conrelid and attnum = n order by at)
        from pg_constraint where contype in ('p', 'f') and connamespace = 'public'::regnamespace`);
      const ours = tables.flatMap((table) => [
        [table.name, null, table.key],
        ...(table.references ?? []).map(({ to, by }) => [table.name, to, by]),
      ]);
      expect(sorted(ours)).to.deep.equal(sorted(constraints));
    });
  }

  it('gives the ready TPC-H schema', async () => {
    const { model } = await schemaFromSql(ddlOf('tpch'), { facts: ['orders', 'lineitem'] });
    expect(() => checkSubset(model, tpch.model)).not.to.throw();
    expect(() => checkSubset(tpch.model, model)).not.to.throw();
  });

  it("reports Sakila's ON DELETE SET NULL", async () => {
    const { warnings } = await schemaFromSql(ddlOf('sakila'));
    expect(warnings).to.include('ON DELETE SET NULL or SET DEFAULT becomes RESTRICT: payment(rental_id)');
  });
});
