import { describeRow } from '../../client/link/call-error.ts';
import type { Cells } from '../../schema/cell.ts';
import type { TableModel } from '../../schema/model.ts';
import { partitionOf } from '../../wire/hash.ts';
import { bothStoredAndDeleted, nothingToDelete } from './merge.ts';
import { LIST } from './lists.ts';
import type { Workshop } from './workshop.ts';

/** Where a key does not tell its partition, the base's locator does: for deletes, and for rows that move. */
export async function locateChanges(shop: Workshop, partition: number): Promise<void> {
  for (const table of shop.model.tables) {
    const { locator } = table;
    if (locator === undefined) continue;
    if (shop.has(LIST.locatePuts, locator, partition) || shop.has(LIST.locateDeletes, locator, partition))
      await locate(shop, table, locator, partition);
  }
}

async function locate(shop: Workshop, table: TableModel, locator: TableModel, partition: number): Promise<void> {
  const entries = await shop.baseSegment(locator, partition);
  const positions = table.partitionBy.map((column) => locator.origin!.columns.indexOf(column));
  const homeOf = (entry: Cells): number => partitionOf(entry, positions, shop.job.partitions);
  const deletedAt = new Map<number, number>();
  shop.each(LIST.locateDeletes, locator, partition, (key, origin) => {
    const slot = entries.find(key, locator.key);
    if (slot === 0) return shop.report(nothingToDelete(describeRow(table, key), origin));
    deletedAt.set(slot, origin);
    shop.add(LIST.deletes, table, homeOf(entries.read(slot)), key, origin);
  });
  shop.each(LIST.locatePuts, locator, partition, (entry, origin) => {
    const slot = entries.find(entry, locator.key);
    if (slot === 0) return;
    const key = entry.slice(0, locator.key.length);
    const former = homeOf(entries.read(slot));
    if (former === homeOf(entry)) return;
    if (deletedAt.has(slot)) shop.report(bothStoredAndDeleted(describeRow(table, key), origin, deletedAt.get(slot)!));
    else shop.add(LIST.retired, table, former, key, origin);
  });
}
