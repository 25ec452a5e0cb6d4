import { expect } from 'chai';
import { TransactionOracle } from './oracle.ts';
import { runSeed } from './run-seed.ts';

/** `FIRNGRID_TRANSACTION_SEEDS=500` tries more. */
const SEEDS = Number(process.env.FIRNGRID_TRANSACTION_SEEDS ?? 3);
const FIRST = Number(process.env.FIRNGRID_TRANSACTION_FIRST ?? 1);

describe('transactions on the grid and on PostgreSQL', () => {
  let oracle: TransactionOracle;
  const totals = { calls: 0, refusedCalls: 0, committed: 0, refused: 0 };
  before(() => void (oracle = new TransactionOracle()));
  after(() => oracle.close());

  for (let seed = FIRST; seed < FIRST + SEEDS; seed++) {
    it(`agree on every call, outcome and table of seed ${seed}`, async () => {
      for (const [name, count] of Object.entries(await runSeed(oracle, seed))) totals[name] += count;
    });
  }

  it('have both committed and been refused', () => {
    for (const count of Object.values(totals)) expect(count, JSON.stringify(totals)).to.be.at.least(SEEDS);
  });
});
