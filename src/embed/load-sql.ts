import type { SqlLoader } from '../client/sql.ts';

export const loadSql: SqlLoader = async (access) => (await import('../sql/runner.ts')).openRunner(access);
