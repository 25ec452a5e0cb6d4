import { GridError } from '../../base/errors.ts';
import { LIMITS } from '../../base/limits.ts';
import { runsOf } from '../../base/parents-first.ts';
import { sum } from '../../base/sum.ts';
import type { Cells } from '../../schema/cell.ts';
import type { ReferenceModel, TableModel } from '../../schema/model.ts';
import { isLive, isUsersTable, takesNull } from '../../schema/standing.ts';
import { liesOnCycle, tableGroups } from '../../schema/table-groups.ts';
import { TRANSACTION_ROWS } from './copy.ts';
import { halving } from './halving.ts';
import type { Tenure } from './tenure.ts';
import { countAll, loadAll } from './whole-tables.ts';

/** Finds what would stop `emptyTables` half way, while the old rows can still be read. */
export async function checkEmptiable(tenure: Tenure<unknown>, tables: readonly TableModel[]): Promise<void> {
  const refusal = (table: TableModel, cause: string): GridError =>
    new GridError('PRECONDITION_FAILED', `${table.name} must be emptied for a new copy, but ${cause}`);
  for (const { from, to } of tables.flatMap(({ referrers }) => referrers.filter(isLive))) {
    if (tables.includes(from) || !isUsersTable(from) || (await countAll(tenure.link, from, tenure.budget())) === 0)
      continue;
    throw refusal(to, `${from.name} refers to it; delete that table's rows, or drop its reference`);
  }
  for (const knot of tableGroups(tables, binds).filter(isKnot)) {
    if ((await rowsIn(tenure, knot)) <= LIMITS.transactionRows) continue;
    throw refusal(knot[0], 'its rows refer to each other and do not fit one transaction; follow into an empty cluster');
  }
}

/** Deletes every row, children first. Cycles are cut where a reference may be null, and else go in one transaction. */
export async function emptyTables(tenure: Tenure<unknown>, tables: readonly TableModel[]): Promise<void> {
  for (const table of tables) {
    const cut = table.references.flatMap(cuttableColumns);
    if (cut.length > 0)
      await rewrite(tenure, [table], false, (row) => row.map((cell, at) => (cut.includes(at) ? null : cell)));
  }
  for (const group of tableGroups(tables, binds).reverse())
    await rewrite(tenure, group, isKnot(group), () => undefined);
}

async function rewrite(
  tenure: Tenure<unknown>,
  tables: readonly TableModel[],
  isAtOnce: boolean,
  change: (row: Cells) => Cells | undefined,
): Promise<void> {
  const rows = await rowsIn(tenure, tables);
  if (rows === 0) return;
  const partitions = [...tenure.link.map.partitions.keys()].map((partition) => [partition]);
  const share = isAtOnce ? 1 : Math.min(1, TRANSACTION_ROWS / rows);
  const rewriteIn = (some: readonly number[]): Promise<void> =>
    tenure.transact(rows * share, async (attempt) => {
      const slots = await Promise.all(tables.map((table) => loadAll(attempt, table, some)));
      for (const slot of slots.flat()) attempt.cache.write(slot, change(slot.row!));
    });
  for (const run of runsOf(partitions, partitions.length * share))
    await (isAtOnce ? rewriteIn(run) : halving(run, rewriteIn));
}

/** With their hidden entries, as a transaction counts them. */
async function rowsIn(tenure: Tenure<unknown>, tables: readonly TableModel[]): Promise<number> {
  const counts = await Promise.all(tables.map((table) => countAll(tenure.link, table, tenure.budget())));
  return sum(counts.map((count, at) => count * (1 + tables[at].entryTables.length)));
}

function cuttableColumns({ from, to, columns }: ReferenceModel): number[] {
  return liesOnCycle(from) && liesOnCycle(to) ? columns.filter((at) => takesNull(from.columns[at])) : [];
}

function binds(reference: ReferenceModel): boolean {
  return isLive(reference) && cuttableColumns(reference).length === 0;
}

function isKnot(group: readonly TableModel[]): boolean {
  return group[0].references.some((reference) => group.includes(reference.to) && binds(reference));
}
