import { expect } from 'chai';
import { schemaFromSql } from '../../src/sql/index.ts';

const tablesOf = async (ddl, options) => (await schemaFromSql(ddl, options)).toJSON().tables;
const table = (columns) => `create table a (id bigint primary key, ${columns});`;
const PARENT = 'create table p (id bigint primary key, code text not null);';

async function refusal(ddl, options) {
  const error = await schemaFromSql(ddl, options).then(
    () => expect.fail('it was accepted'),
    (thrown) => thrown,
  );
  expect(error.code, error.stack).to.equal('INVALID_SCHEMA');
  return error.message;
}

const REFUSED = [
  ['', 'at least one table'],
  ['-- é😀\n\ncreate tabel a ();', 'SQL line 3: syntax error at or near "tabel"'],
  [`${table('x text')}\0 create table b ()`, 'NUL'],
  ['create table a (x int)', 'a: every table needs a key'],
  ['create table a (x int, primary key (y))', 'unknown column "y"'],
  [table(`x int default ${'1+'.repeat(200_000)}1`), 'SQL'],

  [table('"x.y" int'), 'cannot be a name'],
  [table('x int references nowhere'), 'unknown table "nowhere"'],
  [`${PARENT} create table public.p (id int primary key)`, 'created twice'],
  [`${PARENT} create table c (like p)`, 'LIKE'],
  [`${PARENT} alter table p drop column code`, 'alter table p drop column code: this statement is not supported'],
  [`${PARENT} alter table p rename to q`, 'not supported'],
  [`${PARENT} drop table p`, 'not supported'],
];

const UNENFORCED = [
  [`${PARENT} ${table('x bigint references auth.p')}`, 'a foreign key to p, which is not in the schema'],
  [`${PARENT} ${table('x numeric(9, 0) references p')}`, 'between columns of different types'],
  [table(`x time check (x > '9:00')`), 'CHECK a_x_check'],
  [table(`x int[] default '{}'`), 'a.x: its DEFAULT'],
  [`${PARENT} create table p1 partition of p (unique (code)) default`, 'p1: the UNIQUE constraint (code), which only'],
  [table('x text unique nulls not distinct'), 'a: NULLS NOT DISTINCT of UNIQUE (x)'],
  [table('x jsonb unique'), 'a: UNIQUE on json (x)'],
  [`${table('x text')} create unique index some_x on a (x) where x > 'a'`, 'UNIQUE INDEX some_x'],
  [`${table('x text')} create unique index low on a (lower(x))`, 'UNIQUE INDEX low'],
  [table('x int, y int, constraint ordered check (x < y)'), 'CHECK ordered'],
  [table('x text check (length(x) > 2)'), 'CHECK a_x_check'],
  [table('x int check (x in (1, null))'), 'CHECK a_x_check'],
  [table('x numeric(5, 2) check (x > 1.5::int)'), 'CHECK a_x_check'],
  [table('x numeric(5, 2) check (x::int > 1)'), 'CHECK a_x_check'],
  [table('x bigint generated always as (id * 2) stored'), 'a.x: GENERATED'],
  [table('x uuid default gen_random_uuid()'), 'a.x: its DEFAULT'],
  [table('x int, exclude (x with =)'), 'exclusion'],
  [`${PARENT} ${table('x text references p (code)')}`, "a(x): a foreign key to other than p's key"],
  [`${PARENT} create trigger audit after insert on p execute function f()`, 'create trigger audit'],
];

const DIFFERENT = [
  [table('x text[]'), 'an array is json: a.x'],
  [table('x interval, y numeric(2, 5)'), 'a type that the grid lacks is text, and compares as text: a.x, a.y'],
  [
    `${PARENT} create table other.p (id bigint primary key)`,
    'a table whose name another schema has too is prefixed with its own: other_p',
  ],
  [
    `${PARENT} create table c (primary key (id)) inherits (p)`,
    'a table that inherits stands alone, so its parent does not show its rows: c',
  ],
  [
    `${PARENT} create table log (line text)`,
    'tables with no primary key, and no UNIQUE over NOT NULL columns, are left out: log',
  ],
  [table('x varchar(5)'), 'varchar(n) is text, not limited in length: a.x'],
  [table('x numeric'), 'numeric with no precision is decimal(38, 10): a.x'],
  [table('x bigserial'), 'sequences and computed defaults are not kept, so inserts must give a value: a.x'],
  [table('x bigint check (x > 0) not enforced'), 'NOT ENFORCED constraints are left out: a.a_x_check'],
  [
    `${PARENT} ${table('x bigint references p on delete set null')}`,
    'ON DELETE SET NULL or SET DEFAULT becomes RESTRICT: a(x)',
  ],
  [`${PARENT} create view v as select 1`, 'views, functions, queries and data are skipped: create view v as select 1'],
];

describe('schemaFromSql', () => {
  it('reads types and defaults', async () => {
    const [{ columns }] = await tablesOf(`
      create type mood as enum ('sad', 'happy');
      alter type mood add value 'fine' after 'sad';
      create table a (
        "Id" uuid primary key, n int not null default 0, big bigint default -9223372036854775807,
        ratio double precision default '-Infinity', price numeric(7, 2) not null default 1.5, whole decimal(3),
        name text not null default '', gone text default null, flag boolean default false, day date default '2024-02-29',
        at timestamptz not null default now(), since timestamp default '2024-01-01 12:00:00.000001',
        mood mood default 'fine'::mood, doc jsonb default '{"a": [1]}'::jsonb, raw bytea default '\\x00ff')`);
    expect(columns).to.deep.equal([
      { name: 'Id', type: 'uuid' },
      { name: 'n', type: 'int', default: 0 },
      { name: 'big', type: 'bigint', nullable: true, default: '-9223372036854775807' },
      { name: 'ratio', type: 'float', nullable: true, default: '-Infinity' },
      { name: 'price', type: 'decimal', precision: 7, scale: 2, default: '1.50' },
      { name: 'whole', type: 'decimal', precision: 3, scale: 0, nullable: true },
      { name: 'name', type: 'text', default: '' },
      { name: 'gone', type: 'text', nullable: true },
      { name: 'flag', type: 'boolean', nullable: true, default: false },
      { name: 'day', type: 'date', nullable: true, default: '2024-02-29' },
      { name: 'at', type: 'timestamp', defaultNow: true },
      { name: 'since', type: 'timestamp', nullable: true, default: '2024-01-01T12:00:00.000001Z' },
      { name: 'mood', type: 'enum', values: ['sad', 'fine', 'happy'], nullable: true, default: 'fine' },
      { name: 'doc', type: 'json', nullable: true, default: { a: [1] } },
      { name: 'raw', type: 'bytes', nullable: true, default: '00ff' },
    ]);
  });

  it('reads the form that pg_dump writes, with domains and indexes', async () => {
    const [item] = await tablesOf(`\\restrict abc123
      SET statement_timeout = 0;
      SELECT pg_catalog.set_config('search_path', '', false);
      DROP TABLE IF EXISTS public.item;
      CREATE DOMAIN public.amount AS numeric(9,2) NOT NULL CONSTRAINT amount_check CHECK ((VALUE >= (0)::numeric));
      CREATE TABLE public.item (id integer NOT NULL, price public.amount, size character varying(1),
        CONSTRAINT sized CHECK (((size)::text = ANY ((ARRAY['S'::character varying, 'L'::character varying])::text[]))));
      ALTER TABLE public.item OWNER TO shop;
      CREATE SEQUENCE public.item_id_seq;
      ALTER TABLE public.item_id_seq OWNER TO shop;
      ALTER TABLE ONLY public.item ALTER COLUMN id SET DEFAULT nextval('public.item_id_seq'::regclass);
      ALTER TABLE ONLY public.item ADD CONSTRAINT item_pkey PRIMARY KEY (id);
      CREATE INDEX by_size ON public.item USING btree (size, price DESC);
      CREATE MATERIALIZED VIEW public.totals AS SELECT 1 AS n;
      CREATE UNIQUE INDEX ON public.totals (n);
      CREATE INDEX again ON public.item (size, price);
      CREATE UNIQUE INDEX same_as_key ON public.item (id);\n\\unrestrict abc123`);
    expect(item.key).to.deep.equal(['id']);
    expect(item.columns[1]).to.deep.equal({ name: 'price', type: 'decimal', precision: 9, scale: 2 });
    expect(item.indexes).to.deep.equal([['size', 'price']]);
    expect(item.checks).to.deep.equal([
      { name: 'amount_check', where: { price: { gte: '0.00' } } },
      { name: 'sized', where: { size: { in: ['S', 'L'] } } },
    ]);
  });

  it('names references and inverses, and settles clashes by column names', async () => {
    const tables = await tablesOf(`
      create table city (id int primary key);
      create table person (id int primary key, boss int references person, city text, city_id int references city);
      create table seat (row int, no int, primary key (row, no));
      create table trip (id int primary key, person_id int references person (id), origin int references city,
        goal int references city, n int, r int, foreign key (n, r) references seat (no, row))`);
    expect(tables.map(({ kind }) => kind)).to.deep.equal(['dimension', 'dimension', 'dimension', 'fact']);
    expect(
      tables.flatMap(({ references = [] }) => references.map(({ name, by, inverse }) => [name, by.join(), inverse])),
    ).to.deep.equal([
      ['person', 'boss', 'person_by_boss'],
      ['city_by_city_id', 'city_id', 'person'],
      ['person', 'person_id', 'trip'],
      ['city_by_origin', 'origin', 'trip_by_origin'],
      ['city_by_goal', 'goal', 'trip_by_goal'],
      ['seat', 'r,n', 'trip'],
    ]);
  });

  it('partitions a child fact by its parent, and keeps its cascade', async () => {
    const ddl = (key) =>
      `${PARENT} create table c (no int, p_id bigint references p on delete cascade, primary key (${key}))`;
    const [, child] = await tablesOf(ddl('no, p_id'), { facts: ['p', 'c'] });
    expect([child.partitionBy, child.references[0].onDelete]).to.deep.equal([['p_id'], 'cascade']);
    const [, surrogate] = await tablesOf(ddl('no'), { facts: ['p', 'c'] });
    expect([surrogate.key, surrogate.partitionBy]).to.deep.equal([['no'], ['p_id']]);
    const [parent, ofDimension] = await tablesOf(ddl('no'));
    expect([parent.kind, ofDimension.references[0].onDelete]).to.deep.equal(['dimension', 'cascade']);
    expect(await refusal(ddl('no'), { facts: ['p'] })).to.include('a dimension cannot refer to a fact');
    expect(await refusal(ddl('no'), { facts: ['q'] })).to.include('facts: no table "q"');
    expect(await refusal(ddl('no'), { fact: ['c'] })).to.include('unknown option "fact"');
  });

  it('keeps UNIQUE however it is written, named after its columns', async () => {
    const schema = await schemaFromSql(`
      ${table('x text unique deferrable, y bigint not null, z bigint, unique (y, z), unique (id, z)')}
      alter table a add constraint other unique nulls not distinct (y);
      create unique index on a (z);
      create unique index on a (x)`);
    expect(schema.warnings).to.deep.equal([]);
    expect(schema.toJSON().tables[0].unique).to.deep.equal([
      { name: 'x', columns: ['x'] },
      { name: 'y_z', columns: ['y', 'z'] },
      { name: 'y', columns: ['y'] },
      { name: 'z', columns: ['z'] },
    ]);
  });

  for (const [ddl, message] of REFUSED) {
    it(`refuses, saying: ${message}`, async () => {
      expect(await refusal(ddl, { allowUnenforced: true })).to.include(message);
    });
  }

  for (const [ddl, message] of UNENFORCED) {
    it(`drops only when allowed to: ${message}`, async () => {
      expect(await refusal(ddl))
        .to.include(message)
        .and.include('allowUnenforced');
      expect((await schemaFromSql(ddl, { allowUnenforced: true })).warnings[0]).to.include(message);
    });
  }

  for (const [ddl, warning] of DIFFERENT) {
    it(`warns: ${warning}`, async () => {
      expect((await schemaFromSql(ddl)).warnings).to.deep.equal([warning]);
    });
  }
});
