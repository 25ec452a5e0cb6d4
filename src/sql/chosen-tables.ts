export * from './ddl/chosen-tables.ts';
