import { expect } from 'chai';
import { expectTypeOf } from 'expect-type';
import { simulate } from '../../sim/index.ts';
import { defineSchema, fact, t } from '../../src/schema/index.ts';

const schema = defineSchema({
  note: fact({
    columns: { id: t.int(), text: t.text(), until: t.timestamp().nullable() },
    key: ['id'],
    ttl: { column: 'until' },
  }),
});
const small = { partitions: 16 };
const notes = Array.from({ length: 100 }, (_, id) => ({ id, text: `note ${id}` }));

const failureOf = (run: Promise<unknown>) =>
  run.then(
    () => 'no failure',
    (error: Error) => error.message,
  );

describe('simulate', () => {
  it('keeps every row through each kind of fault and change', () =>
    simulate(schema, { ...small, nodes: 6, zones: 3 }, async (cluster) => {
      await cluster.grid.tables.note.insertMany(notes);
      const steps: [() => unknown, number][] = [
        [() => cluster.crash('n1'), 5],
        [() => cluster.restart('n1'), 6],
        [() => cluster.pause('n2'), 5],
        [() => cluster.resume('n2'), 6],
        [() => cluster.split(['n0', 'n3']), 4],
        [() => cluster.heal(), 6],
        [() => cluster.grow(2), 8],
        [() => cluster.loseZone('zone2'), 6],
        [() => cluster.restart('n5'), 7],
        [() => cluster.drain('n0'), 6],
        [() => cluster.shrink(2), 4],
      ];
      for (const [step, members] of steps) {
        await step();
        await cluster.untilHealthy();
        expect((await cluster.grid.status()).nodes, String(step)).to.have.length(members);
        expect(await cluster.grid.tables.note.count()).to.equal(100);
      }
      const row = await (await cluster.connect()).tables.note.get(7);
      expectTypeOf(row!.text).toEqualTypeOf<string>();
      expect(row!.text).to.equal('note 7');
    }));

  it('replays a seed exactly, and differs between seeds', async () => {
    const run = (seed: number) =>
      simulate(schema, { ...small, seed }, async (cluster) => {
        const victim = cluster.crash();
        await cluster.grid.tables.note.insertMany(notes);
        return [victim, cluster.now];
      });
    expect(await run(5))
      .to.eql(await run(5))
      .and.not.eql(await run(6));
  });

  it('sleeps in simulated time, in which rows expire', () =>
    simulate(schema, { ...small, nodes: 1 }, async (cluster) => {
      await cluster.grid.tables.note.insert({ id: 1, text: '', until: new Date('2030-01-01T00:01:00Z') });
      await cluster.sleep(55_000);
      expect(await cluster.grid.tables.note.count()).to.equal(1);
      await cluster.sleep(10_000);
      expect(await cluster.grid.tables.note.count()).to.equal(0);
    }));

  it('charges frames for latency and bandwidth', async () => {
    const writeMs = (latencyMs: number, bandwidthMbps: number) =>
      simulate(schema, { ...small, nodes: 1, latencyMs, bandwidthMbps }, async (cluster) => {
        const began = cluster.now;
        await cluster.grid.tables.note.insertMany([{ id: 1, text: 'x'.repeat(125_000) }]);
        return cluster.now - began;
      });
    // A megabit takes 100 ms at 10 megabits a second.
    expect(await writeMs(0.01, 10)).to.be.within(100, 103);
    expect(await writeMs(20, 1e6)).to.be.within(20, 83);
  });

  it('fails, and does not hang, when the test awaits what never happens', async () => {
    const never = simulate(schema, { ...small, nodes: 1 }, () => new Promise(() => {}));
    expect(await failureOf(never)).to.match(/seed 1 had not ended after 600000 simulated ms/);
  });

  it('says why a cluster does not become healthy', async () => {
    const lost = simulate(schema, { ...small, backups: 0 }, async (cluster) => {
      cluster.crash();
      await cluster.untilHealthy(10_000);
    });
    expect(await failureOf(lost)).to.match(/not healthy after 10000 simulated ms: partition \d+ has no leader/);
  });

  it("passes on the test's own failure, and refuses mistakes clearly", async () => {
    const failure = (options: object, test: Parameters<typeof simulate<typeof schema, unknown>>[2]) =>
      failureOf(simulate(schema, { ...small, ...options }, test));
    expect(await failure({}, () => Promise.reject(new Error('mine')))).to.equal('mine');
    expect(await failure({ nodes: 0 }, async () => {})).to.include('nodes must be a whole number from 1');
    expect(await failure({}, async (cluster) => cluster.crash('n9'))).to.equal('no node called n9 is running');
    expect(await failure({}, async (cluster) => cluster.loseZone('zone0'))).to.include('zone called zone0');
    expect(await failure({}, (cluster) => cluster.shrink(3))).to.include('from 1 to 2, not 3');
    expect(await failure({}, (cluster) => cluster.sleep(NaN))).to.include('the time to sleep');
    expect(await failure({}, () => simulate(schema, {}, async () => {}))).to.include('one simulation runs at a time');
  });
});
