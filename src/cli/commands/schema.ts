import { tabulate } from '../../base/format.ts';
import type { ColumnJSON, TableJSON } from '../../schema/json.ts';
import type { TableModel } from '../../schema/model.ts';
import { toTypeScript } from '../../schema/to-typescript.ts';
import { describeType } from '../../schema/values.ts';
import { readSchemaFile, type SqlOptions } from '../schema-file.ts';
import { clusterSchema, type ClientOptions } from '../session.ts';
import { print, printJson } from '../terminal.ts';

interface SchemaOptions extends ClientOptions, SqlOptions {
  readonly json?: boolean;
  readonly ts?: boolean;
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
