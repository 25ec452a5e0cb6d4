import type { Linker } from '../connected/linker.ts';
import { type Cells, sameCell } from '../schema/cell.ts';
import type { Segment } from '../storage/segment.ts';
import type { Store } from '../storage/store.ts';
import type { TableChange } from '../wire/transactions.ts';
import { stageHistory } from './history.ts';
import { type Staged, stagedIn, type StagedTable } from './staged.ts';

/** A reference that an overwrite leaves as it is. */
const UNCHANGED = 0;
const MANY_ROWS = 16;

/** Stores a write whose references were resolved in this same task. Returns the changes for the log. */
export function apply(store: Store, linker: Linker, partition: number, write: Staged, stamp: number): TableChange[] {
  let { tables } = write;
  for (const staged of write.tables) {
    if (staged.table.history !== undefined) tables = [...tables, stageHistory(store, partition, staged, stamp)];
  }
  return applyStaged(linker, partition, tables, stamp, store.schema.isMigrating);
}

/** As `apply`, for changes that include their own history. */
export function applyStaged(
  linker: Linker,
  partition: number,
  tables: readonly StagedTable[],
  stamp: number,
  isMigrating: boolean,
): TableChange[] {
  const changes: TableChange[] = [];
  // Rows may refer to each other, so all are stored before any is linked, and unlinked before any is removed.
  for (const staged of tables) {
    const { table, segment, rows, deletes } = staged;
    if (rows.length > 0) storeRows(linker, linker.segmentFor(staged.store, partition), staged, stamp);
    for (const slot of deletes) {
      for (const reference of table.references) linker.unlink(segment!, slot, reference);
      for (const index of staged.store.indexes) index.remove(segment!, slot);
    }
    if (rows.length + deletes.length > 0) changes.push(staged.change());
  }
  for (const staged of tables) {
    if (staged.targets.length > 0) linkRows(linker, staged.store.segments[partition]!, staged, tables);
    if (isMigrating) for (const slot of staged.deletes) linker.orphanChildren(staged.segment!, slot);
    for (const slot of staged.deletes) staged.segment!.remove(slot, stamp);
  }
  return changes;
}

function storeRows(linker: Linker, segment: Segment, staged: StagedTable, stamp: number): void {
  const { rows, hashes, slots } = staged;
  const { indexes } = staged.store;
  if (rows.length > MANY_ROWS) segment.expect(slots.filter((slot) => slot === 0).length);
  for (let at = 0; at < rows.length; at++) {
    if (slots[at] !== 0) {
      overwrite(linker, segment, staged, at, stamp);
      continue;
    }
    slots[at] = segment.insert(hashes[at], rows[at], stamp);
    for (let index = 0; index < indexes.length; index++) indexes[index].add(segment, slots[at]);
  }
}

function overwrite(linker: Linker, segment: Segment, staged: StagedTable, at: number, stamp: number): void {
  const { references } = staged.table;
  const [row, slot] = [staged.rows[at], staged.slots[at]];
  for (const reference of references) {
    const place = at * references.length + reference.index;
    if (linker.targetOf(segment, slot, reference) === staged.targets[place]) staged.targets[place] = UNCHANGED;
    else linker.unlink(segment, slot, reference);
  }
  const moved = staged.store.indexes.filter(({ columns }) => differs(segment, slot, row, columns));
  for (const index of moved) index.remove(segment, slot);
  segment.overwrite(slot, row, stamp);
  for (const index of moved) index.add(segment, slot);
}

function differs(segment: Segment, slot: number, row: Cells, columns: readonly number[]): boolean {
  return columns.some((column) => !sameCell(segment.columns[column].get(slot), row[column]));
}

function linkRows(
  linker: Linker,
  segment: Segment,
  { table, slots, targets }: StagedTable,
  tables: readonly StagedTable[],
): void {
  const { references } = table;
  for (const reference of references) {
    const parents = stagedIn(tables, reference.to);
    for (let at = 0; at < slots.length; at++) {
      const target = targets[at * references.length + reference.index];
      linker.link(segment, slots[at], reference, target < 0 ? parents!.slots[~target] : target);
    }
  }
}
