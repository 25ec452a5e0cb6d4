import { expect } from 'chai';
import fc from 'fast-check';
import { partitionOf } from '../../src/wire/hash.ts';
import { ASK, MUTATE } from '../../src/wire/requests.ts';
import { TRANSACT } from '../../src/wire/transactions.ts';
import { expectRejection } from '../platform/rejection.ts';
import { type Guarded, guardedCluster, positionOf, PRIVATE, tokenFor } from './fixture.ts';
import { rawClient } from './raw-client.ts';

const [REGION, CUSTOMER, SALE] = ['region', 'customer', 'sale'].map(positionOf);
const homeOf = (id: number) => partitionOf([id], [0], 8);
const partOf = (...changes: unknown[]) => [changes, [], [], []];

describe("a token's holder", () => {
  let cluster: Guarded;
  const clerk = tokenFor({ name: 'clerk', write: ['sale', 'line'] });
  const manager = tokenFor({ name: 'manager', write: ['region', 'customer', 'card'] });

  before(async () => (cluster = await guardedCluster(1)));
  after(() => cluster.close());

  it("is not given another's receipt, and cannot have its writes dropped", async () => {
    const [victim, other] = await Promise.all([manager, clerk].map((token) => rawClient(cluster.url, token)));
    await victim.write(homeOf(2), [MUTATE.insert, [[REGION, [[2, PRIVATE]]]], true]);
    const sale = [MUTATE.upsert, SALE, [2, 1, 0], []];
    expect(await other.write(homeOf(2), sale)).to.deep.equal([1, [[SALE, [[2, 1, 0]]]]]);
    other.send([ASK.write, 99, 1000, homeOf(2), sale], 1000);
    await other.answerTo(99);
    expect(await victim.write(homeOf(2), [MUTATE.delete, REGION, { key: [2] }])).to.equal(1);
  });

  it('has idempotency keys of its own, which outlast a token', async () => {
    const run = async (token: string, result: string) =>
      (await cluster.open(token)).transaction(async () => result, { idempotencyKey: 'shared' });
    expect(await run(manager, PRIVATE)).to.equal(PRIVATE);
    expect(await run(clerk, 'own')).to.equal('own');
    expect(await run(tokenFor({ name: 'manager', write: ['region'] }), 'again')).to.equal(PRIVATE);
    expect(await run(tokenFor({ write: ['sale'] }), 'nameless')).to.equal('nameless');
    expect(await run(tokenFor({ write: ['sale', 'sale'], expiresIn: '2h' }), 'again')).to.equal('nameless');
    expect(await run(tokenFor({ write: ['line'] }), 'other rights')).to.equal('other rights');

    const [first, second] = await Promise.all(
      [manager, clerk].map((token) => rawClient(cluster.url, token, { client: 'keyed' })),
    );
    await first.write(homeOf(3), [MUTATE.upsert, REGION, [3, PRIVATE], []], 'key');
    expect(await second.write(homeOf(3), [MUTATE.upsert, SALE, [3, 1, 0], []], 'key')).to.deep.equal([
      1,
      [[SALE, [[3, 1, 0]]]],
    ]);
  });

  it('commits a transaction over several partitions once under an idempotency key', async () => {
    const grid = await cluster.open(clerk);
    for (let repeat = 0; repeat < 2; repeat++) {
      const work = grid.transaction(
        async ({ tables }) => {
          for (let id = 30; id < 36; id++)
            await tables.sale.upsert({ id, customerId: 1, total: 1 }, { update: { total: { increment: 1 } } });
          return repeat;
        },
        { idempotencyKey: 'wide' },
      );
      expect(await work).to.equal(0);
    }
    expect((await grid.tables.sale.getMany([30, 31, 32, 33, 34, 35])).map((sale) => sale?.total)).to.deep.equal([
      1, 1, 1, 1, 1, 1,
    ]);
  });

  it("can neither commit nor abort another's transaction", async () => {
    const [victim, other] = await Promise.all(
      [manager, clerk].map((token) => rawClient(cluster.url, token, { client: 'steps' })),
    );
    const home = homeOf(4);
    const stamp = await victim.write(home, [TRANSACT.prepare, 'id', home, partOf([REGION, [[4, 'west']], []])]);
    const commit = [TRANSACT.commit, 'id', [], stamp, null, null, null];
    await expectRejection(other.write(home, commit), 'CONFLICT');
    await other.write(home, [TRANSACT.abort, 'id']);
    await victim.write(home, commit);
    expect(await cluster.grid.tables.region.get(4)).to.deep.equal({ id: 4, name: 'west' });
  });

  it('cannot orphan rows that it may not write by leaving out a step', async () => {
    const client = await rawClient(cluster.url, manager, { client: 'hasty' });
    const prepare = [TRANSACT.prepare, 'hasty', homeOf(1), partOf([CUSTOMER, [], [[1]]]), 0, false];
    await expectRejection(client.write(homeOf(1), prepare), 'STILL_REFERENCED');
    expect((await cluster.grid.tables.sale.get(1, { with: { customer: true } }))!.customer.id).to.equal(1);
  });

  it('deletes a row that only tables which it may write refer to, with its cascade', async () => {
    const { customer, card } = (await cluster.open(manager)).tables;
    await customer.insert({ id: 5, email: 'five', regionId: 1 });
    await card.insertMany(Array.from({ length: 12 }, (_, id) => ({ id, customerId: 5 })));
    expect(await customer.delete(5)).to.equal(true);
    expect([await card.count(), await customer.getBy('email', 'five')]).to.deep.equal([0, undefined]);
  });

  it('is told the key of a row that blocks a delete only if it may read that row', async () => {
    const hidden = await expectRejection((await cluster.open(clerk)).tables.sale.delete(1), 'STILL_REFERENCED');
    expect(hidden.message).not.to.include(PRIVATE);
    const client = await rawClient(cluster.url, clerk, { client: 'orphaning' });
    const part = partOf([SALE, [], [[1]]], [positionOf('line'), [], [[1, 1]]]);
    const inStep = await expectRejection(
      client.write(homeOf(1), [TRANSACT.commit, 'x', [], 0, part, null, null]),
      'STILL_REFERENCED',
    );
    expect(inStep.message).not.to.include(PRIVATE);
    const reader = await cluster.open(tokenFor({ write: ['sale', 'line'], read: ['note'] }));
    await expectRejection(reader.tables.sale.delete(1), 'STILL_REFERENCED', new RegExp(PRIVATE));
  });

  it('shares no live view with one who may see it', async () => {
    const query = { with: { customer: true } } as const;
    await cluster.keep(cluster.grid.tables.sale.watch(query, () => {})).ready;
    const live = (await cluster.open(clerk)).tables.sale.watch(query, () => expect.fail('it was given rows'));
    await expectRejection(live.ready, 'UNAUTHORIZED', /customer/);
  });

  it('cannot pass for a node, whatever its rights', async () => {
    const [from, to] = [
      ['a', 1],
      ['b', 1],
    ];
    const hello = { role: 'peer', cluster: 'any', from, to };
    await expectRejection(rawClient(cluster.url, tokenFor({ admin: ['*'] }), hello), 'UNAUTHORIZED', /secret itself/);
  });

  it('changes nothing by writing a table or a kind in some other way', async () => {
    const client = await rawClient(cluster.url, clerk, { client: 'odd' });
    const row = [1, 'changed'];
    const disguised = fc.constantFrom<unknown>(
      String(REGION),
      [REGION],
      BigInt(REGION),
      -0,
      REGION + 0.5,
      null,
      false,
      '',
      {},
    );
    const listed = (items: unknown[]) =>
      fc.constantFrom<unknown>(
        items,
        Object.assign({}, items),
        Object.assign({ length: items.length }, items),
        new Set(items),
      );
    const mutations = fc.oneof(disguised, fc.constant(REGION)).chain((table) =>
      fc.oneof(
        listed([[table, [row]]]).map((batches) => [MUTATE.insert, batches, true]),
        listed([table, [row]]).map((batch) => [MUTATE.put, batch, [], true]),
        listed([MUTATE.upsert, table, row, [[1, 'set', 'changed']]]),
        fc.constant([String(MUTATE.update), table, { key: [1] }, [[1, 'set', 'changed']], true]),
        listed([[table, [row], []]])
          .chain((changes) => listed([changes, [], [], []]))
          .chain((part) => listed([TRANSACT.commit, 'odd', [], 0, part, null, null])),
      ),
    );
    for (const mutation of fc.sample(mutations, { seed: 12, numRuns: 300 })) {
      const error = await client.write(homeOf(1), mutation).then(
        () => undefined,
        (cause: { code: string }) => cause,
      );
      expect(error?.code).to.be.oneOf(['UNAUTHORIZED', 'INVALID_QUERY', 'INVALID_ROW']);
    }
    expect(await cluster.grid.tables.region.get(1)).to.deep.equal({ id: 1, name: 'north' });
  });
});
