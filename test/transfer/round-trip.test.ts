import { expect } from 'chai';
import { buildDataset, publishDataset } from '../../src/datasets/index.ts';
import { defineSchema, dimension, fact, type Grid, openGrid, t } from '../../src/index.ts';
import { exportFolder, importFolder } from '../../src/transfer/index.ts';
import { type Guarded, guardedCluster, PRIVATE, tokenFor } from '../access/fixture.ts';
import { expectRejection } from '../platform/rejection.ts';
import { scratchFolder, until } from '../support/processes.ts';
import { folderOf } from './files.ts';

const history = { keep: '1d' };
const tablesWith = (more) => ({
  team: dimension({
    columns: { id: t.int(), captainId: t.int(), ...more },
    key: ['id'],
    history,
    references: { captain: { to: 'player', by: ['captainId'] } },
  }),
  player: dimension({
    columns: { id: t.int(), email: t.text().nullable(), teamId: t.int() },
    key: ['id'],
    unique: { email: ['email'] },
    history,
    references: { team: { to: 'team', by: ['teamId'], inverse: 'players' } },
  }),
  goal: fact({
    columns: { id: t.id(), playerId: t.int(), endsAt: t.timestamp().nullable() },
    key: ['id'],
    partitionBy: ['playerId'],
    ttl: { column: 'endsAt' },
    references: { player: { to: 'player', by: ['playerId'], onDelete: 'cascade' } },
  }),
});
const earlier = defineSchema(tablesWith({ dropped: t.int().nullable(), title: t.text() }));
const later = defineSchema(tablesWith({ rank: t.int().default(3), name: t.text() }));
const migrated = async (grid: Grid): Promise<Grid> =>
  (await grid.migrate(later, { allowDrop: true, renames: { 'team.title': 'name' } })).grid;
const contentsOf = ({ tables }: Grid) =>
  Promise.all(Object.values(tables).map((table) => table.find({ orderBy: { id: 'asc' } })));

describe('an export of migrated tables on a cycle', () => {
  const folder = scratchFolder();
  let expected;
  before(async () => {
    const source = await openGrid({ schema: earlier, partitions: 2 });
    await source.transaction(async ({ tables }) => {
      await tables.team.insert({ id: 1, captainId: 1, dropped: 9, title: 'Owls' });
      await tables.player.insertMany(['a', null, null].map((email, at) => ({ id: at + 1, email, teamId: 1 })));
    });
    await source.tables.goal.insert({ id: 'first', playerId: 2 });
    const grid = await migrated(source);
    await exportFolder(grid, folder);
    expected = await contentsOf(grid).finally(() => source.close());
  });

  const targets = {
    'a new cluster': () => openGrid({ schema: later, nodes: 2, partitions: 4 }),
    'a migrated cluster': async () => migrated(await openGrid({ schema: earlier, partitions: 4 })),
  };
  for (const [name, open] of Object.entries(targets)) {
    it(`gives ${name} rows with constraints, history and expiry, as if they had been written`, async () => {
      const grid: Grid = await open();
      try {
        const { team, player, goal } = grid.tables;
        const changes = grid.changes({ tables: ['team'] })[Symbol.asyncIterator]();
        const change = changes.next();
        await team.count();
        await importFolder(grid, folder);
        expect(await contentsOf(grid)).to.eql(expected);
        expect(JSON.stringify((await change).value)).to.include('Owls');
        await changes.return();

        await expectRejection(player.update(2, { email: 'a' }), 'DUPLICATE_KEY');
        await expectRejection(goal.insert({ id: 'first', playerId: 3 }), 'DUPLICATE_KEY');
        await expectRejection(player.delete(1), 'STILL_REFERENCED');
        expect(await goal.get('first')).to.include({ playerId: 2 });

        await team.update(1, { name: 'Larks' });
        await importFolder(grid, folder, { replace: true });
        expect(await contentsOf(grid)).to.eql(expected);
        expect((await team.history(1)).map(({ row }) => row.name)).to.eql(['Owls', 'Larks', 'Owls']);

        await importFolder(grid, folderOf({ 'goal.csv': 'id,playerId\nfirst,3\n' }), { replace: true });
        expect(await goal.find()).to.eql([{ id: 'first', playerId: 3, endsAt: null }]);
      } finally {
        await grid.close();
      }
    });
  }

  it('is there after a migration and a restart', async () => {
    const dir = scratchFolder();
    const first = await openGrid({ schema: earlier, dir, partitions: 2 });
    await importFolder(first, folderOf({ 'team.csv': 'id,captainId,title\n1,1,Owls', 'player.csv': 'id,teamId\n1,1' }));
    await migrated(first).finally(() => first.close());
    const grid = await openGrid({ schema: later, dir });
    expect(await grid.tables.team.find().finally(() => grid.close())).to.eql([
      { id: 1, captainId: 1, rank: 3, name: 'Owls' },
    ]);
  });

  it('lets rows that were stored whole expire', async () => {
    const grid = await openGrid({ schema: later, partitions: 2 });
    const files = {
      'team.csv': 'id,captainId,name\n1,1,Owls',
      'player.csv': 'id,teamId\n1,1',
      'goal.csv': 'playerId,endsAt\n1,2001-01-01\n1,',
    };
    await importFolder(grid, folderOf(files));
    await until('the expiry', async () => (await grid.tables.goal.count()) === 1).finally(() => grid.close());
  });
});

describe('an import into a published table', () => {
  it('stores nothing in the others, and fails as a dry run too', async () => {
    const list = () => dimension({ columns: { id: t.int() }, key: ['id'] });
    const [grid, location] = [
      await openGrid({ schema: defineSchema({ a: list(), b: list() }), partitions: 2 }),
      scratchFolder(),
    ];
    try {
      await buildDataset(folderOf({ 'b.csv': 'id\n1' }), location, {
        schema: defineSchema({ b: list() }),
        partitions: 2,
        name: 'b',
      });
      await publishDataset(grid, location);
      const folder = folderOf({ 'a.csv': 'id\n2', 'b.csv': 'id\n2' });
      for (const dryRun of [true, false])
        await expectRejection(importFolder(grid, folder, { dryRun }), 'READ_ONLY', /Nothing was stored/);
      expect(await grid.tables.a.count()).to.equal(0);
    } finally {
      await grid.close();
    }
  });
});

describe('files and a token without admin', () => {
  let cluster: Guarded;
  before(async () => (cluster = await guardedCluster(1)));
  after(() => cluster.close());

  it('go out and into empty tables', async () => {
    const grid = await cluster.open(tokenFor({ write: ['basket', 'item'] }));
    const files = { 'basket.csv': 'id,endsAt\n1,2999-01-01T00:00:00.000Z\n', 'item.csv': 'basketId,no\n1,1\n' };
    const folder = scratchFolder();
    await importFolder(grid, folderOf(files));
    await expectRejection(exportFolder(grid, folder), 'UNAUTHORIZED');
    expect((await exportFolder(grid, folder, { tables: ['basket', 'item'] })).rows).to.eql({ basket: 1, item: 1 });
  });

  it('are checked against unique values, and against no table that it may not read', async () => {
    const manager = await cluster.open(tokenFor({ write: ['customer'], read: ['region'] }));
    const taken = folderOf({ 'customer.csv': `id,email,regionId\n2,${PRIVATE},1\n` });
    await expectRejection(importFolder(manager, taken), 'DUPLICATE_KEY', /line 2.*Nothing was stored/);
    const clerk = await cluster.open(tokenFor({ write: ['sale'] }));
    const sales = folderOf({ 'sale.csv': 'id,customerId\n2,1\n' });
    await expectRejection(importFolder(clerk, sales), 'UNAUTHORIZED', /customer.*Nothing was stored/);
  });

  it('are not stored in part if it may write only some of their tables', async () => {
    const grid = await cluster.open(tokenFor({ write: ['region'], read: ['customer'] }));
    const files = { 'region.csv': 'id,name\n2,south\n', 'customer.csv': 'id,email,regionId\n2,b,2\n' };
    await expectRejection(importFolder(grid, folderOf(files)), 'UNAUTHORIZED', /customer.*Nothing was stored/);
    expect(await grid.tables.region.count()).to.equal(1);
  });
});
