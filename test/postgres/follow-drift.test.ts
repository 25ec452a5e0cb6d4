import { expect } from 'chai';
import { schemaFromJSON } from '../../src/index.ts';
import { follow, schemaFromPostgres } from '../../src/transfer/follow/index.ts';
import { until } from '../support/processes.ts';
import { failure, SHOP, useFollowing } from './following.ts';
import { expectEqualTables } from './source.ts';

describe('following a source that changes its slot or schema', () => {
  const { keep, newGrid, followed } = useFollowing();

  it('stops at a lost slot, or one that another grid has used, and copies again only if allowed', async () => {
    const scene = await followed(SHOP);
    const { source } = scene;
    const slot = `pg_replication_slots where slot_name = 'firngrid_${source.name}'`;
    const closed = async (follower) => {
      await follower.close();
      await until('the slot', async () => (await source.rows(`select from ${slot} and not active`)).length);
    };
    await closed(scene.follower);
    await source.rows(`select pg_drop_replication_slot(slot_name) from ${slot}; delete from sale where id < 5`);
    expect((await failure((await scene.start()).done)).message).to.match(/is gone.*--recopy/);
    scene.follower = await scene.start({ recopy: true });
    await scene.inStep();
    await closed(scene.follower);

    const empty = await newGrid(scene.grid.schema);
    const other = keep(await follow(source.url, empty));
    await other.caughtUp();
    await expectEqualTables(source, empty);
    await closed(other);
    expect((await failure((await scene.start()).done)).message).to.include("has moved past the grid's position");
  });

  it('follows added columns and enum values, renames and new nulls, also from behind', async () => {
    const scene = await followed(`${SHOP} create type mood as enum ('sad'); alter table sale add mood mood`);
    await scene.inStep(
      `alter table sale add tax numeric(4, 2) not null default 1.5; insert into sale values (50, 1, 0)`,
    );
    await scene.source.rows(`alter type mood add value 'fine'`);
    await scene.inStep(`update sale set mood = 'fine' where id = 50`);
    await scene.follower.close();
    for (const statement of [
      'insert into sale values (51, 1, 3)',
      'alter table sale rename n to amount',
      `alter table sale add n text default 'new'`,
      'alter table sale alter tax drop not null',
      'alter table line rename to item',
      `insert into sale values (52, 2, 4, null, null); insert into item values (52, 1)`,
    ])
      await scene.source.rows(statement);
    expect((await failure((await scene.start()).done)).message).to.include('former column name sale.n');
    const { tables: held, format } = (await scene.connect()).schema.toJSON();
    const added = { name: 'n', type: 'text', nullable: true, default: 'new' };
    const reused = held.map((table) =>
      table.name === 'sale' ? { ...table, columns: [...table.columns, added] } : table,
    );
    await scene.grid.migrate(schemaFromJSON({ format, tables: reused }), { allowDrop: true });
    scene.follower = await scene.start();
    const { tables } = await scene.inStep();
    expect(await tables.sale.get(51)).to.include({ amount: 3, n: 'new', tax: '1.50' });
    expect(await tables.item.count()).to.equal(41);
  });

  it('goes on past a dropped column once the cluster has dropped it too', async () => {
    const scene = await followed(SHOP);
    await scene.follower.close();
    await scene.source.rows('update sale set n = 1; alter table sale drop n; insert into sale values (50, 1)');
    await scene.grid.migrate(await schemaFromPostgres(scene.source.url), { allowDrop: true });
    scene.follower = await scene.start();
    await scene.inStep('update sale set customer_id = 2');
  });

  it('tells a rewrite that changes the values of an added column from one that does not', async () => {
    const { source, follower, inStep } = await followed(
      `${SHOP} alter table sale add a int default 1; alter table line add b int default 1`,
    );
    await inStep('vacuum full sale');
    const stopping = failure(follower.done);
    await source.rows('alter table line alter b type int using b + 1');
    expect((await stopping).message).to.include('public.line.b was altered in a way that wrote every row anew');
  });

  it('applies nothing on top of a change that the log does not tell', async () => {
    const { source, follower, inStep, grid } = await followed(SHOP);
    await inStep('update sale set n = 1');
    const stopping = failure(follower.done);
    await source.rows(`alter publication firngrid_${source.name} drop table line`);
    await source.rows('update sale set n = 2; delete from line');
    await stopping;
    expect(await grid.tables.sale.count({ where: { n: 1 } })).to.equal(20);
  });

  const PARTS = `create table e (id int primary key) partition by list (id);
    create table e1 partition of e for values in (1); create table e2 partition of e for values in (2);`;
  for (const [change, message] of [
    ['alter table sale drop n', 'sale has a column n that public.sale at the source has not'],
    ['alter table sale alter n type int using n + 1', 'public.sale.n was altered in a way that wrote every row anew'],
    ['alter table sale add r float8 default random()', 'public.sale.r was added in a way that wrote every row anew'],
    ['alter table sale drop n, add n int', 'was replaced by another column of that name'],
    [
      `alter table sale drop constraint sale_customer_id_fkey; insert into sale values (0, 999)`,
      "breaks a rule of the cluster's",
    ],
    ['drop table line', 'the table public.line was dropped'],
    ['truncate e1', 'only some partitions of public.e were truncated'],
    ['alter table e detach partition e1', 'the partition public.e1 was dropped or detached'],
    [
      'create table e3 (id int primary key); insert into e3 values (3); alter table e attach partition e3 default',
      'was attached with rows',
    ],
    ['alter publication SLOT drop table line', 'lacks public.line'],
    [
      'alter publication SLOT drop table line; delete from line; alter publication SLOT add table line',
      'the publication was changed',
    ],
    [
      `alter publication SLOT set (publish = 'insert'); delete from line;
        alter publication SLOT set (publish = 'insert, update, delete, truncate')`,
      'the publication was changed at the source',
    ],
    [
      'alter table e detach partition e1; insert into e1 values (1); alter table e attach partition e1 for values in (1)',
      'the attachment of a partition was changed',
    ],
    [`insert into stay values (1, 'infinity')`, 'stay 1 at the source: the grid cannot hold its until'],
  ]) {
    it(`stops, saying: ${message}`, async () => {
      const { source, follower } = await followed(
        `${SHOP} ${PARTS} create table stay (id int primary key, until date)`,
      );
      const stopping = failure(follower.done);
      await source.rows(change.replaceAll('SLOT', `firngrid_${source.name}`));
      expect((await stopping).message).to.include(message);
    });
  }
});
