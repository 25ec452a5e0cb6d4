export { schemaFromSql, type SqlSchema, type SqlSchemaOptions } from './ddl/schema-from-sql.ts';
