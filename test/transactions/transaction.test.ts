import { executionAsyncId } from 'node:async_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'chai';
import { LIMITS } from '../../src/base/limits.ts';
import { expectRejection } from '../platform/rejection.ts';
import { ids, intermission, range, useGrid } from './fixture.ts';

describe('grid.transaction', () => {
  const at = useGrid();
  const balances = async () => (await at.tables.account.find({ orderBy: { id: 'asc' } })).map((row) => row.balance);
  const open = (count: number) => at.tables.account.insertMany(range(count).map((id) => ({ id, balance: 100 })));
  const transfer = (from: number, to: number, amount: number) =>
    at.grid.transaction(async ({ tables: { account } }) => {
      const [source, target] = await Promise.all([account.get(from), account.get(to)]);
      await account.update(from, { balance: source!.balance - amount });
      await account.update(to, { balance: target!.balance + amount });
    });

  it('commits across partitions, and gives what the callback returns', async () => {
    const result = await at.grid.transaction(async ({ tables }) => {
      await tables.order.insertMany(range(20).map((id) => ({ id, customerId: 7 })));
      return tables.customer.insert({ id: 7 });
    });
    expect(result).to.include({ id: 7, visits: 0 });
    expect(await at.tables.order.count({ where: { customer: { visits: 0 } } })).to.equal(20);
  });

  it('writes nothing if the callback throws, or a rule is broken in any partition', async () => {
    await open(10);
    const mine = new Error('mine');
    const throwing = at.grid.transaction(async ({ tables }) => {
      await tables.account.delete(1);
      throw mine;
    });
    expect(await throwing.catch((error) => error)).to.equal(mine);
    for (const to of range(9, 1)) await expectRejection(transfer(0, to, 101), 'CHECK_FAILED', /account 0.*covered/);
    const dangling = at.grid.transaction(async ({ tables }) => {
      await tables.account.updateMany({ where: {}, set: { balance: 0 } });
      await tables.order.insert({ id: 1, customerId: 9 });
    });
    await expectRejection(dangling, 'MISSING_REFERENCE', /order 1/);
    expect(await balances()).to.eql(Array(10).fill(100));
  });

  it('shows its own writes to every kind of read, and to nobody else', async () => {
    await at.tables.customer.insertMany([{ id: 1, email: 'a' }, { id: 2 }]);
    await at.tables.order.insertMany(range(4).map((id) => ({ id, customerId: 1 })));
    const outside = intermission(async () => expect(await ids(at.tables.order)).to.eql([0, 1, 2, 3]));
    await at.grid.transaction(async ({ tables: { customer, order, item } }) => {
      await customer.update(1, { email: 'b' });
      await order.delete(0);
      await order.update(1, (draft) => void (draft.customerId = 2));
      await order.insert({ id: 9, customerId: 1, items: [{ id: 90, qty: 3 }] });
      await outside();
      const where = { customer: { email: 'b' } };
      expect(await order.getMany([0, 1], { select: ['customerId'] })).to.eql([undefined, { customerId: 2 }]);
      expect(await order.find({ where, orderBy: { id: 'desc' }, limit: 2, select: ['id'] })).to.eql([
        { id: 9 },
        { id: 3 },
      ]);
      expect((await order.page({ where, limit: 2 })).rows.map(({ id }) => id)).to.eql([2, 3]);
      expect(await order.count({ where })).to.equal(3);
      expect(
        await item.aggregate({ groupBy: { mail: 'order.customer.email' }, select: { qty: { sum: 'qty' } } }),
      ).to.eql([{ mail: 'b', qty: 3 }]);
      expect((await item.get(90, { with: { order: true } }))!.order).to.eql({ id: 9, customerId: 1 });
      expect((await customer.getBy('email', 'b', { with: { orders: true } }))!.orders).to.have.length(3);
      expect(await customer.getBy('email', 'a')).to.equal(undefined);
      expect(await order.update(9, { customerId: null }, { if: where })).to.eql({ id: 9, customerId: null });
      await expectRejection(order.delete(9, { if: where }), 'PRECONDITION_FAILED');
      expect(await order.deleteMany({ where })).to.equal(2);
    });
    expect(await ids(at.tables.order)).to.eql([1, 9]);
  });

  it('scans what was written before the scan, and may feed it to a write', async () => {
    await open(5);
    await at.grid.transaction(async ({ tables: { account } }) => {
      await account.delete(0);
      for await (const row of account.scan()) await account.insert({ ...row, id: row.id + 10 });
      async function* copies() {
        for await (const row of account.scan({ where: { id: { gt: 12 } } }))
          yield { ...(await account.get(row.id))!, id: row.id + 10 };
      }
      expect(await account.insertMany(copies())).to.equal(2);
    });
    expect(await ids(at.tables.account)).to.eql([1, 2, 3, 4, 11, 12, 13, 14, 23, 24]);
  });

  it('stays usable and unchanged after a call fails', async () => {
    await open(3);
    await at.tables.account.update(2, { balance: Number.MAX_SAFE_INTEGER });
    await at.grid.transaction(async ({ tables: { account } }) => {
      const batch = account.insertMany([5, 6, 1].map((id) => ({ id, balance: 1 })));
      expect(await expectRejection(batch, 'DUPLICATE_KEY', /row 2/)).to.include({ row: 2, stored: 0 });
      await expectRejection(account.insertMany([{ id: 7, balance: 1 }, { id: 8 }] as any), 'INVALID_ROW', /row 1/);
      await expectRejection(account.updateMany({ where: {}, set: { balance: { increment: 1 } } }), 'INVALID_ROW');
      await expectRejection(account.update(4, { balance: 1 }), 'NOT_FOUND');
      await expectRejection(account.put({ id: 4, balance: 1 }, { idempotencyKey: 'k' }), 'INVALID_QUERY');
      expect(await account.count()).to.equal(3);
      await account.insert({ id: 5, balance: 5 });
    });
    expect(await balances()).to.eql([100, 100, Number.MAX_SAFE_INTEGER, 5]);
  });

  it('runs concurrent calls in the order in which they were made', async () => {
    await open(1);
    const seen = await at.grid.transaction(({ tables: { account } }) =>
      Promise.all([
        account.get(0).then((row) => row!.balance),
        ...range(3).map(() => account.update(0, { balance: { increment: 1 } }).then((row) => row.balance)),
        account.count({ where: { balance: 103 } }),
        account.insert({ id: 1, balance: 1 }).then(() => 'first'),
        account.insert({ id: 1, balance: 2 }).catch((error) => error.code),
        account.delete(0),
        account.get(0),
      ]),
    );
    expect(seen).to.eql([100, 101, 102, 103, 1, 'first', 'DUPLICATE_KEY', true, undefined]);
    expect(await balances()).to.eql([1]);
  });

  it('waits for a write that was not awaited, and fails with it', async () => {
    await at.grid.transaction(({ tables }) => void tables.account.insert({ id: 1, balance: 1 }));
    const careless = at.grid.transaction(({ tables }) => {
      for (const id of [2, 1]) tables.account.insert({ id, balance: 1 }).catch(() => {});
    });
    await expectRejection(careless, 'DUPLICATE_KEY');
    expect(await ids(at.tables.account)).to.eql([1]);
  });

  it('lets every one of a crowd of increments and transfers through', async () => {
    await open(6);
    let runs = 0;
    const increment = () =>
      at.grid.transaction(async ({ tables: { account } }) => {
        runs++;
        await account.update(0, { balance: (await account.get(0))!.balance + 1 });
      });
    await Promise.all(range(200).map(increment));
    expect(runs).to.be.below(3 * 200);
    await Promise.all(range(60).map((turn) => transfer(turn % 6, (turn + 1 + (turn % 5)) % 6, 1)));
    expect(await balances()).to.eql([300, 100, 100, 100, 100, 100]);
  });

  it('prevents write skew and phantoms', async () => {
    const claims = range(12).map((id) =>
      at.grid.transaction(async ({ tables: { account } }) => {
        if ((await account.count({ where: { kind: 'seat' } })) < 3)
          await account.insert({ id, balance: 0, kind: 'seat' });
      }),
    );
    await Promise.all(claims);
    const seats = await ids(at.tables.account);
    expect(seats).to.have.length(3);
    const leave = (id: number) =>
      at.grid.transaction(async ({ tables: { account } }) => {
        if ((await account.getMany(seats)).filter(Boolean).length > 1) await account.delete(id);
      });
    await Promise.all(seats.map(leave));
    expect(await at.tables.account.count()).to.equal(1);
  });

  it('finishes at its first attempt under steady writes that do not change what it read', async () => {
    await open(40);
    let isBusy = true;
    const noise = range(3).map(async (lane) => {
      for (let turn = 0; isBusy; turn++) {
        await (lane === 0
          ? at.tables.account.update(30 + (turn % 5), { balance: turn })
          : transfer(20 + lane, 25 + lane, turn % 2 ? 1 : -1));
      }
    });
    try {
      for (const id of range(10)) {
        const work = async ({ tables: { account } }) => {
          const kept = await account.count({ where: { kind: 'kept' } });
          await account.update(id, { kind: 'kept', balance: kept });
        };
        await at.grid.transaction(work, { maxAttempts: 1 });
      }
    } finally {
      isBusy = false;
      await Promise.all(noise);
    }
    expect((await balances()).slice(0, 10)).to.eql(range(10));
  });

  it('never shows the callback a torn state, even one that swallows errors', async () => {
    await open(8);
    for (const other of range(7, 1)) {
      const meanwhile = intermission(() => transfer(0, other, 1));
      const total = (await balances()).filter((_, id) => id === 0 || id === other).reduce((a, b) => a + b);
      const totals: number[] = [];
      await at.grid.transaction(async ({ tables: { account } }) => {
        const first = await account.get(0);
        await meanwhile();
        await account.get(other).then(
          (second) => totals.push(first!.balance + second!.balance),
          () => {},
        );
      });
      expect(totals).to.eql([total]);
    }
  });

  it('gives up with CONFLICT after maxAttempts', async () => {
    await open(1);
    const meanwhile = intermission(() => at.tables.account.update(0, { balance: { increment: 1 } }), 9);
    const losing = at.grid.transaction(
      async ({ tables: { account } }) => {
        await account.update(0, { balance: 0 });
        await meanwhile();
      },
      { maxAttempts: 3 },
    );
    expect((await expectRejection(losing, 'CONFLICT', /3 attempts.*account 0/)).retryable).to.equal(true);
    expect(await balances()).to.eql([103]);
  });

  it('ends at its timeout or signal, even while the callback hangs, and refuses later use', async () => {
    const kept: any[] = [];
    const hang = async ({ tables: { account } }) => {
      kept.push(account);
      await account.insert({ id: 1, balance: 1 });
      await new Promise(() => {});
    };
    await expectRejection(at.grid.transaction(hang, { timeoutMs: 30 }), 'UNAVAILABLE', /not applied: timed out/);
    await expectRejection(at.grid.transaction(hang, { signal: AbortSignal.timeout(10) }), 'UNAVAILABLE', /aborted/);
    await expectRejection(at.grid.transaction(hang, { signal: AbortSignal.abort() }), 'UNAVAILABLE', /aborted/);
    kept.push(await at.grid.transaction(({ tables }) => tables.account));
    expect(kept).to.have.length(3);
    for (const account of kept) {
      for (const call of [account.get(1), account.count(), account.delete(1), account.scan().next()]) {
        await expectRejection(call, 'INVALID_QUERY', /has ended/);
      }
    }
    expect(await at.tables.account.count()).to.equal(0);
  });

  it('applies once under an idempotency key, and gives every repeat the first result', async () => {
    let runs = 0;
    const once = () =>
      at.grid.transaction(
        async ({ tables: { account } }) => {
          const run = ++runs;
          await account.insertMany(range(5).map((id) => ({ id, balance: run })));
          return { run, at: new Date(5), big: 2n ** 60n };
        },
        { idempotencyKey: 'opening' },
      );
    const results = await Promise.all([once(), once(), once()]);
    const before = runs;
    expect([...results, await once()]).to.eql(
      Array(4).fill({ run: (await balances())[4], at: new Date(5), big: 2n ** 60n }),
    );
    expect(runs).to.equal(before);
    for (const result of [new Map([[1, 2]]), { found: [new Set()] }, '\ud800', () => 1]) {
      const altered = at.grid.transaction(() => result, { idempotencyKey: 'altered' });
      await expectRejection(altered, 'INVALID_QUERY', /must be plain data/);
    }
    const huge = at.grid.transaction(() => 'x'.repeat(LIMITS.transactionResultBytes), { idempotencyKey: 'huge' });
    await expectRejection(huge, 'LIMIT_EXCEEDED', /result/);
  });

  it('refuses bad arguments, and more than it may hold', async () => {
    await expectRejection(at.grid.transaction(5 as any), 'INVALID_QUERY', /expected a function/);
    await expectRejection(
      at.grid.transaction(() => {}, { retries: 1 } as any),
      'INVALID_QUERY',
      /"retries"/,
    );
    await expectRejection(
      at.grid.transaction(() => {}, { maxAttempts: 0 }),
      'INVALID_QUERY',
      /maxAttempts/,
    );
    const kind = 'x'.repeat(LIMITS.valueBytes / 2);
    const greedy = at.grid.transaction(async ({ tables }) => {
      for (const id of range(100)) await tables.account.put({ id, balance: 0, kind });
    });
    await expectRejection(greedy, 'LIMIT_EXCEEDED', /one transaction may/);
  });

  it('refuses grid.tables inside the callback, after awaits too, but not beside it or afterwards', async () => {
    await open(1);
    const { account } = at.tables;
    let later = Promise.resolve(0);
    const beside = (async () => {
      for (let turn = 0; turn < 20; turn++) await Promise.all([sleep(0), account.get(0)]);
    })();
    await at.grid.transaction(async ({ tables }) => {
      await expectRejection(account.get(0), 'INVALID_QUERY', /use tx.tables.account/);
      await Promise.all([tables.account.get(0), sleep(5)]);
      await expectRejection(account.delete(0), 'INVALID_QUERY', /inside a transaction/);
      await expectRejection(
        at.grid.transaction(() => {}),
        'INVALID_QUERY',
        /grid.transaction/,
      );
      expect(() => account.scan()).to.throw('inside a transaction');
      later = sleep(5).then(() => account.count());
    });
    await at.grid.transaction(() => sleep(10));
    await beside;
    expect(await later).to.equal(1);
  });

  it("leaves a live query's listener free to use grid.tables while a callback runs", async () => {
    const counts: Promise<number>[] = [];
    const live = at.tables.account.watch({}, () => void counts.push(at.tables.account.count()));
    await live.ready;
    const meanwhile = intermission(() => open(1));
    await at.grid.transaction(async ({ tables }) => {
      await meanwhile();
      while (live.current.length === 0) await tables.region.count();
    });
    let isWriting = true;
    const asking = at.grid.transaction(async () => {
      while (isWriting) await at.grid.status();
    });
    for (const balance of range(10)) await at.tables.account.put({ id: 0, balance });
    isWriting = false;
    await asking;
    await live.close();
    expect((await Promise.all(counts)).at(-1)).to.equal(1);
  });

  it('stops following promises once no callback is running', async () => {
    const reactionId = () => Promise.resolve().then(executionAsyncId);
    const isFollowed = async () => (await reactionId()) !== (await reactionId());
    expect(await at.grid.transaction(isFollowed)).to.equal(true);
    await sleep(1);
    expect(await isFollowed()).to.equal(false);
  });
});
