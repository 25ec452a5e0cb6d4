import { counted } from '../../base/format.ts';
import { runSeeds } from '../../../sim/run.ts';
import { print, printJson } from '../terminal.ts';

interface SimOptions {
  readonly seed?: number;
  readonly seeds?: number;
  readonly nodes?: number;
  readonly features?: readonly string[];
  readonly trace?: boolean;
  readonly json?: boolean;
}

const DEFAULT_SEEDS = 100;

export async function runSim({ seed, seeds, nodes, features, trace, json }: SimOptions): Promise<void> {
  const fixed = `${nodes === undefined ? '' : ` --nodes ${nodes}`}${features ? ` --features ${features.join()}` : ''}`;
  const report = await runSeeds({
    first: seed ?? 1,
    count: seeds ?? (seed === undefined ? DEFAULT_SEEDS : 1),
    nodes,
    features,
    trace: trace ? print : undefined,
    onSeed: (result) => {
      if (json || result.failure === undefined) return;
      const replay = `firngrid sim --seed ${result.seed}${fixed} --trace`;
      const details = [...result.failure.message.split('\n'), `replay: ${replay}`];
      print(`seed ${result.seed} failed: ${result.failure.checker}`, ...details.map((line) => `  ${line}`));
    },
  });
  if (report.failures.length > 0) process.exitCode = 1;
  if (json) return printJson(report);
  const effort = `${counted(report.calls, 'call')} in ${Math.round(report.simulatedMs / 1000)} simulated seconds`;
  const ran = Object.entries(report.features).map(([name, count]) => `${name} ${count}`);
  print(
    `seeds by feature: ${ran.toSorted().join(', ')}`,
    `${counted(report.seeds, 'seed')}, ${counted(report.failures.length, 'failure')}; ${effort}; trace ${report.traceHash}`,
  );
}
