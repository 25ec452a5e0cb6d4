import { arrange } from './arrange.ts';
import { buildColumn, buildFallback } from './build-columns.ts';
import { addReference, checkFieldNames } from './build-references.ts';
import { readCheckFilter } from './check-filter.ts';
import type { TableDraft } from './draft.ts';
import { readDuration } from './duration.ts';
import { followedTable } from './followed-table.ts';
import { addHiddenTables, blankTable, type Declared } from './hidden-tables.ts';
import { SCHEMA_FORMAT, type SchemaJSON } from './json.ts';
import type { SchemaModel, TableModel } from './model.ts';
import { settlePartitioning } from './partitioning.ts';
import { pendingModel } from './pending-model.ts';
import { publishedTable } from './published-table.ts';
import {
  describeColumns,
  readColumn,
  readColumnList,
  readList,
  readName,
  readObject,
  readOptions,
  refuse,
  refuseRepeats,
  SCHEMA_LIMITS,
} from './reading.ts';
import { describeValue } from './values.ts';

type Options = Record<string, unknown>;

const TABLE_OPTIONS = [
  'name',
  'kind',
  'columns',
  'key',
  'partitionBy',
  'references',
  'indexes',
  'checks',
  'ttl',
  'unique',
  'history',
];

/** A cluster's schema, with everything at the position that its migrations have left it in. */
export function buildModel(json: SchemaJSON): SchemaModel {
  const present = settledModel(json);
  const pending = json.layout?.pending;
  if (pending === undefined) return present;
  return pendingModel(present, arrange(declaredModel(pending.schema), pending.positions, present.version));
}

/** As `buildModel`, with nothing of a migration that is under way. */
export function settledModel(json: SchemaJSON): SchemaModel {
  const declared = declaredModel(json);
  return json.layout === undefined ? declared : arrange(declared, json.layout, json.layout.version);
}

/** Validates a schema, which may come from anywhere, and resolves its names. Throws INVALID_SCHEMA. */
export function declaredModel(json: SchemaJSON): SchemaModel {
  const inputs = readTableInputs(json);
  const tables = inputs.map(draftTable);
  refuseRepeats(
    'tables',
    tables.map(({ name }) => name),
  );
  const tableByName = new Map(tables.map((table) => [table.name, table]));
  for (const table of tables) {
    const references = optionalList(table, inputs[table.index], 'references');
    for (const reference of references) addReference(table, reference, tableByName);
  }
  tables.forEach(checkFieldNames);
  settlePartitioning(tables);
  const declared = tables.map((table) => readDeclared(table, inputs[table.index]));
  for (const table of tables) completeTable(table, inputs[table.index]);
  const stored: TableModel[] = [...tables];
  for (const table of tables) addHiddenTables(table, declared[table.index], stored);
  const followed = followedTable(stored.length);
  const published = publishedTable(stored.length + 1);
  stored.push(followed, published);
  return { version: 0, isMigrating: false, tables, stored, tableByName, followed, published };
}

function readTableInputs(json: unknown): Options[] {
  const { format } = readObject('schema', json);
  if (format !== SCHEMA_FORMAT) {
    refuse(
      'schema.format',
      `this version reads format ${SCHEMA_FORMAT}, as toJSON() writes it, not ${describeValue(format)}`,
    );
  }
  const options = readOptions('schema', json, ['format', 'tables', 'layout']);
  const tables = readList('tables', options.tables, SCHEMA_LIMITS.tables);
  if (tables.length === 0) refuse('tables', 'a schema needs at least one table');
  return tables.map((table) => readObject('tables', table));
}

function draftTable(input: Options, index: number): TableDraft {
  const name = readName('tables', input.name);
  const { kind } = readOptions(name, input, TABLE_OPTIONS);
  if (kind !== 'fact' && kind !== 'dimension') {
    refuse(name, `expected the kind 'fact' or 'dimension', got ${describeValue(kind)}`);
  }
  const columnInputs = readList(`${name}.columns`, input.columns, SCHEMA_LIMITS.columns);
  const columns = columnInputs.map((column, position) => buildColumn(name, column, position));
  refuseRepeats(
    `${name}.columns`,
    columns.map((column) => column.name),
  );
  const table = blankTable(name, index, kind, columns);
  table.key = readColumnList(`${name}.key`, table, input.key);
  for (const column of table.key.map((position) => columns[position])) {
    if (column.nullable) refuse(`${name}.key`, `a nullable key column is not supported; make ${column.name} required`);
    column.identifying = true;
  }
  if (kind === 'dimension') table.partitionBy = table.key;
  if (input.partitionBy !== undefined) table.partitionBy = readPartitionBy(table, input.partitionBy);
  return table;
}

function readPartitionBy(table: TableModel, input: unknown): number[] {
  const place = `${table.name}.partitionBy`;
  if (table.kind === 'dimension') refuse(place, 'a dimension is placed by its key; leave this out, or make it a fact');
  return readColumnList(place, table, input);
}

function readDeclared(table: TableDraft, input: Options): Declared {
  const uniques = optionalList(table, input, 'unique').map((unique) => readUnique(table, unique));
  refuseRepeats(
    `${table.name}.unique`,
    uniques.map(({ name }) => name),
  );
  if (input.history === undefined) return { uniques, keepMs: undefined };
  const place = `${table.name}.history`;
  return { uniques, keepMs: readDuration(`${place}.keep`, readOptions(place, input.history, ['keep']).keep) };
}

function readUnique(table: TableDraft, input: unknown): Declared['uniques'][number] {
  const place = `${table.name}.unique`;
  const options = readOptions(place, input, ['name', 'columns']);
  const name = readName(place, options.name);
  const columns = readColumnList(`${place}.${name}`, table, options.columns);
  // NaN and -0 would not compare as keys must. A timestamp's microseconds do, so it keeps them.
  for (const position of columns) table.columns[position].identifying ||= table.columns[position].type.kind === 'float';
  return { name, columns };
}

function completeTable(table: TableDraft, input: Options): void {
  const { name } = table;
  for (const column of table.columns) {
    column.fallback = buildFallback(table, column, (input.columns as unknown[])[column.index]);
  }
  table.indexes = optionalList(table, input, 'indexes').map((index, at) =>
    readColumnList(`${name}.indexes[${at}]`, table, index),
  );
  refuseRepeats(
    `${name}.indexes`,
    table.indexes.map((index) => describeColumns(table, index)),
  );
  table.checks = optionalList(table, input, 'checks').map((check) => readCheck(table, check));
  refuseRepeats(
    `${name}.checks`,
    table.checks.map((check) => check.name),
  );
  if (input.ttl !== undefined) table.ttlColumn = readTtl(table, input.ttl);
}

function optionalList(
  table: TableModel,
  input: Options,
  option: 'references' | 'indexes' | 'checks' | 'unique',
): unknown[] {
  return input[option] === undefined ? [] : readList(`${table.name}.${option}`, input[option], SCHEMA_LIMITS[option]);
}

function readCheck(table: TableModel, input: unknown): TableModel['checks'][number] {
  const place = `${table.name}.checks`;
  const options = readOptions(place, input, ['name', 'where']);
  const name = readName(place, options.name);
  return { name, where: readCheckFilter(`${place}.${name}`, table, options.where) };
}

function readTtl(table: TableModel, input: unknown): number {
  const place = `${table.name}.ttl`;
  const { index, name, type } = table.columns[readColumn(place, table, readOptions(place, input, ['column']).column)];
  if (type.kind !== 'timestamp')
    refuse(place, `${name} is ${type.kind}; name a timestamp that says when the row expires`);
  return index;
}
