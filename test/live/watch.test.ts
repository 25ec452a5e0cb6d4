import { expect } from 'chai';
import { defineSchema, dimension, fact, type Grid, openGrid, t } from '../../src/index.ts';
import { failureOf, fill, range, recorder, schema, simulate } from './fixture.ts';

const DEEP = { customer: { with: { nation: { with: { region: true } } } } } as const;

describe('watch', () => {
  it('updates exactly the results that a row three references away reaches', () =>
    simulate({ nodes: 3 }, async ({ grid, settle }) => {
      await fill(grid);
      const heard = range(8).map(recorder);
      const lives = heard.map(({ listen }, id) =>
        grid.tables.order.watch({ where: { customerId: id }, with: DEEP }, listen),
      );
      await Promise.all(lives.map(({ ready }) => ready));
      expect(heard.map(({ take }) => take())[3]).to.eql(['add 3', 'add 11']);

      await grid.tables.region.update(1, { name: 'north' });
      await settle();
      expect(heard.map(({ calls }) => calls.length)).to.eql([0, 1, 0, 1, 0, 1, 0, 1]);
      expect(heard[3].take()).to.have.members(['update 3', 'update 11']);
      expect(lives[3].current.map((row) => row.customer.nation.region.name)).to.eql(['north', 'north']);
    }));

  it('follows a filter through references as they are pointed elsewhere', () =>
    simulate({ nodes: 3 }, async ({ grid, settle }) => {
      await fill(grid, 8);
      const { listen, take } = recorder();
      await grid.tables.order.watch({ where: { customer: { nation: { region: { name: 'new' } } } } }, listen).ready;
      await grid.tables.region.insert({ id: 2, name: 'new' });
      await grid.tables.nation.update(1, { regionId: 2 });
      await settle();
      expect(take()).to.have.members(['add 1', 'add 5']);
      await grid.tables.region.update(2, { name: 'old' });
      await settle();
      expect(take()).to.have.members(['remove 1', 'remove 5']);
    }));

  it('keeps the identity of rows, and of their parts, that have not changed', () =>
    simulate({ nodes: 1 }, async ({ grid, settle }) => {
      await fill(grid, 2);
      await grid.tables.line.insertMany([1, 2].map((no) => ({ orderId: 0, no, qty: 1 })));
      const live = grid.tables.order.watch({ with: { ...DEEP, lines: true } });
      await live.ready;
      const before = live.getSnapshot();
      await grid.tables.line.insert({ orderId: 0, no: 0, qty: 1 });
      await settle();
      const after = live.current;
      expect(after).not.to.equal(before);
      expect(before[0].lines).to.have.length(2);
      expect(after[1]).to.equal(before[1]);
      expect(after[0].customer).to.equal(before[0].customer);
      expect(after[0].lines.slice(1)).to.have.ordered.members([...before[0].lines]);
      for (const part of [after, after[0], after[0].lines, after[0].lines[0], after[0].customer.nation])
        expect(part).to.be.frozen;

      await grid.tables.order.update(1, { total: 1 });
      await settle();
      expect(live.getSnapshot()).to.equal(after);
    }));

  it('tells subscribers of new rows and of a new state, until they unsubscribe', () =>
    simulate({ nodes: 1 }, async ({ grid, settle }) => {
      await fill(grid, 1);
      const live = grid.tables.order.watch();
      const { subscribe, getSnapshot } = live;
      const seen: unknown[] = [];
      const unsubscribe = subscribe(() => seen.push([live.state, getSnapshot().length]));
      expect([live.state, getSnapshot()]).to.eql(['loading', []]);
      await live.ready;
      await grid.tables.order.delete(0);
      await settle();
      unsubscribe();
      await live.close();
      expect(seen).to.eql([
        ['live', 1],
        ['live', 0],
      ]);
      expect(live.state).to.equal('closed');
    }));

  it('keeps a limit filled as its rows leave, and trimmed as they come', () =>
    simulate({ nodes: 1 }, async ({ grid, settle }) => {
      await fill(grid, 400);
      const { order } = grid.tables;
      const query = { orderBy: { total: 'desc' }, limit: 3, select: ['total'] } as const;
      const live = order.watch(query);
      await live.ready;
      for (const change of [
        () => order.deleteMany({ where: { total: { gte: 300 } } }),
        () => order.insertMany(range(200).map((at) => ({ id: 1000 + at, customerId: 0, total: 1000 + at }))),
        () => order.updateMany({ where: { total: { gt: 1010 } }, set: { total: -1 } }),
        () => order.deleteMany({ where: { id: { gt: 1 } } }),
      ]) {
        await change();
        await settle();
        expect([live.state, live.current]).to.eql(['live', await order.find(query)]);
      }
    }));

  it('goes from a dimension to what refers to it, with a limit for each', () =>
    simulate({ nodes: 3 }, async ({ grid, settle }) => {
      await fill(grid, 800);
      const { nation, customer, order } = grid.tables;
      const orders = { orderBy: { total: 'desc' }, limit: 2 } as const;
      const query = {
        where: { customers: { some: { name: { like: 'customer%' } } } },
        with: { customers: { with: { orders } } },
      } as const;
      const { listen, take } = recorder();
      const live = nation.watch(query, listen);
      await live.ready;
      for (const [change, heard] of [
        [() => order.deleteMany({ where: { customerId: 1, total: { gt: 20 } } }), 'update 1'],
        [() => customer.insert({ id: 9, name: 'new', nationId: 2 }), 'update 2'],
        [() => order.update(0, { customerId: 9 }), 'update 2'],
        [() => customer.updateMany({ where: { nationId: 3 }, set: { name: 'gone' } }), 'remove 3'],
      ] as const) {
        take();
        await change();
        await settle();
        expect(take().at(-1)).to.equal(heard);
        expect([live.state, live.current]).to.eql(['live', await nation.find(query)]);
      }
    }));

  it('shares one result among identical queries, and starts a later one with what its client has written', () =>
    simulate({ nodes: 3 }, async ({ grid, settle }) => {
      await fill(grid);
      const first = grid.tables.order.watch({ where: { customerId: 1 } });
      await first.ready;
      await grid.tables.order.update(1, { total: 77 });
      const { listen, take } = recorder();
      const second = grid.tables.order.watch({ where: { customerId: 1 } }, listen);
      await second.ready;
      expect(second.current).to.equal(first.current);
      expect([second.current[0].total, take()]).to.eql([77, ['add 1', 'add 9']]);
      await first.close();
      await grid.tables.order.delete(9);
      await settle();
      expect([first.current.length, take()]).to.eql([2, ['remove 9']]);
    }));

  it('gives up its copies and links when it is closed', () =>
    simulate({ nodes: 3 }, async ({ grid, world }) => {
      await fill(grid, 0);
      const copies = async () => (await grid.status()).nodes.reduce((sum, { tables }) => sum + tables.region.copies, 0);
      const live = grid.tables.customer.watch({ with: DEEP.customer.with });
      await world.sleep(8000);
      expect(await copies()).to.be.above(0);
      await live.close();
      await world.sleep(8000);
      expect(await copies()).to.equal(0);
    }));

  it('fails for a mistake in the query, through `ready` and `onError`', () =>
    simulate({ nodes: 1 }, async ({ grid }) => {
      const { watch } = grid.tables.order as any;
      for (const [query, listener, message] of [
        [{ where: { totl: 1 } }, undefined, /unknown name "totl"/],
        [{ where: { total: 'one' } }, undefined, /order\.where\.total/],
        [{ asOf: new Date() }, undefined, /asOf/],
        [null, undefined, /expected an object/],
        [{}, 'listener', /a listener is a function/],
      ]) {
        const live = watch(query, listener);
        const told = new Promise((resolve) => live.onError(resolve));
        const error = await failureOf(live.ready);
        expect(error)
          .to.include({ code: 'INVALID_QUERY' })
          .and.equal(await told)
          .and.equal(live.error);
        expect(error.message).to.match(message as RegExp);
        expect(live.state).to.equal('failed');
      }
    }));

  it("tells `onError` of a listener's throw, and goes on for everyone", () =>
    simulate({ nodes: 1 }, async ({ grid, settle }) => {
      await fill(grid, 1);
      const errors: Error[] = [];
      const faulty = grid.tables.order.watch({ onError: (error) => errors.push(error) }, () => expect.fail('oops'));
      const { listen, take } = recorder();
      await grid.tables.order.watch({}, listen).ready;
      await grid.tables.order.delete(0);
      await settle();
      expect([errors.map(({ message }) => message), take(), faulty.current]).to.eql([
        ['oops', 'oops'],
        ['add 0', 'remove 0'],
        [],
      ]);
    }));

  it("tells `onError` of an async listener's throw", () =>
    simulate({ nodes: 1 }, async ({ grid, settle }) => {
      const errors: string[] = [];
      const listen = (): unknown => Promise.reject(new Error('oops'));
      const live = grid.tables.order.watch({ onError: ({ message }) => errors.push(message) }, listen);
      await settle();
      expect([errors, live.state]).to.eql([['oops'], 'live']);
    }));

  it('follows a float from 0 to -0, in a row and in one that it refers to', () => {
    const using = defineSchema({
      site: dimension({ columns: { id: t.int(), level: t.float() }, key: ['id'] }),
      reading: fact({
        columns: { id: t.int(), siteId: t.int(), level: t.float() },
        key: ['id'],
        references: { site: { to: 'site', by: ['siteId'] } },
      }),
    });
    return simulate<Grid<typeof using>>({ nodes: 1, using }, async ({ grid: { tables }, settle }) => {
      await tables.site.insert({ id: 1, level: 0 });
      await tables.reading.insert({ id: 1, siteId: 1, level: 0 });
      const live = tables.reading.watch({ with: { site: true } });
      await live.ready;
      await tables.site.update(1, { level: -0 });
      await settle();
      expect(live.current[0].site.level).to.eql(-0);
      await tables.reading.update(1, { level: -0 });
      await settle();
      expect(live.current[0].level).to.eql(-0);
    });
  });

  it("lets a listener use the grid while a transaction's callback is open, which itself may not watch", async () => {
    await using grid = await openGrid({ schema, partitions: 4 });
    await fill(grid);
    const counts: Promise<number>[] = [];
    const live = grid.tables.order.watch({}, () => void counts.push(grid.tables.order.count()));
    await live.ready;
    await counts[0];
    const heard = new Promise<void>((resolve) => live.subscribe(resolve));
    const open = grid.transaction(async (tx) => {
      expect(() => grid.tables.order.watch()).to.throw(/inside a transaction/);
      await tx.tables.region.get(0);
      await heard;
    });
    await Promise.all([open, grid.tables.order.delete(1)]);
    expect(await Promise.all(counts)).to.eql([16, 15]);
  });

  it('ends with its signal, and with its grid', () =>
    simulate({ nodes: 1 }, async ({ grid }) => {
      const aborting = new AbortController();
      const [aborted, open] = [grid.tables.order.watch({ signal: aborting.signal }), grid.tables.order.watch()];
      aborting.abort();
      expect((await failureOf(aborted.ready)).message).to.match(/aborted/);
      await open.ready;
      await grid.close();
      expect([aborted.state, open.state]).to.eql(['closed', 'closed']);
      expect((await failureOf(grid.tables.order.watch().ready)).code).to.equal('UNAVAILABLE');
    }));
});

describe('watchAggregate', () => {
  it('keeps groups, and their least and greatest values, as rows are deleted and regrouped', () =>
    simulate({ nodes: 3 }, async ({ grid, settle }) => {
      await fill(grid);
      const { listen, take } = recorder();
      const select = {
        low: { min: 'total' },
        high: { max: 'total' },
        buyers: { countDistinct: 'customerId' },
      } as const;
      const live = grid.tables.order.watchAggregate(
        { groupBy: { region: 'customer.nation.region.name' }, select },
        listen,
      );
      await live.ready;
      take();
      await grid.tables.order.deleteMany({ where: { id: { in: [0, 8, 14] } } });
      await settle();
      expect([...new Set(take())]).to.eql(['update {"region":"region 0"}']);
      expect(live.current[0]).to.eql({ region: 'region 0', low: 2, high: 12, buyers: 3 });
      await grid.tables.region.update(0, { name: 'region 1' });
      await settle();
      expect(take()).to.have.members(['remove {"region":"region 0"}', 'update {"region":"region 1"}']);
      expect(live.current).to.eql([{ region: 'region 1', low: 1, high: 15, buyers: 7 }]);
    }));

  it('leaves no trace of a huge float that has gone', () =>
    simulate({ nodes: 1 }, async ({ grid, settle }) => {
      await fill(grid, 3);
      const live = grid.tables.order.watchAggregate({ select: { weight: { sum: 'weight' } } });
      await grid.tables.order.update(0, { weight: 0.1 });
      for (const weight of [1e300, Infinity, NaN, 0]) {
        await grid.tables.order.update(1, { weight });
        await settle();
        expect(live.current).to.eql([{ weight: weight + 0.1 }]);
      }
    }));

  it('loads more rows than one search gives, while they change', () =>
    simulate({ nodes: 1 }, async ({ grid, world }) => {
      await fill(grid, 20_000);
      const query = { groupBy: ['customerId'], select: { total: { sum: 'total' } } } as const;
      const live = grid.tables.order.watchAggregate(query);
      for (const id of range(30)) await grid.tables.order.delete(id * 601);
      await world.sleep(500);
      expect([live.state, live.current]).to.eql(['live', await grid.tables.order.aggregate(query)]);
    }));

  it('fails, as a fresh query would, once a row divides by zero', () =>
    simulate({ nodes: 1 }, async ({ grid }) => {
      await fill(grid, 0);
      const live = grid.tables.order.watchAggregate({ select: { rate: { sum: { div: [1, 'total'] } } } });
      await live.ready;
      const told = new Promise<Error>((resolve) => live.onError(resolve));
      await grid.tables.order.insert({ id: 1, customerId: 1, total: 0 });
      expect([(await told).message, live.state]).to.eql(['division by zero', 'failed']);
    }));
});
