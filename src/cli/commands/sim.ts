import { counted } from '../../base/format.ts';
import { runSeeds } from '../../../sim/run.ts';
import { print, printJson } from '../terminal.ts';

interface SimOptions {
  readonly seed?: number;
  readonly seeds?: number;
  readonly nodes?: number;
  readonly trace?: boolean;
  readonly json?: boolean;
}

const DEFAULT_SEEDS = 100;

export async function runSim({ seed, seeds, nodes, trace, json }: SimOptions): Promise<void> {
  const report = await runSeeds({
    first: seed ?? 1,
    count: seeds ?? (seed === undefined ? DEFAULT_SEEDS : 1),
    nodes,
    trace: trace ? print : undefined,
    onSeed: (result) => {
      if (json || result.failure === undefined) return;
      const replay = `firngrid sim --seed ${result.seed}${nodes === undefined ? '' : ` --nodes ${nodes}`} --trace`;
      const details = [...result.failure.message.split('\n'), `replay: ${replay}`];
      print(`seed ${result.seed} failed: ${result.failure.checker}`, ...details.map((line) => `  ${line}`));
    },
  });
  if (report.failures.length > 0) process.exitCode = 1;
  if (json) return printJson(report);
  const effort = `${counted(report.calls, 'call')} in ${Math.round(report.simulatedMs / 1000)} simulated seconds`;
  print(
    `${counted(report.seeds, 'seed')}, ${counted(report.failures.length, 'failure')}; ${effort}; trace ${report.traceHash}`,
  );
}
