import { expect } from 'chai';
import { connect, defineSchema, dimension, fact, t } from '../../src/index.ts';
import { ASK } from '../../src/wire/requests.ts';
import { expectRejection } from '../platform/rejection.ts';
import { type Guarded, guardedCluster, positionOf, PRIVATE, tables, tokenFor } from './fixture.ts';
import { rawClient } from './raw-client.ts';

describe("a table's admin", () => {
  let cluster: Guarded;

  before(async () => (cluster = await guardedCluster(1)));
  after(() => cluster.close());

  async function migrate(admin: string[], changed: object, options?: object) {
    const grid = cluster.keep(await connect(cluster.url, { token: tokenFor({ admin }) }));
    const kept = Object.entries({ ...tables, ...changed }).filter(([, table]) => table !== undefined);
    return grid.migrate(defineSchema(Object.fromEntries(kept) as typeof tables), options);
  }

  it('changes no other table, nor what becomes of its rows', async () => {
    const refused = (table: string, call: Promise<unknown>) =>
      expectRejection(call, 'UNAUTHORIZED', new RegExp(`right on ${table}$`));
    const region = dimension({ columns: { id: t.int(), name: t.text(), more: t.int().nullable() }, key: ['id'] });
    await refused('region', migrate(['sale'], { region }));
    await refused('note', migrate(['sale'], { note: undefined }, { allowDrop: true }));
    await refused('note', migrate(['memo'], { note: undefined, memo: tables.note }, { renames: { note: 'memo' } }));
    const probe = fact({ columns: { id: t.int() }, key: ['id'], references: { to: { to: 'customer', by: ['id'] } } });
    await refused('customer', migrate(['probe'], { probe }));
    const sale = fact({
      columns: { id: t.int(), customerId: t.int(), total: t.int().default(0), endsAt: t.timestamp().defaultNow() },
      key: ['id'],
      references: { customer: { to: 'customer', by: ['customerId'], inverse: 'sales' } },
      ttl: { column: 'endsAt' },
    });
    await refused('line', migrate(['sale'], { sale }));
    const client = await rawClient(cluster.url, tokenFor({ admin: ['sale'] }));
    const survey = { kind: 'survey', version: 0, table: positionOf('note'), from: null };
    await expectRejection(client.ask(ASK.migrate, 0, survey), 'UNAUTHORIZED');
  });

  it('cannot put its own table in the place of an equal one', async () => {
    const { region } = tables;
    await migrate(['twin'], { twin: region });
    const options = { renames: { twin: 'region' }, allowDrop: true };
    await expectRejection(migrate(['twin'], {}, options), 'UNAUTHORIZED', /right on region$/);
    await migrate(['twin'], {}, { allowDrop: true });
  });

  it('cannot have rows that expire take along those of another table', async () => {
    const sale = fact({
      columns: { id: t.int(), customerId: t.int(), total: t.int().default(0) },
      key: ['id'],
      references: { customer: { to: 'customer', by: ['customerId'], inverse: 'sales', onDelete: 'cascade' } },
    });
    await expectRejection(migrate(['sale', 'customer'], { sale }), 'UNAUTHORIZED', /write right on line$/);
  });

  it("cannot shorten another table's history", async () => {
    const client = await rawClient(cluster.url, tokenFor({ admin: ['sale'] }));
    const { layout } = client.map.schema!;
    const shorterHistory = [{ until: Date.now() * 1000, keepMs: 0 }];
    const past = { ...layout, tables: layout!.tables.map((table) => ({ ...table, shorterHistory })) };
    const schema = { ...client.map.schema, layout: past };
    const begin = { kind: 'begin', version: layout!.version, id: 'past', schema, renames: {}, allowDrop: false };
    await expectRejection(client.ask(ASK.migrate, 0, begin), 'UNAUTHORIZED', /every table/);
  });

  it('is told which row stopped its migration, and others are not', async () => {
    const note = fact({
      columns: { saleId: t.int(), text: t.text() },
      key: ['saleId', 'text'],
      references: { sale: { to: 'sale', by: ['saleId'], inverse: 'notes' } },
      checks: { late: { saleId: { gt: 1 } } },
    });
    await expectRejection(migrate(['note'], { note }), 'CHECK_FAILED', new RegExp(PRIVATE));
    const mapsFor = async (read: string[]) => {
      const client = await rawClient(cluster.url, tokenFor({ read }));
      return [client.map, await client.ask(ASK.map)].map((map) => JSON.stringify(map).includes(PRIVATE));
    };
    expect([await mapsFor(['sale']), await mapsFor(['*'])]).to.deep.equal([
      [false, false],
      [true, true],
    ]);
  });

  it('leaves a right on a name that it changes in force, until another table takes the name', async () => {
    const reader = async () => cluster.keep(await connect(cluster.url, { token: tokenFor({ read: ['note'] }) }));
    await migrate(
      ['note', 'memo', 'sale', 'line'],
      { note: undefined, memo: tables.note },
      { renames: { note: 'memo' } },
    );
    expect(await (await reader()).tables.memo.count()).to.equal(1);
    await migrate(
      ['note'],
      { memo: tables.note, note: fact({ columns: { id: t.int() }, key: ['id'] }) },
      { allowDrop: true },
    );
    await expectRejection((await reader()).tables.memo.count(), 'UNAUTHORIZED', /memo/);
  });
});
