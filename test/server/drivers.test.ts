import { expect } from 'chai';
import pg from 'pg';
import postgres from 'postgres';
import { HeldRows, MOST_HELD_BYTES } from '../../src/server/sessions/held-rows.ts';
import { until } from '../support/processes.ts';
import { failureOf, LONG_QUERY, served } from './fixture.ts';

const SECRET = 'pässword, with = signs';
const PLACED = new Date('2026-03-04T05:06:07.089Z');

describe('the pg package', () => {
  let fixture: Awaited<ReturnType<typeof served>>;
  let client: pg.Client;
  const open = async (options = {}) => {
    const opened = new pg.Client({ ...fixture.address, ...options });
    opened.on('error', () => {});
    await opened.connect();
    return opened;
  };
  const names = async () =>
    (await fixture.grid.tables.customer.find({ orderBy: { id: 'asc' } })).map(({ name }) => name);

  beforeEach(async () => {
    fixture = await served(SECRET);
    client = await open();
    await client.query("insert into customer (id, name) values (1, 'Ada'), (2, 'Émile')");
  });

  afterEach(() => fixture.close());

  it('needs the secret', async () => {
    expect((await failureOf(open({ password: 'wrong' }))).code).to.equal('28P01');
  });

  it('writes and reads every type through parameters', async () => {
    const token = '123e4567-e89b-12d3-a456-426614174000';
    const values = [7, 2, '19.90', PLACED, '2026-05-06', true, token, 1.5, Buffer.from([0, 255])];
    const inserted = await client.query('insert into "order" values ($1, $2, $3, $4, $5, $6, $7, $8, $9)', values);
    expect([inserted.command, inserted.rowCount]).to.deep.equal(['INSERT', 1]);
    const text =
      'select name, total, placed, due::text, paid, token, weight, scan from "order" o join customer c on c.id = customer_id where o.id = any($1)';
    const { rows } = await client.query({ text, values: [[7, 8]], rowMode: 'array' });
    expect(rows).to.deep.equal([['Émile', ...values.slice(2)]]);
    expect(await fixture.grid.tables.order.get(7n)).to.include({ total: '19.90', due: '2026-05-06', token });
  });

  it('reuses a named statement, and describes its result', async () => {
    const ask = (id: number) =>
      client.query({ name: 'by id', text: 'select id, name from customer where id = $1', values: [id] });
    expect((await ask(1)).rows).to.deep.equal([{ id: '1', name: 'Ada' }]);
    const { rows, fields } = await ask(3);
    expect([rows, fields.map(({ dataTypeID }) => dataTypeID)]).to.deep.equal([[], [20, 25]]);
    await client.query('deallocate "by id"');
    expect((await failureOf(ask(1))).code).to.equal('26000');
  });

  it('gives codes and positions, and goes on after an error', async () => {
    const failures = {
      'select nope from customer': '42703',
      'selec 1': '42601',
      'select 1 / (id - 1) from customer': '22012',
      "insert into customer values (1, 'Ada')": '23505',
      'insert into "order" (id, customer_id, total) values (1, 9, 1)': '23503',
      'insert into "order" (id, customer_id, total) values (1, 1, -1)': '23514',
      'create table more (id int)': '0A000',
      "set time zone 'Europe/Paris'": '0A000',
      'set nonsense = 1': '42704',
    };
    for (const [text, code] of Object.entries(failures))
      expect((await failureOf(client.query(text))).code, text).to.equal(code);
    expect((await failureOf(client.query("select 'é', nope"))).position).to.equal('13');
    expect((await failureOf(client.query('select $1::int', ['x']))).code).to.equal('22P02');
    expect((await client.query('select count(*) from customer')).rows).to.deep.equal([{ count: '2' }]);
  });

  it('makes the statements of one text atomic', async () => {
    await failureOf(client.query("insert into customer values (3, 'Cy'); select 1 / 0"));
    expect(await names()).to.deep.equal(['Ada', 'Émile']);
  });

  it('hides a transaction until it commits, and fails the loser of a race', async () => {
    const other = await open();
    for (const [each, name] of [
      [client, 'first'],
      [other, 'second'],
    ] as const) {
      await each.query('begin');
      await each.query('update customer set name = name || $1 where id = 1', [name]);
    }
    expect(await names()).to.deep.equal(['Ada', 'Émile']);
    await client.query('commit');
    expect((await failureOf(other.query('commit'))).code).to.equal('40001');
    expect((await other.query('select name from customer where id = 1')).rows).to.deep.equal([{ name: 'Adafirst' }]);
  });

  it('shows one moment to a transaction that only reads, while others write', async () => {
    const other = await open();
    const total = async () => (await client.query('select sum(tier) from customer')).rows[0].sum;
    await client.query('begin');
    for (let round = 0; round < 3; round++) {
      expect(await total()).to.equal('2');
      await other.query('update customer set tier = tier + 1');
    }
    await client.query('commit');
    expect(await total()).to.equal('8');
  });

  it('refuses a write that comes with SET TRANSACTION READ ONLY', async () => {
    expect((await failureOf(client.query('set transaction read only; delete from customer'))).code).to.equal('25006');
    expect((await client.query('delete from customer')).rowCount).to.equal(2);
  });

  it('refuses rows that all connections together have no room for, and frees those that it has sent', async () => {
    const others = new HeldRows();
    others.add(MOST_HELD_BYTES - 1_000_000);
    try {
      const series = (count: number) => client.query('select * from generate_series(1, $1::int)', [count]);
      expect((await failureOf(series(100_000))).code).to.equal('53200');
      for (let round = 0; round < 10; round++) expect((await series(3000)).rowCount).to.equal(3000);
      expect(await client.query('select * from generate_series(1, 3000);'.repeat(10))).to.have.length(10);
    } finally {
      others.close();
    }
  });

  it('answers what tools ask on connecting', async () => {
    const answers = {
      'select pg_catalog.version()': [['PostgreSQL 18.0 (firngrid)']],
      'select current_schema(), session_user': [['public', 'firngrid']],
      'show transaction isolation level': [['serializable']],
      "select current_setting('server_version_num')::int / 100": [[1800]],
      "select t.oid, typarray from pg_type t join pg_namespace ns on typnamespace = ns.oid where typname = 'hstore'":
        [],
      'set session characteristics as transaction isolation level read committed': [],
    };
    for (const [text, rows] of Object.entries(answers))
      expect((await client.query({ text, rowMode: 'array' })).rows, text).to.deep.equal(rows);
    expect((await failureOf(client.query("select current_setting('application_name')"))).code).to.equal('0A000');
  });

  it('keeps nothing of a connection that goes in a transaction', async () => {
    await client.query('begin; delete from customer');
    await client.end();
    await (await open()).query("update customer set name = 'Bo' where id = 2");
    expect(await names()).to.deep.equal(['Ada', 'Bo']);
  });

  it('stops a statement at its timeout', async () => {
    const limited = await open({ options: '-c statement_timeout=50ms' });
    expect((await failureOf(limited.query(LONG_QUERY))).code).to.equal('57014');
  });

  it('shows the schema in information_schema', async () => {
    const { rows } = await client.query(`
      select k.table_name, k.column_name, u.table_name as target, r.delete_rule, c.data_type
      from information_schema.referential_constraints r
      join information_schema.key_column_usage k using (constraint_name)
      join information_schema.constraint_column_usage u using (constraint_name)
      join information_schema.columns c on c.table_name = k.table_name and c.column_name = k.column_name`);
    const reference = { table_name: 'order', column_name: 'customer_id', target: 'customer' };
    expect(rows).to.deep.equal([{ ...reference, delete_rule: 'CASCADE', data_type: 'bigint' }]);
  });
});

describe('the postgres package', () => {
  let fixture: Awaited<ReturnType<typeof served>>;
  let sql: postgres.Sql;

  beforeEach(async () => {
    fixture = await served(SECRET);
    sql = postgres({ ...fixture.address, max: 2, onnotice: () => {} });
    await sql`insert into customer ${sql(Array.from({ length: 50 }, (_, id) => ({ id, name: `c${id}` })))}`;
  });

  afterEach(async () => {
    await sql.end();
    await fixture.close();
  });

  it('pipelines prepared statements, of which one fails alone', async () => {
    const outcomes = await Promise.allSettled(
      [5, 0, 2, 1].map((id) => sql`select name, 10 / id as share from customer where id = ${id}`),
    );
    expect(outcomes.map((each) => (each.status === 'fulfilled' ? each.value[0] : each.reason.code))).to.deep.equal([
      { name: 'c5', share: '2' },
      '22012',
      { name: 'c2', share: '5' },
      { name: 'c1', share: '10' },
    ]);
  });

  it('writes, and returns what it wrote', async () => {
    const [row] = await sql`insert into "order" (id, customer_id, total, placed, paid, scan)
      values (1, 3, ${'0.10'}, ${PLACED}, ${true}, ${Buffer.from('a')}) returning total, placed, paid, scan`;
    expect(row).to.deep.equal({ total: '0.10', placed: PLACED, paid: true, scan: Buffer.from('a') });
    expect((await sql`delete from customer where id = any(${[3, 4, 99]})`).count).to.equal(2);
    expect(await fixture.grid.tables.order.count()).to.equal(0);
  });

  it('rolls back to a savepoint, and commits the rest', async () => {
    await sql.begin(async (tx) => {
      await tx`update customer set name = 'kept' where id = 1`;
      const inner = tx.savepoint(async (point) => {
        await point`update customer set name = 'undone' where id in (1, 2)`;
        await point`insert into customer values (1, 'twice')`;
      });
      expect((await failureOf(inner)).code).to.equal('23505');
      await tx`update customer set name = name || '!' where id = 2`;
    });
    const rows = await fixture.grid.tables.customer.getMany([1n, 2n]);
    expect(rows.map((row) => row!.name)).to.deep.equal(['kept', 'c2!']);
  });

  it('refuses a write in a read-only transaction', async () => {
    expect((await failureOf(sql.begin('read only', (tx) => tx`delete from customer`))).code).to.equal('25006');
  });

  it('reads through a cursor', async () => {
    const batches = [];
    for await (const rows of sql`select id from customer order by id`.cursor(20))
      batches.push([rows.length, rows[0].id]);
    expect(batches).to.deep.equal([
      [20, '0'],
      [20, '20'],
      [10, '40'],
    ]);
  });

  it('cancels a statement', async () => {
    const query = sql.unsafe(LONG_QUERY).execute();
    let failure: { code: string } | undefined;
    query.catch((error) => (failure = error));
    await until('the statement to start', () => Reflect.get(query, 'active'));
    await new Promise((resolve) => setTimeout(resolve, 200));
    void query.cancel();
    expect((await until('the cancellation', () => failure)).code).to.equal('57014');
    expect(await sql`select 1 as one`).to.deep.equal([{ one: 1 }]);
  });
});
