import { expect } from 'chai';
import type { Clock } from '../../src/base/host.ts';
import { LIMITS } from '../../src/base/limits.ts';
import { rankOf } from '../../src/client/link/call.ts';
import { CommonBudget } from '../../src/client/link/common-budget.ts';
import { WorkQueue } from '../../src/cluster/work-queue.ts';
import { QueryTurns } from '../../src/node/intake/query-turns.ts';
import { range } from '../client/fixture.ts';

function handClock() {
  const state = { now: 0, due: [] as (() => void)[] };
  const later = (task: () => void) => void state.due.push(task);
  const clock = { monotonic: () => state.now, defer: later, yieldThen: later } as Clock;
  const drain = () => {
    while (state.due.length > 0) state.due.shift()!();
  };
  return { state, clock, drain };
}

describe("a connection's queries", () => {
  /** The ranks that are served, in order, when each query takes `costMs`. */
  function served(ranks: number[], costMs: number) {
    const { state, clock, drain } = handClock();
    const work = new WorkQueue(clock);
    const turns = new QueryTurns(work);
    const done: number[] = [];
    const query = (rank: number) => () => {
      if (turns.isLate) return;
      done.push(rank);
      state.now += costMs;
    };
    work.add(() => ranks.forEach((rank) => turns.start(query(rank), rank)));
    drain();
    return done;
  }

  const ranks = range(64).toReversed();

  it('run in their order while the node keeps up', () => expect(served(ranks, 1)).to.eql(ranks));

  it('run lowest rank first once it does not, so that a faster node serves all that a slower one does', () => {
    const behind = (costMs: number) => served(ranks, costMs).filter((rank) => rank < 32);
    const [slow, fast] = [behind(LIMITS.waitMs / 10), behind(LIMITS.waitMs / 20)];
    expect(slow.slice(0, 8)).to.eql(range(8));
    expect(fast.slice(0, 16)).to.eql(range(16));
  });

  it('are all served within a few attempts, though callers follow each answer with a new query', () => {
    const { state, clock, drain } = handClock();
    const work = new WorkQueue(clock);
    const turns = new QueryTurns(work);
    let [asked, mostSetbacks] = [0, 0];
    const send = (serial: number, setbacks: number) => {
      mostSetbacks = Math.max(mostSetbacks, setbacks);
      const run = () => {
        if (turns.isLate) return work.add(() => send(serial, setbacks + 1));
        state.now += LIMITS.waitMs / 100;
        if (asked < 3000) work.add(() => send(asked++, 0));
      };
      turns.start(run, rankOf({ serial, setbacks }));
    };
    work.add(() => range(64).forEach(() => send(asked++, 0)));
    drain();
    expect(asked).to.be.at.least(3000);
    expect(mostSetbacks).to.be.within(1, 3);
  });
});

describe("the budget that a tick's calls share", () => {
  it('gives the last of them its whole time, and is not given out again', () => {
    const { state, clock, drain } = handClock();
    const common = new CommonBudget(clock, 100);
    const first = common.take();
    state.now = 500;
    expect(common.take()).to.equal(first);
    drain();
    state.now = 550;
    expect([first.deadline, common.take().deadline]).to.eql([600, 650]);
  });
});
