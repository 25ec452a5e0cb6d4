import { expect } from 'chai';
import { LIMITS } from '../../src/base/limits.ts';
import { readReplyFrame } from '../../src/wire/reply-frame.ts';
import { OUTCOME } from '../../src/wire/requests.ts';
import { range } from '../client/fixture.ts';
import { type Scene, simulate } from '../client/simulated.ts';
import { expectRejection } from '../platform/rejection.ts';

const ROWS = 30_000;

/** A node whose every slice takes time, with enough rows that a query needs many. */
function withSlowQueries(script: (scene: Scene, query: (options?: object) => Promise<unknown>) => Promise<void>) {
  return simulate({ nodes: 1, partitions: 4 }, async (scene) => {
    const { sample } = scene.tables;
    await sample.insertMany(range(ROWS).map((id) => ({ id, text: `${id}`.padStart(200, 'ab') })));
    scene.cluster.nodes[0].process.stallRate = 1;
    const where = { or: range(20).map((at) => ({ text: { like: `%a${at}c_%` } })) };
    await script(scene, (options) => sample.count({ where, ...options }));
  });
}

function watchOutcomes({ world, cluster }: Scene) {
  const outcomes: number[] = [];
  world.network.watchers.add((from, frame) => {
    if (from.machine === cluster.machines[0])
      readReplyFrame(frame, { header() {}, reply: (_, outcome) => void outcomes.push(outcome) });
  });
  return outcomes;
}

describe('long queries', () => {
  it('stop on the node when they are aborted or time out, running or waiting', () =>
    withSlowQueries(async (scene, query) => {
      const { world } = scene;
      const { keeper } = scene.cluster.nodes[0].node.store!;
      const outcomes = watchOutcomes(scene);
      const controller = new AbortController();
      const count = 3 * LIMITS.runningQueries;
      const aborted = range(count).map(() => expectRejection(query({ signal: controller.signal }), 'UNAVAILABLE'));
      await world.until(() => keeper.pinCount >= LIMITS.runningQueries, 5000, 1);
      await world.sleep(100);
      expect(keeper.pinCount, 'queries that have begun').to.equal(LIMITS.runningQueries);
      expect(await scene.tables.sample.get(7, { select: ['id'] })).to.eql({ id: 7 });

      controller.abort();
      await Promise.all(aborted);
      await expectRejection(query({ timeoutMs: 20 }), 'UNAVAILABLE', /timed out/);
      await world.until(() => outcomes.length === count + 2, 5000);
      expect(outcomes).to.eql([OUTCOME.ok, ...Array(count + 1).fill(OUTCOME.refused)]);
      expect(keeper.pinCount).to.equal(0);

      // They use the ids of those that were cancelled.
      expect(await Promise.all(range(count).map(() => scene.tables.sample.count()))).to.eql(Array(count).fill(ROWS));
      expect(outcomes.slice(count + 2)).to.eql(Array(count).fill(OUTCOME.ok));
    }));
});
