import { expect } from 'chai';
import { urlOf } from '../../sim/world/network.ts';
import type { World } from '../../sim/world/world.ts';
import { openLink } from '../../src/client/link/link.ts';
import { defineSchema, fact, t } from '../../src/schema/index.ts';
import { TRANSACT } from '../../src/wire/transactions.ts';
import { onFormedCluster } from './formed.ts';
import { codeOf, range, scenario, schema } from './stage.ts';

const partWith = (table: number, ...puts: unknown[]) => [[[table, puts, []]], [], [], []];

/** Sends a transaction's steps by hand, so that they can be interleaved or left unfinished. */
async function stepper(world: World, url: string) {
  const link = await openLink(world.spawn('client-steps').host, [url], {});
  return (partition: number, step: any) => link.write<number>(partition, step, link.budget(undefined));
}

describe('a prepared part', () => {
  const nested = defineSchema({
    item: fact({ columns: { id: t.int(), shelf: t.int() }, key: ['id'], partitionBy: ['shelf'] }),
    note: fact({
      columns: { shelf: t.int(), itemId: t.int() },
      key: ['shelf', 'itemId'],
      references: { item: { to: 'item', by: ['itemId'] } },
    }),
  });
  const [ITEM, NOTE] = ['item', 'note'].map((name) => nested.model.tableByName.get(name)!.index);
  const [addNote, moveItem] = [partWith(NOTE, [1, 7]), partWith(ITEM, [7, 2])];

  for (const [title, first, second] of [
    ['with a new child keeps its parent from changing partition columns', addNote, moveItem],
    ["that changes a parent's partition columns keeps new children away", moveItem, addNote],
  ] as const) {
    it(title, () =>
      onFormedCluster(nested, { nodes: 1, partitions: 1 }, async ({ world, tables }) => {
        await tables.item.insert({ id: 7, shelf: 1 });
        const send = await stepper(world, urlOf('n0'));
        const stamp = await send(0, [TRANSACT.prepare, 'first', 0, first]);
        expect(await codeOf(send(0, [TRANSACT.prepare, 'second', 0, second]))).to.equal('CONFLICT');
        expect(await send(0, [TRANSACT.commit, 'first', [], stamp, null, null, null])).to.equal(stamp);
      }),
    );
  }

  const PRODUCT = schema.model.tableByName.get('product')!.index;

  scenario('whose primary is lost holds up only its own rows', { nodes: 2, backups: 0 }, async (stage) => {
    const { cluster, world, product, locate } = stage;
    const places = await Promise.all(range(200).map((id) => locate('product', id)));
    const [here] = places;
    const neighbour = places.findLastIndex(({ partition }) => partition === here.partition);
    const primary = places.find(({ leader }) => leader !== here.leader)!;
    await product.insertMany([{ id: 0 }, { id: neighbour }]);
    const send = await stepper(world, urlOf(here.leader.machine));
    await send(here.partition, [TRANSACT.prepare, 'stranded', primary.partition, partWith(PRODUCT, [0, 2])]);
    const waiting = product.update(0, { version: 3 }).catch(String);
    cluster.crash(primary.leader);

    const cause = `it needs partition ${primary.partition}`;
    expect(await waiting).to.include(cause);
    expect(await product.get(0).catch(String)).to.include(cause);
    expect(await product.update(neighbour, { version: 4 })).to.include({ version: 4 });
  });
});
