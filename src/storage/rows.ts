import type { Cell, Cells } from '../schema/cell.ts';
import type { ColumnModel, TableModel } from '../schema/model.ts';
import { hashCells } from '../wire/hash.ts';
import { ArenaColumn } from './arena-column.ts';
import { type Column, conformedColumn, createColumn } from './column.ts';
import { KeyIndex } from './key-index.ts';
import { DOUBLING_BELOW, Room } from './room.ts';
import { type Growable, highest, NO_BYTES, NO_FLOATS, NO_INTS, Vector } from './vector.ts';

const REWRITES_REMEMBERED = 64;

const referenceCells: Cell[] = [null];
const touched = new Int32Array(1);

/**
 * Rows of one table in columns, found by key. A row keeps its slot until it is moved to give memory back. Slot 0 is
 * never a row: a link or a search gives it for "none". A slot that is not live holds zeros, or is on loan.
 */
export class Rows {
  readonly table: TableModel;
  columns: readonly Column[];
  /** 0, 1, 2…: the `positions` of a bare key. */
  readonly keyPositions: readonly number[];
  readonly live: Vector<Uint8Array> = new Vector(NO_BYTES);
  readonly stamps: Vector<Float64Array> = new Vector(NO_FLOATS);
  /**
   * For each of the table's references, the slot of each row's target: among the node's copies for a dimension, in
   * the same partition's segment for a fact. Empty until `addLinks`.
   */
  links: readonly Vector<Int32Array>[] = [];
  /** One past the highest slot ever used. */
  end: number = 1;
  size: number = 0;
  /** Rises with every change to a row, for those who cache what they derive from the rows. */
  changes: number = 0;
  /** The highest stamp of any write here, deletes included. */
  lastStamp: number = 0;
  /** Counts the overwrites and removals of whole rows, for those who cache what they derive from each. */
  rewrites: number = 0;
  /** Rises whenever slots that were noted earlier may have come to mean other rows. */
  moves: number = 0;
  private readonly keyIndex: KeyIndex;
  /** The table's columns, as `columns` last followed them. */
  private shape: readonly ColumnModel[];
  /** The slots of the latest rewrites, in a ring. */
  private rewritten: number[] | undefined = undefined;
  private readonly room: Room = new Room();
  private freeSlots: number[] = [];

  constructor(table: TableModel) {
    this.table = table;
    this.shape = table.columns;
    this.columns = table.columns.map(createColumn);
    this.keyPositions = table.key.map((_, position) => position);
    this.keyIndex = new KeyIndex(table.key.map((column) => this.columns[column]));
    for (const growable of [this.live, this.stamps, ...this.columns]) this.room.add(growable);
    this.room.reserve(4);
  }

  /** The slot of the row whose key is the cells at `positions`, or 0. */
  find(cells: Cells, positions: readonly number[]): number {
    return this.keyIndex.find(hashCells(cells, positions), cells, positions);
  }

  findHashed(hash: number, cells: Cells, positions: readonly number[]): number {
    return this.keyIndex.find(hash, cells, positions);
  }

  touchKey(hash: number): number {
    return this.keyIndex.touch(hash);
  }

  hashAt(slot: number): number {
    return this.keyIndex.hashAt(slot);
  }

  read(slot: number): Cell[] {
    return this.columns.map((column) => column.get(slot));
  }

  readColumns(slot: number, columns: readonly number[]): Cell[] {
    return columns.map((column) => this.columns[column].get(slot));
  }

  /** As `readColumns`, but undefined if a cell is null. The next call overwrites the result, which may be longer. */
  readReference(slot: number, columns: readonly number[]): Cells | undefined {
    for (let at = 0; at < columns.length; at++)
      if ((referenceCells[at] = this.columns[columns[at]].get(slot)) === null) return undefined;
    return referenceCells;
  }

  /** Spares a batch of new rows from growing the arrays step by step. */
  expect(count: number): void {
    const needed = this.end + count - this.freeSlots.length;
    // Small sets grow cheaply, and their size should not depend on how their rows were batched.
    if (needed <= DOUBLING_BELOW) return;
    this.room.expect(needed);
    this.keyIndex.expect(this.size + count);
  }

  /** The caller has checked that the key is new. `hash` is the key's. */
  insert(hash: number, row: Cells, stamp: number): number {
    const slot = this.allocate();
    this.fill(slot, row, stamp);
    this.noteStamp(stamp);
    this.admit(hash, slot);
    return slot;
  }

  /** Adds a row that has only its key so far. */
  insertKey(hash: number, cells: Cells, positions: readonly number[]): number {
    const slot = this.allocate();
    for (let at = 0; at < positions.length; at++) this.columns[this.table.key[at]].set(slot, cells[positions[at]]);
    this.stamps.values[slot] = 0;
    this.admit(hash, slot);
    return slot;
  }

  /** Adds a row from another set of the same table, without decoding its text. */
  insertCopy(hash: number, source: Rows, sourceSlot: number): number {
    const stamp = source.stamps.values[sourceSlot];
    // Read first and together, its cells' cache misses overlap.
    for (let at = 0; at < source.columns.length; at++) touched[0] |= source.columns[at].touch(sourceSlot);
    const slot = this.allocate();
    for (let at = 0; at < this.columns.length; at++) {
      const column = this.columns[at];
      const from = source.columns[at];
      if (column instanceof ArenaColumn) column.copyFrom(slot, from as ArenaColumn, sourceSlot);
      else column.set(slot, from.get(sourceSlot));
    }
    this.noteStamp((this.stamps.values[slot] = stamp));
    this.admit(hash, slot);
    return slot;
  }

  /** The key stays as it is. */
  overwrite(slot: number, row: Cells, stamp: number): void {
    this.complete(slot, row, stamp);
    this.noteRewrite(slot);
  }

  /** As `overwrite`, for a row from which nothing can have been derived, such as one with only its key. */
  complete(slot: number, row: Cells, stamp: number): void {
    this.fill(slot, row, stamp);
    this.noteStamp(stamp);
    this.changes++;
  }

  /** The slots rewritten since `rewrites` had this value; undefined if that is no longer known. */
  rewrittenSince(count: number): number[] | undefined {
    if (this.rewrites - count > REWRITES_REMEMBERED) return undefined;
    return Array.from(
      { length: this.rewrites - count },
      (_, at) => this.rewritten![(count + at) % REWRITES_REMEMBERED],
    );
  }

  noteRewrite(slot: number): void {
    (this.rewritten ??= [])[this.rewrites++ % REWRITES_REMEMBERED] = slot;
    this.changes++;
  }

  /** `stamp` is the delete's. A copy that is only let go has none. */
  remove(slot: number, stamp: number = 0): void {
    this.keyIndex.remove(slot);
    this.live.values[slot] = 0;
    this.size--;
    this.noteRewrite(slot);
    this.noteStamp(stamp);
    this.free(slot);
  }

  /** Stores a row that only a link can lead to. The caller frees the slot before anything else runs. */
  lend(row: Cells, stamp: number): number {
    const slot = this.allocate();
    this.fill(slot, row, stamp);
    return slot;
  }

  /** For a slot that is not live. */
  free(slot: number): void {
    for (const column of this.columns) column.set(slot, null);
    for (const link of this.links) link.values[slot] = 0;
    this.freeSlots.push(slot);
  }

  /** Moves a row, and its entry in every tracked array, to a free slot. Call `trim` before anything else runs. */
  move(from: number, to: number): void {
    this.keyIndex.move(from, to);
    this.room.move(from, to);
    this.noteRewrite(from);
    this.noteRewrite(to);
  }

  /** Gives up the free slots above the highest row. Returns whether no other is left. */
  trim(): boolean {
    const live = this.live.values;
    while (this.end > 1 && live[this.end - 1] === 0) this.end--;
    this.freeSlots = this.freeSlots.filter((slot) => slot < this.end && live[slot] === 0);
    this.moves++;
    return this.freeSlots.length === 0;
  }

  /** Gives back the room that `trim` has left unused. Rows may be written between its steps. */
  *shrink(): Generator<void, void> {
    yield* this.room.shrink(this.end);
    yield* this.keyIndex.shrink();
  }

  /** Takes in `count` rows whose cells `fillColumns` writes straight into slots 1 and up of this empty set. */
  load(count: number, fillColumns: () => void): void {
    this.expect(count);
    // A small set gets the room that it would have grown to, as in `expect`.
    this.room.reserve(count < DOUBLING_BELOW ? 2 ** Math.ceil(Math.log2(count + 1)) : count + 1);
    this.end = count + 1;
    fillColumns();
    this.live.values.fill(1, 1, this.end);
    this.keyIndex.load(this.end);
    this.noteStamp(highest(this.stamps.values));
    this.size = count;
    this.changes += count;
  }

  liveSlots(): number[] {
    const slots: number[] = [];
    const live = this.live.values;
    for (let slot = 1; slot < this.end; slot++) if (live[slot] === 1) slots.push(slot);
    return slots;
  }

  /** For each reference that has none yet. */
  addLinks(): void {
    this.links = this.table.references.map(({ index }) => this.links[index] ?? this.track(new Vector(NO_INTS)));
  }

  /** Follows the table's columns to their present version. Returns false if it had already. */
  conform(): boolean {
    const { shape, columns, table } = this;
    if (shape === table.columns || table.standing === 'dropped') return false;
    this.shape = table.columns;
    this.columns = table.columns.map((model) => conformedColumn(model, columns[shape.indexOf(model)], this));
    this.untrack(columns);
    for (const column of this.columns) this.track(column);
    this.changes++;
    return true;
  }

  /** Keeps an array of someone else's as long as the rows. */
  track<T extends Growable>(growable: T): T {
    this.room.add(growable);
    return growable;
  }

  untrack(growables: readonly Growable[]): void {
    this.room.remove(growables);
  }

  get byteLength(): number {
    return this.room.byteLength + this.keyIndex.byteLength;
  }

  protected noteStamp(stamp: number): void {
    if (stamp > this.lastStamp) this.lastStamp = stamp;
  }

  private allocate(): number {
    if (this.freeSlots.length > 0) return this.freeSlots.pop()!;
    this.room.reach(this.end);
    return this.end++;
  }

  private fill(slot: number, row: Cells, stamp: number): void {
    const columns = this.columns;
    for (let column = 0; column < columns.length; column++) columns[column].set(slot, row[column]);
    this.stamps.values[slot] = stamp;
  }

  private admit(hash: number, slot: number): void {
    this.live.values[slot] = 1;
    this.keyIndex.add(hash, slot);
    this.size++;
    this.changes++;
  }
}
