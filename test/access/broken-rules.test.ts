import { expect } from 'chai';
import fc from 'fast-check';
import { GridError } from '../../src/base/errors.ts';
import { connect, defineSchema, fact, t } from '../../src/index.ts';
import { buildModel } from '../../src/schema/build-model.ts';
import { pickCells } from '../../src/schema/cell.ts';
import { partitionOf } from '../../src/wire/hash.ts';
import { TRANSACT } from '../../src/wire/transactions.ts';
import { until } from '../support/processes.ts';
import { type Guarded, guardedCluster, positionOf, SECRET, tables, tokenFor } from './fixture.ts';
import { rawClient } from './raw-client.ts';

const IDS = [1, 2, 3, 4];
const schema = defineSchema({
  ...tables,
  visit: fact({
    columns: { id: t.int(), customerId: t.int() },
    key: ['id'],
    partitionBy: ['customerId'],
    references: { customer: { to: 'customer', by: ['customerId'], inverse: 'visits' } },
  }),
  page: fact({
    columns: { id: t.int(), visitId: t.int(), customerId: t.int() },
    key: ['id'],
    partitionBy: ['customerId'],
    references: { visit: { to: 'visit', by: ['visitId'], inverse: 'pages' } },
  }),
});

describe('a writer that breaks the unique constraints and references of its own tables', () => {
  let cluster: Guarded;

  before(async () => {
    cluster = await guardedCluster(1);
    await cluster.grid.migrate(schema);
  });
  after(() => cluster.close());

  /** Each stores or deletes one row, entries too, with nothing else that a client would do for it. */
  async function writeCarelessly() {
    const client = await rawClient(cluster.url, tokenFor({ write: ['*'] }));
    const model = buildModel(client.map.schema!);
    const names = /^(region|customer|customer\.unique\.email|sale|line|visit|visit\.key|page|page\.key)$/;
    const cells = fc.array(fc.constantFrom(...IDS), { minLength: 3, maxLength: 3 });
    const steps = fc.tuple(fc.constantFrom(...model.stored.filter(({ name }) => names.test(name))), cells, fc.nat(3));
    let count = 0;
    for (const [table, values, choice] of fc.sample(steps, { seed: 1, numRuns: 150 })) {
      const row = table.columns.map(({ type }, at) => (type.kind === 'text' ? String(values[at]) : values[at]));
      const change = choice === 0 ? [table.index, [], [pickCells(row, table.key)]] : [table.index, [row], []];
      const provided = table.references
        .filter(({ to }) => to.kind === 'dimension')
        .map(({ to, columns }) => [to.index, [pickCells(row, columns)]]);
      const [id, home] = [`step ${count++}`, partitionOf(row, table.partitionBy, 8)];
      try {
        const prepare = [TRANSACT.prepare, id, home, [[change], [], provided, []], model.version];
        await client.write(home, [TRANSACT.commit, id, [], await client.write(home, prepare), null, null, null]);
      } catch (error) {
        expect((error as GridError).code).to.be.oneOf(['MISSING_REFERENCE', 'STILL_REFERENCED']);
      }
    }
  }

  /** A join that meets a missing row waits for it, so any of these may fail. */
  async function useEverything(reads?: 'analytics') {
    const { tables: own } = cluster.keep(await connect(cluster.url, { schema, token: SECRET, reads }));
    const { region, customer, sale, visit, page } = own;
    const joined = { with: { customer: { with: { region: true } } } } as const;
    const soon = { timeoutMs: 150 };
    const results = await Promise.allSettled([
      sale.find({ ...joined, ...soon }),
      sale.aggregate({ groupBy: { name: 'customer.region.name' }, select: { n: { count: true } }, ...soon }),
      customer.find({ with: { region: true, sales: true, visits: { with: { pages: true } } }, ...soon }),
      page.find({ with: { visit: joined }, ...soon }),
      ...IDS.flatMap((id) => [
        sale.get(id, { ...joined, ...soon }),
        page.get(id, { with: { visit: joined }, ...soon }),
        customer.getBy('email', String(id), soon),
        sale.update(id, { total: { increment: 1 } }, soon),
        visit.update(id, { customerId: 1 }, soon),
        region.delete(id, soon),
      ]),
    ]);
    const errors = results.flatMap((result) => (result.status === 'rejected' ? [result.reason] : []));
    for (const error of errors) expect(error).to.be.instanceOf(GridError);
  }

  it('leaves no copy of a row that it deletes', async () => {
    const { region, customer, sale } = cluster.grid.tables;
    const nameOf = async () =>
      (await sale.get(1, { with: { customer: { with: { region: true } } } }))!.customer.region.name;
    expect(await nameOf()).to.equal('north');
    const client = await rawClient(cluster.url, tokenFor({ write: ['region', 'customer'] }));
    const [home, part] = [partitionOf([1], [0], 8), [[[positionOf('region'), [], [[1]]]], [], [], []]];
    const stamp = await client.write(home, [TRANSACT.prepare, 'id', home, part, client.map.schema!.layout!.version]);
    await client.write(home, [TRANSACT.commit, 'id', [], stamp, null, null, null]);
    expect([await region.count(), await customer.count()]).to.deep.equal([0, 1]);
    await region.insert({ id: 1, name: 'south' });
    expect(await nameOf()).to.equal('south');
  });

  it('stops no node and no other table, and storing the missing rows mends the joins', async () => {
    await writeCarelessly();
    await useEverything();
    const live = cluster.keep(cluster.grid.tables.sale.watch({ with: { customer: true } }, () => {}));
    await cluster.serve();
    await cluster.serve({ role: 'analytics' });
    const [{ node }] = cluster.nodes;
    await until('the new node to lead', () => node.keeper.map.partitions.some(({ leader }) => leader !== node.id));
    await useEverything();
    await useEverything('analytics');
    const { region, customer, basket } = cluster.grid.tables;
    await basket.insertMany(Array.from({ length: 40 }, (_, id) => ({ id, endsAt: new Date(4e12) })));
    expect(await basket.count()).to.equal(40);

    await region.putMany(IDS.map((id) => ({ id, name: 'mended' })));
    for (const id of IDS) await customer.put({ id, email: `mended ${id}`, regionId: id });
    await live.ready;
    await until('health', async () => (await cluster.grid.status()).healthy);
    const sales = await cluster.grid.tables.sale.find({ with: { customer: true } });
    expect(sales.map((sale) => sale.customer.email)).to.deep.equal(sales.map((sale) => `mended ${sale.customerId}`));
  });
});
