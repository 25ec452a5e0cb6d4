export { type Column, t } from './columns.ts';
export { defineSchema, dimension, fact, type Schema, schemaFromJSON, type TableDefinition } from './define.ts';
export type { SchemaJSON } from './json.ts';
export type { JsonValue } from './json-value.ts';
export type { Insert, Key, Patch, Row, TableName, Where } from './rows.ts';
export { type Skip, skip } from './skip.ts';
