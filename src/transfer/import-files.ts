import { realpath, stat } from 'node:fs/promises';
import { GridError, messageOf } from '../base/errors.ts';
import { checkOptionNames, invalidOption } from '../base/options.ts';
import type { Grid } from '../client/api.ts';
import type { CallOptions } from '../client/cluster-link.ts';
import { hasCode } from '../client/link/call-error.ts';
import { buildModel } from '../schema/build-model.ts';
import type { SchemaModel, TableModel } from '../schema/model.ts';
import { tableGroups } from '../schema/table-groups.ts';
import { CHECK_OPTIONS, type CheckOptions, withCheckedRows } from './check/check-files.ts';
import { type AnyGrid, linkOf } from './connection.ts';
import { absenceNotes, type Input, inputsIn, tableNamed } from './folder.ts';
import type { FileFormat } from './read/records.ts';
import { ClusterCheck } from './store/cluster-check.ts';
import { Loader, reachedFrom, rowCount } from './store/loader.ts';
import { writeRejects } from './store/rejects.ts';
import { StoredRows } from './store/stored-rows.ts';

const OPTIONS = [...CHECK_OPTIONS, 'format', 'replace', 'rejects', 'dryRun', 'timeoutMs'];

/** `timeoutMs` bounds each wait for the cluster, not the whole call. */
export interface ImportOptions extends CheckOptions, CallOptions {
  readonly format?: FileFormat;
  /** Replace a row whose key is taken, instead of refusing it. */
  readonly replace?: boolean;
  /** A file in which to list the rows that cannot be stored. The others are then stored without them. */
  readonly rejects?: string;
  /** Check, and store nothing. */
  readonly dryRun?: boolean;
}

/** Counts of rows by table, parents first. */
export interface Imported {
  readonly rows: Readonly<Record<string, number>>;
  /** Only the tables that lost some. */
  readonly rejected: Readonly<Record<string, number>>;
}

/** Loads each file into the table that it is named after. All are checked before anything is stored. */
export async function importFolder(grid: AnyGrid, folder: string, options: ImportOptions = {}): Promise<Imported> {
  checkOptionNames('importFolder', options, OPTIONS);
  return importInputs(grid, options, async (model) => {
    const inputs = await inputsIn(model, folder);
    for (const note of absenceNotes(model, folder, inputs)) options.note?.(note);
    return inputs;
  });
}

export async function importFile(
  grid: AnyGrid,
  table: string,
  path: string,
  options: ImportOptions = {},
): Promise<Imported> {
  checkOptionNames('importFile', options, OPTIONS);
  return importInputs(grid, options, (model) => [{ table: tableNamed(model, table, path).name, path, deletes: false }]);
}

async function importInputs(
  anyGrid: AnyGrid,
  options: ImportOptions,
  listInputs: (model: SchemaModel) => Input[] | Promise<Input[]>,
): Promise<Imported> {
  const { format = {}, replace = false, rejects, signal, timeoutMs } = options;
  const call = { signal, timeoutMs };
  const link = linkOf(anyGrid);
  const { schema, partitions } = await link.refreshMap(link.budget(call));
  const model = buildModel(schema!);
  const grid = anyGrid as Grid;
  let loader: Loader | undefined;
  try {
    if (model.isMigrating) throw new GridError('CONFLICT', 'the schema is being changed; import once that has ended');
    const inputs = await listInputs(model);
    if (rejects !== undefined) await refuseOverwriting(rejects, inputs);
    const tables = tableGroups(inputs.map(({ table }) => model.tableByName.get(table)!)).flat();
    refuseUnknown(grid, tables);
    const reached = reachedFrom(tables).map(({ name }) => name);
    const empty = await Promise.all(reached.map((name) => isKnownEmpty(grid, name, call)));
    const rules = { live: reached.filter((_, at) => !empty[at]), rejects: rejects !== undefined };
    const destination = new ClusterCheck(new StoredRows(link, call), { ...rules, replace });
    const subject = { schema: schema!, partitions: partitions.length, format, isCanonical: false, base: undefined };
    return await withCheckedRows({ ...subject, ...rules, destination }, inputs, options, async (checked) => {
      loader = new Loader({ grid, link, schema: schema!, live: rules.live }, options);
      await loader.checkWritable(checked);
      const rejected = rejects === undefined ? [] : await writeRejects(rejects, checked.rejected());
      if (!options.dryRun) await loader.load(checked);
      const rows = tables.map((table) => [table.name, rowCount(checked, table)] as const);
      return { rows: Object.fromEntries(rows), rejected: Object.fromEntries(rejected) };
    });
  } catch (error) {
    const message = `${messageOf(error).replace(/\.$/, '')}. ${loader?.describeStored() ?? 'Nothing was stored.'}`;
    throw error instanceof GridError ? new GridError(error.code, message) : new Error(message, { cause: error });
  }
}

/** A table that this client may not read, or does not know, may have rows. */
async function isKnownEmpty({ tables }: Grid, name: string, call: CallOptions): Promise<boolean> {
  try {
    return (await tables[name]?.count(call)) === 0;
  } catch (error) {
    if (hasCode(error, 'UNAUTHORIZED')) return false;
    throw error;
  }
}

/** Rows are written whole, and through the grid's own tables. */
function refuseUnknown({ schema }: Grid, tables: readonly TableModel[]): void {
  for (const { name, columnByName } of tables) {
    const known = schema.model.tableByName.get(name);
    if (known === undefined || [...columnByName.keys()].some((column) => !known.columnByName.has(column)))
      throw new GridError(
        'SCHEMA_MISMATCH',
        `this client's schema lacks some of ${name}; to import, connect with no schema`,
      );
  }
}

async function refuseOverwriting(rejects: string, inputs: readonly Input[]): Promise<void> {
  const existing = await stat(rejects).catch(() => undefined);
  if (existing === undefined) return;
  if (!existing.isFile()) throw invalidOption(`${rejects} is not a regular file, so it cannot list the rejected rows`);
  const paths = await Promise.all(inputs.map(({ path }) => realpath(path)));
  if (paths.includes(await realpath(rejects)))
    throw invalidOption(`${rejects} is being imported, so it cannot list the rejected rows`);
}
