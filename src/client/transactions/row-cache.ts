import { GridError } from '../../base/errors.ts';
import { LIMITS } from '../../base/limits.ts';
import { tupleKey } from '../../plan/tuple-key.ts';
import { type Cells, hasCells, pickCells, sameCells } from '../../schema/cell.ts';
import { entryOf } from '../../schema/entries.ts';
import type { TableModel } from '../../schema/model.ts';
import { partitionOf } from '../../wire/hash.ts';
import type { TableChange } from '../../wire/transactions.ts';
import { cellsBytes } from '../link/sizes.ts';
import type { Slot } from './slot.ts';

/** Fewer than this are quicker to search than to name. */
const FEW_SLOTS = 8;
const NONE: readonly Slot[] = [];

/** Written slots by their cells in some columns. It may still list a slot under cells that it no longer has. */
type ColumnIndex = Map<unknown, Set<Slot>>;

class TableSlots {
  readonly all: Slot[] = [];
  readonly written: Slot[] = [];
  indexes: Map<readonly number[], ColumnIndex> | undefined = undefined;
  private byKey: Map<unknown, Slot> | undefined = undefined;

  find(key: Cells): Slot | undefined {
    if (this.byKey !== undefined) return this.byKey.get(nameOf(key));
    for (const slot of this.all) if (sameCells(slot.key, key)) return slot;
    return undefined;
  }

  add(slot: Slot): void {
    if (this.all.push(slot) === FEW_SLOTS) this.byKey = new Map(this.all.map((each) => [nameOf(each.key), each]));
    else this.byKey?.set(nameOf(slot.key), slot);
  }
}

function nameOf(cells: Cells): unknown {
  return tupleKey(cells, 0, cells.length);
}

/**
 * The rows that one attempt has read by key or written. Writes are only ever added, and are numbered, so a read can be
 * repeated later with exactly the writes that it saw.
 */
export class RowCache {
  readonly tables: Map<TableModel, TableSlots> = new Map();
  readonly partitionCount: number;
  /** The slot of each write. */
  private readonly journal: Slot[] = [];
  private slots: number = 0;
  private bytes: number = 0;

  constructor(partitionCount: number) {
    this.partitionCount = partitionCount;
  }

  /** The number of writes so far. */
  get version(): number {
    return this.journal.length;
  }

  find(table: TableModel, key: Cells): Slot | undefined {
    return this.tables.get(table)?.find(key);
  }

  /** How many slots other tables have. */
  countOutside(table: TableModel): number {
    return this.slots - (this.tables.get(table)?.all.length ?? 0);
  }

  /** The slots of the writes after the first `from`, up to the first `to`. */
  writtenBetween(from: number, to: number): Set<Slot> {
    return new Set(this.journal.slice(from, to));
  }

  /** Returns the slot that the key has already, if it has one. */
  add(slot: Slot): Slot {
    let slots = this.tables.get(slot.table);
    if (slots === undefined) this.tables.set(slot.table, (slots = new TableSlots()));
    const known = slots.find(slot.key);
    if (known !== undefined) return known;
    checkSize(this.slots + 1, this.bytes);
    this.charge(cellsBytes(slot.stored ?? slot.key));
    this.slots++;
    slots.add(slot);
    return slot;
  }

  /** Undefined deletes the row. */
  write(slot: Slot, row: Cells | undefined): void {
    this.charge(cellsBytes(row ?? slot.key));
    this.append(slot, row);
  }

  /** Undoes every write after `version`. */
  rollBack(version: number): void {
    for (const slot of this.writtenBetween(version, this.version)) this.append(slot, slot.rowAt(version));
  }

  charge(bytes: number): void {
    checkSize(this.slots, this.bytes + bytes);
    this.bytes += bytes;
  }

  /** Those that were rolled back too. */
  written(table: TableModel): readonly Slot[] {
    return this.tables.get(table)?.written ?? NONE;
  }

  /** The written slots whose rows have these cells at `version`. `columns` must be the same array on every call. */
  writtenWith(table: TableModel, columns: readonly number[], cells: Cells, version: number): Slot[] {
    const slots = this.tables.get(table);
    if (slots === undefined) return [];
    let index = (slots.indexes ??= new Map<readonly number[], ColumnIndex>()).get(columns);
    if (index === undefined) {
      slots.indexes.set(columns, (index = new Map()));
      for (const slot of slots.written) for (const row of slot.writtenRows()) addToIndex(index, columns, slot, row);
    }
    return [...(index.get(nameOf(cells)) ?? NONE)].filter((slot) => hasCells(slot.rowAt(version), columns, cells));
  }

  /** Where a version of the slot's row belongs, which is where it is stored unless the table has a locator. */
  partitionOf({ table, partition }: Slot, row: Cells): number {
    return table.locator === undefined ? partition : partitionOf(row, table.partitionBy, this.partitionCount);
  }

  /** The first `version` writes, as far as a read of these partitions can meet them. Null is for all. */
  overlay(version: number, partitions: readonly number[] | null): TableChange[] {
    if (version === 0) return [];
    const wanted = partitions && new Set(partitions);
    const changes: TableChange[] = [];
    for (const [table, { written }] of this.tables) {
      // Entries are written last, just before the commit, and no read has seen them.
      if (table.origin !== undefined) continue;
      const changed = written.filter((slot) => slot.rowAt(version) !== slot.stored);
      const isMet = (slot: Slot): boolean => {
        if (wanted === null || table.kind === 'dimension' || wanted.has(slot.partition)) return true;
        const row = slot.rowAt(version);
        return row !== undefined && wanted.has(this.partitionOf(slot, row));
      };
      addChange(changes, table, changed.filter(isMet), version);
      if (table.locator !== undefined) addChange(changes, table.locator, changed, version);
    }
    return changes;
  }

  private append(slot: Slot, row: Cells | undefined): void {
    const { written, indexes } = this.tables.get(slot.table)!;
    if (!slot.wasWrittenBy(this.version)) written.push(slot);
    slot.write(this.journal.push(slot), row);
    if (indexes !== undefined) for (const [columns, index] of indexes) addToIndex(index, columns, slot, row);
  }
}

/** Throws LIMIT_EXCEEDED if a transaction cannot hold so much. */
export function checkSize(rows: number, bytes: number): void {
  const { transactionRows, transactionBytes } = LIMITS;
  if (rows <= transactionRows && bytes <= transactionBytes) return;
  const limit = rows > transactionRows ? `${transactionRows} rows` : `${transactionBytes} bytes`;
  throw new GridError(
    'LIMIT_EXCEEDED',
    `one transaction may read and write at most ${limit}; split the work into several`,
  );
}

function addToIndex(index: ColumnIndex, columns: readonly number[], slot: Slot, row: Cells | undefined): void {
  if (row === undefined) return;
  const name = nameOf(pickCells(row, columns));
  if (!index.get(name)?.add(slot)) index.set(name, new Set([slot]));
}

/** `table` is that of the slots, or its locator. */
function addChange(changes: TableChange[], table: TableModel, slots: readonly Slot[], version: number): void {
  if (slots.length === 0) return;
  const [puts, deletes]: Cells[][] = [[], []];
  for (const slot of slots) {
    const row = slot.rowAt(version);
    if (row === undefined) deletes.push(slot.key);
    else puts.push(table === slot.table ? row : entryOf(table, row)!);
  }
  changes.push([table.index, puts, deletes]);
}
