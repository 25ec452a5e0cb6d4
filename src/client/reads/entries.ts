import type { Cells } from '../../schema/cell.ts';
import { cellsFromEntry } from '../../schema/entries.ts';
import type { TableModel } from '../../schema/model.ts';
import { partitionOf } from '../../wire/hash.ts';
import type { Budget, Reads } from '../cluster-link.ts';
import { partitionsOfKeys, rawRows } from './raw-rows.ts';

/**
 * The partition that has each key's row. A table with a locator is asked, so read the rows in the same moment. A key
 * with no row gets a partition in which it is then not found.
 */
export async function findPartitions(
  reads: Reads,
  table: TableModel,
  keys: readonly Cells[],
  budget: Budget,
): Promise<number[]> {
  const { locator } = table;
  if (locator === undefined) return partitionsOfKeys(reads, table, keys);
  const homes = partitionsOfKeys(reads, locator, keys);
  const entries = await rawRows(reads, locator, homes, keys, budget);
  return entries.map((entry, at) => (entry ? partitionOfEntry(reads, locator, entry.cells) : homes[at]));
}

/** The partition of the row that an entry stands for. */
export function partitionOfEntry({ map }: Pick<Reads, 'map'>, entries: TableModel, entry: Cells): number {
  const cells = cellsFromEntry(entries, entry, entries.origin!.table.partitionBy);
  return partitionOf(cells, [...cells.keys()], map.partitions.length);
}
