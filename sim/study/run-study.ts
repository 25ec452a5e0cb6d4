import { sumBy } from '../../src/base/sum.ts';
import type { Grid } from '../../src/client/api.ts';
import type { DataSet } from '../../src/forecast/data-set.ts';
import { type Forecast, Forecaster } from '../../src/forecast/forecast.ts';
import { hotRows } from '../../src/forecast/hot-spots.ts';
import { type Schema, schemaFromJSON } from '../../src/schema/index.ts';
import { LINGER_MS } from '../audit.ts';
import type { SimCluster } from '../world/cluster.ts';
import { Violation } from '../world/violation.ts';
import { layoutOf, takeCensus } from './census.ts';
import { checkAnswers, checkCopies, checkWrites } from './checks.ts';
import type { ClusterOptions, Scenario, Study, WorkloadOptions } from './controls.ts';
import { defaultScenario } from './default-scenario.ts';
import type { Check, Findings, Sample, Setup } from './findings.ts';
import { launch } from './launch.ts';
import { loadData } from './load.ts';
import { measureOperations } from './operations.ts';
import { HEALTH_LIMIT_MS, Operator } from './operator.ts';
import { startSampling } from './sampler.ts';
import { settingsOf } from './settings.ts';
import { compareSizes } from './sizes.ts';
import { drawSpecimens, type Specimens } from './specimens.ts';
import { Workload } from './workload.ts';

const HOT_ROWS = 10;
const POLL_MS = 200;

export interface StudyOptions extends ClusterOptions {
  readonly schema: Schema;
  readonly dataSet: DataSet;
  readonly scenario?: Scenario;
  readonly names: Pick<Setup, 'schema' | 'scenario' | 'data'>;
}

type AtRest = Pick<Findings, 'tables' | 'nodes' | 'partitions' | 'hotRows' | 'operations'>;

/** Runs a scenario on real nodes that hold the data, and checks the cluster's promises afterwards. */
export async function runStudy(options: StudyOptions): Promise<Findings> {
  const { schema, dataSet, names } = options;
  const settings = settingsOf(options);
  const { limitMs: _, ...shape } = settings;
  if (dataSet.tables.every(({ size }) => size === 0)) throw new Error('there is no row to study');
  const forecaster = new Forecaster(dataSet, settings.partitions);
  const found = await launch(withoutExpiry(schema), settings, (cluster, grid) =>
    new Conductor(cluster, grid, dataSet, forecaster).conduct(options.scenario ?? defaultScenario(settings)),
  );
  return { format: 1, setup: { ...names, ...shape }, ...found, sizes: compareSizes(forecaster, settings) };
}

/** Rows that expired during a study would look lost. */
function withoutExpiry(schema: Schema): Schema {
  const json = schema.toJSON();
  return schemaFromJSON({ ...json, tables: json.tables.map((table) => ({ ...table, ttl: undefined })) });
}

/** What a scenario is given. */
class Conductor extends Operator implements Study {
  private readonly dataSet: DataSet;
  private readonly forecaster: Forecaster;
  private readonly specimens: readonly Specimens[];
  private readonly calls: Workload;
  private readonly checks: Check[] = [];
  private hasBegunLoading: boolean = false;
  private loaded: { readonly atRest: AtRest; readonly stopSampling: () => Promise<Sample[]> } | undefined = undefined;

  constructor(cluster: SimCluster, grid: Grid, dataSet: DataSet, forecaster: Forecaster) {
    super(cluster, grid);
    this.dataSet = dataSet;
    this.forecaster = forecaster;
    this.specimens = drawSpecimens(dataSet, cluster.world.dice.fork());
    this.calls = new Workload(cluster.world, grid, this.specimens);
  }

  async load(): Promise<void> {
    if (this.hasBegunLoading) throw new Error('a scenario loads the data once');
    this.hasBegunLoading = true;
    const { cluster, grid, dataSet } = this;
    if (this.reachable.length < this.nodes.length) throw new Error('load() needs every node: resume and heal first');
    await this.untilHealthy();
    this.record('step', `loading ${sumBy(dataSet.tables, ({ size }) => size).toLocaleString('en-US')} rows`);
    await loadData(grid, dataSet, cluster.shape.partitions);
    this.record('step', 'loaded; measuring single calls');
    const forecast = await this.compareCopies('after the load');
    const atRest = {
      ...takeCensus(cluster, await grid.status(), dataSet, this.forecaster),
      hotRows: hotRows(dataSet, forecast, HOT_ROWS),
      operations: await measureOperations(cluster.world, grid, this.specimens),
    };
    this.loaded = { atRest, stopSampling: startSampling(this, this.calls) };
  }

  workload(options: WorkloadOptions = {}): void {
    if (this.loaded === undefined) throw new Error('a workload needs data: await load() first');
    this.calls.set(options);
    this.record('step', options.callsPerSecond === 0 ? 'the workload stops' : 'the workload runs');
  }

  async conduct(scenario: Scenario): Promise<AtRest & Pick<Findings, 'timeline' | 'checks'>> {
    const { cluster, calls, checks } = this;
    const setback = await recoveryFailure(scenario(this));
    if (this.loaded === undefined) throw setback ?? new Error('the scenario must await load()');
    calls.set({ callsPerSecond: 0 });
    this.heal();
    for (const { machine, process } of cluster.nodes) if (process.state === 'paused') this.resume(machine);
    await cluster.world.until(() => calls.openCalls === 0, Infinity);
    const unhealthy = await recoveryFailure(this.untilHealthy(setback ? LINGER_MS : HEALTH_LIMIT_MS));
    const samples = await this.loaded.stopSampling();
    const timeline = { durationMs: Math.round(this.now), events: [...this.events], samples };

    checks.push(checkWrites(cluster, this.dataSet, calls), checkAnswers(calls), {
      promise: 'the cluster recovered',
      kept: (setback ?? unhealthy) === undefined,
      detail: (setback ?? unhealthy)?.message ?? 'every partition has a leader and its backups',
    });
    if (unhealthy === undefined) {
      await calls.restore();
      // A copy that lingers must not stand in for one that is wanted.
      await this.sleep(LINGER_MS);
      await this.compareCopies('at the end');
    }
    return { ...this.loaded.atRest, timeline, checks };
  }

  /** Gives copies that nothing reaches their time to go. */
  private async compareCopies(when: string): Promise<Forecast> {
    const { cluster } = this;
    if (!(await cluster.world.until(() => this.isHealthy(), HEALTH_LIMIT_MS, POLL_MS)))
      throw new Violation('recovery', `the cluster does not come to rest ${when}`);
    const forecast = this.forecaster.forecast(layoutOf(cluster));
    await cluster.world.until(() => checkCopies(cluster, forecast, when).kept, LINGER_MS, POLL_MS);
    this.checks.push(checkCopies(cluster, forecast, when));
    return forecast;
  }
}

async function recoveryFailure(work: Promise<void>): Promise<Violation | undefined> {
  try {
    await work;
    return undefined;
  } catch (error) {
    if (error instanceof Violation) return error;
    throw error;
  }
}
