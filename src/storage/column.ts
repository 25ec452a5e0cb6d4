import type { ColumnModel, ColumnType } from '../schema/model.ts';
import { finishHash, HASH_SEED } from '../wire/hash.ts';
import { ArenaColumn } from './arena-column.ts';
import { NumberColumn } from './number-column.ts';
import type { Vector } from './vector.ts';

export type Column = NumberColumn | ArenaColumn;

export function livesInArena({ kind }: ColumnType): boolean {
  return kind === 'text' || kind === 'id' || kind === 'uuid' || kind === 'json' || kind === 'bytes';
}

export function createColumn({ type, nullable }: ColumnModel): Column {
  if (livesInArena(type)) return new ArenaColumn(type.kind !== 'bytes');
  return new NumberColumn(type.kind === 'float', nullable);
}

/** By slot, as `hashCells` would give them. No cell from slot 1 up to `end` may be null. */
export function hashColumns(columns: readonly Column[], end: number): Int32Array {
  const hashes = new Int32Array(end).fill(HASH_SEED);
  for (const column of columns)
    for (let slot = 1; slot < end; slot++) hashes[slot] = column.mixInto(hashes[slot], slot);
  for (let slot = 1; slot < end; slot++) hashes[slot] = finishHash(hashes[slot]);
  return hashes;
}

/** The slots that hold rows. */
export interface Occupancy {
  readonly live: Vector<Uint8Array>;
  readonly end: number;
}

/** Those that have been made for dropped columns, and so hold nothing. */
const emptied = new WeakSet<Column>();

/** Storage for a column in its present version, given what it had in an earlier one. */
export function conformedColumn(model: ColumnModel, stored: Column | undefined, rows: Occupancy): Column {
  if (stored === undefined || (model.standing === 'dropped' && !emptied.has(stored))) {
    const column = createColumn(model);
    column.reserve(rows.end);
    fillColumn(column, model, rows);
    if (model.standing === 'dropped') emptied.add(column);
    return column;
  }
  if (model.nullable && stored instanceof NumberColumn) stored.nulls ??= new Uint8Array(stored.values.length);
  return stored;
}

/** Gives every row what it holds in a column that is newer than it. Text is stored once, until it is next moved. */
export function fillColumn(column: Column, { standing, fill = null }: ColumnModel, { live, end }: Occupancy): void {
  const cell = standing === 'dropped' ? null : fill;
  const first = live.values.indexOf(1);
  if (first < 0) return;
  const isArena = column instanceof ArenaColumn;
  if (isArena && cell === null) return;
  column.set(first, cell);
  const entries = isArena ? column.addresses : cell === null ? column.nulls! : column.values;
  const [isLive, entry] = [live.values, entries[first]];
  let count = 1;
  for (let slot = first + 1; slot < end; slot++) {
    if (isLive[slot] === 0) continue;
    entries[slot] = entry;
    count++;
  }
  if (isArena) column.liveBytes *= count;
}
