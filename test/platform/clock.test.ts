import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect } from 'chai';
import { countingSleep, realClock } from '../../src/platform/clock.ts';

describe('the real clock', () => {
  const deferAmidReactions = (order: string[]) => {
    setImmediate(() => order.push('I/O'));
    realClock.defer(() => {
      order.push('deferred');
      realClock.defer(() => order.push('deferred again'));
      void Promise.resolve().then(() => order.push('its reaction'));
    });
    void (async () => {
      for (let depth = 0; depth < 50; depth++) await Promise.resolve();
      order.push('reactions');
    })();
  };

  for (const [origin, schedule] of Object.entries({ 'an event': setImmediate, 'a reaction': queueMicrotask })) {
    it(`runs what ${origin} defers after every promise reaction and before I/O`, async () => {
      const order: string[] = [];
      schedule(() => deferAmidReactions(order));
      await nextTurn();
      await nextTurn();
      expect(order).to.deep.equal(['reactions', 'deferred', 'its reaction', 'deferred again', 'I/O']);
    });
  }

  it('runs a timer unless it is cancelled', async () => {
    let ran = false;
    realClock.after(0, () => (ran = true))();
    await new Promise<void>((resolve) => realClock.after(2, resolve));
    expect(ran).to.equal(false);
  });
});

describe('monotonic time', () => {
  it('counts a sleep, and ignores wall time going back', () => {
    let [awake, wall] = [0, 1_000_000];
    const monotonic = countingSleep(
      () => awake,
      () => wall,
    );
    const pass = (awakeMs: number, wallMs: number) => {
      awake += awakeMs;
      wall += wallMs;
      return monotonic();
    };
    expect(pass(100, 101)).to.equal(100);
    expect(pass(100, 99)).to.equal(200);
    expect(pass(100, 60_100)).to.equal(60_300);
    expect(pass(100, -3_600_000)).to.equal(60_400);
    expect(pass(100, 5100), 'a sleep after wall time went back').to.equal(65_500);
  });

  it('does not take a stall between its two readings for a sleep', () => {
    let time = 0;
    let stall = 0;
    const monotonic = countingSleep(
      () => time,
      () => {
        time += stall;
        stall = 0;
        return time;
      },
    );
    stall = 500;
    monotonic();
    expect(monotonic()).to.equal(500);
  });
});
