import { expect } from 'chai';
import { Oracle } from './oracle.ts';
import { runSeed } from './run-seed.ts';
import type { Call } from './world.ts';

/** The last two have found bugs. */
const SEEDS = [1, 2, 3, 5, 441, 540];

/** Counts one row too many, to show that a wrong answer is caught. */
class MiscountingOracle extends Oracle {
  miscounts = false;

  override async answer(call: Call) {
    const outcome = await super.answer(call);
    return this.miscounts && call.method === 'count' && 'value' in outcome
      ? { value: Number(outcome.value) + 1 }
      : outcome;
  }
}

describe('the grid and PostgreSQL', () => {
  let oracle: MiscountingOracle;
  before(() => {
    oracle = new MiscountingOracle();
  });
  after(() => oracle.close());

  for (const seed of SEEDS) {
    it(`agree on the schema, writes and queries of seed ${seed}`, async () => {
      const { history, failure } = await runSeed(oracle, seed, 2);
      if (failure !== undefined) expect.fail(failure);
      expect(history.length).to.be.above(80);
    });
  }

  it('are found to disagree when one is wrong, in a case shrunk to one call', async () => {
    oracle.miscounts = true;
    const { failure } = await runSeed(oracle, 2, 5);
    expect(failure).to.match(/calls: \[ \{ table: '\w+', method: 'count', args: \[ \{\} \] \} \]/);
  });
});
