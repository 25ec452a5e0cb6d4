import type { Child } from '../processes/child.ts';
import { cpuMicros } from '../processes/cpu-time.ts';
import { range } from '../workload/workload.ts';

export const IN_FLIGHT = 64;

export interface Sample {
  readonly operations: number;
  readonly wallMicros: number;
  readonly clientMicros: number;
  readonly serverMicros: number;
}

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

export function microsEach({ wallMicros, operations }: Sample): number {
  return wallMicros / operations;
}

/** Times `work`, which resolves to the number of operations that it did. */
export async function sample(servers: readonly Child[], work: () => Promise<number>): Promise<Sample> {
  const serverTime = (): number => servers.reduce((total, server) => total + cpuMicros(server.pid), 0);
  const serverBefore = serverTime();
  const clientBefore = process.cpuUsage();
  const start = performance.now();
  const operations = await work();
  const wallMicros = (performance.now() - start) * 1000;
  const { user, system } = process.cpuUsage(clientBefore);
  return { operations, wallMicros, clientMicros: user + system, serverMicros: serverTime() - serverBefore };
}

/** Keeps `inFlight` calls open while `goOn` holds, and counts them. The first failure ends them all. */
export async function drive(call: () => unknown, inFlight: number, goOn: () => boolean): Promise<number> {
  let operations = 0;
  let failed = false;
  const loop = async (): Promise<void> => {
    do {
      await call();
      operations++;
    } while (!failed && goOn());
  };
  try {
    await Promise.all(range(inFlight).map(loop));
  } finally {
    failed = true;
  }
  return operations;
}

export function driveFor(call: () => unknown, inFlight: number, seconds: number): Promise<number> {
  const deadline = performance.now() + seconds * 1000;
  return drive(call, inFlight, () => performance.now() < deadline);
}

/** Keeps the calls going for as long as `work` takes. */
export async function driveDuring<T>(call: () => unknown, inFlight: number, work: () => Promise<T>): Promise<T> {
  let working = true;
  const [, result] = await Promise.all([drive(call, inFlight, () => working), work().finally(() => (working = false))]);
  return result;
}

/** Measures each entrant once a round, starting each round with the next one, so that drift favours none. */
export async function interleave<Entrant, Result>(
  entrants: readonly Entrant[],
  rounds: number,
  measure: (entrant: Entrant, round: number) => Promise<Result>,
): Promise<Result[][]> {
  const results = entrants.map((): Result[] => []);
  for (let round = 0; round < rounds; round++) {
    for (let turn = 0; turn < entrants.length; turn++) {
      const index = (round + turn) % entrants.length;
      results[index].push(await measure(entrants[index], round));
    }
  }
  return results;
}
