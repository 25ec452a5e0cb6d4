import { checkFeatureNames, PLAIN } from './features/features.ts';
import { Trial } from './trial.ts';
import { Trace } from './world/trace.ts';
import { type Checker, Violation } from './world/violation.ts';
import { World } from './world/world.ts';

export interface Failure {
  readonly checker: Checker;
  readonly message: string;
}

interface Totals {
  /** Equal for equal seeds, and for nothing else that is likely to be met. */
  readonly traceHash: string;
  readonly calls: number;
  readonly simulatedMs: number;
  /** How often each rare situation came up. */
  readonly reached: Readonly<Record<string, number>>;
}

export interface SeedResult extends Totals {
  readonly seed: number;
  readonly features: readonly string[];
  readonly failure: Failure | undefined;
}

export interface Report extends Totals {
  readonly seeds: number;
  /** How many seeds ran each feature, and as `plain` how many ran none. */
  readonly features: Readonly<Record<string, number>>;
  readonly failures: readonly (Failure & { readonly seed: number })[];
}

export interface SeedOptions {
  /** The size at which every cluster starts; otherwise each seed draws one. */
  readonly nodes?: number | undefined;
  /** The names of the features that every seed runs; otherwise each seed draws its own. */
  readonly features?: readonly string[] | undefined;
  /** Gets a line for every call, frame, fault and change of the map. */
  readonly trace?: ((line: string) => void) | undefined;
}

export interface RunOptions extends SeedOptions {
  readonly first: number;
  readonly count: number;
  readonly onSeed?: ((result: SeedResult) => void) | undefined;
}

/** Errors are common under faults, and their stacks costly, so only a replay that needs one collects them. */
export async function runSeed(seed: number, options: SeedOptions = {}): Promise<SeedResult> {
  checkFeatureNames(options.features ?? []);
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  const result = await runTrial(seed, options).finally(() => (Error.stackTraceLimit = stackTraceLimit));
  return result.failure?.checker === 'exception' ? runTrial(seed, { ...options, trace: undefined }) : result;
}

async function runTrial(seed: number, { nodes, features, trace }: SeedOptions): Promise<SeedResult> {
  const world = new World(seed, trace);
  const trial = new Trial(world, nodes, features);
  const failure = await world.run(() => trial.run()).then(() => undefined, failureOf);
  return {
    seed,
    features: trial.features.length === 0 ? [PLAIN] : trial.features.map(({ name }) => name),
    failure,
    traceHash: world.trace.hash,
    calls: trial.calls,
    simulatedMs: Math.round(world.now),
    reached: world.reached,
  };
}

export async function runSeeds({ first, count, onSeed, ...options }: RunOptions): Promise<Report> {
  const failures: (Failure & { seed: number })[] = [];
  const reached: Record<string, number> = {};
  const features: Record<string, number> = {};
  const hashes = new Trace();
  let calls = 0;
  let simulatedMs = 0;
  for (let seed = first; seed < first + count; seed++) {
    const result = await runSeed(seed, options);
    if (result.failure !== undefined) failures.push({ seed, ...result.failure });
    for (const [situation, times] of Object.entries(result.reached))
      reached[situation] = (reached[situation] ?? 0) + times;
    for (const name of result.features) features[name] = (features[name] ?? 0) + 1;
    hashes.note(result.traceHash);
    calls += result.calls;
    simulatedMs += result.simulatedMs;
    onSeed?.(result);
  }
  return { seeds: count, features, failures, traceHash: hashes.hash, calls, simulatedMs, reached };
}

function failureOf(error: unknown): Failure {
  if (error instanceof Violation) return { checker: error.checker, message: error.message };
  return { checker: 'exception', message: (error instanceof Error ? error.stack : undefined) ?? String(error) };
}
