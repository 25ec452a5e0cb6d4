import { expect } from 'chai';
import { ASK } from '../../src/wire/requests.ts';
import { TRANSACT } from '../../src/wire/transactions.ts';
import { simulate } from '../client/simulated.ts';
import { range } from './fixture.ts';

const nameIn = (names: object, value: unknown) => Object.entries(names).find(([, each]) => each === value)?.[0];

describe("a transaction's requests", () => {
  it('are as few as its reads allow', () =>
    simulate({ nodes: 3 }, async ({ grid, tables, frames }) => {
      await tables.sample.insertMany(range(20).map((id) => ({ id })));
      await tables.customer.insert({ id: 1, name: 'Ada' });
      await tables.order.insert({ id: 1, customerId: 1, lines: [{ no: 1, qty: 1 }] });
      const homes = await Promise.all(range(20).map(async (id) => (await grid.locate('sample', id)).partition));
      const [near, far] = [homes.lastIndexOf(homes[0]), homes.findIndex((home) => home !== homes[0])];
      const sentBy = async (work) => {
        await grid.transaction(work);
        frames.length = 0;
        await grid.transaction(work);
        const requests = frames.flat().filter(([ask]) => ask !== ASK.prepare && ask !== ASK.map);
        return requests.map((request: any) =>
          request[0] === ASK.write ? nameIn(TRANSACT, request[4][0]) : nameIn(ASK, request[0]),
        );
      };
      const transferTo =
        (other: number) =>
        async ({ tables: { sample } }) => {
          const [from, to] = [await sample.get(0), await sample.get(other, { select: ['count'] })];
          await sample.update(0, { count: from.count - 1 });
          await sample.update(other, { count: to.count + 1 });
        };
      expect(await sentBy(transferTo(near))).to.eql(['get', 'get', 'commit']);
      expect(await sentBy(transferTo(far))).to.eql(['get', 'get', 'prepare', 'commit']);
      expect(await sentBy(({ tables: { sample } }) => sample.get(0))).to.eql(['get']);
      const conditional = async ({ tables: { sample } }) => {
        await sample.update(0, { count: 1 }, { if: { not: { id: 1 } } });
        await sample.update(far, { count: 1 }, { if: { id: { in: [far] } } });
      };
      expect(await sentBy(conditional)).to.eql(['get', 'get', 'prepare', 'commit']);
      const withinAnOrder = async ({ tables: { order, line } }) => {
        const { lines } = await order.get(1, { with: { customer: true, lines: true } });
        await line.insert({ orderId: 1, no: lines.length + 1, qty: 1 });
      };
      expect(await sentBy(withinAnOrder)).to.eql(['get', 'get', 'commit']);
    }));
});
