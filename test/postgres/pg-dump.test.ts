import { execFileSync } from 'node:child_process';
import { expect } from 'chai';
import { schemaFromSql } from '../../src/sql/index.ts';
import { schemaFromPostgres } from '../../src/transfer/follow/index.ts';
import { startPostgres } from './programs.ts';
import { createSource, ddlOf, LOGICAL } from './source.ts';

const EVERYTHING = `
  create schema audit; create extension citext;
  create type mood as enum ('sad', 'fine'); create type audit.mood as enum ('grim');
  create type pair as (id int, label text); create type span as range (subtype = float8);
  create domain cost as numeric(7, 2) not null check (value >= 0);
  create collation plain (locale = 'C');
  create table customer (id int generated always as identity primary key, email citext unique, mood mood default 'fine',
    tags text[], name text collate plain, shout text generated always as (upper(name)) stored, p pair, s span)
    with (fillfactor = 70);
  alter table customer alter name set (n_distinct = 5), replica identity full;
  select 'alter table customer alter name set compression pglz' from pg_settings where name = 'default_toast_compression' \\gexec
  comment on table customer is E'two\\nlines; \\\\restrict';
  create table sale (id bigserial, day date, customer_id int references customer on delete cascade, cost cost,
    check (id > 0), primary key (id, day)) partition by range (day);
  create index on sale (customer_id);
  create table sale_old partition of sale for values from (minvalue) to ('2020-01-01') partition by hash (id);
  create table sale_old_all partition of sale_old for values with (modulus 1, remainder 0);
  create table sale_new partition of sale default;
  create unique index on sale_new (customer_id);
  create table refund (id int primary key, sale_id bigint, day date, foreign key (sale_id, day) references sale);
  create table audit.customer (id int primary key, mood audit.mood, of_id int references customer);
  create unlogged table audit.log (line text);
  create table pairs of pair (primary key (id));
  create table vip (level int, primary key (id)) inherits (pairs);
  create view names as select id, name from customer; alter view names alter name set default 'x';
  create materialized view totals as select count(*) as n from sale; create unique index on totals (n);
  create function touch() returns trigger language plpgsql as $$ begin return new; end $$;
  create trigger touched before update on customer for each row execute function touch();
  create trigger through instead of insert on names for each row execute function touch();
  alter table customer enable always trigger touched;
  alter table refund enable row level security; create policy own on refund using (id > 0);
  create aggregate total(int) (sfunc = int4pl, stype = int);
  create statistics both_ways on id, day from refund; create publication feed for table refund;
  create foreign data wrapper nothing; create server nowhere foreign data wrapper nothing;
  create foreign table far (id int) server nowhere; grant select on customer to public;`;

describe('schemaFromSql on what pg_dump writes', function () {
  this.timeout(60_000);
  let server;
  before(async () => void (server = await startPostgres(...LOGICAL)));
  after(() => server.stop());

  async function dumped(script) {
    const source = await createSource(server.port, script);
    await source.close();
    const dump = (...flags) => execFileSync('pg_dump', ['--schema-only', ...flags, source.url], { encoding: 'utf8' });
    return { dump, url: source.url };
  }

  /** A dump has its own order, and that decides nothing. */
  const canonical = (schema) =>
    schema
      .toJSON()
      .tables.map((table) => ({
        ...table,
        references: table.references?.toSorted((left, right) => left.name.localeCompare(right.name)),
      }))
      .sort((left, right) => left.name.localeCompare(right.name));

  for (const set of ['chinook', 'sakila', 'northwind', 'tpch']) {
    it(`reads the dump of ${set} as it reads its own DDL, and as follow reads its catalog`, async () => {
      const { dump, url } = await dumped(ddlOf(set));
      const schema = await schemaFromSql(dump());
      expect(canonical(schema)).to.deep.equal(canonical(await schemaFromSql(ddlOf(set))));
      expect(canonical(schema)).to.deep.equal(canonical(await schemaFromPostgres(url)));
    });
  }

  it('takes every kind of object, and reports each that it leaves out', async () => {
    const { dump } = await dumped(EVERYTHING);
    const schema = await schemaFromSql(dump(), { allowUnenforced: true });
    const tables = Object.fromEntries(schema.toJSON().tables.map((table) => [table.name, table]));
    const columns = (name) =>
      tables[name].columns.map((column) => `${column.name} ${column.values?.join() ?? column.type}`).join('; ');
    expect(tables).to.have.keys('audit_customer', 'customer', 'pairs', 'refund', 'sale', 'vip');
    expect(columns('customer')).to.equal(
      'id int; email text; mood sad,fine; tags json; name text; shout text; p text; s text',
    );
    expect(columns('audit_customer')).to.equal('id int; mood grim; of_id int');
    expect(columns('vip')).to.equal('id int; label text; level int');
    expect(tables.sale).to.deep.include({ key: ['id', 'day'], indexes: [['customer_id']] });
    expect(tables.sale.checks).to.have.length(2);
    expect(
      ['sale', 'refund', 'audit_customer'].map((name) => tables[name].references.map(({ to }) => to).join()),
    ).to.deep.equal(['customer', 'sale', 'customer']);

    const report = schema.losses.map(({ place, cause }) => `${place}: ${cause}`).join('\n');
    for (const loss of [
      /^customer.id: sequences/m,
      /^customer.email: a type that the grid lacks/m,
      /^customer.tags: an array/m,
      /^customer.shout: GENERATED/m,
      /^sale_old_all: partitions/m,
      /^sale_new: the UNIQUE INDEX \(customer_id\)/m,
      /^log: tables with no primary key/m,
      /^vip: a table that inherits/m,
      /^refund: row level security/m,
      ...['VIEW public.names', 'VIEW public.totals', 'FUNCTION public.touch', 'TRIGGER touched', 'POLICY own'].map(
        (text) => new RegExp(text),
      ),
      ...['AGGREGATE', 'STATISTICS', 'PUBLICATION feed', 'FOREIGN TABLE public.far', 'COLLATION'].map(
        (text) => new RegExp(text),
      ),
    ])
      expect(report).to.match(loss);

    const refusal = await schemaFromSql(dump()).catch((error) => error.message);
    expect(refusal).to.include('TRIGGER touched').and.include('allowUnenforced');
    for (const flags of [
      ['--clean'],
      ['--clean', '--if-exists'],
      ['--create'],
      ['--quote-all-identifiers', '--no-owner'],
    ]) {
      const other = await schemaFromSql(dump(...flags), { allowUnenforced: true });
      expect(other.toJSON(), flags.join()).to.deep.equal(schema.toJSON());
    }
  });
});
