import { setImmediate as turn } from 'node:timers/promises';
import { expect } from 'chai';
import fc from 'fast-check';
import { defineSchema, fact, GridError, openGrid, procedure, t } from '../../src/index.ts';
import { code, failure, hooks, openShop, PRODUCTS, range, schema, tables } from './fixture.ts';

const ALL = { with: { lines: { with: { product: { with: { country: true } } } }, user: true } };

describe('procedures', () => {
  let grid;
  let procedures;
  const call = (key, run, ...rest) => {
    hooks.run = run;
    return procedures.forUser(key, ...rest);
  };
  const place = ({ order }, userId, id = 1) => order.insert({ userId, id, lines: [{ no: 1, productId: 3, qty: 2 }] });

  before(async () => ({ procedures } = (grid = await openShop()).module()));
  after(() => grid.close());
  afterEach(async () => {
    await grid.tables.invoice.deleteMany({ where: {} });
    await grid.tables.order.deleteMany({ where: {} });
  });

  it('gives what a transaction gives, for random reads and writes', async () => {
    const [id, no, qty, productId] = [3, 3, 4, PRODUCTS - 1].map((max) => fc.integer({ min: 1, max }));
    const line = fc.record({ no, productId, qty });
    const lines = fc.uniqueArray(line, { selector: (each) => each.no, maxLength: 3 });
    const step = fc.oneof(
      ...[
        (userId, { id, lines }) => ['order', 'insertMany', [{ userId, id, lines }]],
        (userId, { id, lines }) => ['order', 'insertMany', [{ userId, id, lines }]],
        (userId, { id }) => ['order', 'put', { userId, id, status: 'put' }],
        (userId, { id, qty }) => ['order', 'update', { userId, id }, { code: `c${qty}` }],
        (userId, { id }) => ['order', 'upsert', { userId, id, status: 'upserted' }],
        (userId, { id }) => ['order', 'delete', { userId, id }],
        (userId, { id }) => ['order', 'get', { userId, id }, ALL],
        (userId, { id }) => ['invoice', 'put', { userId, orderId: id, data: { id } }],
        (userId, { id, line }) => ['line', 'put', { userId, orderId: id, ...line }],
        (userId, { id, no }) => ['line', 'update', { userId, orderId: id, no }, { qty: { decrement: 1 } }],
        (userId, { id, no }) => ['line', 'update', { userId, orderId: id, no }, (draft) => void (draft.qty *= 2)],
        (userId, { qty }) => ['line', 'updateMany', { where: { userId, qty: { gte: qty } }, set: { productId: qty } }],
        (userId, { qty }) => ['line', 'deleteMany', { where: { userId, qty, product: { countryCode: 'NO' } } }],
        (userId, { qty }) => ['order', 'deleteMany', { where: { userId, lines: { some: { qty } } } }],
        (userId) => ['order', 'find', { where: { userId }, orderBy: { status: 'desc' }, ...ALL }],
        (userId) => ['line', 'find', { where: { userId }, orderBy: { qty: 'asc' }, limit: 2, with: { order: true } }],
        (userId) => ['line', 'count', { where: { userId, order: { status: 'open' } } }],
        (userId) => [
          'line',
          'aggregate',
          {
            where: { userId },
            groupBy: { country: 'product.country.name' },
            select: { value: { sum: { mul: ['qty', 'product.price'] } } },
            orderBy: { country: 'asc' },
          },
        ],
        (id, { qty }) => ['user', 'update', id, { name: `name ${qty}` }],
        (_, { productId }) => ['product', 'get', productId, { select: ['price'], with: { country: true } }],
      ].map((make) =>
        fc.record({ id, no, qty, productId, line, lines }).map((drawn) => (userId) => make(userId, drawn)),
      ),
    );
    const twin = await openShop({ nodes: 1 });
    const codeOf = ({ code }) => code;
    const stateOf = ({ tables: { order, invoice } }) => Promise.all([order.find(ALL), invoice.find()]);
    const outcomes = new Set();
    await fc
      .assert(
        fc.asyncProperty(
          fc.integer({ min: 0, max: 5 }),
          fc.array(step, { minLength: 2, maxLength: 7 }),
          async (user, steps) => {
            const calls = steps.map((make) => make(user));
            const expected = await twin
              .transaction(async (tx) => {
                const results = [];
                for (const [table, method, ...args] of calls)
                  results.push(await tx.tables[table][method](...args).catch(codeOf));
                return results;
              })
              .catch(codeOf);
            const found = await call(user, (own) =>
              calls.map(([table, method, ...args]) => {
                try {
                  return own[table][method](...args);
                } catch (error) {
                  return error.code;
                }
              }),
            ).catch(codeOf);
            // Of several things that are wrong at the end, either may be named.
            if (typeof expected === 'string') expect(found).to.be.a('string');
            else expect(found).to.eql(expected);
            outcomes.add(typeof found === 'string' ? found : 'applied');
            expect(await stateOf(grid)).to.eql(await stateOf(twin));
          },
        ),
        { seed: 11, numRuns: 120, endOnFailure: true },
      )
      .finally(() => twin.close());
    expect([...outcomes]).to.include.members(['applied', 'MISSING_REFERENCE', 'STILL_REFERENCED', 'DUPLICATE_KEY']);
  });

  it('changes nothing if it throws, and says why', async () => {
    const throwing = (thrown) =>
      call(1, (own, userId) => {
        place(own, userId);
        throw thrown;
      });
    await failure(throwing(new TypeError('no luck')), 'PROCEDURE_FAILED', 'procedure forUser: TypeError: no luck');
    await failure(throwing(new GridError('PRECONDITION_FAILED', 'short')), 'PRECONDITION_FAILED', 'short');
    await failure(throwing(new GridError('OUTCOME_UNKNOWN', 'a lie')), 'PROCEDURE_FAILED');
    for (const odd of [undefined, null, 7, Object.create(null), '\ud800'])
      await failure(throwing(odd), 'PROCEDURE_FAILED');
    expect(await grid.tables.order.count()).to.equal(0);
  });

  it('judges checks, references and unique values at the end', async () => {
    const line = { userId: 1, orderId: 1, no: 2, productId: 1, qty: 1 };
    await call(1, (own) => [own.line.insert(line), place(own, 1)]);
    const put = (changed) => call(1, (own) => own.line.put({ ...line, ...changed }));
    await failure(put({ qty: 0 }), 'CHECK_FAILED', 'positive');
    await failure(put({ productId: 99 }), 'MISSING_REFERENCE', 'product 99');
    const coded = (...codes) => call(1, ({ order }) => codes.map((code, id) => order.put({ userId: 1, id, code })));
    await failure(coded('a', 'a'), 'DUPLICATE_KEY', 'code must be unique');
    await coded('a', 'b');
    await coded('b', 'a');
    expect((await grid.tables.order.getBy('code', { userId: 1, code: 'a' })).id).to.equal(1);
    await failure(grid.tables.order.insert({ userId: 1, id: 5, code: 'b' }), 'DUPLICATE_KEY');
    await call(1, ({ order }) => order.delete({ userId: 1, id: 0 }));
    await grid.tables.order.insert({ userId: 1, id: 5, code: 'b' });
    const versions = await grid.tables.order.history({ userId: 1, id: 1 });
    expect(versions.slice(-3).map(({ row }) => row.code)).to.eql([null, 'b', 'a']);
  });

  it('reaches only its own key, whichever others share its partition', async () => {
    for (const userId of range(10)) await call(userId, (own) => place(own, userId));
    expect(
      await call(1, ({ order, line }) => [order.find().length, line.count({ where: { userId: { gte: 0 } } })]),
    ).to.eql([1, 1]);
    for (const other of range(10).slice(2)) {
      await failure(
        call(1, ({ order }) => order.get({ userId: other, id: 1 })),
        'INVALID_QUERY',
        'partition (userId 1)',
      );
      await failure(
        call(1, (own) => place(own, other, 2)),
        'INVALID_QUERY',
        'outside',
      );
      await failure(
        call(1, ({ user }) => user.update(other, { name: '' })),
        'INVALID_QUERY',
        'outside',
      );
    }
    await failure(
      call(1, ({ product }) => product.update(1, { price: 1 })),
      'INVALID_QUERY',
      'outside',
    );
    await failure(
      call(1, ({ tally }) => tally.find()),
      'INVALID_QUERY',
      'not partitioned as order is',
    );
    await failure(
      call(1, ({ product }) => product.find()),
      'INVALID_QUERY',
      'is a dimension',
    );
    await failure(
      call(1, ({ user }) => user.get(1, { with: { orders: true } })),
      'INVALID_QUERY',
      'any node',
    );
    await failure(
      call(1, ({ user }) => user.update(1, { email: 'a@b' })),
      'INVALID_QUERY',
      'only a transaction',
    );
    await failure(
      call(1, ({ order }) => order.find({ asOf: new Date() })),
      'INVALID_QUERY',
      'asOf',
    );
    await failure(
      call(1, ({ order }) => order.delete({ userId: 1, id: 1 }, { if: {} })),
      'INVALID_QUERY',
      'no options',
    );
    expect(await call(1, ({ order }) => order.deleteMany({ where: {} }))).to.equal(1);
    expect(await grid.tables.line.count()).to.equal(9);
  });

  it('fetches the dimension rows that it lacks, even if it catches errors, and ends at one that is absent', async () => {
    await grid.tables.product.putMany(range(8).map((at) => ({ id: 100 + at, price: at, countryCode: 'NO' })));
    const prices = ({ product }, _, ids) =>
      ids.map((id) => {
        try {
          return product.get(id).price;
        } catch {
          return 'caught';
        }
      });
    expect(
      await call(
        1,
        prices,
        range(8).map((at) => 100 + at),
      ),
    ).to.eql(range(8).map((at) => `${at}.00`));
    await failure(call(1, prices, [100, 999]), 'NOT_FOUND', 'product 999');
  });

  it("inserts and updates its key's own dimension row, and every copy follows", async () => {
    await call(50, (own, id) => [own.user.insert({ id, name: '0', countryCode: 'NO' }), place(own, id)]);
    await Promise.all(range(4).map((key) => call(key, ({ user }) => user.get(50))));
    const count = ({ user, order }, userId) =>
      user.update(userId, { name: String(Number(order.get({ userId, id: 1 }, ALL).user.name) + 1) });
    await Promise.all(range(20).map(() => call(50, count)));
    for (const key of range(4)) expect(await call(key, ({ user }) => user.get(50).name)).to.equal('20');
  });

  it('finishes while the rows that it reads are written without a break', async () => {
    let isWriting = true;
    const write = async (id) => {
      while (isWriting) await grid.tables.product.update(200 + (id % 4), { price: { increment: 1 } });
    };
    await grid.tables.product.putMany(range(4).map((at) => ({ id: 200 + at, price: 0, countryCode: 'NO' })));
    const writers = Promise.all(range(32).map(write));
    try {
      for (const key of range(6)) await call(key, ({ product }) => product.getMany([200, 201, 202, 203]));
    } finally {
      isWriting = false;
      await writers;
    }
  });

  it('refuses a promise, and tables that are used after it has returned', async () => {
    let kept;
    await failure(
      call(1, (own) => Promise.resolve(place(own, 1)).then(() => place(own, 1, 2))),
      'INVALID_QUERY',
      'promise',
    );
    await failure(
      call(1, (own) => new Promise(() => (kept = own))),
      'INVALID_QUERY',
      'promise',
    );
    expect(() => place(kept, 1)).to.throw('after it had returned');
    await failure(
      call(1, () => place(kept, 1)),
      'INVALID_QUERY',
      'after it had returned',
    );
    await turn();
    expect(await grid.tables.order.count()).to.equal(0);
    expect(() => procedure(schema, 'order', async () => {})).to.throw('cannot be async');
  });

  it('carries plain data both ways, and refuses the rest with nothing changed', async () => {
    const value = { at: new Date(5), big: 2n ** 70n, list: [null, undefined, 1.5, 'é'], small: 3n };
    expect(await call(1, (_, __, input) => input, value)).to.eql(value);
    const cyclic = { self: {} };
    cyclic.self = cyclic;
    for (const odd of [new Map([[1, 2]]), new (class Cart {})(), () => 1, Symbol('s'), cyclic, '\ud800']) {
      await failure(
        call(1, (own) => [place(own, 1), odd]),
        'INVALID_QUERY',
        'result is not plain data',
      );
      await failure(
        call(1, (own) => place(own, 1), odd),
        'INVALID_QUERY',
        'input of procedure forUser',
      );
    }
    await failure(
      call(1, (own) => [place(own, 1), 'x'.repeat(2 ** 20)]),
      'LIMIT_EXCEEDED',
    );
    expect(await grid.tables.order.count()).to.equal(0);
    const scan = Uint8Array.of(1, 2);
    const invoice = { userId: 1, orderId: 1, data: { a: [1] }, scan };
    await call(1, (own) => [place(own, 1), own.invoice.insert(invoice)]);
    await call(1, (own) => {
      const [first, [second]] = [own.invoice.get({ userId: 1, orderId: 1 }), own.invoice.find()];
      first.scan[0] = second.scan[0] = first.data.a[0] = 9;
    });
    expect(await grid.tables.invoice.find()).to.eql([invoice]);
  });

  it('stops one that never ends', async () => {
    const endless = (own) => {
      for (place(own, 1); ;) own.order.get({ userId: 1, id: 1 });
    };
    await failure(call(1, endless), 'LIMIT_EXCEEDED', 'ran for more than');
    expect(await grid.tables.order.count()).to.equal(0);
  });

  it('stops one that loops without calling a table, and lets the node breathe before it runs again', async () => {
    await using own = await openShop({ nodes: 1 });
    let stoppedAt;
    hooks.run = (tables, userId, loops) => {
      if (!loops) return performance.now() - stoppedAt;
      for (place(tables, 1); ;) stoppedAt = performance.now();
    };
    const { forUser } = own.module().procedures;
    const [looping, next] = [forUser(1, true), forUser(1, false)];
    await failure(looping, 'LIMIT_EXCEEDED', 'procedure forUser: it ran for more than');
    expect(await next).to.be.above(200);
    expect(await own.tables.order.count()).to.equal(0);
  });

  it('refuses a read that is too large', async () => {
    const scan = new Uint8Array(500_000);
    for (const id of range(17))
      await call(1, (own) => [place(own, 1, id), own.invoice.insertMany([{ userId: 1, orderId: id, scan }])]);
    await failure(
      call(1, ({ invoice }) => invoice.find().length),
      'LIMIT_EXCEEDED',
      'one read',
    );
    expect(await call(1, ({ invoice }) => invoice.find({ limit: 2 }).length)).to.equal(2);
  });

  it('tells keys apart under one idempotency key, though their 32-bit hashes are equal', async () => {
    const add = procedure(schema, 'tally', ({ tally }, key) => tally.put({ key, value: 1 }).key);
    await using own = await openGrid({ schema, module: { add }, partitions: 1 });
    const options = { idempotencyKey: 'monday' };
    for (const key of ['user6gmw10', 'user1r74lyp'])
      expect(await own.module().procedures.add(key, null, options)).to.equal(key);
    for (const key of ['user12g1u30', 'user1it4oi1']) await own.tables.tally.put({ key, value: 1 }, options);
    expect(await own.tables.tally.count()).to.equal(4);
  });

  it('finds the partition of a key of several columns, and repeats a result under an idempotency key', async () => {
    hooks.run = ({ shift }, key, hours) =>
      shift.upsert({ ...key, hours }, { update: { hours: { increment: hours } } }).hours;
    for (const site of range(8).map(String)) {
      const options = { idempotencyKey: 'monday' };
      expect(await procedures.forShift({ day: '2026-01-05', site }, 8, options)).to.equal(8);
      expect(await procedures.forShift({ site, day: '2026-01-05' }, 3, options)).to.equal(8);
      expect(await procedures.forShift({ day: '2026-01-05', site }, 1)).to.equal(9);
    }
    await failure(procedures.forShift({ day: 'monday', site: '' }, 1), 'INVALID_QUERY', 'shift partition day');
  });

  it('names a mistaken call', async () => {
    await failure(procedures.forUsers(1), 'INVALID_QUERY', 'no procedure "forUsers" (did you mean "forUser"?)');
    await failure(procedures.overLines(1), 'INVALID_QUERY', 'that is a job');
    await failure(procedures.forUser('1'), 'INVALID_QUERY', 'order partition userId');
    await failure(procedures.forUser(1, null, { timeout: 1 }), 'INVALID_QUERY', 'unknown option');
    await failure(
      grid.transaction(() => procedures.forUser(1)),
      'INVALID_QUERY',
      'transaction',
    );
    await failure(openGrid({ schema, module: { schema } }), 'INVALID_QUERY', 'exports nothing');
    await failure(openGrid({ schema, module: [code, code] }), 'INVALID_QUERY', 'as another module does');
  });

  it('goes on through a migration, and waits for one that its module needs', async () => {
    const columns = { key: t.text(), value: t.int() };
    const withTally = (options) => defineSchema({ ...tables, tally: fact({ columns, key: ['key'], ...options }) });
    const wider = withTally({ columns: { ...columns, note: t.text().default('none') } });
    const set = procedure(schema, 'tally', ({ tally }, key, value) => [tally.put({ key, value }), ...tally.find()]);
    const note = procedure(wider, 'tally', ({ tally }, key, note) => tally.update(key, { note }));
    const own = await openGrid({ schema, module: { set, note }, partitions: 4 });
    try {
      const calls = own.module().procedures;
      await calls.set('a', 1);
      await failure(calls.note('a', 'x'), 'SCHEMA_MISMATCH', 'tally.note');
      await own.migrate(wider);
      expect(await calls.note('a', 'x')).to.eql({ key: 'a', value: 1, note: 'x' });
      expect(await calls.set('a', 2)).to.eql(Array(2).fill({ key: 'a', value: 2 }));
      await calls.set('b', 3);
      const renamed = withTally({
        columns: { key: t.text(), amount: t.int(), note: t.text().default('none') },
        checks: { small: { amount: { lt: 9 } } },
      });
      await own.migrate(renamed, { renames: { 'tally.value': 'amount' } });
      await failure(calls.set('b', 9), 'CHECK_FAILED');
      expect(await calls.set('b', 4)).to.eql(Array(2).fill({ key: 'b', value: 4 }));
      expect(await own.tables.tally.find()).to.eql([
        { key: 'a', amount: 2, note: 'x' },
        { key: 'b', amount: 4, note: 'none' },
      ]);
    } finally {
      await own.close();
    }
  });
});
