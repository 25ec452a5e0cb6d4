import { LIMITS } from '../../src/base/limits.ts';
import type { Grid } from '../../src/client/api.ts';
import { placeRows } from '../../src/client/writes/placement.ts';
import type { DataSet } from '../../src/forecast/data-set.ts';
import { type Batch, loadBatches } from '../../src/forecast/load-order.ts';
import { liesOnCycle } from '../../src/schema/table-groups.ts';

const SORTED_ROWS = 250_000;
const ROWS_PER_CALL = 16_384;
const PATIENTLY = { timeoutMs: LIMITS.timeoutMs };

export async function loadData(grid: Grid, dataSet: DataSet, partitionCount: number): Promise<void> {
  for (const batches of loadBatches(dataSet, SORTED_ROWS)) {
    if (batches.length === 1) await loadBatch(grid, batches[0], partitionCount);
    else {
      await grid.transaction(async ({ tables }) => {
        for (const { table, rows } of batches) await tables[table.name].insertMany(rows);
      }, PATIENTLY);
    }
  }
}

/**
 * Writes the rows through the client, a few partitions at a time. A node then asks each home for many copies at once,
 * and few nodes are busy together, which keeps the one process that runs them all fast.
 */
async function loadBatch({ tables }: Grid, { table, rows }: Batch, partitionCount: number): Promise<void> {
  // Rows that may refer to each other must stay in one call.
  if (liesOnCycle(table)) {
    await tables[table.name].insertMany(rows, PATIENTLY);
    return;
  }
  const placed = placeRows(table, rows, partitionCount);
  const ordered = placed ? [...placed].flatMap((share) => share?.positions.map((at) => rows[at]) ?? []) : rows;
  for (let start = 0; start < ordered.length; start += ROWS_PER_CALL) {
    await tables[table.name].insertMany(ordered.slice(start, start + ROWS_PER_CALL), PATIENTLY);
  }
}
