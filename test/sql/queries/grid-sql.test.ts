import { expect } from 'chai';
import { defineSchema, fact, GridError, openGrid, t } from '../../../src/index.ts';
import { Database } from '../../../src/sql/database.ts';
import { sqlFunction } from '../../../src/sql/functions/function.ts';
import { NAME, OID, TEXT } from '../../../src/sql/values/types.ts';
import { openShop } from './shop.ts';

const failure = (call: Promise<unknown>): Promise<any> =>
  call.then(
    () => expect.fail('it succeeded'),
    (error) => error,
  );

describe('grid.sql', () => {
  let grid: Awaited<ReturnType<typeof openShop>>;
  before(async () => (grid = await openShop()));
  after(() => grid.close());

  const plan = async (sql: string) => (await grid.sql(`explain ${sql}`)).map((row) => row['QUERY PLAN'] as string);

  it('gives the values that the typed API does', async () => {
    for (const name of ['customer', 'product', 'orders', 'line'] as const) {
      expect(await grid.sql(`select * from ${name} order by 1, 2`)).to.deep.equal(await grid.tables[name].find());
    }
    expect(
      await grid.sql('select count(*) as n, sum(qty) as q, avg(qty) as a from line where qty > $1', [2]),
    ).to.deep.equal([{ n: 3, q: 13, a: '4.3333333333333333' }]);
  });

  it('finds a row by a key that is a long literal', async () => {
    expect(await plan('select * from orders where id = 3000000000')).to.deep.equal(
      (await plan('select * from orders where id = 3')).map((line) => line.replace('3', '3000000000')),
    );
  });

  it('keeps an order with no customer in ON, and drops it in WHERE', async () => {
    const join = 'select o.id from orders o left join customer c on c.id = o.customer_id';
    expect(await grid.sql(`${join} and c.country = 'GB' where o.id <= 3`)).to.have.length(3);
    expect(await grid.sql(`${join} where c.country = 'GB' and o.id <= 3`)).to.have.length(1);
  });

  it('takes parameters of the types that their uses show, also when they are null', async () => {
    const ids = async (test: string, ...values: unknown[]) =>
      (await grid.sql(`select id from orders where ${test} order by id`, values)).map(({ id }) => id);
    expect(await ids('placed > $1 and status = any($2)', new Date('2024-01-01'), ['open', 'closed'])).to.deep.equal([
      2,
    ]);
    expect(await ids('$1 is null or customer_id = $1', null)).to.deep.equal([1, 2, 3, 4]);
    expect(await ids('$1 is null or customer_id = $1', 1n)).to.deep.equal([1, 4]);
    expect(await ids('id = $1', '3')).to.deep.equal([3]);
    expect(await ids('id = $1', null)).to.deep.equal([]);
    for (const factor of [2, 3]) expect(await ids('id * $1 = 6', factor)).to.deep.equal([6 / factor]);
    const [{ json, bytes }] = await grid.sql(`select $1::json -> 'a' as json, $2::bytea as bytes`, [
      { a: [1] },
      Uint8Array.of(7),
    ]);
    expect([json, bytes]).to.deep.equal([[1], Uint8Array.of(7)]);
  });

  it('refuses parameters that are missing, left over or of no such type', async () => {
    for (const values of [[], [1, 2], [undefined], [1.5], ['x'], [2 ** 60], [{}], 1]) {
      expect(await failure(grid.sql('select * from orders where id = $1', values as unknown[]))).to.include({
        code: 'INVALID_QUERY',
      });
    }
  });

  it('loses no column whose name repeats or is special', async () => {
    const [row] = await grid.sql('select 1 as a, 2 as a, 3 as a_1, 4 as "__proto__"');
    expect(Object.entries(row)).to.deep.equal([
      ['a', 1],
      ['a_2', 2],
      ['a_1', 3],
      ['__proto__', 4],
    ]);
  });

  it('refuses what it does not support, by name and position', async () => {
    const refused = {
      'select ▸row_number() over () from line': 'window function',
      'select ▸sum(qty) over (order by no) from line': 'window function',
      'select 1 from line full join ▸orders on true': 'FULL JOIN',
      'select 1 from line group by ▸rollup (qty)': 'ROLLUP',
      'with recursive ▸r as (select 1) select 1': 'WITH RECURSIVE',
      'select ▸1 from line for update': 'FOR UPDATE',
      'select 1 into ▸copy from line': 'SELECT INTO',
      'select 1 from line tablesample ▸system (1)': 'TABLESAMPLE',
      'select ▸percentile_cont(0.5) within group (order by qty) from line': 'percentile_cont',
      "select 'é' ▸similar to 'a'": 'SIMILAR TO',
      'select \'a\' ▸collate "de_DE"': 'collation',
      'select 1 from line order by 1 fetch first ▸2 rows with ties': 'WITH TIES',
      'with ▸gone as (delete from line returning *) select 1': 'in WITH',
      'explain (▸analyze) select 1': 'ANALYZE',
      'select ▸ln(2.0)': 'ln(numeric)',
      'select 1, ▸extract(julian from due) from orders': 'julian',
      "select name ▸~ '(?=a)' from customer": 'regular expression',
      '▸create table x (a int)': 'CREATE TABLE',
      '▸truncate line': 'TRUNCATE',
      '▸begin': 'grid.transaction',
    };
    for (const [marked, name] of Object.entries(refused)) {
      const error = await failure(grid.sql(marked.replace('▸', '')));
      expect(error, marked)
        .to.be.instanceOf(GridError)
        .and.include({ code: 'INVALID_QUERY', sqlState: '0A000', position: marked.indexOf('▸') + 1 });
      expect(error.message).to.include(name).and.include(`character ${error.position}`);
    }
    expect(await failure(grid.sql('select 1; delete from line'))).to.include({ position: 11 });
    const { message, position } = await failure(grid.sql('update orders set due = null, id = id + 10'));
    expect([message.includes('changing the key'), position]).to.deep.equal([true, 31]);
    expect((await failure(grid.sql(`update customer set extra = '[12345678901234567890]'`))).message).to.include(
      'cannot hold',
    );
  });

  it('reads joins along references in one pass, with filters, groups and limits', async () => {
    expect(
      await plan(
        `select c.name, sum(qty) from line join orders o on o.id = order_id left join customer c on c.id = customer_id where status = 'open' group by 1`,
      ),
    ).to.deep.equal([
      'Read line on the nodes, by a scan',
      '  Local join: orders, customer (left)',
      "  Filter: (status = 'open')",
      '  Group by: name',
      'Group by: name',
    ]);
    expect(await plan('select id from orders where customer_id = 1 order by placed desc limit 2')).to.include.members([
      'Read orders on the nodes, by the index on (customer_id, placed)',
      '  Limit, sorted by placed DESC',
    ]);
  });

  it('refuses statements past its limits', async () => {
    const doubling = Array.from({ length: 40 }).reduce(
      (inner: string) => `select a + a as a from (${inner}) t`,
      'select qty as a from line',
    );
    for (const sql of [
      `select ${'('.repeat(20_000)}1${')'.repeat(20_000)}`,
      `select 1${' + qty'.repeat(300)} from line`,
      `select 1 from ${Array.from({ length: 65 }, (_, at) => `line l${at}`).join()}`,
      doubling,
      `with c0 as (select 1), ${Array.from({ length: 250 }, (_, at) => `c${at + 1} as (table c${at})`).join()} table c250`,
      `select repeat('ab', 2000000000)`,
      `select count(*) from generate_series(1, 1000000000)`,
      `select 'a' ~ '(((a{255}){255}){255})'`,
      `select max(repeat(g::text, 1000000)) from (select * from generate_series(1000, 2000) g) s`,
      `select a, b from generate_series(1, 2000) a, generate_series(1, 2000) b`,
    ]) {
      expect(await failure(grid.sql(sql)), sql.slice(0, 60)).to.include({ code: 'LIMIT_EXCEEDED' });
    }
    expect(await grid.sql(`select repeat('a', 5000) ~ '^(a+)+b' as found`)).to.deep.equal([{ found: false }]);
  });

  it('plans nested subqueries and CASEs in time that does not double with each level', async () => {
    const between = `${'select 1 as n where ('.repeat(30)}select id from orders where id = 1${') between 0 and 5'.repeat(30)}`;
    const coalesced = `select count(*) as n from orders where ${'coalesce('.repeat(40)}due${', due)'.repeat(40)} is null`;
    for (const sql of [between, coalesced]) expect(await grid.sql(sql)).to.deep.equal([{ n: 1 }]);
  });

  it('stops a long statement when it is aborted or out of time', async () => {
    const endless = 'select count(*) from generate_series(1, 100000) a, generate_series(1, 100000) b where a + b < 0';
    expect(await failure(grid.sql(endless, [], { signal: AbortSignal.timeout(20) }))).to.include({ sqlState: '57014' });
    expect(await failure(grid.sql(endless, [], { timeoutMs: 20 }))).to.include({ sqlState: '57014' });
  });

  it('runs a correlated subquery once for all rows', async () => {
    const sql = `select count(*) as n from generate_series(1, 20000) a
      where (select count(*) from generate_series(1, 20000) b where b % 10000 = a) = 2`;
    expect(await grid.sql(sql, [], { timeoutMs: 30_000 })).to.deep.equal([{ n: 9999 }]);
  });

  it('shows a transaction its own writes, undoes a statement that fails, and commits the rest', async () => {
    await grid.transaction(async (tx) => {
      await tx.tables.orders.insert({ id: 50, customer_id: 3 });
      expect((await tx.sql(`insert into line values (50, 1, 'A', 4), (50, 2, 'B', 5)`)).count).to.equal(2);
      await failure(tx.sql('update line set qty = nullif(no, 2) where order_id = 50'));
      expect(
        await tx.sql(
          `select name, sum(qty) from line join orders o on o.id = order_id join customer c on c.id = customer_id where o.id = 50 group by 1`,
        ),
      ).to.deep.equal([{ name: 'Bob', sum: 9 }]);
      expect((await failure(grid.sql('select 1'))).message).to.include('use tx.sql');
    });
    await failure(
      grid.transaction((tx) => tx.sql('delete from orders where id = 50').then(() => Promise.reject(new Error('no')))),
    );
    expect(await grid.tables.line.count({ where: { order_id: 50 } })).to.equal(2);
  });

  it('reads a short list of keys in a transaction as keys, with its own writes', async () => {
    const text = 'select id from orders where id in ($1, $2, $3, $1) order by id';
    await grid.tables.orders.insert({ id: 60 });
    await grid.transaction(async (tx) => {
      await tx.tables.orders.insert({ id: 61 });
      await tx.tables.orders.delete(60);
      expect(await tx.sql(text, [61, 60, 2])).to.deep.equal([{ id: 2 }, { id: 61 }]);
      expect(JSON.stringify(await tx.sql(`explain ${text}`, [1, 2, 3]))).to.include('Read orders by keys');
      await tx.tables.orders.delete(61);
    });
  });

  it('answers several queries together, also by keys that do not tell their partitions', async () => {
    const database = await Database.of(grid);
    const joined = database.prepareText(
      'select body, status::text from note n join orders o on o.id = order_id where n.id = $1',
    );
    const counted = database.prepareText('select count(*) from note where order_id = $1');
    const queries = [
      ...[12, 99, null, 10].map((id) => ({ prepared: joined, values: [id] })),
      { prepared: counted, values: [1] },
      { prepared: joined, values: [11] },
    ];
    const expected = [[['third', 'open']], [], [], [['first', 'paid']], [[2]], [['second', 'paid']]];
    expect(await database.readTogether(database, queries, {})).to.deep.equal(expected);
    for (const [at, { prepared, values }] of queries.entries())
      expect((await prepared.run(values)).rows).to.deep.equal(expected[at]);
  });

  it('explains which writes need a transaction', async () => {
    const text = 'update product set price = price + 1 where id = $$A$$';
    expect(await plan(text)).to.deep.equal(['UPDATE on product, as the typed call']);
    expect((await plan(`${text} and price > 0`))[0]).to.equal('UPDATE on product, in a transaction');
    const [first] = await grid.transaction((tx) => tx.sql(`explain ${text}`));
    expect(first['QUERY PLAN']).to.equal('UPDATE on product, in a transaction');
  });

  it('gives a later query of several no earlier now()', async () => {
    const database = await Database.of(grid);
    const slow = database.prepareText('select now() from (select count(*) from generate_series(1, 20000), orders) n');
    const queries = [slow, database.prepareText('select now()')].map((prepared) => ({ prepared, values: [] }));
    const [earlier, later] = (await database.readTogether(database, queries, {})).flat(2) as number[];
    expect(later).to.be.at.least(earlier);
  });

  it('refuses a prepared statement that uses a column which has since been dropped', async () => {
    const schemaWith = (columns: object) =>
      defineSchema({ item: fact({ columns: { id: t.int(), kept: t.int().nullable(), ...columns }, key: ['id'] }) });
    await using own = await openGrid({ schema: schemaWith({ gone: t.int().nullable() }) });
    await own.sql('insert into item values (1, 1, 1)');
    const database = await Database.of(own);
    const [harmless, ...stale] = [
      'update item set kept = kept + 1 where id = 1 returning kept',
      'insert into item values (2, 2, 2)',
      'update item set kept = 5 where id = 1 returning gone',
      'update item set gone = 5 where id = 9',
      'delete from item where id = 1 returning *',
      'update item set kept = gone where id = 1',
      'select gone from item where id = 1',
    ].map((text) => database.prepareText(text));
    await own.migrate(schemaWith({}), { allowDrop: true });
    for (const prepared of stale) {
      const inBlock = () =>
        database.transaction((transaction) => prepared.run([], { transaction }).then(() => undefined));
      expect(await failure(prepared.run([]))).to.include({ code: 'SCHEMA_MISMATCH' });
      expect(await failure(inBlock())).to.include({ code: 'SCHEMA_MISMATCH' });
    }
    expect((await harmless.run([])).rows).to.deep.equal([[2]]);
  });

  it('loses none of many increments that race', async () => {
    await grid.sql(`insert into product values ('counter', 0)`);
    await Promise.all(
      Array.from({ length: 20 }, () => grid.sql(`update product set price = price + 1 where id like 'count%'`)),
    );
    expect((await grid.tables.product.get('counter'))!.price).to.equal('20.00');
  });

  it('describes a statement, and takes further relations, functions and types', async () => {
    const regclass = { ...OID, name: 'regclass', oid: 2205, parse: () => 7, format: () => 'line' };
    const database = await Database.of(grid, () => ({
      relations: [
        {
          schema: 'pg_catalog',
          name: 'pg_class',
          columns: [
            { name: 'oid', type: OID },
            { name: 'relname', type: NAME },
          ],
          rows: () => [
            [7, 'line'],
            [8, 'note'],
          ],
        },
      ],
      functions: [sqlFunction('current_user', [], TEXT, () => 'ann')],
      types: [regclass],
    }));
    const [first, second] = database.split(
      `select relname, oid::regclass::text, current_user from pg_class where oid = 'line'::regclass; insert into product values ($1, $2) returning price`,
    );
    expect((await database.prepare(first).run([])).rows).to.deep.equal([['line', 'line', 'ann']]);
    const insert = database.prepare(second, [NAME]);
    expect(insert.parameters.map(({ name }) => name)).to.deep.equal(['name', 'numeric']);
    expect(insert.columns![0].modifier).to.equal((8 << 16) + 2 + 4);
    expect(insert.tag(1)).to.equal('INSERT 0 1');
  });

  it('fills in generated values, in a first call that is inside a transaction', async () => {
    const schema = defineSchema({
      event: fact({ columns: { id: t.id(), createdAt: t.timestamp().defaultNow() }, key: ['id'] }),
    });
    const fresh = await openGrid({ schema });
    try {
      const [rows, count] = await fresh.transaction((tx) =>
        Promise.all([tx.sql('insert into event default values returning *'), tx.tables.event.count()]),
      );
      expect([rows, count]).to.deep.equal([await fresh.tables.event.find(), 1]);
      expect((await failure(fresh.sql('select createdAt from event'))).message).to.include(
        'write "createdAt" in double quotes',
      );
    } finally {
      await fresh.close();
    }
  });
});
