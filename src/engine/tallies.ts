import type { Measure } from '../plan/plan.ts';
import type { IntegerCell } from '../schema/cell.ts';
import type { ColumnType } from '../schema/model.ts';
import { OFFSET_MASK, PAGE_BITS } from '../storage/arena-column.ts';
import type { Pages } from '../storage/arena-compare.ts';
import { livesInArena } from '../storage/column.ts';
import { NO_FLOATS, NO_INTS } from '../storage/vector.ts';
import { ByteWriter } from '../wire/byte-writer.ts';
import { PairDictionary } from '../wire/groups/dictionary.ts';
import type { Scratch } from '../wire/groups/scratch.ts';
import { CODES, GROUPS } from './batch.ts';
import { CellDictionary, StoredDictionary, type ValueDictionary } from './values/dictionary.ts';
import { addExactly } from './values/exact.ts';
import { writeStored } from './values/pack.ts';
import type { Kept } from './values/stored.ts';

/** One measure's partial results, by group. Generated code updates them. */
export type Tally = Sums | Extremes | FirstValues | DistinctValues;

/** What a value counts for against the limit on a result's size, before its own bytes. */
export const VALUE_BYTES = 16;

export function dictionaryFor(type: ColumnType, scratch: Scratch): ValueDictionary {
  return livesInArena(type) ? new StoredDictionary(scratch) : new CellDictionary(scratch);
}

/** Text that need be neither compared nor decoded. */
export function takesFirst({ kind, isDecided, where }: Measure, type: ColumnType): boolean {
  return kind === 'min' && isDecided === true && where === undefined && livesInArena(type);
}

export function tallyFor(measure: Measure, type: ColumnType, scratch: Scratch): Tally {
  const { kind } = measure;
  if (takesFirst(measure, type)) return new FirstValues();
  if (kind === 'distinct') return new DistinctValues(type, scratch);
  return kind === 'min' || kind === 'max' ? new Extremes() : new Sums();
}

/** Counts too. An exact sum stays in a float, and carries over to a `bigint` only what would not fit there. */
class Sums {
  readonly bytes: number = 0;
  numbers: Float64Array = NO_FLOATS;
  private readonly carried: Map<number, bigint> = new Map();

  reserve(groups: number, scratch: Scratch): void {
    this.numbers = scratch.grown(this.numbers, groups);
  }

  /** Takes over a running sum and the value that it has no room for. */
  carry(group: number, sum: number, value: IntegerCell): void {
    const added = sum === 0 ? BigInt(value) : BigInt(sum) + BigInt(value);
    this.carried.set(group, (this.carried.get(group) ?? 0n) + added);
  }

  numbersFor(): Float64Array | undefined {
    return this.carried.size === 0 ? this.numbers : undefined;
  }

  valueAt(group: number): Kept {
    const carried = this.carried.get(group);
    return carried === undefined ? this.numbers[group] : addExactly(carried, this.numbers[group]);
  }
}

class Extremes {
  bytes: number = 0;
  readonly best: Kept[] = [];

  reserve(groups: number): void {
    while (this.best.length < groups) this.best.push(null);
  }

  replace(group: number, value: Kept): void {
    if (typeof value === 'string') this.bytes += value.length - ((this.best[group] as string | null)?.length ?? 0);
    this.best[group] = value;
  }

  numbersFor(picks: Int32Array): Float64Array | undefined {
    const { best } = this;
    return picks.every((group) => typeof best[group] === 'number') ? new Float64Array(best as number[]) : undefined;
  }

  valueAt(group: number): Kept {
    return this.best[group];
  }
}

/** The text of each group's first row, as it is stored. */
export class FirstValues {
  readonly cells: ByteWriter = new ByteWriter();
  starts: Int32Array = NO_INTS;
  /** 0 until the group has its value. */
  ends: Int32Array = NO_INTS;

  /** Kept only so that the reads that fetch the values early are not optimised away. */
  touched: number = 0;

  get bytes(): number {
    return this.cells.length;
  }

  reserve(groups: number, scratch: Scratch): void {
    this.starts = scratch.grown(this.starts, groups);
    this.ends = scratch.grown(this.ends, groups);
  }

  /** `CODES` has the addresses of the batch's values. */
  addBatch(pages: Pages, count: number): void {
    const { cells, starts, ends } = this;
    // In a loop of their own, the cache misses overlap.
    for (let at = 0; at < count; at++)
      if (ends[GROUPS[at]] === 0) this.touched |= pages[CODES[at] >>> PAGE_BITS][CODES[at] & OFFSET_MASK];
    for (let at = 0; at < count; at++) {
      const group = GROUPS[at];
      if (ends[group] !== 0) continue;
      starts[group] = cells.length;
      writeStored(cells, pages, CODES[at]);
      ends[group] = cells.length;
    }
  }
}

/** Each group's values are a chain of (group, value) pairs, newest first. */
export class DistinctValues {
  readonly values: ValueDictionary;
  counts: Float64Array = NO_FLOATS;
  private readonly pairs: PairDictionary;
  private newest: Float64Array = NO_FLOATS;
  private readonly older: number[] = [0];

  constructor(type: ColumnType, scratch: Scratch) {
    this.values = dictionaryFor(type, scratch);
    this.pairs = new PairDictionary(scratch);
  }

  get bytes(): number {
    return this.values.bytes + this.pairs.end * VALUE_BYTES;
  }

  reserve(groups: number, scratch: Scratch): void {
    this.counts = scratch.grown(this.counts, groups);
    this.newest = scratch.grown(this.newest, groups);
  }

  add(group: number, value: number): void {
    const pair = this.pairs.codeOf(group, value);
    if (pair < this.older.length) return;
    this.older.push(this.newest[group]);
    this.newest[group] = pair;
    this.counts[group]++;
  }

  *valuesOf(group: number): Generator<Kept, void, void> {
    for (let pair = this.newest[group]; pair !== 0; pair = this.older[pair]) {
      yield this.values.valueAt(this.pairs.rights[pair]);
    }
  }
}
