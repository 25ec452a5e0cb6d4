import { expect } from 'chai';
import { urlOf } from '../../sim/world/network.ts';
import type { World } from '../../sim/world/world.ts';
import { encode } from '../../src/wire/codec.ts';
import { readReplyFrame } from '../../src/wire/reply-frame.ts';
import { ASK, MUTATE, OUTCOME, WIRE_VERSION } from '../../src/wire/requests.ts';
import { onFormedCluster } from './formed.ts';
import { schema } from './stage.ts';

const PRODUCT = schema.model.tableByName.get('product')!.index;

/** Sends each list of requests as a frame, on a new connection. Gives the outcomes by request id. */
async function send(world: World, ...frames: unknown[][]) {
  const seen = { outcomes: {} as Record<number, number>, isClosed: false };
  let isGreeted = false;
  const socket = world.spawn('client-faulty').host.network.dial(urlOf('n0'), {
    opened: () => socket.send(encode({ wire: WIRE_VERSION, token: null, role: 'client', client: 'faulty' })),
    closed: () => void (seen.isClosed = true),
    frame(frame) {
      if (isGreeted) readReplyFrame(frame, { header() {}, reply: (id, outcome) => void (seen.outcomes[id] = outcome) });
      else for (const requests of frames) socket.send(encode([1, 0, 0, requests]));
      isGreeted = true;
    },
  });
  await world.sleep(200);
  return seen;
}

describe('a node with a faulty client', () => {
  const shape = { nodes: 1, partitions: 1 };

  it('closes just the connection whose request kind is an object', () =>
    onFormedCluster(schema, shape, async ({ world, tables }) => {
      expect(await send(world, [[{ toString: 1 }, 1]])).to.deep.equal({ outcomes: {}, isClosed: true });
      expect(await tables.product.count()).to.equal(0);
    }));

  it('fails just the insert whose batch has a third element', () =>
    onFormedCluster(schema, shape, async ({ world, tables }) => {
      const insert = (id: number, ...more: unknown[]) => [
        ASK.write,
        id,
        id,
        0,
        [MUTATE.insert, [[PRODUCT, [[id, 1]], ...more]], true],
      ];
      expect(await send(world, [insert(1, [[0]]), insert(2)])).to.deep.equal({
        outcomes: { 1: OUTCOME.failed, 2: OUTCOME.ok },
        isClosed: false,
      });
      expect(await tables.product.find()).to.deep.equal([{ id: 2, version: 1 }]);
    }));

  it('fails just the malformed inserts in a frame of many', () =>
    onFormedCluster(schema, shape, async ({ world, tables }) => {
      await tables.product.insert({ id: 1 });
      const rows = [null, [], [{ length: 1e15 }, 1], [true, 1], ['2', 1]];
      const batches = [null, [PRODUCT], ['length', []], [999, []], ...rows.map((row) => [PRODUCT, [row]])];
      const bad = [null, [MUTATE.insert], ...batches.map((batch) => [MUTATE.insert, [batch], false])];
      const all = [...bad, [MUTATE.insert, [[PRODUCT, [[2, 1]]]], false]];
      const { outcomes } = await send(
        world,
        all.map((mutation, at) => [ASK.write, at, at + 1, 0, mutation]),
      );
      expect(Object.values(outcomes)).to.deep.equal([...bad.map(() => OUTCOME.failed), OUTCOME.ok]);
      expect(await tables.product.count()).to.equal(2);
    }));

  it('fails just the malformed gets in a frame of many', () =>
    onFormedCluster(schema, shape, async ({ world, tables }) => {
      await tables.product.insertMany([{ id: 1 }, { id: 2 }]);
      const plan = { kind: 'rows', table: PRODUCT, orderBy: [], fields: [{ kind: 'column', name: 'id', column: 0 }] };
      const [good, bad] = [
        [[1], [2], [3], [1, 2]],
        [null, 7, 'a', {}, [null], ['1'], [{}], [0.5]],
      ];
      const gets = [...good, ...bad].map((key, at) => [ASK.get, at, 0, key, []]);
      const { outcomes } = await send(world, [[ASK.prepare, 0, plan]], gets);
      expect(Object.values(outcomes)).to.deep.equal([...good.map(() => OUTCOME.ok), ...bad.map(() => OUTCOME.failed)]);
    }));
});
