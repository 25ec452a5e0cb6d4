import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'chai';
import { GridError } from '../../src/index.ts';
import { until } from '../support/processes.ts';
import { failure, hooks, openShop, PRODUCTS, range, USERS } from './fixture.ts';

const ORDERS = 1500;
const add = (left, right) => left + right;

describe('jobs', () => {
  const orders = range(ORDERS).map((id) => ({
    userId: id % USERS,
    id,
    lines: range(1 + (id % 3)).map((no) => ({ no, productId: (id * 7 + no) % PRODUCTS, qty: 1 + (id % 5) })),
  }));
  const lines = orders.flatMap(({ userId, id, lines }) => lines.map((line) => ({ userId, orderId: id, ...line })));
  const totalOf = (some) => some.reduce((sum, { qty }) => sum + qty, 0);
  let grid;
  const run = (parts, ...rest) => {
    Object.assign(hooks, { reduce: add, where: {} }, parts);
    return grid.module().jobs.overLines(...rest);
  };
  const byCountry = { map: ({ product, qty }, factor) => [[product.country.name, qty * factor]] };

  before(async () => {
    grid = await openShop({ partitions: 16, analytics: 2 });
    await grid.tables.order.insertMany(orders);
    await grid.analytics.catchUp();
  });
  after(() => grid.close());

  for (const reads of ['serving', 'analytics']) {
    it(`maps each joined row once on ${reads} nodes, and reports its progress`, async () => {
      const progress = [];
      const results = await run(byCountry, 2, { reads, onProgress: (each) => progress.push(each) });
      expect(results).to.eql([
        { key: 'Norway', value: 2 * totalOf(lines.filter(({ productId }) => productId % 2 === 1)) },
        { key: 'Perú', value: 2 * totalOf(lines.filter(({ productId }) => productId % 2 === 0)) },
      ]);
      expect(progress.length).to.be.above(2);
      expect(progress.at(-1)).to.eql({ partitionsDone: 16, partitions: 16, rows: lines.length, attempt: 1 });
    });

    it(`shows one moment on ${reads} nodes while facts and dimensions change`, async () => {
      const [first, last] = [lines[0], lines.at(-1)].map(({ userId, orderId, no }) => ({ userId, orderId, no }));
      let [isWriting, writes] = [true, 0];
      const writing = (async () => {
        for (; isWriting || writes % 2 === 1; writes++) {
          const step = writes % 2 === 0 ? -1 : 1;
          await grid.transaction(async ({ tables }) => {
            await tables.line.update(first, { qty: { decrement: step } });
            await tables.line.update(last, { qty: { increment: step } });
            await tables.country.update('NO', { name: step < 0 ? 'Norge' : 'Norway' });
          });
        }
      })();
      const results = await run(byCountry, 1, { reads }).finally(() => (isWriting = false));
      await writing;
      await grid.analytics.catchUp();
      expect(writes).to.be.above(1);
      expect([results.length, results[0].value + results[1].value]).to.eql([2, totalOf(lines)]);
    });
  }

  it('filters, and keeps keys of different kinds apart and in order', async () => {
    const keys = [false, 1, 2, 1n, '1', '[', 'é', new Date(1), null, [], [1], [1, 'a'], ['1'], [new Date(1), null]];
    const map = () => keys.toReversed().map((key) => [structuredClone(key), 1]);
    const value = lines.filter(({ userId, qty }) => userId === 3 && qty > 4).length;
    expect(await run({ map, where: { userId: 3, qty: { gt: 4 } } })).to.eql(keys.map((key) => ({ key, value })));
    expect(await run({ map, where: { qty: 0 } })).to.eql([]);
  });

  it('reduces many keys along the way', async () => {
    const map = ({ orderId, no }) => range(8).map((at) => [(orderId * 131 + no * 17 + at * 257) % 3000, 1]);
    const expected = new Map();
    for (const [key] of lines.flatMap(map)) expected.set(key, (expected.get(key) ?? 0) + 1);
    expect(new Map((await run({ map })).map(({ key, value }) => [key, value]))).to.eql(expected);
  });

  it('writes its results to a table', async () => {
    const results = await run(byCountry, 1, { into: 'tally', reads: 'analytics' });
    expect(await grid.tables.tally.find())
      .to.eql(results)
      .and.have.length(2);
    await failure(run(byCountry, 1, { into: 'nowhere' }), 'INVALID_QUERY', 'no table "nowhere"');
    await failure(run(byCountry, 1, { into: 'shift' }), 'INVALID_ROW');
  });

  it('stops at the nodes when it is cancelled, and writes nothing', async () => {
    await grid.tables.tally.deleteMany({ where: {} });
    const controller = new AbortController();
    let mapped = 0;
    const map = () => {
      if (++mapped === 5) controller.abort(new Error('enough'));
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 3);
      return [['rows', 1]];
    };
    await failure(run({ map }, undefined, { signal: controller.signal, into: 'tally' }), 'UNAVAILABLE', 'enough');
    await until('the nodes to stop', async () => {
      const before = mapped;
      await sleep(30);
      return mapped === before;
    });
    expect(mapped).to.be.below(lines.length / USERS / 2);
    expect(await grid.tables.tally.count()).to.equal(0);
  });

  it('stops a function that never returns', async () => {
    const map = () => {
      for (;;) hooks.where = {};
    };
    await using own = await openShop({ nodes: 1 });
    await own.tables.order.insert({ userId: 1, id: 1, lines: [{ no: 1, productId: 1, qty: 1 }] });
    Object.assign(hooks, { map, where: {} });
    await failure(own.module().jobs.overLines(), 'LIMIT_EXCEEDED', 'job overLines: it ran for more than');
  });

  it('says what its code did wrong', async () => {
    const one = () => [['key', 1]];
    const fail = (error) => () => {
      throw error;
    };
    await failure(run({ map: fail(new RangeError('no luck')) }), 'JOB_FAILED', 'job overLines: RangeError: no luck');
    await failure(run({ map: one, reduce: fail(new GridError('CONFLICT', 'mine')) }), 'JOB_FAILED', 'mine');
    await failure(run({ map: () => ['key', 1] }), 'JOB_FAILED', '[key, value] pairs');
    await failure(run({ map: () => {} }), 'JOB_FAILED', '[key, value] pairs');
    await failure(run({ map: () => [[{}, 1]] }), 'JOB_FAILED', 'a key must be');
    await failure(run({ map: () => Promise.reject(new Error('late')) }), 'INVALID_QUERY', 'promise');
    await failure(run({ map: one, reduce: () => new Set() }), 'INVALID_QUERY', 'not plain data');
    await failure(run({ map: one, where: { qtty: 1 } }), 'INVALID_QUERY', 'qtty');
    await failure(run({ map: one, where: { product: { lines: { some: {} } } } }), 'INVALID_QUERY', 'any node');
    const onProgress = fail(new GridError('NOT_FOUND', 'the listener'));
    await failure(run({ map: one }, undefined, { onProgress }), 'NOT_FOUND', 'the listener');
  });
});
