import { expect } from 'chai';
import { defineSchema, dimension, t } from '../../src/index.ts';
import { onFormedCluster } from './formed.ts';
import { codeOf } from './stage.ts';

const schema = defineSchema({
  part: dimension({
    columns: { id: t.int(), wholeId: t.int().nullable(), stock: t.int().default(0) },
    key: ['id'],
    references: { whole: { to: 'part', by: ['wholeId'] } },
  }),
});

describe('a write that has waited its turn', () => {
  it('does not take a row for missing that has been inserted and referred to meanwhile', () =>
    onFormedCluster(schema, { nodes: 2, partitions: 1 }, async ({ world, cluster, tables: { part } }) => {
      await part.insert({ id: 9 });
      // A delete asks every member, so this holds up the rest until all have begun.
      const lift = world.network.block(cluster.machines, cluster.machines);
      const calls = [
        () => part.delete(9),
        () => part.insert({ id: 1, wholeId: 2 }),
        () => part.insertMany([{ id: 2 }, { id: 3, wholeId: 2 }]),
        () => part.update(3, { stock: 5 }),
      ].map((call, at) => world.sleep(20 * at).then(() => codeOf(call())));
      await world.sleep(100);
      lift();
      expect(await Promise.all(calls)).to.deep.equal(['OK', 'MISSING_REFERENCE', 'OK', 'OK']);
    }));
});

describe('a live result', () => {
  it('does not join a row to the deleted one whose key it has taken', () =>
    onFormedCluster(schema, { nodes: 2, partitions: 1 }, async ({ world, tables: { part } }) => {
      await part.insert({ id: 1, wholeId: 1, stock: 2 });
      const shown: unknown[] = [];
      const live = part.watch({ with: { whole: true } }, (rows) =>
        shown.push(...rows.map(({ stock, whole }) => [stock, whole.stock])),
      );
      await live.ready;
      await Promise.all([part.delete(1), part.put({ id: 1, wholeId: 1, stock: 4 })]);
      await world.sleep(1000);
      await live.close();
      expect(shown).to.deep.equal([
        [2, 2],
        [4, 4],
      ]);
    }));
});
