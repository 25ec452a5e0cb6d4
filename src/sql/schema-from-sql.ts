export * from './ddl/schema-from-sql.ts';
