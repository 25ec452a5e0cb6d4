import { getEventListeners } from 'node:events';
import { expect } from 'chai';
import { LIMITS } from '../../src/base/limits.ts';
import { connectAdmin } from '../../src/client/admin.ts';
import type { BulkError } from '../../src/client/writes/bulk-error.ts';
import { ASK } from '../../src/wire/requests.ts';
import { expectRejection } from '../platform/rejection.ts';
import { range } from './fixture.ts';
import { CLIENT, simulate, type Scene } from './simulated.ts';

const BUMP = { count: { increment: 1 } };
const sent = ({ frames }: Scene, kind: number) => frames.flat().filter(([ask]) => ask === kind);

// Every time here is virtual, and the same on each run.
describe("the client's link", () => {
  describe('on a quiet cluster', () => {
    it('packs calls into frames, prepares a plan once, and keeps one socket a node', () =>
      simulate({ nodes: 3 }, async (scene) => {
        await Promise.all(range(600).map((id) => scene.tables.sample.get(id)));
        expect(Math.max(...scene.frames.map(({ length }) => length))).to.be.within(32, 33);
        expect(scene.frames.length).to.be.below(26);
        expect(sent(scene, ASK.prepare)).to.have.length(3);
        expect(scene.openSockets()).to.equal(3);
      }));

    it('answers rightly after plan ids have been reused', () =>
      simulate({ nodes: 1, partitions: 1 }, async (scene) => {
        const row = await scene.tables.sample.insert({ id: 1 });
        const names = Object.keys(row) as (keyof typeof row)[];
        const shapes = range(LIMITS.preparedPlans + 50, 1).map((bits) => names.filter((_, at) => bits & (1 << at)));
        const twice = [...shapes, ...shapes.slice(0, 100)];
        const rows = await Promise.all(twice.map((select) => scene.tables.sample.get(1, { select })));
        expect(rows.map((each) => Object.keys(each!))).to.deep.equal(twice);
        expect(Math.max(...sent(scene, ASK.prepare).map(([, id]) => id))).to.equal(LIMITS.preparedPlans - 1);
      }));

    it('sets no timer for each call, and has none while idle', () =>
      simulate({ nodes: 1 }, async ({ world, tables, timers, frames }) => {
        const before = timers.set;
        for (const id of range(300)) await tables.sample.get(id);
        expect(timers.set - before).to.be.below(30);
        await world.sleep(100);
        frames.length = 0;
        await world.sleep(5000);
        expect([timers.pending, frames.length]).to.deep.equal([0, 0]);
      }));

    it('expires rows by their ttl, unless they are refreshed', () =>
      simulate({ nodes: 3 }, async ({ world, tables, process }) => {
        const after = (ms: number) => new Date(process.now() + ms);
        await tables.session.insertMany([1, 2].map((id) => ({ id, expiresAt: after(5000) })));
        await tables.session.insert({ id: 3 });
        await world.sleep(4000);
        await tables.session.update(2, { expiresAt: after(60_000) });
        expect(await tables.session.count()).to.equal(3);
        await world.sleep(2500);
        expect((await tables.session.find()).map(({ id }) => id)).to.have.members([2, 3]);
      }));
  });

  describe('when a leader fails', () => {
    for (const [how, limitMs] of [
      ['is killed', 2500],
      ['stops answering without closing its socket', 4000],
    ] as const) {
      it(`finds the successor of one that ${how}`, () =>
        simulate({ nodes: 3 }, async ({ world, cluster, tables, leaderOf }) => {
          await tables.sample.insertMany(range(50).map((id) => ({ id })));
          const leader = await leaderOf(1);
          if (how === 'is killed') cluster.crash(leader);
          else leader.process.pause();
          const crashedAt = world.now;
          const [row, count, rows] = await Promise.all([
            tables.sample.update(1, BUMP),
            tables.sample.count(),
            tables.sample.getMany(range(50)),
          ]);
          expect([row.count, count, rows.map((each) => each?.id)]).to.deep.equal([1, 50, range(50)]);
          expect(world.now - crashedAt).to.be.below(limitMs);
        }));
    }

    it('applies an increment once when the leader dies before its reply arrives', () =>
      simulate({ nodes: 3 }, async ({ world, cluster, tables, leaderOf }) => {
        await tables.sample.insert({ id: 1 });
        const leader = await leaderOf(1);
        world.network.block([leader.machine], [CLIENT]);
        const updating = tables.sample.update(1, BUMP);
        await world.sleep(100);
        cluster.crash(leader);
        expect((await updating).count).to.equal(1);
        expect((await tables.sample.get(1))!.count).to.equal(1);
      }));

    it('leaves a leader that still answers the client but is cut off from the rest', () =>
      simulate({ nodes: 3 }, async ({ world, cluster, tables, leaderOf }) => {
        await tables.sample.insert({ id: 1 });
        const { machine } = await leaderOf(1);
        world.network.block([machine], cluster.machines);
        world.network.block(cluster.machines, [machine]);
        world.coordinator.interrupt([machine]);
        expect((await tables.sample.update(1, BUMP)).count).to.equal(1);
      }));

    it('says that every copy of a partition is gone, and never that the row is absent', () =>
      simulate({ nodes: 3, backups: 0 }, async ({ cluster, grid, tables, leaderOf }) => {
        await tables.sample.insert({ id: 1 });
        cluster.crash(await leaderOf(1));
        await expectRejection(tables.sample.get(1), 'UNAVAILABLE', /cannot read sample 1: .*every copy of it is gone/);
        await expectRejection(tables.sample.count(), 'UNAVAILABLE', /every copy/);
        await expectRejection(tables.sample.put({ id: 1 }), 'UNAVAILABLE', /put of sample 1 was not applied/);
        const status = await grid.status();
        expect(status.healthy).to.equal(false);
        expect(status.unavailable).to.include((await grid.locate('sample', 1)).partition);

        const rows = range(40, 100).map((id) => ({ id }));
        const error = (await expectRejection(tables.sample.insertMany(rows), 'OUTCOME_UNKNOWN')) as BulkError;
        expect(error.stored)
          .to.be.above(0)
          .and.equal(40 - error.unstored.length);
        expect(error.retryable).to.equal(false);
      }));
  });

  describe('when the network fails', () => {
    it('replaces a socket that has gone silent, and applies its write once', () =>
      simulate({ nodes: 1 }, async ({ world, tables }) => {
        await tables.sample.insert({ id: 1 });
        const socket = [...world.network.endpoints].find(({ machine }) => machine === CLIENT)!;
        socket.other.severed = true;
        expect((await tables.sample.update(1, BUMP)).count).to.equal(1);
        expect(socket.state).to.equal('closed');
      }));

    it('settles by the deadline, in doubt only about a write that was sent', () =>
      simulate({ nodes: 1 }, async ({ world, tables }) => {
        await tables.sample.insert({ id: 1 });
        const lift = world.network.block(['n0'], [CLIENT]);
        const began = world.now;
        await Promise.all([
          expectRejection(tables.sample.update(1, BUMP, { timeoutMs: 3000 }), 'OUTCOME_UNKNOWN', /update of sample 1/),
          expectRejection(tables.sample.get(1, { timeoutMs: 3000 }), 'UNAVAILABLE', /timed out/),
        ]);
        expect(world.now - began).to.be.within(3000, 3020);
        await expectRejection(tables.sample.update(1, BUMP, { timeoutMs: 500 }), 'UNAVAILABLE', /not applied/);
        lift();
        expect((await tables.sample.get(1))!.count).to.equal(1);
      }));

    it('is not in doubt about a write that was only ever refused', () =>
      simulate({ nodes: 1 }, async ({ world, tables }) => {
        const lift = world.coordinator.interrupt();
        await world.sleep(1500);
        const codes: string[] = [];
        for (const id of range(20))
          codes.push(await tables.sample.put({ id }, { timeoutMs: 300 }).catch((e) => e.code));
        expect(codes).to.deep.equal(Array(20).fill('UNAVAILABLE'));
        lift();
        expect(await tables.sample.count()).to.equal(0);
      }));

    it('holds calls back while the socket is congested, and never sends those that expire there', () =>
      simulate({ nodes: 1 }, async ({ world, tables }) => {
        const lift = world.network.block([CLIENT], ['n0']);
        const first = tables.sample.get(0);
        await world.sleep(20);
        const blob = new Uint8Array(1024 * 1024);
        const puts = range(12).map((id) => tables.sample.put({ id, blob }, { timeoutMs: 500 }).catch((e) => e.code));
        const codes = await Promise.all(puts);
        expect(codes).to.deep.equal([...Array(4).fill('OUTCOME_UNKNOWN'), ...Array(8).fill('UNAVAILABLE')]);
        lift();
        await first;
        expect(await tables.sample.count({ where: { id: { gte: 4 } } })).to.equal(0);
      }));

    it('does not blame a node for time in which the client itself stood still', () =>
      simulate({ nodes: 1 }, async (scene) => {
        for (const id of range(8)) {
          const inserting = scene.tables.sample.insert({ id }, { timeoutMs: 1000 });
          await scene.world.sleep(0.1);
          scene.process.pause();
          await scene.world.sleep(5000);
          scene.process.resume();
          expect((await inserting).id).to.equal(id);
          await scene.world.sleep(100);
        }
        expect(sent(scene, ASK.write)).to.have.length(8);
      }));

    it('bounds its queue while the cluster is down, and never sends what expired', () =>
      simulate({ nodes: 1 }, async (scene) => {
        const { world, tables } = scene;
        world.network.refusing.add('n0');
        for (const end of world.network.endpoints) if (end.machine === CLIENT) world.network.drop(end, 0, 0);
        await world.sleep(10);
        const writes = range(100).map((id) =>
          expectRejection(
            tables.session.put({ id }, { timeoutMs: 200 }),
            'UNAVAILABLE',
            /nothing listens at ws:\/\/n0/,
          ),
        );
        const reads = range(LIMITS.openCalls - writes.length).map((id) => tables.session.get(id));
        await expectRejection(tables.sample.get(1), 'LIMIT_EXCEEDED', /calls are already open/);
        await Promise.all(writes);
        world.network.refusing.clear();
        expect(new Set(await Promise.all(reads))).to.deep.equal(new Set([undefined]));
        expect(await tables.session.count()).to.equal(0);
        expect(sent(scene, ASK.write)).to.deep.equal([]);
      }));
  });

  describe('when the members change', () => {
    it('follows a rolling replacement of every node that it slept through', () =>
      simulate({ nodes: 2, machines: 4 }, async ({ world, cluster, tables }) => {
        await tables.sample.insertMany(range(50).map((id) => ({ id })));
        for (const old of cluster.nodes) {
          cluster.start(old.machine === 'n0' ? 'n2' : 'n3');
          await world.sleep(3000);
          cluster.drain(old);
          await world.until(() => !cluster.nodes.includes(old), 30_000);
        }
        expect(await tables.sample.count()).to.equal(50);
      }));

    it('notices another node at a known address', () =>
      simulate({ nodes: 2 }, async ({ cluster, tables, leaderOf }) => {
        await tables.sample.insert({ id: 1 });
        const leader = await leaderOf(1);
        cluster.crash(leader);
        cluster.start(leader.machine);
        expect((await tables.sample.update(1, BUMP)).count).to.equal(1);
      }));

    it('does not take another cluster at the same address for its own', () =>
      simulate({ nodes: 1 }, async ({ world, cluster, tables }) => {
        await tables.sample.insert({ id: 1 });
        cluster.crash(cluster.nodes[0]);
        world.coordinator.stored = { version: 0, text: '' };
        cluster.start();
        await expectRejection(tables.sample.get(1), 'UNAVAILABLE', /now belongs to another cluster/);
      }));
  });

  it('waits to connect for a node that is starting or silent, but only until the deadline', () =>
    simulate({ nodes: 1, machines: 2 }, async ({ world, cluster }) => {
      const { host } = world.spawn('cli');
      const lift = world.coordinator.interrupt(['n1']);
      const joiner = cluster.start('n1');
      world.scheduler.after(500, lift);
      expect((await (await connectAdmin(host, ['ws://n1'])).status()).nodes).to.have.length(2);
      joiner.process.pause();
      await expectRejection(connectAdmin(host, ['ws://n1'], { timeoutMs: 700 }), 'UNAVAILABLE', /did not answer/);
    }));

  describe('signal, timeoutMs and close', () => {
    it('aborts truthfully, and leaves no listener behind', () =>
      simulate({ nodes: 1 }, async ({ world, tables }) => {
        const controller = new AbortController();
        const { signal } = controller;
        await Promise.all(range(20).map((id) => tables.sample.get(id, { signal })));
        expect(getEventListeners(signal, 'abort')).to.deep.equal([]);

        const inFlight = expectRejection(tables.sample.insert({ id: 1 }, { signal }), 'OUTCOME_UNKNOWN', /aborted/);
        await world.sleep(0.1);
        const unsent = expectRejection(tables.sample.insert({ id: 2 }, { signal }), 'UNAVAILABLE', /aborted/);
        controller.abort('enough');
        expect((await inFlight).cause).to.equal('enough');
        await unsent;
        await expectRejection(tables.sample.insert({ id: 3 }, { signal }), 'UNAVAILABLE', /aborted/);
        expect((await tables.sample.find()).map(({ id }) => id)).to.deep.equal([1]);
      }));

    it('refuses a timeout that it cannot keep', () =>
      simulate({ nodes: 1 }, async ({ tables }) => {
        for (const timeoutMs of [0, -1, NaN, '5' as never]) {
          await expectRejection(tables.sample.put({ id: 1 }, { timeoutMs }), 'INVALID_QUERY', /timeoutMs/);
        }
        await expectRejection(tables.sample.putMany([], { timeoutMs: LIMITS.timeoutMs + 1 }), 'LIMIT_EXCEEDED');
      }));

    it('gives up on a recipe that always loses, with CONFLICT', () =>
      simulate({ nodes: 1 }, async ({ tables }) => {
        await tables.sample.insert({ id: 1 });
        const spoiled = (draft: { text: string | null }) => {
          void tables.sample.update(1, BUMP);
          draft.text = 'lost';
        };
        await expectRejection(tables.sample.update(1, spoiled, { timeoutMs: 500 }), 'CONFLICT', /sample 1/);
        expect((await tables.sample.get(1))!.text).to.equal(null);
      }));

    it('closes with every call settled, and no socket or timer left', () =>
      simulate({ nodes: 3 }, async ({ world, cluster, grid, tables, timers, openSockets, leaderOf }) => {
        const { machine } = await leaderOf(1);
        world.network.block([machine], [CLIENT]);
        cluster.crash(cluster.nodes.find((node) => node.machine !== machine)!);
        const calls = [
          expectRejection(tables.sample.insert({ id: 1 }), 'OUTCOME_UNKNOWN', /closed/),
          expectRejection(tables.sample.count(), 'UNAVAILABLE', /closed/),
          expectRejection(grid.status(), 'UNAVAILABLE', /closed/),
        ];
        await world.sleep(200);
        calls.push(expectRejection(tables.sample.delete(1), 'UNAVAILABLE', /closed/));
        await grid[Symbol.asyncDispose]();
        await Promise.all(calls);
        await expectRejection(tables.sample.get(1), 'UNAVAILABLE', /closed/);
        expect([openSockets(), timers.pending]).to.deep.equal([0, 0]);
      }));
  });
});
