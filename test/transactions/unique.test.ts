import { expect } from 'chai';
import { connectThrough } from '../../src/client/connect.ts';
import { LocalCluster } from '../../src/embed/local-cluster.ts';
import { defineSchema, dimension, t } from '../../src/index.ts';
import { expectRejection } from '../platform/rejection.ts';
import { until } from '../support/processes.ts';
import { ids, range, schema, useGrid } from './fixture.ts';

describe('unique', () => {
  const at = useGrid();
  const idBy = async (email: string) => (await at.tables.customer.getBy('email', email))?.id;
  beforeEach(() => at.tables.customer.insertMany([{ id: 1, email: 'a' }, { id: 2, email: 'b' }, { id: 3 }, { id: 4 }]));

  it('refuses a taken value through every write, and names both rows', async () => {
    const { customer } = at.tables;
    const calls = [
      () => customer.insert({ id: 5, email: 'a' }),
      () => customer.put({ id: 2, email: 'a' }),
      () => customer.upsert({ id: 5, email: 'a' }),
      () => customer.upsert({ id: 2 }, { update: { email: 'a' } }),
      () => customer.update(2, { email: 'a' }),
      () => customer.update(2, (draft) => void (draft.email = 'a')),
      () => customer.updateMany({ where: { id: 2 }, set: { email: 'a' } }),
      () => customer.putMany([{ id: 5, email: 'a' }]),
      () => at.grid.transaction(({ tables }) => tables.customer.insert({ id: 5, email: 'a' })),
    ];
    for (const call of calls) {
      await expectRejection(call(), 'DUPLICATE_KEY', /customer [25]: email must be unique, and customer 1 has "a" too/);
    }
    await expectRejection(customer.updateMany({ where: { email: null }, set: { email: 'c' } }), 'DUPLICATE_KEY');
    const rows = ['c', 'd', 'c', 'e'].map((email, id) => ({ id: 10 + id, email }));
    expect(await expectRejection(customer.insertMany(rows), 'DUPLICATE_KEY', /row [02]/)).to.include({ stored: 0 });
    await expectRejection(customer.insert({ id: 1, email: 'z' }), 'DUPLICATE_KEY', /this key exists/);
    expect(await ids(customer)).to.eql([1, 2, 3, 4]);
    expect(await Promise.all(['a', 'b', 'c', 'z'].map(idBy))).to.eql([1, 2, undefined, undefined]);
  });

  it('frees a value when its row changes, is deleted or expires', async () => {
    const { customer } = at.tables;
    const frees = [
      () => customer.update(1, { email: null }),
      () => customer.put({ id: 1 }),
      () => customer.delete(1),
      () => customer.deleteMany({ where: { email: 'a' } }),
      async () => {
        await customer.update(1, { expiresAt: new Date(0) });
        await until('the row to expire', async () => (await customer.get(1)) === undefined);
      },
    ];
    for (const free of frees) {
      await free();
      expect(await idBy('a')).to.equal(undefined);
      await customer.insert({ id: 9, email: 'a' });
      await customer.putMany([{ id: 1, email: 'a' }, { id: 9 }]);
      await customer.delete(9);
    }
  });

  it('lets rows swap or shift their values in one go', async () => {
    await at.grid.transaction(async ({ tables: { customer } }) => {
      await customer.update(1, { email: 'b' });
      await customer.update(2, { email: 'a' });
      expect((await customer.getBy('email', 'a'))!.id).to.equal(2);
    });
    expect([await idBy('a'), await idBy('b')]).to.eql([2, 1]);
    await at.tables.region.insert({ id: 1 });
    await at.tables.customer.putMany(range(4, 1).map((id) => ({ id, regionId: 1, no: id })));
    await at.tables.customer.updateMany({ where: {}, set: { no: { increment: 1 } } });
    expect((await at.tables.customer.getBy('local', { regionId: 1, no: 2 }))!.id).to.equal(1);
  });

  it('has one winner among racing claims', async () => {
    const claims = range(20, 10).map((id) =>
      at.tables.customer.insert({ id, email: 'wanted' }).catch((error) => error.code),
    );
    const outcomes = await Promise.all(claims);
    expect(outcomes.filter((outcome) => outcome !== 'DUPLICATE_KEY').map(({ id }) => id)).to.eql([
      await idBy('wanted'),
    ]);
  });

  it('applies a write once under its idempotency key', async () => {
    const { customer } = at.tables;
    const calls = [
      (options) => customer.insert({ id: 5, email: 'e' }, options),
      (options) =>
        customer.insertMany(
          range(30, 10).map((id) => ({ id, email: `m${id}`, no: 0 })),
          options,
        ),
      (options) => customer.update(10, { no: { increment: 1 } }, options),
      (options) => customer.update(10, (draft) => void (draft.no! += 1), options),
      (options) => customer.updateMany({ where: { no: { gt: 0 } }, set: { no: { increment: 1 } }, ...options }),
      (options) => customer.delete(1, options),
      (options) => customer.deleteMany({ where: { no: 0 }, ...options }),
    ];
    for (const [number, call] of calls.entries()) {
      const options = { idempotencyKey: `call ${number}` };
      const [first, twin] = await Promise.all([call(options), call(options)]);
      expect(Boolean(first)).to.equal(true);
      expect([twin, await call(options)]).to.eql([first, first]);
    }
    expect((await customer.get(10))!.no).to.equal(3);
  });

  it('loads and deletes more rows than one transaction of a bulk call takes', async () => {
    const { customer } = at.tables;
    const rows = range(20_000, 10).map((id) => ({ id, email: `m${id}` }));
    expect(await customer.insertMany(rows)).to.equal(rows.length);
    expect(await idBy('m19999')).to.equal(19_999);
    expect(await customer.deleteMany({ where: { id: { gt: 1 } } })).to.equal(rows.length + 3);
    expect([await idBy('m19999'), await idBy('a')]).to.eql([undefined, 1]);
  });

  it('holds for a client whose schema leaves the constraint and its column out', async () => {
    const cluster = new LocalCluster({});
    await cluster.start();
    const partial = defineSchema({
      customer: dimension({ columns: { id: t.int(), no: t.int().nullable() }, key: ['id'] }),
    });
    const whole = await connectThrough(cluster.host, cluster.urls, { schema });
    const part = await connectThrough(cluster.host, cluster.urls, { schema: partial });
    try {
      await whole.tables.customer.insert({ id: 1, email: 'a' });
      expect(await part.tables.customer.put({ id: 1, no: 5 })).to.eql({ id: 1, no: 5 });
      expect(await whole.tables.customer.getBy('email', 'a')).to.include({ no: 5 });
      await part.tables.customer.delete(1);
      await whole.tables.customer.insert({ id: 2, email: 'a' });
    } finally {
      await Promise.all([whole.close(), part.close()]);
      await cluster.stop();
    }
  });

  it('finds rows with getBy, and refuses what could never find one', async () => {
    const { customer, region } = at.tables;
    await region.insert({ id: 1, name: 'North' });
    await customer.update(2, { regionId: 1, no: 7 });
    const options = { select: ['id'], with: { region: true } } as const;
    const finds = async (table) => [
      await table.getBy('local', { no: 7, regionId: 1 }, options),
      await table.getBy('both', { id: 2, visits: 0 }, { select: ['email'] }),
      await table.getBy('both', { id: 2, visits: 1 }),
      await table.getBy('email', 'nobody', options),
    ];
    const expected = [{ id: 2, region: { id: 1, name: 'North' } }, { email: 'b' }, undefined, undefined];
    expect(await finds(customer)).to.eql(expected);
    expect(await at.grid.transaction(({ tables }) => finds(tables.customer))).to.eql(expected);
    const loose: any = customer;
    await expectRejection(loose.getBy('emial', 'a'), 'INVALID_QUERY', /did you mean "email"/);
    await expectRejection(loose.getBy('email', null), 'INVALID_QUERY', /null/);
    await expectRejection(loose.getBy('local', 1), 'INVALID_QUERY', /\{ regionId, no \}/);
    await expectRejection(loose.getBy('email', 'nobody', { select: ['nane'] }), 'INVALID_QUERY', /nane/);
    await expectRejection(loose.getBy('email', 'a', { asOf: new Date() }), 'INVALID_QUERY', /asOf/);
  });
});
