import { type Cells, pickCells, sameCells } from '../../schema/cell.ts';
import { cellsFromEntry, entryOf } from '../../schema/entries.ts';
import type { TableModel } from '../../schema/model.ts';
import { describeKey } from '../../schema/values.ts';
import { partitionOf } from '../../wire/hash.ts';
import { keyError } from '../../wire/key-failure.ts';
import { describeRow } from '../link/call-error.ts';
import type { Attempt } from './attempt.ts';
import { Slot, UNREAD } from './slot.ts';

/**
 * Brings the entries of a table's changed rows up to date, and refuses a value that two rows would share. It looks only
 * at each row's first and last state, so rows may swap their values.
 */
export async function writeEntries(attempt: Attempt, entries: TableModel): Promise<void> {
  const { cache } = attempt;
  const keyOf = (entry: Cells): Cells => pickCells(entry, entries.key);
  const claims: Cells[] = [];
  /** Entries that a migration may not have made yet, or may have given to another row with the same value. */
  const doubtful: Cells[] = [];
  for (const { stored, row } of cache.written(entries.origin!.table)) {
    const [before, after] = [stored && entryOf(entries, stored), row && entryOf(entries, row)];
    if (before && after && sameCells(before, after)) continue;
    if (after) claims.push(after);
    if (!before) continue;
    if (entries.standing === 'pending') {
      doubtful.push(before);
      continue;
    }
    const partition = partitionOf(before, entries.partitionBy, cache.partitionCount);
    cache.write(cache.add(new Slot(entries, keyOf(before), partition, before, UNREAD)), undefined);
  }
  if (doubtful.length > 0) await attempt.reads.load(entries, doubtful.map(keyOf), attempt.budget);
  for (const entry of doubtful) {
    const slot = cache.find(entries, keyOf(entry))!;
    if (slot.row !== undefined && sameCells(slot.row, entry)) cache.write(slot, undefined);
  }
  const keys = claims.map(keyOf);
  await attempt.loadNew(entries, keys, attempt.budget);
  claims.forEach((entry, at) => {
    const slot = cache.find(entries, keys[at])!;
    if (slot.row !== undefined) throw takenError(entries, entry, slot.row);
    cache.write(slot, entry);
  });
}

export function takenError(entries: TableModel, entry: Cells, rival: Cells): Error {
  const { table } = entries.origin!;
  const [key, rivalKey] = [entry, rival].map((each) => cellsFromEntry(entries, each, table.key));
  const name = table.uniques.find((each) => each.table === entries)?.name ?? entries.name.split('.').at(-1);
  const cause =
    entries === table.locator
      ? 'a row with this key exists already'
      : `${name} must be unique, and ${describeRow(table, rivalKey)} has ${describeKey(entries, pickCells(entry, entries.key))} too`;
  return keyError('DUPLICATE_KEY', table, key, cause);
}
