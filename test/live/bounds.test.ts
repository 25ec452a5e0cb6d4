import { expect } from 'chai';
import { urlOf } from '../../sim/world/network.ts';
import { openLink } from '../../src/client/link/link.ts';
import { Channel } from '../../src/client/live/channel.ts';
import { Cut } from '../../src/client/live/cut.ts';
import { KeptChanges } from '../../src/partition/kept-changes.ts';
import { decode } from '../../src/wire/codec.ts';
import { TRANSACT } from '../../src/wire/transactions.ts';
import { fill, range, schema, simulate } from './fixture.ts';

const MIB = 2 ** 20;
const noteOf = (turn: number) => String(turn).padEnd(MIB, '.');

describe('what waits in a client for a node that is behind', () => {
  const { tick } = Object.getOwnPropertyDescriptors(Channel.prototype);
  afterEach(() => Object.defineProperty(Channel.prototype, 'tick', tick));

  for (const isHeld of [true, false]) {
    it(isHeld ? 'is dropped past a cap, and the result recovers' : 'is never dropped while all keep up', () =>
      simulate({ nodes: 2, backups: 0 }, async ({ grid, world, cluster }) => {
        let [longest, drops] = [0, 0];
        Channel.prototype.tick = function (elapsedMs) {
          const { isUp, batches } = this;
          longest = Math.max(longest, batches.length);
          tick.value!.call(this, elapsedMs);
          if (isUp && !this.isUp) drops++;
        };
        await fill(grid);
        const places = await Promise.all(range(16).map((id) => grid.locate('order', id)));
        const far = places.findIndex(({ leader }) => leader !== places[0].leader);
        const live = grid.tables.order.watch({});
        await live.ready;
        const link = await openLink(world.spawn('client-steps').host, [urlOf(cluster.nodes[0].machine)], {});
        const { partition } = places[far];
        const send = (step: any) => link.write(partition, step, link.budget(undefined));
        const part = [[[schema.model.tableByName.get('order')!.index, [[far, far % 8, 7, 0, '']], []]], [], [], []];
        if (isHeld) await send([TRANSACT.prepare, 'held', partition, part]);
        for (const turn of range(40)) {
          if (isHeld) await send([TRANSACT.renew, 'held']);
          await grid.tables.order.update(0, { note: noteOf(turn) });
          await world.sleep(300);
        }
        if (isHeld) await send([TRANSACT.abort, 'held']);
        await world.sleep(2000);
        expect(drops).to.be.within(isHeld ? 1 : 0, isHeld ? 2 : 0);
        expect(longest).to.be.below(22);
        expect([live.state, live.current.find(({ id }) => id === 0)!.note === noteOf(39)]).to.eql(['live', true]);
      }),
    );
  }

  it('keeps few gaps, and still bars each', () => {
    const cut = new Cut();
    cut.bar(range(20_000).flatMap((at) => [10 * at + 1, 10 * at + 5]));
    expect([cut.firstFrom(1), cut.firstFrom(100_002), cut.firstFrom(199_996)]).to.eql([199_995, 199_995, 199_996]);
  });
});

describe('a large write in the change feed', () => {
  it('is kept as small sets, with every row once', () => {
    const kept = new KeptChanges();
    kept.want(1, []);
    const [first, rows] = [kept.end, range(5000).map((id) => [id, 'x'.repeat(1000)])];
    kept.add(2, [[0, rows, []]]);
    const sets = range(kept.end - first).map((at) => kept.at(first + at)!.rows);
    expect(Math.max(...sets.map(({ length }) => length))).to.be.below(1.1 * MIB);
    expect(sets.flatMap((set) => decode(set))).to.eql(rows);
  });

  it('is given whole to a feed that comes back after a minute', () =>
    simulate({ nodes: 1, partitions: 1, backups: 0 }, async ({ grid, world }) => {
      await fill(grid, 0);
      const feed = grid.changes({ tables: ['order'] });
      await feed.ready;
      await grid.transaction(({ tables }) =>
        tables.order.insertMany(range(36).map((id) => ({ id, customerId: 0, total: 0, note: noteOf(id) }))),
      );
      await world.sleep(61_000);
      const keys = [];
      for await (const { key } of feed) if (keys.push(key) === 36 || key === 35) break;
      expect(keys).to.eql(range(36));
    }));
});
