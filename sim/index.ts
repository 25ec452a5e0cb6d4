import type { Schema } from '../src/schema/index.ts';
import type { ClusterOptions, Controls } from './study/controls.ts';
import { launch } from './study/launch.ts';
import { Operator } from './study/operator.ts';
import { settingsOf } from './study/settings.ts';

export type { ClusterOptions, Controls, Scenario, Study, WorkloadOptions } from './study/controls.ts';
export type { Findings } from './study/findings.ts';

/**
 * Runs `test` against real nodes on a simulated network and clock, and settles as `test` does. It may await the grid
 * and the controls, but no real timer, file or socket: simulated time does not wait for those.
 */
export async function simulate<S extends Schema, Result>(
  schema: S,
  options: ClusterOptions,
  test: (cluster: Controls<S>) => Promise<Result>,
): Promise<Result> {
  return launch(schema, settingsOf(options), (cluster, grid) => test(new Operator(cluster, grid)));
}
