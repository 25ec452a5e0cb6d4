import { deepStrictEqual } from 'node:assert';
import { isDeepStrictEqual } from 'node:util';
import { expect } from 'chai';
import type { SimCluster } from '../../sim/world/cluster.ts';
import type { World } from '../../sim/world/world.ts';
import { decode } from '../../src/wire/codec.ts';
import { ASK, type RequestFrame } from '../../src/wire/requests.ts';
import { expectRejection } from '../platform/rejection.ts';
import { collect, range } from './fixture.ts';
import { applied, drawWrite, EMPTY, inCluster, perform, QUESTIONS, schema, type Tables } from './model.ts';

const SEEDS = range(Number(process.env.READ_SEEDS ?? 3));
const NODES = [3, 5, 1];

const keepers = ({ nodes }: SimCluster) => nodes.map(({ node }) => node.servedStore!.keeper);
const kept = (cluster: SimCluster) => keepers(cluster).reduce((sum, { bytes, pinCount }) => sum + bytes + pinCount, 0);

function countPins(world: World, cluster: SimCluster) {
  const sent = { pins: 0 };
  world.network.watchers.add((from, frame) => {
    if (from.framesSent === 0 || !cluster.clients.some(({ process }) => process.machine === from.machine)) return;
    sent.pins += (decode(frame) as RequestFrame)[3].filter(([ask]) => ask === ASK.pin).length;
  });
  return sent;
}

describe('a read over several partitions', () => {
  it('shows one of the states between its start and its end, under steady writes and transactions', async () => {
    for (const seed of SEEDS) {
      await inCluster(seed, { nodes: NODES[seed % 3], skewMs: 300 * (seed % 2) }, async ({ world, cluster }) => {
        const { grid } = cluster.clients[0];
        const dice = world.dice.fork();
        const states = [EMPTY];
        const progress = { acknowledged: 0, readers: 0 };
        const sent = countPins(world, cluster);
        const reading = Object.entries(QUESTIONS).map(async ([name, [ask, answer]]) => {
          progress.readers++;
          const { tables } = (await cluster.connect(schema)).grid;
          for (const _ of range(25)) {
            await world.sleep(dice.between(0, 20));
            const [id, first] = [dice.int(0, 4), progress.acknowledged];
            const found = await ask(tables, id, {});
            const isOfAState = states.slice(first).some((state) => isDeepStrictEqual(answer(state, id), found));
            if (!isOfAState) deepStrictEqual(found, answer(states[first], id), `seed ${seed}: ${name}`);
          }
          progress.readers--;
        });
        const writing = async () => {
          while (progress.readers > 0) {
            let state = states.at(-1)!;
            const writes = range(dice.pick([1, 1, 3])).map(() => {
              const write = drawWrite(dice, state);
              state = applied(state, write);
              return write;
            });
            states.push(state);
            if (writes.length === 1) await perform(grid.tables, writes[0]);
            else await grid.transaction((tx) => performAll(tx.tables, writes));
            progress.acknowledged++;
          }
        };
        await Promise.all([writing(), ...reading]);
        expect(sent.pins, 'some reads tore').to.be.above(0);
        await world.sleep(100);
        expect(kept(cluster)).to.equal(0);
      });
    }
  });

  it("shows a transaction's own writes", async () => {
    for (const seed of SEEDS) {
      await inCluster(seed, { nodes: NODES[seed % 3] }, async ({ world, cluster }) => {
        const dice = world.dice.fork();
        let state = EMPTY;
        for (const _ of range(8)) {
          state = await cluster.clients[0].grid.transaction(async ({ tables }) => {
            let draft = state;
            for (const __ of range(dice.pick([1, 4, 15]))) {
              const write = drawWrite(dice, draft);
              draft = applied(draft, write);
              await perform(tables, write);
            }
            for (const [name, [ask, answer]] of Object.entries(QUESTIONS)) {
              const id = dice.int(0, 4);
              deepStrictEqual([name, await ask(tables, id, {})], [name, answer(draft, id)]);
            }
            return draft;
          });
        }
      });
    }
  });

  it('takes no pin on quiet data, unless it is a scan', () =>
    inCluster(1, { nodes: 5, skewMs: 300 }, async ({ world, cluster, tables }) => {
      let state = EMPTY;
      for (const _ of range(60)) {
        const write = drawWrite(world.dice, state);
        state = applied(state, write);
        await perform(tables, write);
      }
      await world.sleep(4000);
      const sent = countPins(world, cluster);
      for (const [name, [ask, answer]] of Object.entries(QUESTIONS)) {
        if (name !== 'scan')
          for (const id of range(5)) expect(await ask(tables, id, {})).to.deep.equal(answer(state, id));
      }
      expect(sent.pins).to.equal(0);
    }));
});

async function performAll(tables: Tables, writes: Parameters<typeof perform>[1][]) {
  for (const write of writes) await perform(tables, write);
}

describe("a scan's snapshot", () => {
  const ROWS = 3000;
  const scanning = (
    title: string,
    script: (scene: {
      world: World;
      cluster: SimCluster;
      rows: AsyncIterableIterator<any>;
      change: (text?: string) => Promise<unknown>;
      expectWhole: () => Promise<void>;
    }) => Promise<void>,
  ) =>
    it(title, () =>
      inCluster(1, { nodes: 3 }, async ({ world, cluster, tables }) => {
        await tables.note.insertMany(range(ROWS).map((id) => ({ id })));
        const rows = (await cluster.connect(schema)).grid.tables.note.scan();
        await rows.next();
        const expectWhole = async () => {
          expect((await collect(rows)).map(({ text }) => text)).to.deep.equal(Array(ROWS - 1).fill(''));
        };
        const change = (text = 'changed') => tables.note.updateMany({ where: {}, set: { text } });
        await script({ world, cluster, rows, change, expectWhole });
        await world.sleep(1000);
        expect(kept(cluster)).to.equal(0);
      }),
    );

  scanning('ends when the loop is left', async ({ cluster, rows, change }) => {
    await change();
    expect(kept(cluster)).to.be.above(ROWS);
    await rows.return!();
  });

  scanning("ends with its client's connection", async ({ world, cluster, change }) => {
    await change();
    world.kill(cluster.clients[1].process, false);
  });

  scanning('lapses when it is abandoned', async ({ world, cluster, rows, change }) => {
    await change();
    await world.sleep(31_000);
    expect(kept(cluster)).to.equal(0);
    await expectRejection(collect(rows), 'CONFLICT', /note lost its snapshot.*30 seconds unused/);
  });

  scanning('needs no pin while its tables do not change', async ({ world, expectWhole }) => {
    await world.sleep(31_000);
    await expectWhole();
  });

  scanning(
    'lasts for a slow loop, and then keeps one version of each row',
    async ({ world, cluster, rows, change }) => {
      await change();
      const once = kept(cluster);
      for (const _ of range(4)) {
        await world.sleep(9000);
        await rows.next();
        await world.sleep(50);
        await change();
      }
      expect(kept(cluster)).to.equal(once);
      expect((await collect(rows)).map(({ text }) => text)).to.deep.equal(Array(ROWS - 5).fill(''));
    },
  );

  scanning('is given up when its versions take too much memory', async ({ cluster, rows, change }) => {
    for (const keeper of keepers(cluster)) keeper.mostBytes = 50_000;
    await change();
    expect(kept(cluster)).to.equal(0);
    await expectRejection(collect(rows), 'CONFLICT', /64 MiB of changed rows/);
  });
});
