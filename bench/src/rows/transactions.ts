import { deepStrictEqual, strictEqual } from 'node:assert';
import { FirngridBank } from '../firngrid/bank.ts';
import { type Result, timesBetter } from '../measure/figure.ts';
import { IN_FLIGHT } from '../measure/timing.ts';
import { PostgresBank } from '../peers/postgres-bank.ts';
import {
  ACCOUNTS_IN_A_BRANCH,
  type Bank,
  branchesAt,
  OPENING_BALANCE,
  type Transfer,
  transfers,
} from '../workload/bank.ts';
import type { Random } from '../workload/random.ts';
import { range } from '../workload/workload.ts';
import { firngridAgainst, row, type Row, type Run } from './row.ts';
import { using } from './stores.ts';

const RACERS = 4;

/** Of several transfers that race for all of one account's money, exactly one must get it. */
async function checkRace(bank: Bank, { from, to }: Transfer): Promise<void> {
  const [amount, before] = [await bank.balance(from), await bank.balance(to)];
  await Promise.all(range(RACERS).map(() => bank.transfer({ from, to, amount })));
  deepStrictEqual([await bank.balance(from), await bank.balance(to)], [0, before + amount]);
  await bank.transfer({ from: to, to: from, amount });
}

async function compare(run: Run, ours: FirngridBank, peer: PostgresBank, spans: boolean): Promise<Result[]> {
  const { scale, seed } = run.options;
  const branches = branchesAt(scale);
  const partitions = await Promise.all(range(branches).map((at) => ours.partitionOf(at + 1)));
  const pair = (random: Random): readonly [number, number] => {
    const from = random.upTo(branches);
    let to = from;
    if (spans) while (partitions[to - 1] === partitions[from - 1]) to = random.upTo(branches);
    return [from, to];
  };
  const next = transfers(seed, pair);
  const [firngrid, interactive, inFunction] = await firngridAgainst<Bank>(
    run,
    { client: ours, nodes: [ours.node] },
    {
      entrants: [peer.interactive, peer.inFunction],
      inFlight: IN_FLIGHT,
      unit: '/s',
      check: (bank) => checkRace(bank, next()),
      call: (bank) => bank.transfer(next()),
    },
  );
  for (const bank of [ours, peer.interactive.tunings[0].client]) {
    strictEqual(await bank.total(), branches * ACCOUNTS_IN_A_BRANCH * OPENING_BALANCE);
  }
  const operation = `a transaction in ${spans ? 'two partitions' : 'one partition'}`;
  return [
    timesBetter(operation, firngrid, interactive, 2),
    timesBetter(`${operation}, against a stored function`, firngrid, inFunction),
  ];
}

function transactionRow(spans: boolean): Row {
  return row([], (_, run) => {
    const branches = branchesAt(run.options.scale);
    return using(FirngridBank.open(branches), (ours) =>
      using(PostgresBank.open(branches), (peer) => compare(run, ours, peer, spans)),
    );
  });
}

export const transactionInOne: Row = transactionRow(false);
export const transactionInTwo: Row = transactionRow(true);
