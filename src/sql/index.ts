export { schemaFromSql, type SqlSchema, type SqlSchemaOptions } from './schema-from-sql.ts';
