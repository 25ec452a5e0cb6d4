import { isDeepStrictEqual } from 'node:util';
import { counted, tabulate } from '../../base/format.ts';
import { GridError } from '../../base/errors.ts';
import type { Schema } from '../../schema/index.ts';
import type { ColumnJSON, TableJSON } from '../../schema/json.ts';
import type { TableModel } from '../../schema/model.ts';
import { toTypeScript } from '../../schema/to-typescript.ts';
import { describeType } from '../../schema/values.ts';
import { readSchemaFile, type SqlOptions } from '../schema-file.ts';
import { clusterSchema, withAdmin, type ClientOptions } from '../session.ts';
import { print, printJson } from '../terminal.ts';

interface SchemaOptions extends ClientOptions, SqlOptions {
  readonly json?: boolean;
  readonly ts?: boolean;
}

export async function runPush(path: string, options: SchemaOptions): Promise<void> {
  const schema = await readSchemaFile(path, options);
  await withAdmin(options, async (admin) => {
    const created = (await admin.schema()) === undefined && (await admin.pushSchema(schema)).created;
    const difference = firstDifference(schema, (await admin.schema())!);
    if (difference !== undefined) {
      throw new GridError(
        'SCHEMA_MISMATCH',
        `the cluster has a different schema, which cannot be changed: ${difference}`,
      );
    }
    const { tables } = schema.model;
    const facts = tables.filter(({ kind }) => kind === 'fact').map(({ name }) => name);
    const outcome = created ? 'schema pushed' : 'the cluster has this schema already';
    print(`${outcome}: ${counted(tables.length, 'table')}; facts: ${facts.join(', ') || 'none'}`);
  });
}

/** A client may know only part of a schema, but a push of a part would seem to have removed the rest. */
function firstDifference(pushed: Schema, held: Schema): string | undefined {
  const heldTables = new Map(held.toJSON().tables.map((table) => [table.name, table]));
  for (const table of pushed.toJSON().tables) {
    const other = heldTables.get(table.name);
    if (other === undefined) return `it has no table ${table.name}`;
    const parts = Object.keys({ ...table, ...other }) as (keyof TableJSON)[];
    const part = parts.find((name) => !isDeepStrictEqual(table[name], other[name]));
    if (part !== undefined) return `table ${table.name} differs in its ${part}`;
    heldTables.delete(table.name);
  }
  return heldTables.size === 0 ? undefined : `it also has ${[...heldTables.keys()].join(', ')}`;
}

export async function runShow(path: string | undefined, options: SchemaOptions): Promise<void> {
  const schema = await (path === undefined ? clusterSchema(options) : readSchemaFile(path, options));
  if (options.ts) return print(...toTypeScript(schema).trimEnd().split('\n'));
  const json = schema.toJSON();
  if (options.json) return printJson(json);
  print(...schema.model.tables.flatMap((table) => ['', ...tableLines(table, json.tables[table.index])]).slice(1));
}

function tableLines(table: TableModel, json: TableJSON): string[] {
  const names = (positions: readonly number[]): string =>
    `(${positions.map((position) => table.columns[position].name).join(', ')})`;
  const columns = table.columns.map(({ name, type, index }) => [
    name,
    describeType(type),
    columnTraits(json.columns[index]),
  ]);
  const references = table.references.map(({ name, columns: by, to, inverse, onDelete }) =>
    [
      `reference ${name} ${names(by)} to ${to.name}`,
      ...(inverse === undefined ? [] : [`inverse ${inverse}`]),
      ...(onDelete === 'cascade' ? ['cascades'] : []),
    ].join(', '),
  );
  const details = [
    ...tabulate(columns, 3),
    ...references,
    ...table.indexes.map((index) => `index ${names(index)}`),
    ...table.uniques.map(({ name, columns: unique }) => `unique ${name} ${names(unique)}`),
    ...table.checks.map(({ name, where }) => `check ${name} ${JSON.stringify(where)}`),
    ...(json.ttl === undefined ? [] : [`expires at ${json.ttl.column}`]),
    ...(json.history === undefined ? [] : [`history kept for ${json.history.keep}`]),
  ];
  const partitioning = table.kind === 'fact' ? `, partitioned by ${names(table.partitionBy)}` : '';
  return [`${table.kind} ${table.name}, key ${names(table.key)}${partitioning}`, ...details.map((line) => `  ${line}`)];
}

function columnTraits(column: ColumnJSON): string {
  const fallback = column.defaultNow ? 'now' : JSON.stringify(column.default);
  return [column.nullable ? 'nullable' : '', fallback ? `default ${fallback}` : ''].filter(Boolean).join(', ');
}
