import type { Oracle } from './oracle.ts';
import { type Disagreement, Trial } from './trial.ts';
import { type Call, type Case, READS } from './world.ts';

export interface Failure {
  readonly failing: Case;
  readonly disagreement: Disagreement;
}

/** Makes a failing case smaller for as long as it fails in the same way, within a number of replays. */
export async function shrink(oracle: Oracle, first: Failure, replays = 250): Promise<Failure> {
  let best = first;
  let left = replays;
  const attempt = async (change: Partial<Case>): Promise<boolean> => {
    if (left-- <= 0) return false;
    const failing = { ...best.failing, ...change };
    // A smaller case may be no valid case at all, which the oracle answers with an exception.
    const disagreement = await replay(oracle, failing).catch(() => undefined);
    if (disagreement === undefined || kindOf(disagreement) !== kindOf(first.disagreement)) return false;
    best = { failing, disagreement };
    return true;
  };

  await attempt({ setups: [first.disagreement.setup] });
  await attempt({
    calls: best.failing.calls.filter((call) => call === first.disagreement.call || !READS.includes(call.method)),
  });
  await attempt({ setups: [{ ...best.disagreement.setup, nodes: 1 }] });
  await attempt({ setups: [{ ...best.disagreement.setup, indexed: false }] });
  for (let shrunk = true; shrunk;) {
    const { calls } = best.failing;
    const last = calls.at(-1)!;
    shrunk = false;
    for (const args of READS.includes(last.method) ? smaller(last.args) : []) {
      if (args.length === last.args.length && (shrunk = await attempt({ calls: calls.with(-1, { ...last, args }) })))
        break;
    }
  }
  const dropStretches = async (): Promise<void> => {
    for (let length = best.failing.calls.length >> 1; length > 0; length >>= 1) {
      for (let end = best.failing.calls.length - 1; end > 0; end -= length) {
        await attempt({ calls: best.failing.calls.filter((_, at) => at < end - length || at >= end) });
      }
    }
  };
  await dropStretches();
  if (await attempt({ calls: best.failing.calls.flatMap(rowByRow) })) await dropStretches();
  return best;
}

async function replay(oracle: Oracle, failing: Case): Promise<Disagreement | undefined> {
  const trial = new Trial(oracle, failing);
  await trial.run(async () => {
    for (const call of failing.calls) await trial.compare(call);
  });
  return trial.disagreement;
}

function kindOf({ call, expected, actual }: Disagreement): string {
  return [call.method, 'codes' in expected, 'codes' in actual && actual.codes].join();
}

function rowByRow(call: Call): Call[] {
  return call.method === 'insertMany'
    ? call.args[0].map((row: unknown) => ({ ...call, method: 'insert', args: [row] }))
    : [call];
}

/** The value with one item or property left out, at any depth. */
function* smaller(value: any): Generator<any> {
  if (!Array.isArray(value) && value?.constructor !== Object) return;
  const entries = Object.entries(value);
  const rebuilt = (kept: [string, unknown][]) =>
    Array.isArray(value) ? kept.map(([, item]) => item) : Object.fromEntries(kept);
  for (const at of entries.keys()) yield rebuilt(entries.toSpliced(at, 1));
  for (const [at, [name, item]] of entries.entries())
    for (const less of smaller(item)) yield rebuilt(entries.with(at, [name, less]));
}
