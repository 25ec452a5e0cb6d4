import { expect } from 'chai';
import { defineSchema, fact, t } from '../../src/index.ts';
import { follow, followReport, schemaFromPostgres, stopFollowing } from '../../src/transfer/follow/index.ts';
import { until } from '../support/processes.ts';
import { failure, SHOP, useFollowing } from './following.ts';
import { psql, startPostgres } from './programs.ts';
import { expectEqualTables } from './source.ts';

describe('following PostgreSQL', () => {
  const { keep, newGrid, newSource, followed, port } = useFollowing();

  it('keeps every kind of value, in the copy and in changes, whatever the database prefers', async () => {
    const values = `-9223372036854775808, '-Infinity', 1.1, -12345678901234567890.12, 0.12345678901234, E'\\uFEFFa\\n😀', 'x',
      'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', true, '0001-01-01', '1901-02-03 04:05:06.000001+02', '{"a": [1, null]}',
      '\\x00ff', 'fine', '{{1,NULL},{3,4}}', '{"a,b","NULL",NULL}', '1 day 2 hours', '10.0.0.1', 1.5`;
    const { inStep, grid, notes, source } = await followed(`
      create type mood as enum ('sad', 'fine'); create domain cost as numeric(5, 2);
      create table thing (id int generated always as identity primary key, big bigint, f float8, r real, d numeric(30, 2),
        bare numeric, body text, pad char(3), u uuid, flag boolean, day date, at timestamptz, doc jsonb, raw bytea, mood mood,
        grid int[], words text[], span interval, ip inet, cost cost, twice int generated always as (id * 2) stored);
      create table reading (at timestamp primary key);
      select current_setting('server_version_num')::int >= 180000 as has_virtual \\gset
      \\if :has_virtual
        alter table reading add next int generated always as (1) virtual;
      \\endif

      insert into thing values (default, ${values}); insert into thing default values;
      insert into reading values ('2024-01-01 00:00:00.000001');
      alter database :DBNAME set datestyle = 'ISO, DMY'; alter database :DBNAME set timezone = 'Asia/Kolkata';
      alter database :DBNAME set bytea_output = 'escape';`);
    await inStep(
      `insert into thing values (default, ${values}); insert into reading values ('2024-01-01 00:00:00.000002')`,
    );
    expect(await grid.tables.thing.get(3)).to.deep.include({
      body: '\uFEFFa\n😀',
      words: ['a,b', 'NULL', null],
      bare: '0.12345678901234',
    });
    expect(notes).to.include('public.thing.span is interval, and becomes text');
    const [{ logsStored }] = await source.rows(
      `select current_setting('server_version_num')::int >= 180000 as "logsStored"`,
    );
    const unlogged = logsStored ? 'reading.next' : 'thing.twice';
    expect(notes).to.include(`public.${unlogged} is left out: PostgreSQL does not log this generated column`);
    expect((await grid.tables.thing.get(3)).twice).to.equal(logsStored ? 6 : undefined);
  });

  for (const facts of [undefined, ['sale', 'line']]) {
    it(`follows cascades, key changes, deferred constraints, TOAST and TRUNCATE, with facts ${facts?.join() ?? 'by default'}`, async () => {
      const { inStep } = await followed(SHOP, { facts });
      await inStep(
        `update customer set note = (select string_agg(md5(n::text), '') from generate_series(1, 9000) n) where id < 3`,
      );
      await inStep(`update customer set email = 'new' where id = 2; update customer set id = 1000 where id = 1`);
      await inStep(
        'update sale set id = id + 100 where id < 10; delete from sale where id = 15; delete from customer where id = 1000',
      );
      await inStep(`set constraints all deferred; insert into customer values (500, 'new', 501), (501, '3@x', 500);
        update customer set email = null where id in (2, 3)`);
      await inStep('insert into line values (10, 7); truncate line; insert into line values (10, 1), (11, 9)');
      await inStep('truncate customer cascade; insert into customer values (5); insert into sale values (10, 5)');
    });
  }

  it('follows a deferrable key, a unique index as the key, and partitions, and leaves the rest writable', async () => {
    const { inStep, notes, source } = await followed(`
      create table seat (no int primary key deferrable, who text); alter table seat replica identity full;
      create table tag (name text not null, n int); create unique index by_name on tag (name);
      alter table tag replica identity using index by_name;
      create table event (id int primary key, what text) partition by range (id);
      create table early (what text, id int not null); alter table event attach partition early for values from (0) to (10);
      create schema other; create table other.seat (id int primary key);
      create table log (line text); create table loose (id int not null unique);
      insert into seat select n, 'p' || n from generate_series(1, 5) n; insert into tag values ('a', 1);
      insert into event values (1, 'one'), (2, 'two'); insert into log values ('x'); insert into loose values (1)`);
    const paths = { other_seat: 'other.seat' };
    await inStep(`update seat set no = no + 1; update tag set name = 'b'; insert into other.seat values (1)`, paths);
    await source.rows('create table late partition of event for values from (10) to (20)');
    await inStep('update event set id = 11 where id = 1', paths);
    await inStep(`truncate event; insert into event values (3, 'three'); delete from log; delete from loose`, paths);
    expect(notes.join()).to.include('public.log is left out: it has no primary key');
    expect(notes.join()).to.include('ALTER TABLE public.loose REPLICA IDENTITY FULL');
  });

  it('shows a large transaction whole or not at all', async () => {
    const { inStep, grid, follower } = await followed(SHOP);
    const seen = new Set();
    let lagMs = 0;
    const writing = inStep('insert into line select 1, no from generate_series(3, 25002) no');
    await until('the rows', async () => {
      lagMs = Math.max(lagMs, follower.status.lagMs);
      return seen.add(await grid.tables.line.count()).has(25_040);
    });
    await writing;
    expect([...seen]).to.deep.equal([40, 25_040]);
    expect(lagMs).to.be.above(0);
  });

  it('catches up on, and copies again, more wide rows than one read can hold', async () => {
    const scene = await followed(`create table page (id int primary key, views int, body text);
      insert into page select id, 0, repeat('x', 3000000) from generate_series(1, 24) id`);
    const { source, grid } = scene;
    await scene.follower.close();
    await source.rows('update page set views = 1');
    await (scene.follower = await scene.start({ recopy: true })).caughtUp();
    expect(scene.follower.status).to.include({ changes: 24, copiedRows: 0 });
    await source.rows('alter table page alter views type int using views + 1');
    await scene.follower.caughtUp();
    expect(await grid.sql('select sum(views) as views from page')).to.deep.equal([{ views: 48 }]);
  });

  it('refuses other writers until the cut-over, which catches up and cleans the source', async () => {
    const { source, grid, follower } = await followed(SHOP);
    const { sale, customer } = grid.tables;
    const writes = [
      () => sale.update(1, { n: 1 }),
      () => customer.insert({ id: 900 }),
      () => grid.sql('delete from line'),
    ];
    for (const write of writes) expect((await failure(write())).code).to.equal('READ_ONLY');
    await source.rows('update sale set n = 7');
    await stopFollowing(source.url, grid);
    await follower.done;
    await expectEqualTables(source, grid);
    for (const write of writes) await write();
    const left =
      'select slot_name from pg_replication_slots where database = $1 union select pubname from pg_publication';
    expect(await source.rows(left, [source.name])).to.deep.equal([]);
    const again = keep(await follow(source.url, grid, { recopy: true }));
    expect((await failure(again.ready())).message).to.include('has rows that did not come from following');
  });

  it('reports lag, lets a second follower take over, and advances the slot of an idle database', async () => {
    const scene = await followed(SHOP);
    const { source, grid } = scene;
    const second = await scene.start();
    await until('the second to wait', () => second.status.phase === 'waiting');
    await scene.follower.close();
    scene.follower = second;
    await scene.inStep('update sale set n = n + 1');
    expect(second.status).to.include({ phase: 'following', copiedRows: 0, changes: 20, lagMs: 0 });

    await psql(port(), 'create table elsewhere as select generate_series(1, 10000)');
    const [{ end }] = await source.rows('select pg_current_wal_lsn() as end');
    const advanced = 'select from pg_replication_slots where database = $1 and confirmed_flush_lsn >= $2';
    await until('the slot to advance', async () => (await source.rows(advanced, [source.name, end])).length);

    await second.close();
    await source.rows('update customer set note = email');
    const report = await followReport(source.url, grid);
    expect(report).to.include({ slot: `firngrid_${source.name}`, isActive: false });
    expect(report.lagBytes).to.be.above(300 * 50);
  });

  it("fills a schema of the user's own, which may leave columns out or take them as text", async () => {
    const schema = defineSchema({ stay: fact({ columns: { id: t.int(), until: t.text() }, key: ['id'] }) });
    const script = `${SHOP} create table stay (id int primary key, secret text, until date not null)`;
    const scene = await followed(script, { schema, tables: ['stay'] });
    const { inStep, grid } = scene;
    await inStep(`insert into stay values (1, 'x', 'infinity')`);
    expect(await grid.tables.stay.find()).to.deep.equal([{ id: 1, until: 'infinity' }]);

    const stopping = failure(scene.follower.done);
    await grid.migrate(
      defineSchema({
        stay: fact({ columns: { id: t.int(), until: t.text(), secret: t.text().nullable() }, key: ['id'] }),
      }),
    );
    expect((await stopping).message).to.include("stay.secret was added to the cluster's schema");
    scene.follower = await scene.start({ recopy: true });
    await inStep();
  });

  it('says what a source lacks, and never the password', async () => {
    const source = await newSource(`${SHOP} create role guest login; grant select on customer to guest`);
    const grid = await newGrid(await schemaFromPostgres(source.url));
    const url = source.url.replace('analyst', 'guest:hunter2');
    const refusal = async (address, options) => {
      const error = await failure(keep(await follow(address, grid, options)).ready());
      expect(`${error.stack} ${error.cause?.stack}`).not.to.include('hunter2');
      return error.message;
    };
    expect(await refusal(url)).to.include('ALTER ROLE "guest" REPLICATION');
    await source.rows('alter role guest replication');
    expect(await refusal(url, { tables: ['sale'] })).to.include('GRANT SELECT ON public.sale');
    expect(await refusal(url, { tables: ['sael'] })).to.include('did you mean "sale"');
    expect(await refusal(url, { tables: ['customer'] })).to.include("have the tables' owner run CREATE PUBLICATION");
    expect(await refusal(`${url}x`)).to.include('does not exist');
    expect(await refusal(url.replace('hunter2', '1/hunter2'))).to.include('percent-encoded');
    await source.rows(`create publication firngrid_${source.name} for table customer`);
    await keep(await follow(url, grid, { tables: ['customer'] })).ready();

    const plain = await startPostgres();
    const message = await refusal(`postgres://analyst:hunter2@127.0.0.1:${plain.port}/postgres`).finally(plain.stop);
    expect(message).to.include('ALTER SYSTEM SET wal_level = logical');
  });
});
