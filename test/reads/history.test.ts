import { deepStrictEqual } from 'node:assert';
import { expect } from 'chai';
import { recover } from '../../sim/audit.ts';
import { expectRejection } from '../platform/rejection.ts';
import { collect, range } from './fixture.ts';
import { applied, drawWrite, EMPTY, inCluster, perform, QUESTIONS, type State } from './model.ts';

const SEEDS = range(Number(process.env.READ_SEEDS ?? 2));

describe('history', () => {
  it('answers each asOf as a replay does, while writes go on and after the partitions have moved', async () => {
    for (const seed of SEEDS) {
      await inCluster(seed, { nodes: [3, 5, 2][seed % 3] }, async ({ world, cluster, tables, now }) => {
        const dice = world.dice.fork();
        const states: [Date, State][] = [[now(), EMPTY]];
        const writeOne = async () => {
          await world.sleep(3);
          const write = drawWrite(dice, states.at(-1)![1]);
          await perform(tables, write);
          await world.sleep(3);
          states.push([now(), applied(states.at(-1)![1], write)]);
        };
        const check = async () => {
          const [asOf, state] = dice.pick(states);
          for (const [name, [ask, answer]] of Object.entries(QUESTIONS)) {
            const id = dice.int(0, 4);
            deepStrictEqual([seed, name, await ask(tables, id, { asOf })], [seed, name, answer(state, id)]);
          }
        };
        for (const _ of range(80)) await writeOne();
        for (const _ of range(8)) await Promise.all([check(), writeOne().then(writeOne).then(writeOne)]);
        cluster.crash(cluster.nodes[0]);
        await check();
        cluster.start();
        await Promise.all([check(), recover(cluster)]);
        for (const _ of range(4)) await check();

        for (const table of ['party', 'trade', 'leg'] as const) {
          for (const id of range(5)) {
            const changes = states.filter(
              ([, state], at) => at > 0 && state[table][id] !== states[at - 1][1][table][id],
            );
            const versions = await tables[table].history(id);
            expect(versions.map(({ row }) => row)).to.deep.equal(changes.map(([, state]) => state[table][id] ?? null));
            expect(versions.map(({ until }) => until)).to.deep.equal(
              versions.map((_, at) => versions[at + 1]?.from ?? null),
            );
            for (const { from, row } of versions)
              expect(await tables[table].get(id, { asOf: from })).to.deep.equal(row ?? undefined);
          }
        }
      });
    }
  });

  it("joins yesterday's trade to yesterday's counterparty, which no node has a copy of now", () =>
    inCluster(1, { nodes: 3 }, async ({ world, tables: { region, party, trade }, now }) => {
      await region.insert({ id: 1, name: 'north' });
      await party.insertMany([1, 2].map((id) => ({ id, name: `party ${id}`, limit: 0, regionId: 1 })));
      await trade.insert({ id: 1, partyId: 1, size: 5 });
      const read = (options = {}) => trade.get(1, { with: { party: { with: { region: true } } }, ...options });
      const [yesterday, asOf] = [await read(), now()];
      await world.sleep(5);
      await trade.update(1, { partyId: 2 });
      await party.delete(1);
      await region.update(1, { name: 'south' });
      await world.sleep(6000);
      expect(await read({ asOf })).to.deep.equal(yesterday);
    }));

  it('gives the same answer later, also for the present millisecond and a node whose clock is behind', () =>
    inCluster(2, { nodes: 3, skewMs: 400 }, async ({ cluster, tables: { brief }, now }) => {
      for (const round of range(20)) {
        const asOf = now();
        const before = await brief.count({ asOf });
        const { tables } = (await cluster.connect(cluster.clients[0].grid.schema)).grid;
        await tables.brief.insert({ id: round });
        expect(await brief.count({ asOf })).to.equal(before);
      }
    }));

  it('has the version that a transaction replaced as soon as that is acknowledged', () =>
    inCluster(1, { nodes: 3 }, async ({ cluster, tables: { brief } }) => {
      await brief.insertMany(range(6).map((id) => ({ id, text: '0' })));
      for (const round of range(4)) {
        await cluster.clients[0].grid.transaction(({ tables }) =>
          tables.brief.updateMany({ where: {}, set: { text: `${round + 1}` } }),
        );
        for (const versions of await Promise.all(range(6).map((id) => brief.history(id)))) {
          expect(versions.map(({ row }) => row?.text)).to.deep.equal(range(round + 2).map(String));
        }
      }
    }));

  it('forgets versions after their retention', () =>
    inCluster(1, { nodes: 2 }, async ({ world, cluster, tables: { brief } }) => {
      await brief.insertMany([{ id: 1 }, { id: 2 }]);
      await brief.update(1, { text: 'new' });
      await brief.delete(2);
      expect(await brief.history(2)).to.have.length(2);
      await world.sleep(5000);
      expect((await brief.history(1)).map(({ row }) => row.text)).to.deep.equal(['new']);
      expect(await brief.history(2)).to.deep.equal([]);
      const hidden = cluster.nodes.flatMap(({ node }) => node.servedStore!.tables.filter(({ table }) => table.origin));
      expect(hidden.flatMap(({ segments }) => segments).filter((segment) => segment?.size)).to.deep.equal([]);
    }));

  it('refuses a time that any table of the query cannot answer for, and names it', () =>
    inCluster(1, { nodes: 2 }, async ({ world, tables: { party, brief, note, leg }, now }) => {
      const asOf = now();
      await world.sleep(3000);
      const refused = (call: Promise<unknown>, message: RegExp) => expectRejection(call, 'INVALID_QUERY', message);
      const tooOld = /before the history that brief keeps/;
      await refused(brief.get(1, { asOf }), tooOld);
      await refused(brief.getMany([], { asOf }), tooOld);
      await refused(brief.count({ where: { id: { in: [] } }, asOf }), tooOld);
      await refused(collect(brief.scan({ asOf })), tooOld);
      await refused(party.find({ with: { briefs: true }, asOf }), tooOld);
      await refused(party.get(1, { with: { notes: true }, asOf }), /note keeps no history/);
      await refused(party.count({ where: { notes: { some: {} } }, asOf }), /note keeps no history/);
      await refused(
        leg.get(1, { with: { trade: { with: { party: { with: { notes: true } } } } }, asOf }),
        /note keeps no/,
      );
      await refused(note.find({ asOf }), /note keeps no history/);
      await refused(note.history(1), /note keeps no history/);
      await refused(party.find({ asOf: new Date(now().getTime() + 500) }), /party.asOf: .* is in the future/);
      await refused(party.find({ asOf: new Date(-8.64e15) }), /before the history that party keeps/);
      for (const bad of ['2020-01-01', 5, null, new Date(NaN)])
        await refused(party.find({ asOf: bad }), /a valid Date/);
      await refused(party.find({ with: { trades: { asOf } } }), /asOf belongs at the top/);
    }));
});
