import { integerCell } from '../schema/cell.ts';
import { fitRow } from '../schema/fit.ts';
import type { Store } from '../storage/store.ts';
import { StagedTable } from './staged.ts';

/** Stages, for a table with history, the versions that a write at `stamp` ends. */
export function stageHistory(store: Store, partition: number, staged: StagedTable, stamp: number): StagedTable {
  const { keepMs, table } = staged.table.history!;
  const ended = [...staged.slots.filter((slot) => slot !== 0), ...staged.deletes];
  const expires = integerCell(BigInt(stamp) + BigInt(keepMs) * 1000n);
  // While a migration adds or drops the history itself, a column that the table has may be a gap in it.
  const rows = ended.map((slot) =>
    fitRow(table, [...staged.segment!.read(slot), staged.segment!.stamps.values[slot], stamp, expires]),
  );
  return new StagedTable(store.tables[table.index], partition, rows);
}
