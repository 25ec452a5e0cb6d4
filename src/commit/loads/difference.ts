import type { Cells } from '../../schema/cell.ts';
import { ArenaColumn } from '../../storage/arena-column.ts';
import type { Column } from '../../storage/column.ts';
import { compareSlots } from '../../storage/compare-rows.ts';
import type { NumberColumn } from '../../storage/number-column.ts';
import type { Segment } from '../../storage/segment.ts';
import type { TableChange } from '../../wire/transactions.ts';

const ROWS_PER_STEP = 4096;

/** What turns the stored rows into those of a decoded segment, or into none. Yields between its steps. */
export function* difference(stored: Segment, next: Segment | undefined): Generator<void, TableChange> {
  const { table, keyPositions } = stored;
  const stays = new Uint8Array(stored.end);
  const puts: Cells[] = [];
  for (let slot = 1; next !== undefined && slot < next.end; slot++) {
    const former = stored.find(next.readColumns(slot, table.key), keyPositions);
    stays[former] = 1;
    if (former === 0 || !isSameRow(stored.columns, former, next.columns, slot)) puts.push(next.read(slot));
    if (slot % ROWS_PER_STEP === 0) yield;
  }
  const deletes: Cells[] = [];
  for (let slot = 1; slot < stays.length; slot++) {
    if (stays[slot] === 1 || stored.live.values[slot] === 0) continue;
    if (deletes.push(stored.readColumns(slot, table.key)) % ROWS_PER_STEP === 0) yield;
  }
  return [table.index, puts, deletes];
}

function isSameRow(left: readonly Column[], leftSlot: number, right: readonly Column[], rightSlot: number): boolean {
  for (let at = 0; at < left.length; at++) {
    const column = left[at];
    if (compareSlots(column, leftSlot, right[at], rightSlot) !== 0) return false;
    // 0 and -0 are ordered alike.
    if (column instanceof ArenaColumn || column.values[leftSlot] !== 0) continue;
    if (!Object.is(column.values[leftSlot], (right[at] as NumberColumn).values[rightSlot])) return false;
  }
  return true;
}
