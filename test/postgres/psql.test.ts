import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { ROOT, startDev, succeed } from '../cli/built-package.ts';
import { DDL, served } from '../server/fixture.ts';
import { psql, startPostgres } from './programs.ts';

const SCRIPT = String.raw`
\set VERBOSITY sqlstate
insert into customer values (1, 'Ada', 'a@example.com'), (2, '😀 ''quoted''', null) returning *;
insert into "order" values (1, 1, 19.9, '2026-03-04 05:06:07.000089+02', '2026-05-06', 't', null, 1e20, '\x00ff');
insert into "order" (id, customer_id, total) select id + 1, id, id * 2.5 from customer;
select * from "order" order by id;
select c.name, count(*), avg(total) from "order" o join customer c on c.id = o.customer_id group by 1 order by 1;
select name from customer where id = $1 \bind 2 \g
update customer set tier = tier + $1 where id = $2 returning tier \parse promote
\bind_named promote 2 1 \g
\bind_named promote x 1 \g
\bind_named promote 1 \g
\close_prepared promote
\bind_named promote 2 1 \g
select total, placed, paid from "order" \gdesc
select nope from customer;
insert into customer values (1, 'twice');
insert into customer values (3, 'Cy', 'a@example.com');
insert into customer values (3, null);
update "order" set total = -1;
update "order" set customer_id = 9;
commit;
savepoint a;
begin;
begin;
set application_name = 'inside';
update customer set name = 'changed';
savepoint a;
delete from customer where id = 1;
select count(*) from "order";
select 1 / 0;
select 1;
rollback to b;
rollback to a;
select count(*) from "order";
release a;
select 1 / 0;
commit;
show application_name;
start transaction read only;
delete from customer;
rollback;
begin read only;
reset all;
delete from customer;
rollback;
begin;
discard all;
rollback;
set transaction read only;
set transaction read only \; delete from customer;
set local application_name = 'brief' \; show application_name;
select current_setting('standard_conforming_strings');
delete from "order" \; select 1 / 0;
update customer set tier = 7 \; begin \; delete from "order" where id = 1;
commit;
\startpipeline
insert into customer values ($1, 'piped') \bind 5 \sendpipeline
insert into customer values ($1, 'piped') \bind 5 \sendpipeline
select 1 \bind \sendpipeline
\syncpipeline
insert into customer values ($1, 'piped') \bind 6 \sendpipeline
\endpipeline
select * from customer order by id;
select id from "order" order by id;
select table_name, column_name, ordinal_position, is_nullable, data_type, numeric_precision, numeric_scale, udt_name
  from information_schema.columns where table_schema = 'public' order by 1, 3;
select table_name, table_type from information_schema.tables where table_schema = 'public' order by 1;
`;

describe('psql', () => {
  let fixture: Awaited<ReturnType<typeof served>>;
  let real: Awaited<ReturnType<typeof startPostgres>>;

  before(async () => {
    [fixture, real] = await Promise.all([served(), startPostgres()]);
    await psql(real.port, DDL);
  });

  after(() => Promise.all([fixture?.close(), real?.stop()]));

  it('prints the same as with PostgreSQL for reads, writes, prepared statements, transactions and errors', async () => {
    const [ours, theirs] = await Promise.all([psql(fixture.address.port, SCRIPT), psql(real.port, SCRIPT)]);
    expect(ours).to.equal(theirs);
  });

  it('describes the tables as it does those of PostgreSQL', async () => {
    const script = '\\dt\n\\d\n\\d customer\n\\d "order"\n\\d nothing\n\\di\n';
    const [ours, theirs] = await Promise.all([psql(fixture.address.port, script, '-A'), psql(real.port, script, '-A')]);
    const differences = theirs
      .replaceAll('|analyst', '|firngrid')
      .replace(/(PRIMARY KEY|CONSTRAINT), btree/g, '$1, hash')
      .replace('0::numeric', "'0.00'")
      .replaceAll('order_customer_id_fkey', 'order_customer_fkey');
    expect(ours).to.equal(differences);
  });

  it('lists the database and the schema', async () => {
    const listed = await psql(fixture.address.port, '\\l\n\\dn\n\\d+ customer\n', '-A', '-v', 'ON_ERROR_STOP=1');
    expect(listed).to.include('firngrid|firngrid|UTF8').and.include('public|firngrid').and.include('email|text');
  });
});

describe('the TPC-H queries through psql, on three node processes', () => {
  const folder = join(ROOT, '../shared/data/tpch');
  let dev: Awaited<ReturnType<typeof startDev>>;
  let ports: number[];

  before(async () => {
    dev = await startDev('--nodes', '3', '--pg-port', '0');
    ports = [...dev.output.matchAll(/^node .*PostgreSQL on port (\d+)/gm)].map(([, port]) => Number(port));
    expect(ports).to.have.length(3);
    expect(await psql(ports[0], 'select 1').catch(String)).to.include('no schema');
    await succeed(['schema', 'push', join(folder, 'schema.sql'), '--facts', 'orders,lineitem', '--url', dev.url]);
    await succeed(['import', folder, '--url', dev.url]);
  });

  after(() => dev?.end('SIGTERM'));

  for (let number = 1; number <= 22; number++) {
    const name = `q${String(number).padStart(2, '0')}`;
    it(`${name} gives the stored answer`, async () => {
      const query = readFileSync(join(folder, 'queries', `${name}.sql`), 'utf8');
      const printed = await psql(ports[number % 3], query, '-A', '-P', 'footer=off', '-P', 'null=NULL');
      expect(printed).to.equal(readFileSync(join(folder, 'answers', `${name}.csv`), 'utf8'));
    });
  }
});
