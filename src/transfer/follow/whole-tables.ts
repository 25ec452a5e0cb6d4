import type { Budget, Reads } from '../../client/cluster-link.ts';
import type { Attempt } from '../../client/transactions/attempt.ts';
import { countRows } from '../../client/transactions/listing.ts';
import type { Slot } from '../../client/transactions/slot.ts';
import type { Selection } from '../../client/writes/selection.ts';
import type { TableModel } from '../../schema/model.ts';

export function countAll(reads: Pick<Reads, 'read'>, table: TableModel, budget: Budget): Promise<number> {
  return countRows(reads, table, everyRow(table, null), budget);
}

/** Reads the table's stored rows into the attempt. Null is for all partitions. */
export function loadAll(attempt: Attempt, table: TableModel, partitions: readonly number[] | null): Promise<Slot[]> {
  return attempt.select(everyRow(table, partitions), 0, attempt.budget);
}

function everyRow({ index }: TableModel, partitions: readonly number[] | null): Selection {
  return {
    filter: { statement: { plan: { kind: 'rows', table: index, orderBy: [], fields: [] } }, params: [] },
    partitions,
  };
}
