import type { Cells } from '../../schema/cell.ts';
import type { TableModel } from '../../schema/model.ts';
import type { Budget, Reads } from '../cluster-link.ts';
import { rawRows } from './raw-rows.ts';

/**
 * Call after reading an entry. A leader that has dropped its constraint stores rows without entries, while another may
 * not have heard yet and still answer from them. So during such a migration all are asked, and the first kind refuses.
 */
export async function confirmKeptUp(reads: Reads, entries: TableModel, key: Cells, budget: Budget): Promise<void> {
  const { schema, partitions } = reads.map;
  const layout = schema?.layout;
  if ((layout?.pending?.positions ?? layout)?.tables[entries.index].name !== null) return;
  await rawRows(
    reads,
    entries,
    [...partitions.keys()],
    partitions.map(() => key),
    budget,
  );
}
