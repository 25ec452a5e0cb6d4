import { counted } from '../../base/format.ts';
import { invalidOption } from '../../base/options.ts';
import { agreeSchema, clusterSchema, validateSchema } from '../../client/agree-schema.ts';
import type { MigrateOptions, MigrationReport, SchemaChange } from '../../client/api-migrate.ts';
import { migrate } from '../../client/migrate.ts';
import type { Schema } from '../../schema/define.ts';
import { addedTable } from '../../schema/differences.ts';
import type { Renames } from '../../schema/renames.ts';
import { readSchemaFile, type SqlOptions } from '../schema-file.ts';
import { type ClientOptions, linkTo } from '../session.ts';
import { print, printJson } from '../terminal.ts';

interface MigrationFlags extends ClientOptions, SqlOptions {
  readonly rename?: readonly string[];
  readonly json?: boolean;
  readonly allowDrop?: boolean;
  readonly exitCode?: boolean;
}

const UNCHANGED = 'the cluster has this schema already';

export async function runPush(path: string, flags: MigrationFlags): Promise<void> {
  const schema = await readSchemaFile(path, flags);
  const report = await change(schema, flags, { allowDrop: flags.allowDrop === true });
  if (flags.json) return printJson(report);
  const { tables } = schema.model;
  const facts = tables.filter(({ kind }) => kind === 'fact').map(({ name }) => name);
  const outcome = report.applied ? 'schema pushed' : UNCHANGED;
  // A first schema's changes are only its tables.
  const isFirst =
    report.changes.length === tables.length &&
    report.changes.every(({ description }, at) => description === addedTable(tables[at]).description);
  print(
    ...(isFirst ? [] : linesOf(report.changes)),
    `${outcome}: ${counted(tables.length, 'table')}; facts: ${facts.join(', ') || 'none'}`,
  );
}

export async function runDiff(path: string, flags: MigrationFlags): Promise<void> {
  const report = await change(await readSchemaFile(path, flags), flags, { dryRun: true });
  const { changes } = report;
  if (flags.exitCode && changes.length > 0) process.exitCode = 1;
  if (flags.json) return printJson(report);
  const drops = changes.filter(({ action }) => action === 'drop').length;
  const consent = drops === 0 ? '' : `; ${counted(drops, 'drop')}, for which a push needs --allow-drop`;
  print(...linesOf(changes), changes.length === 0 ? UNCHANGED : `${counted(changes.length, 'change')}${consent}`);
}

/** A cluster may have no schema yet. */
async function change(schema: Schema, flags: MigrationFlags, options: MigrateOptions): Promise<MigrationReport> {
  const renames = renamesIn(flags.rename ?? []);
  validateSchema(schema);
  const link = await linkTo(flags);
  try {
    const budget = link.budget(undefined);
    if ((await clusterSchema(link, budget)) !== undefined) return await migrate(link, schema, { ...options, renames });
    if (!options.dryRun) await agreeSchema(link, schema, budget);
    return { changes: schema.model.tables.map(addedTable), applied: !options.dryRun };
  } finally {
    link.close();
  }
}

function renamesIn(given: readonly string[]): Renames {
  const pairs = given.map((text) => {
    const pair = text.split('=');
    if (pair.length !== 2) throw invalidOption(`--rename takes old=new or table.old=new, not ${JSON.stringify(text)}`);
    return pair;
  });
  const renames: Renames = Object.fromEntries(pairs);
  if (Object.keys(renames).length < pairs.length) throw invalidOption('--rename names one table or column twice');
  return renames;
}

function linesOf(changes: readonly SchemaChange[]): string[] {
  const signs = { add: '+', change: '~', rename: '>', drop: '-' };
  return changes.map(({ action, description }) => `${signs[action]} ${description}`);
}
