import type { Cluster } from '../firngrid/cluster.ts';
import { profile } from '../firngrid/profiles.ts';
import { entrant, runContest, type Contest } from '../measure/contest.ts';
import type { Figure, Result } from '../measure/figure.ts';
import { driveFor } from '../measure/timing.ts';
import type { Options } from '../options.ts';
import type { Workload } from '../workload/workload.ts';
import type { StoreName, Stores } from './stores.ts';

export interface Run {
  readonly name: string;
  readonly options: Options;
  readonly workload: Workload;
}

/** One measurement, with the loaded stores that it needs. */
export interface Row<Uses extends StoreName = StoreName> {
  readonly uses: readonly Uses[];
  measure(stores: Pick<Stores, Uses>, run: Run): Promise<Result[]>;
}

const PROFILE_SECONDS = 3;

export function row<Uses extends StoreName>(uses: readonly Uses[], measure: Row<Uses>['measure']): Row<Uses> {
  return { uses, measure };
}

export async function timeOf(work: () => Promise<unknown>): Promise<number> {
  const startedAt = performance.now();
  await work();
  return performance.now() - startedAt;
}

/** For rounds that start servers, and so take seconds each. */
export function slowRounds({ rounds }: Options): number {
  return Math.min(rounds, 3);
}

/** Times firngrid against the contest's entrants; its figure comes first. A profile is taken after the timing. */
export async function firngridAgainst<Client>(
  { name, options }: Run,
  { client, nodes = [] }: { readonly client: NoInfer<Client>; readonly nodes?: Cluster['nodes'] },
  contest: Contest<Client>,
): Promise<Figure[]> {
  const entrants = [entrant<Client>('firngrid', nodes, client), ...contest.entrants];
  const figures = await runContest({ ...contest, entrants }, options);
  if (options.profile) {
    await profile(options.profile, `${name}-${contest.inFlight}-in-flight`, nodes, () =>
      driveFor(() => contest.call(client), contest.inFlight, PROFILE_SECONDS),
    );
  }
  return figures;
}
