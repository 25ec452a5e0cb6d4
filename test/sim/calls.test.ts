import { expect } from 'chai';
import { awaitCalls } from '../../sim/audit.ts';
import { withoutBallast } from '../../sim/checkers/ballast.ts';
import { ballastRows } from '../../sim/workload/ballast.ts';
import type { Action } from '../../sim/workload/calls.ts';
import { Driver } from '../../sim/workload/driver.ts';
import { makeTable, numbered, refer } from '../../sim/workload/tables.ts';
import { World } from '../../sim/world/world.ts';
import { GridError } from '../../src/base/errors.ts';
import { order, verdictOf } from './hand-made.ts';

const put: Action = { kind: 'put', table: order, row: { id: 0, tag: 1, n: 0 } };

/** The checker that objects when the script's calls go to a client whose `put` does as it is told. */
function verdictOn(
  answer: (world: World) => Promise<unknown>,
  script: (driver: Driver, world: World) => Promise<void>,
) {
  const world = new World(1);
  const grid: any = { tables: { order: { put: () => answer(world) } } };
  const driver = new Driver(world, world.dice, [{ process: world.spawn('c').process, grid }]);
  return world
    .run(() => script(driver, world))
    .then(
      () => 'fine',
      (error) => error.checker ?? Promise.reject(error),
    );
}

describe('the checker of deadlines', () => {
  const taking = (ms: number, pauseMs = 0) =>
    verdictOn(
      (world) => world.sleep(ms),
      async (driver, world) => {
        const call = driver.call(put, 1000);
        const { process } = driver.clients[0];
        process.pause();
        await world.sleep(pauseMs);
        process.resume();
        await call;
      },
    );

  it('objects to a call that ends well after its timeout, unless its client was paused', async () => {
    expect(await taking(1000)).to.equal('fine');
    expect(await taking(1500)).to.equal('deadlines');
    expect(await taking(1500, 600)).to.equal('fine');
  });

  it('objects to a call that never ends', async () => {
    const awaiting = (answer: (world: World) => Promise<unknown>) =>
      verdictOn(answer, (driver, world) => {
        const workload = { isIdle: false };
        void driver.call(put, 1000).then(() => (workload.isIdle = true));
        return awaitCalls(world, workload);
      });
    expect(await awaiting((world) => world.sleep(500))).to.equal('fine');
    expect(await awaiting(() => new Promise(() => {}))).to.equal('deadlines');
  });
});

describe('the checker of idempotency keys', () => {
  const answering = (...answers: unknown[]) =>
    verdictOn(
      async () => {
        const answer = answers.shift();
        if (typeof answer === 'string') throw new GridError(answer as any, 'no');
        return answer;
      },
      (driver) => driver.callIdempotent(put, 1000),
    );

  it('wants a repeat to give the first result, or no answer', async () => {
    expect(await answering({ n: 1 }, { n: 1 })).to.equal('fine');
    expect(await answering({ n: 1 }, 'UNAVAILABLE')).to.equal('fine');
    expect(await answering({ n: 1 }, { n: 2 })).to.equal('exactly-once');
    expect(await answering({ n: 1 }, 'DUPLICATE_KEY')).to.equal('exactly-once');
    expect(await answering('OUTCOME_UNKNOWN', { n: 1 }, { n: 2 })).to.equal('exactly-once');
  });
});

describe('the checker of ballast', () => {
  const owner = { ...makeTable('owner', 'dimension', numbered(1)), ballast: { rows: 2, fillerLength: 0 } };
  const account = { ...makeTable('account', 'fact', numbered(1)), ballast: { rows: 3, fillerLength: 4 } };
  const reference = refer(account, owner);
  const [owners, accounts] = [ballastRows(owner), ballastRows(account)];
  const find = (table: any, joins: any[] = [], where = {}): Action => ({ kind: 'find', table, where, joins });
  const judge = (action: Action, answer: unknown) => verdictOf(() => withoutBallast(action, answer));

  it('leaves the other rows to the other checkers', () => {
    expect(withoutBallast(find(account), [...accounts, { id: 0 }])).to.deep.equal([{ id: 0 }]);
    expect(withoutBallast({ kind: 'count', table: account }, 4)).to.equal(1);
    expect(withoutBallast({ kind: 'count', table: account, through: reference }, 2)).to.equal(1);
  });

  it('sees a row that is missing, doubled, unwanted or changed', () => {
    expect(judge(find(account), accounts.slice(1))).to.equal('each-row-once');
    expect(judge(find(account), [...accounts, accounts[0]])).to.equal('each-row-once');
    expect(judge(find(account, [], { tag: 1 }), [accounts[0]])).to.equal('each-row-once');
    expect(judge(find(account), accounts.with(1, { ...accounts[1], filler: '' }))).to.equal('linearizable');
  });

  it('sees a wrong join either way', () => {
    const forward = (...at: number[]) =>
      judge(
        find(account, [{ reference, back: false, joins: [] }]),
        accounts.map((row, index) => ({ ...row, r0: owners[at[index]] })),
      );
    expect([forward(0, 1, 0), forward(0, 1, 1)]).to.deep.equal(['fine', 'linearizable']);
    const back = (...lists: number[][]) =>
      judge(
        find(owner, [{ reference, back: true, joins: [] }]),
        owners.map((row, index) => ({ ...row, account_r0: lists[index].map((at) => accounts[at]) })),
      );
    expect([back([2, 0], [1]), back([0], [1])]).to.deep.equal(['fine', 'linearizable']);
  });
});
