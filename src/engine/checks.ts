import { buildCheck } from '../plan/checks.ts';
import { rowTest } from '../plan/row-test.ts';
import type { TableModel } from '../schema/model.ts';
import type { RowChecker } from './contract.ts';

/** Undefined for a table with no checks. A row is checked before it is stored, so these work on cells. */
export function compileChecks(table: TableModel): RowChecker | undefined {
  if (table.checks.length === 0) return undefined;
  const checks = table.checks.map(({ name, where, over = table }) => {
    const { filter, params } = buildCheck(over, where);
    return { name, holds: rowTest(filter, params) };
  });
  return (row) => {
    for (const { name, holds } of checks) if (!holds(row)) return name;
    return undefined;
  };
}
