import { invariant } from '../base/errors.ts';
import { indexOrder } from '../plan/access-path.ts';
import type { Cells } from '../schema/cell.ts';
import type { TableModel } from '../schema/model.ts';
import { type Column, createColumn, livesInArena } from './column.ts';
import { compareSlots } from './compare-rows.ts';
import { EXACT_RANKS, finerRankOf, rankOf } from './ranks.ts';
import type { Segment } from './segment.ts';

const LEAF_BITS = 8;
const LEAF_ENTRIES = 1 << LEAF_BITS;
const ENTRY_MASK = LEAF_ENTRIES - 1;
/**
 * An entry's words are two ranks, its partition and its slot. The first rank is of its first cell. The second is of the
 * next cell if the first is exact, and otherwise a finer one. They spare most visits to rows, each several cache misses.
 */
const WORDS = 4;
const [RANK, SECOND_RANK, PARTITION, SLOT] = [0, 1, 2, 3];
const PROBE_SLOT = 1;
const ANY_PARTITION = -1;
const LEAVES_COUNTED_EXACTLY = 32;

class Leaf {
  readonly words: Int32Array = new Int32Array(LEAF_ENTRIES * WORDS);
  size: number = 0;

  has(at: number, partition: number, slot: number): boolean {
    return this.words[at * WORDS + PARTITION] === partition && this.words[at * WORDS + SLOT] === slot;
  }

  /** Moves the entries from `start` on to the end of `other`. */
  moveTail(start: number, other: Leaf): void {
    other.words.set(this.words.subarray(start * WORDS, this.size * WORDS), other.size * WORDS);
    other.size += this.size - start;
    this.size = start;
  }
}

/**
 * One table's rows on one node, sorted by some columns and then by key: a B+-tree of two levels. Entries point at
 * rows and hold no cells. A position names an entry, rises with the order, and is good until the next change.
 */
export class OrderedIndex {
  columns: readonly number[] = [];
  /** `columns`, then the rest of the key. */
  order: readonly number[] = [];
  /** It lacks some rows still, so any row may be added to it or removed, whether it is there or not. */
  isPartial: boolean = false;
  size: number = 0;
  changes: number = 0;
  private readonly segments: readonly (Segment | undefined)[];
  /** None is empty. */
  private readonly leaves: Leaf[] = [];
  /** The rank of each leaf's first entry, kept side by side so that a search touches few leaves. */
  private readonly firstRanks: number[] = [];
  /** By place in the order. */
  private isFloat: readonly boolean[] = [];
  private readonly leadsWithInteger: boolean;
  /** A row of our own, so that a search for cells compares as a search for a row does. */
  private readonly probe: Column[] = [];
  private sought: readonly Column[] = this.probe;
  private soughtSlot: number = 0;
  private soughtPartition: number = ANY_PARTITION;
  private soughtRank: number = 0;
  /** Undefined if it would be of a cell that is not sought. */
  private soughtSecondRank: number | undefined = undefined;
  private soughtWidth: number = 0;
  /** 1 if the first rank tells all about the first cell, or else 0. */
  private settledWidth: number = 0;

  constructor(table: TableModel, columns: readonly number[], segments: readonly (Segment | undefined)[]) {
    this.segments = segments;
    const { type } = table.columns[columns[0]];
    this.leadsWithInteger = type.kind !== 'float' && !livesInArena(type);
    this.place(table, columns);
  }

  /** Says at which positions its columns are, since those of a history table can shift. */
  place(table: TableModel, columns: readonly number[]): void {
    this.columns = columns;
    this.order = indexOrder(table, columns);
    this.isFloat = this.order.map((column) => table.columns[column].type.kind === 'float');
    for (const column of this.order) {
      this.probe[column] = createColumn({ ...table.columns[column], nullable: true });
      this.probe[column].reserve(PROBE_SLOT + 1);
    }
  }

  /** Call after the row's cells are written. */
  add(segment: Segment, slot: number): void {
    this.aim(segment.columns, slot, this.order.length, segment.partition);
    if (this.leaves.length === 0) this.insertLeaf(0, new Leaf());
    let number = this.findLeaf(1);
    let leaf = this.leaves[number];
    let at = this.findEntry(leaf, 1);
    if (this.isPartial && leaf.has(at - 1, segment.partition, slot)) return;
    if (leaf.size === LEAF_ENTRIES) {
      // Rows that arrive in order leave full leaves behind.
      const kept = at === LEAF_ENTRIES && number === this.leaves.length - 1 ? LEAF_ENTRIES : LEAF_ENTRIES / 2;
      const upper = new Leaf();
      leaf.moveTail(kept, upper);
      this.insertLeaf(number + 1, upper);
      if (at >= kept) {
        leaf = upper;
        at -= kept;
        number++;
      }
    }
    const { words } = leaf;
    if (at < leaf.size) words.copyWithin((at + 1) * WORDS, at * WORDS, leaf.size * WORDS);
    words[at * WORDS + RANK] = this.soughtRank;
    words[at * WORDS + SECOND_RANK] = this.soughtSecondRank ?? 0;
    words[at * WORDS + PARTITION] = segment.partition;
    words[at * WORDS + SLOT] = slot;
    if (at === 0) this.firstRanks[number] = this.soughtRank;
    leaf.size++;
    this.size++;
    this.changes++;
  }

  /** Call before the row's cells change. */
  remove(segment: Segment, slot: number): void {
    if (this.isPartial && this.size === 0) return;
    invariant(this.size > 0, 'a row that leaves an index is in it');
    this.aim(segment.columns, slot, this.order.length, segment.partition);
    const number = this.findLeaf(1);
    const leaf = this.leaves[number];
    const at = this.findEntry(leaf, 1) - 1;
    const { words } = leaf;
    const found = leaf.has(at, segment.partition, slot);
    if (this.isPartial && !found) return;
    invariant(found, 'a row that leaves an index is in it');
    words.copyWithin(at * WORDS, (at + 1) * WORDS, leaf.size * WORDS);
    this.firstRanks[number] = words[RANK];
    leaf.size--;
    this.size--;
    this.changes++;
    if (leaf.size === 0) this.removeLeaf(number);
    else if (!this.mergeWithNext(number) && number > 0) this.mergeWithNext(number - 1);
  }

  /** The position of the first entry that starts with `cells` or follows them; with `after`, of the first to follow. */
  seek(cells: Cells, after: boolean): number {
    if (cells.length === 0 || this.size === 0) return after ? this.leaves.length * LEAF_ENTRIES : 0;
    for (let at = 0; at < cells.length; at++) this.probe[this.order[at]].set(PROBE_SLOT, cells[at]);
    this.aim(this.probe, PROBE_SLOT, cells.length, ANY_PARTITION);
    const least = after ? 1 : 0;
    const number = this.findLeaf(least);
    return this.positionOf(number, this.findEntry(this.leaves[number], least));
  }

  next(position: number): number {
    return this.positionOf(position >>> LEAF_BITS, (position & ENTRY_MASK) + 1);
  }

  previous(position: number): number {
    if ((position & ENTRY_MASK) > 0) return position - 1;
    return position - LEAF_ENTRIES + this.leaves[(position >>> LEAF_BITS) - 1].size - 1;
  }

  partitionAt(position: number): number {
    return this.leaves[position >>> LEAF_BITS].words[(position & ENTRY_MASK) * WORDS + PARTITION];
  }

  slotAt(position: number): number {
    return this.leaves[position >>> LEAF_BITS].words[(position & ENTRY_MASK) * WORDS + SLOT];
  }

  /** How many entries lie from one position up to another. Exact for a short stretch. */
  estimate(from: number, to: number): number {
    if (to <= from) return 0;
    const first = from >>> LEAF_BITS;
    const last = to >>> LEAF_BITS;
    if (last - first > LEAVES_COUNTED_EXACTLY) return Math.ceil(((last - first) * this.size) / this.leaves.length);
    let count = (to & ENTRY_MASK) - (from & ENTRY_MASK);
    for (let number = first; number < last; number++) count += this.leaves[number].size;
    return count;
  }

  get byteLength(): number {
    return this.leaves.length * LEAF_ENTRIES * WORDS * Int32Array.BYTES_PER_ELEMENT;
  }

  private positionOf(number: number, at: number): number {
    return number * LEAF_ENTRIES + (at < this.leaves[number].size ? at : LEAF_ENTRIES);
  }

  private aim(columns: readonly Column[], slot: number, width: number, partition: number): void {
    this.soughtPartition = partition;
    this.sought = columns;
    this.soughtSlot = slot;
    this.soughtWidth = width;
    const { order, isFloat } = this;
    this.soughtRank = rankOf(columns[order[0]], slot, isFloat[0]);
    this.settledWidth = this.leadsWithInteger && Math.abs(this.soughtRank) < EXACT_RANKS ? 1 : 0;
    if (this.settledWidth === 0) this.soughtSecondRank = finerRankOf(columns[order[0]], slot);
    else this.soughtSecondRank = width > 1 ? rankOf(columns[order[1]], slot, isFloat[1]) : undefined;
  }

  /** The last leaf whose first entry compares with what is sought as less than `least`, or else the first leaf. */
  private findLeaf(least: number): number {
    const { firstRanks, soughtRank } = this;
    let low = 1;
    let high = firstRanks.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      const rank = firstRanks[middle];
      if (rank === soughtRank ? this.breakTie(this.leaves[middle], 0) < least : rank < soughtRank) low = middle + 1;
      else high = middle;
    }
    return low - 1;
  }

  /** The first entry that compares with what is sought as `least` or more. */
  private findEntry(leaf: Leaf, least: number): number {
    const { soughtRank } = this;
    let low = 0;
    let high = leaf.size;
    while (low < high) {
      const middle = (low + high) >>> 1;
      const rank = leaf.words[middle * WORDS + RANK];
      if (rank === soughtRank ? this.breakTie(leaf, middle) < least : rank < soughtRank) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /** Compares an entry with what is sought, which has the same rank. */
  private breakTie({ words }: Leaf, at: number): number {
    const rank = words[at * WORDS + SECOND_RANK];
    const sought = this.soughtSecondRank ?? rank;
    if (rank !== sought) return rank < sought ? -1 : 1;
    const partition = words[at * WORDS + PARTITION];
    const slot = words[at * WORDS + SLOT];
    for (let place = this.settledWidth; place < this.soughtWidth; place++) {
      const { columns } = this.segments[partition]!;
      const column = this.order[place];
      const difference = compareSlots(columns[column], slot, this.sought[column], this.soughtSlot);
      if (difference !== 0) return difference;
    }
    // A row that moves is in its new partition and its old one until both have committed.
    return this.soughtPartition === ANY_PARTITION ? 0 : partition - this.soughtPartition;
  }

  private mergeWithNext(number: number): boolean {
    const { leaves } = this;
    if (number + 1 === leaves.length || leaves[number].size + leaves[number + 1].size > LEAF_ENTRIES * 0.75)
      return false;
    leaves[number + 1].moveTail(0, leaves[number]);
    this.removeLeaf(number + 1);
    return true;
  }

  private insertLeaf(number: number, leaf: Leaf): void {
    this.leaves.splice(number, 0, leaf);
    this.firstRanks.splice(number, 0, leaf.words[RANK]);
  }

  private removeLeaf(number: number): void {
    this.leaves.splice(number, 1);
    this.firstRanks.splice(number, 1);
  }
}
