import { expect } from 'chai';
import fc from 'fast-check';
import { urlOf } from '../../sim/world/network.ts';
import { encode } from '../../src/wire/codec.ts';
import { ASK, WIRE_VERSION } from '../../src/wire/requests.ts';
import { TRANSACT } from '../../src/wire/transactions.ts';
import { onFormedCluster } from './formed.ts';
import { schema } from './stage.ts';

const [PRODUCT, ORDER] = ['product', 'order'].map((name) => schema.model.tableByName.get(name)!.index);
const junk = fc.constantFrom<unknown>(null, -1, 1, 0.5, 2 ** 60, 'x', '7', true, [], [[]], {}, { toString: 1 });

/** The value with one element, at any depth, replaced or added. */
function spoilt(value: unknown): fc.Arbitrary<unknown> {
  if (!Array.isArray(value)) return junk;
  const inside = value.map((each, at) => spoilt(each).map((other) => value.with(at, other)));
  return fc.oneof(
    junk.map((other) => [...value, other]),
    junk,
    ...inside,
    ...inside,
  );
}

function stepsOf(id: number): unknown[] {
  const changes = [
    [PRODUCT, [[id, 1]], [[-id]]],
    [ORDER, [[id, id, 0, null]], [[-id]]],
  ];
  const part = [changes, [[ORDER, [[id]], [0]]], [[PRODUCT, [[id]]]], [0]];
  return [
    [TRANSACT.prepare, `a${id}`, 0, part],
    [TRANSACT.clear, `a${id}`],
    [TRANSACT.renew, `a${id}`],
    [TRANSACT.abort, `a${id}`],
    [TRANSACT.commit, `b${id}`, [0], 0, part, [[], 0, 99], null],
  ];
}

describe('a node that is sent malformed steps of transactions', () => {
  it('goes on serving, and keeps no lock', () =>
    onFormedCluster(schema, { nodes: 2, partitions: 1 }, async ({ world, cluster, tables }) => {
      const steps = Array.from({ length: 300 }, (_, at) =>
        fc.sample(spoilt(stepsOf(at + 2)), { seed: at, numRuns: 1 }),
      );
      const requests = steps.flat(2).map((step, at) => [ASK.write, at, at, 0, step]);
      const { machine } = cluster.nodeById(cluster.map.partitions[0].leader)!;
      let frames = 0;
      const socket = world.spawn('client-faulty').host.network.dial(urlOf(machine), {
        opened: () => socket.send(encode({ wire: WIRE_VERSION, token: null, role: 'client', client: 'faulty' })),
        closed: () => undefined,
        frame() {
          if (frames++ === 0) socket.send(encode([1, 0, 0, requests]));
        },
      });
      await world.sleep(5000);
      expect(await tables.order.updateMany({ where: {}, set: { n: 1 } })).to.be.above(100);
    }));
});
