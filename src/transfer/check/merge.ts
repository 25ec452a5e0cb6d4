import { GridError } from '../../base/errors.ts';
import { LIMITS } from '../../base/limits.ts';
import { describeRow } from '../../client/link/call-error.ts';
import { type Cells, pickCells } from '../../schema/cell.ts';
import { cellsFromEntry, entryOf } from '../../schema/entries.ts';
import type { TableModel } from '../../schema/model.ts';
import { tableGroups } from '../../schema/table-groups.ts';
import { describeKey } from '../../schema/values.ts';
import type { Segment } from '../../storage/segment.ts';
import { hashCells, partitionOf } from '../../wire/hash.ts';
import type { Problem } from './job.ts';
import { askForTargets, mayLoseTargets } from './references.ts';
import { LIST } from './lists.ts';
import type { Workshop } from './workshop.ts';

// While a segment is being merged, each row's stamp holds its origin.

const ROWS_BETWEEN_WEIGHINGS = 1024;

export function nothingToDelete(row: string, origin: number): Problem {
  return { code: 'NOT_FOUND', origin, cause: `${row} cannot be deleted, since the earlier version does not have it` };
}

export function bothStoredAndDeleted(row: string, origin: number, rival: number): Problem {
  return { code: 'INVALID_ROW', origin, cause: `${row} is stored here, and deleted`, rival };
}

/** Applies the changes to the users' tables, and passes on what follows for unique entries and references. */
export async function mergeRows(shop: Workshop, partition: number): Promise<void> {
  const parents = new Map<TableModel, Segment>();
  for (const table of tableGroups(shop.model.tables).flat()) {
    const isChanged = shop.isChanged(table, partition);
    if (!isChanged && !table.references.some((reference) => mayLoseTargets(shop, reference))) continue;
    const segment = await shop.baseSegment(table, partition);
    if (isChanged) applyChanges(shop, segment);
    if (table.kind === 'fact' && table.referrers.length > 0) parents.set(table, segment);
    askForTargets(shop, segment, parents);
    if (isChanged) shop.save(segment);
  }
}

/** Two rows that share a unique value meet here, whatever their own partitions. */
export async function mergeEntries(shop: Workshop, partition: number): Promise<void> {
  for (const table of shop.model.tables.flatMap(({ entryTables }) => entryTables)) {
    if (!shop.isChanged(table, partition)) continue;
    const entries = await shop.baseSegment(table, partition);
    shop.each(LIST.retired, table, partition, (entry, origin) =>
      entries.remove(entries.find(entry, table.key), origin),
    );
    shop.each(LIST.puts, table, partition, (entry, origin) => {
      const hash = hashCells(entry, table.key);
      const slot = entries.findHashed(hash, entry, table.key);
      if (slot === 0) return insert(entries, hash, entry, origin);
      shop.report(notUnique(entries, slot, entry, origin));
      // The value stays with the row that comes first in the files.
      if (origin < entries.stamps.values[slot]) entries.overwrite(slot, entry, origin);
    });
    shop.save(entries);
  }
}

function applyChanges(shop: Workshop, segment: Segment): void {
  const { table, partition, keyPositions } = segment;
  const goneAt = new Map<number, number>();
  for (const kind of [LIST.deletes, LIST.retired]) {
    shop.each(kind, table, partition, (key, origin) => {
      const slot = segment.find(key, keyPositions);
      if (slot === 0) shop.report(nothingToDelete(describeRow(table, key), origin));
      else goneAt.set(slot, origin);
    });
  }
  const put = (row: Cells, origin: number): void => {
    const hash = hashCells(row, table.key);
    const slot = segment.findHashed(hash, row, table.key);
    if (slot === 0) {
      insert(segment, hash, row, origin);
    } else if (goneAt.has(slot) || segment.stamps.values[slot] !== 0) {
      const name = describeRow(table, pickCells(row, table.key));
      const rival = goneAt.get(slot);
      if (rival !== undefined) return shop.report(bothStoredAndDeleted(name, origin, rival));
      return shop.report(givenTwice(name, origin, segment.stamps.values[slot]));
    } else {
      passOnEntries(shop, LIST.retired, table, segment.read(slot), origin);
      segment.overwrite(slot, row, origin);
    }
    if (table.entryTables.length > 0) passOnEntries(shop, LIST.puts, table, row, origin);
  };
  shop.each(LIST.puts, table, partition, put, (rows) => segment.expect(rows));
  for (const [slot, origin] of goneAt) {
    passOnEntries(shop, LIST.retired, table, segment.read(slot), origin);
    segment.remove(slot, origin);
  }
}

function passOnEntries(shop: Workshop, kind: number, { entryTables }: TableModel, row: Cells, origin: number): void {
  for (const table of entryTables) {
    const entry = entryOf(table, row);
    if (entry === undefined) continue;
    shop.add(kind, table, partitionOf(entry, table.partitionBy, shop.job.partitions), entry, origin);
  }
}

function insert(segment: Segment, hash: number, row: Cells, origin: number): void {
  segment.insert(hash, row, origin);
  if (segment.size % ROWS_BETWEEN_WEIGHINGS !== 0 || segment.byteLength <= LIMITS.partitionColumnBytes) return;
  const cause = `takes more than ${LIMITS.partitionColumnBytes} bytes in partition ${segment.partition}`;
  throw new GridError('LIMIT_EXCEEDED', `${segment.table.name} ${cause}; use more partitions, or another partitionBy`);
}

function givenTwice(row: string, one: number, other: number): Problem {
  return { code: 'DUPLICATE_KEY', origin: Math.max(one, other), cause: `${row} is also`, rival: Math.min(one, other) };
}

function notUnique(entries: Segment, slot: number, entry: Cells, origin: number): Problem {
  const { table } = entries;
  const stored = entries.stamps.values[slot];
  if (table === table.origin!.table.locator) return givenTwice(ownerOf(table, entry), origin, stored);
  const [earlier, later] = stored < origin ? [entries.read(slot), entry] : [entry, entries.read(slot)];
  const cause = sharedValue(table, later, earlier);
  return { code: 'DUPLICATE_KEY', origin: Math.max(stored, origin), cause, rival: Math.min(stored, origin) };
}

/** Of two entries that have one key. */
export function sharedValue(entries: TableModel, later: Cells, earlier: Cells): string {
  const { name } = entries.origin!.table.uniques.find((unique) => unique.table === entries)!;
  const value = describeKey(entries, pickCells(later, entries.key));
  return `${ownerOf(entries, later)} breaks the unique constraint ${name}: ${value} also belongs to ${ownerOf(entries, earlier)}`;
}

function ownerOf(entries: TableModel, entry: Cells): string {
  const { table } = entries.origin!;
  return describeRow(table, cellsFromEntry(entries, entry, table.key));
}
