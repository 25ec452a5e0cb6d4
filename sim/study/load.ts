import { LIMITS } from '../../src/base/limits.ts';
import type { Grid } from '../../src/client/api.ts';
import { placeRows } from '../../src/client/writes/placement.ts';
import { needsWaves } from '../../src/client/writes/waves.ts';
import type { DataSet } from '../../src/forecast/data-set.ts';
import { loadBatches } from '../../src/forecast/load-order.ts';

const SORTED_ROWS = 1_000_000;
const ROWS_PER_CALL = 16_384;

/**
 * Writes the data through the client, a few partitions at a time. A node then asks each home for many copies at once,
 * and few nodes are busy together, which keeps the one process that runs them all fast.
 */
export async function loadData({ tables }: Grid, dataSet: DataSet, partitionCount: number): Promise<void> {
  for (const { table, write, rows } of loadBatches(dataSet, SORTED_ROWS)) {
    // Rows that refer to others of their table, in other partitions, must keep their order.
    const placed = needsWaves(table) ? undefined : placeRows(table, rows, partitionCount);
    const ordered = placed?.flatMap((share) => share?.positions.map((position) => rows[position]) ?? []) ?? rows;
    for (let start = 0; start < ordered.length; start += ROWS_PER_CALL) {
      const some = ordered.slice(start, start + ROWS_PER_CALL);
      await tables[table.name][write === 'insert' ? 'insertMany' : 'putMany'](some, { timeoutMs: LIMITS.timeoutMs });
    }
  }
}
