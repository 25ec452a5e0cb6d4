import { access, constants, writeFile } from 'node:fs/promises';
import { basename, dirname, resolve } from 'node:path';
import { renderHtml } from '../../../sim/report/html.ts';
import { renderSummary } from '../../../sim/report/summary.ts';
import type { ClusterOptions, Scenario } from '../../../sim/study/controls.ts';
import { runStudy } from '../../../sim/study/run-study.ts';
import { settingsOf } from '../../../sim/study/settings.ts';
import { messageOf } from '../../base/errors.ts';
import type { DataSet } from '../../forecast/data-set.ts';
import { generateDataSet } from '../../forecast/generate.ts';
import { readDataSet } from '../../forecast/read-folder.ts';
import type { TableOptions } from '../../forecast/table-shapes.ts';
import type { SchemaModel } from '../../schema/model.ts';
import type { FileFormat } from '../../transfer/table-file.ts';
import { importDefault, readSchemaFile, type SqlOptions } from '../schema-file.ts';
import type { TableNumbers } from '../syntax/sim.ts';
import { print, printError, printJson } from '../terminal.ts';

interface Options
  extends
    SqlOptions,
    Omit<FileFormat, 'nullText'>,
    Pick<ClusterOptions, 'seed' | 'nodes' | 'zones' | 'backups' | 'partitions'> {
  readonly schema: string;
  readonly data?: string;
  readonly null?: string;
  readonly rows?: TableNumbers;
  readonly skew?: TableNumbers;
  readonly unused?: TableNumbers;
  readonly latency?: number;
  readonly bandwidth?: number;
  readonly limit?: number;
  readonly scenario?: string;
  readonly report?: string;
  readonly json?: boolean;
}

export async function runSchemaStudy(options: Options): Promise<void> {
  const { data, latency, bandwidth, limit, report } = options;
  const settings = settingsOf({
    ...options,
    latencyMs: latency,
    bandwidthMbps: bandwidth,
    limitMs: limit === undefined ? undefined : limit * 1000,
  });
  // A long run must not end with nowhere to put its report.
  if (report !== undefined) await access(dirname(report), constants.W_OK);
  const schema = await readSchemaFile(options.schema, options);
  const findings = await runStudy({
    ...settings,
    schema,
    scenario: options.scenario === undefined ? undefined : await readScenario(options.scenario),
    dataSet: await dataSetOf(schema.model, settings.seed, options),
    names: {
      schema: basename(options.schema),
      scenario: basename(options.scenario ?? 'default'),
      data: data === undefined ? null : basename(resolve(data)),
    },
  });
  if (findings.checks.some(({ kept }) => !kept)) process.exitCode = 1;
  if (options.json) printJson(findings);
  else print(...renderSummary(findings));
  if (report !== undefined) await writeFile(report, renderHtml(findings));
}

async function readScenario(path: string): Promise<Scenario> {
  await access(path);
  const scenario = await importDefault(path).catch((error: unknown) => {
    throw new Error(`${path}: ${messageOf(error)}`, { cause: error });
  });
  if (typeof scenario !== 'function') throw new Error(`${path}: its default export must be a scenario function`);
  return scenario as Scenario;
}

async function dataSetOf(model: SchemaModel, seed: number, options: Options): Promise<DataSet> {
  const { data, rows, skew, unused } = options;
  const note = (message: string): void => printError(`note: ${message}`);
  if (data !== undefined) return readDataSet(model, data, { ...options, nullText: options.null, note });

  const dimensions = model.tables.filter(({ kind }) => kind === 'dimension').map(({ name }) => name);
  const named = [rows, skew, unused].flatMap((numbers) => [...(numbers?.byTable.keys() ?? [])]);
  const optionsOf = (name: string): TableOptions => {
    const pick = (numbers: TableNumbers | undefined): number | undefined =>
      numbers?.byTable.get(name) ?? (dimensions.includes(name) ? numbers?.general : undefined);
    return { rows: rows?.byTable.get(name), skew: pick(skew), unused: pick(unused) };
  };
  const tables = Object.fromEntries([...dimensions, ...named].map((name) => [name, optionsOf(name)]));
  return generateDataSet(model, { seed, facts: rows?.general, tables });
}
