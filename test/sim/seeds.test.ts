import { expect } from 'chai';
import { FEATURES } from '../../sim/features/features.ts';
import { runSeed, runSeeds, type SeedResult } from '../../sim/run.ts';
import { drawSetup } from '../../sim/setup.ts';
import { World } from '../../sim/world/world.ts';

const SEEDS = 40;

/** Each once showed a bug. What a seed does changes with the code, so test/scenarios stages the worst by script. */
const ONCE_FAILED: [features: string | undefined, ...seeds: number[]][] = [
  [undefined, 530, 100444, 100758, 100841, 102104, 110431, 203511, 207838, 211018, 211092],
  [undefined, 238, 321053, 401156, 403400, 405996, 411591, 415232],
  ['plain', 2, 113, 126, 895, 8201, 15665],
  ['transfers', 11],
  ['unique', 5],
  ['transfers,lists,skew,cascades,history', 201],
  ['transfers,lists,skew,unique,history,disks', 3980, 6408, 7465],
  ['datasets,live,backups,sql,cascades', 442],
];

const SITUATIONS = [
  'a node crashes',
  'a machine loses power',
  'a node restarts before its crash is noticed',
  'a node drains',
  'a live node is dropped',
  'a dropped node rejoins',
  'a backup is added',
  'a backup is promoted',
  'a partition is handed over',
  'a partition has no leader',
  'a one-way partition',
  'a two-way partition',
  'a socket drops and neither side is told',
  'a wall clock jumps',
  'a coordinator outage',
  'a swap lands after it timed out',
  'a write of unknown outcome has applied',
  'an idempotency key settles an unknown outcome',
  'a write fails with UNAVAILABLE',
  'a write fails with MISSING_REFERENCE',
  'a write fails with STILL_REFERENCED',
  'a write fails with PRECONDITION_FAILED',
  'a dimension row is deleted',
  'a delete cascades',
  'a callback runs again',
  'a client dies in the middle of a commit',
  'a fault strikes in the middle of a commit',
  'a backup hears from an earlier leader',
  'a leader crashes with a write that its heir lacks',
  'a deleted row is put back and referred to again',
];

describe('the simulator', () => {
  const results: SeedResult[] = [];
  let report: Awaited<ReturnType<typeof runSeeds>>;
  before(async () => {
    report = await runSeeds({ first: 1, count: SEEDS, onSeed: (result) => results.push(result) });
  });

  it('finds no broken promise in its first seeds', () => {
    expect(report.failures).to.deep.equal([]);
    expect(report.calls).to.be.above(100 * SEEDS);
  });

  it('reaches the rare situations in them, and in a few plain ones', async () => {
    const plain = await runSeeds({ first: 1, count: SEEDS / 2, features: ['plain'] });
    expect(plain.failures).to.deep.equal([]);
    expect(Object.keys({ ...report.reached, ...plain.reached })).to.include.members(SITUATIONS);
  });

  it('passes its first seed with large tables', async () => {
    let seed = 1;
    while (drawSetup(new World(seed).dice.fork(), undefined).ballastRows === 0) seed++;
    const { failure, reached } = await runSeed(seed, { features: ['plain'] });
    expect([failure, reached['tables are large']]).to.deep.equal([undefined, 1]);
  });

  it('runs the features that it is given, all together too', async () => {
    const names = FEATURES.map(({ name }) => name);
    const { features, failures } = await runSeeds({ first: 1, count: 2, features: names });
    expect([features, failures]).to.deep.equal([Object.fromEntries(names.map((name) => [name, 2])), []]);
    expect(await runSeed(1, { features: ['listz'] }).catch(String)).to.contain('no feature "listz"');
  });

  it('passes the seeds that once failed', async () => {
    for (const [names, ...seeds] of ONCE_FAILED) {
      for (const seed of seeds) {
        expect((await runSeed(seed, { features: names?.split(',') })).failure, `seed ${seed}`).to.equal(undefined);
      }
    }
  });

  it('replays a seed alone, and traced, as it ran within the range', async () => {
    expect(new Set(results.map(({ traceHash }) => traceHash)).size).to.equal(SEEDS);
    expect(await runSeed(SEEDS)).to.deep.equal(results.at(-1));
    const lines: string[] = [];
    expect(await runSeed(7, { trace: (line) => lines.push(line) })).to.deep.equal(results[6]);
    for (const text of ['changes the map', 'sends frame', 'a call ends']) {
      expect(
        lines.some((line) => line.includes(text)),
        text,
      ).to.equal(true);
    }
  });

  it('starts with the number of nodes that it is given', async () => {
    let started = 0;
    const { failure } = await runSeed(1, {
      nodes: 7,
      trace: (line) => (started += Number(/^ +0\.00 n\d+ starts/.test(line))),
    });
    expect([started, failure]).to.deep.equal([7, undefined]);
  });
});
