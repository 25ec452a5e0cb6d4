import { expect } from 'chai';
import fc from 'fast-check';
import { decode, encode } from '../../src/wire/codec.ts';
import { readReplyFrame } from '../../src/wire/reply-frame.ts';
import { ASK, OUTCOME, WIRE_VERSION } from '../../src/wire/requests.ts';
import { inCluster, schema } from './model.ts';

const { index: table, references } = schema.model.tableByName.get('leg')!;
const fields = [{ kind: 'reference', name: 'trade', reference: references[0].index, fields: [] }];
const stored = schema.model.stored.map(({ index }) => ({ kind: 'rows', table: index, orderBy: [], fields: [] }));

const junk = fc.oneof(
  fc.constantFrom(undefined, null, 0, 1, -1, 2 ** 60, NaN, 'x', true),
  fc.anything({ maxDepth: 1 }),
);
const or = (good: fc.Arbitrary<unknown>) => fc.oneof({ weight: 4, arbitrary: good }, { weight: 1, arbitrary: junk });
const cells = (length: number) => or(fc.array(or(fc.nat(3)), { minLength: length - 1, maxLength: length }));
const change = or(
  fc.tuple(
    or(fc.constantFrom(table, table - 1)),
    or(fc.array(cells(3), { maxLength: 2 })),
    or(fc.array(cells(1), { maxLength: 2 })),
  ),
);
const when = or(
  fc.record(
    {
      pinned: cells(2),
      asOf: or(fc.integer()),
      overlay: or(fc.array(change, { maxLength: 2 })),
      validating: or(fc.string()),
    },
    { requiredKeys: [] },
  ),
);
const planId = fc.oneof(fc.constant(stored.length), fc.nat(stored.length));
const request = fc.oneof(
  fc.tuple(fc.constant(ASK.get), planId, cells(2), fc.constant([]), when, cells(2)),
  fc.tuple(fc.constant(ASK.read), planId, fc.constant(null), fc.constant([]), when),
  fc.tuple(fc.constant(ASK.pin), cells(3)),
);

describe('a node that is sent malformed moments, overlays and pins', () => {
  it('answers every request, and keeps nothing once the socket has closed', () =>
    inCluster(1, { nodes: 1 }, async ({ world, cluster, tables }) => {
      const outcomes: number[] = [];
      const requests = fc
        .sample(request, { seed: 1, numRuns: 3000 })
        .map(([ask, ...rest], at) => [ask, at + 1, ...rest]);
      const plans = [...stored, { kind: 'rows', table, orderBy: [], fields }];
      let isGreeted = false;
      const socket = world.spawn('stranger').host.network.dial(cluster.urls[0], {
        opened: () => socket.send(encode({ wire: WIRE_VERSION, token: null, role: 'client', client: 'c' })),
        frame(frame) {
          if (isGreeted) return readReplyFrame(frame, { header() {}, reply: (_, outcome) => outcomes.push(outcome) });
          isGreeted = true;
          const prepares = plans.map((plan, id) => [ASK.prepare, id, plan]);
          socket.send(encode([(decode(frame) as any).map.epoch, 0, 0, [...prepares, ...requests]]));
        },
        closed: () => expect.fail('the node closed the socket'),
      });
      await world.until(() => outcomes.length === requests.length, 5000);
      expect(outcomes).to.have.length(requests.length).and.include.members([OUTCOME.ok, OUTCOME.failed]);
      socket.close();
      await world.sleep(100);
      expect(cluster.nodes[0].node.servedStore!.keeper.pinCount).to.equal(0);
      expect(await tables.leg.count()).to.equal(0);
    }));
});
