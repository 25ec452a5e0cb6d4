import { checkFilterToJSON } from './check-filter.ts';
import { formatDuration } from './duration.ts';
import { type ColumnJSON, type ReferenceJSON, SCHEMA_FORMAT, type SchemaJSON, type TableJSON } from './json.ts';
import type { ColumnModel, ReferenceModel, SchemaModel, TableModel } from './model.ts';
import { toPortable } from './portable.ts';
import { columnNames } from './reading.ts';

/** Schemas that mean the same give the same JSON, however they were written. */
export function modelToJSON({ tables }: SchemaModel): SchemaJSON {
  return { format: SCHEMA_FORMAT, tables: tables.map(tableToJSON) };
}

function tableToJSON(table: TableModel): TableJSON {
  const { name, kind, references, indexes, checks, ttlColumn, uniques, history } = table;
  return {
    name,
    kind,
    columns: table.columns.map(columnToJSON),
    key: columnNames(table, table.key),
    ...(kind === 'fact' && { partitionBy: columnNames(table, table.partitionBy) }),
    ...(references.length > 0 && { references: references.map(referenceToJSON) }),
    ...(indexes.length > 0 && { indexes: indexes.map((index) => columnNames(table, index)) }),
    ...(checks.length > 0 && {
      checks: checks.map((check) => ({ name: check.name, where: checkFilterToJSON(table, check.where) })),
    }),
    ...(ttlColumn !== undefined && { ttl: { column: table.columns[ttlColumn].name } }),
    ...(uniques.length > 0 && {
      unique: uniques.map((unique) => ({ name: unique.name, columns: columnNames(table, unique.columns) })),
    }),
    ...(history && { history: { keep: formatDuration(history.keepMs) } }),
  };
}

function columnToJSON({ name, type, nullable, fallback }: ColumnModel): ColumnJSON {
  // A nullable column falls back to null unasked, unless it is an id.
  const hasDefault = fallback?.kind === 'cell' && (fallback.cell !== null || type.kind === 'id');
  return {
    name,
    type: type.kind,
    ...(type.kind === 'decimal' && { precision: type.precision, scale: type.scale }),
    ...(type.kind === 'enum' && { values: [...type.values] }),
    ...(nullable && { nullable }),
    ...(hasDefault && { default: toPortable(type, fallback.cell) }),
    ...(fallback?.kind === 'now' && { defaultNow: true }),
  };
}

function referenceToJSON({ name, from, to, columns, inverse, onDelete }: ReferenceModel): ReferenceJSON {
  return {
    name,
    to: to.name,
    by: columnNames(from, columns),
    ...(inverse !== undefined && { inverse }),
    ...(onDelete === 'cascade' && { onDelete }),
  };
}
