import { finishHash, HASH_SEED, mixCell } from '../hash.ts';
import type { Scratch } from './scratch.ts';

// Nodes number the keys of their groups with these, and the client does so again to merge them.

const FIRST_CAPACITY = 8;
/** A table that small values index directly is worth its allocation after this many look-ups. */
export const DIRECT_AFTER = 256;
/** It may have this many entries for each look-up that it would have spared. */
const DIRECT_SPREAD = 64;
const MOST_DIRECT = 2 ** 23;
export const DIRECT_PAIR_BITS = 7;
const NO_CODES = new Int32Array(0);

/** Numbers values from 1 as they are first seen; 0 stands for null. */
export abstract class Dictionary {
  /** One past the highest code. */
  end: number = 1;
  /** Of the text and bytes held. */
  bytes: number = 0;
  /** Pairs of a hash and a code, by open addressing. They lie in the order of their hashes, so doubling is one sweep. */
  private table: Int32Array = new Int32Array(2 * FIRST_CAPACITY);
  private hashed: number = 1;
  private shift: number = Math.clz32(FIRST_CAPACITY - 1);
  private cursor: number = 0;

  protected readonly scratch: Scratch;

  constructor(scratch: Scratch) {
    this.scratch = scratch;
  }

  /** The first code with this hash, or 0. */
  protected first(hash: number): number {
    this.cursor = 2 * (hash >>> this.shift) - 2;
    return this.next(hash);
  }

  protected next(hash: number): number {
    const { table } = this;
    let at = this.cursor;
    do at = (at + 2) & (table.length - 1);
    while (table[at + 1] !== 0 && table[at] !== hash);
    this.cursor = at;
    return table[at + 1];
  }

  /** Call when `first` or `next` has just given 0. */
  protected add(hash: number, code: number): number {
    this.table[this.cursor] = hash;
    this.table[this.cursor + 1] = code;
    if (3 * ++this.hashed > this.table.length) this.double();
    return code;
  }

  private double(): void {
    const old = this.table;
    const table = this.scratch.array(Int32Array, 2 * old.length);
    const shift = --this.shift;
    for (let from = 0; from < old.length; from += 2) {
      if (old[from + 1] === 0) continue;
      let to = 2 * (old[from] >>> shift);
      while (table[to + 1] !== 0) to = (to + 2) & (table.length - 1);
      table[to] = old[from];
      table[to + 1] = old[from + 1];
    }
    this.table = table;
  }
}

/** Made for numbers, of which all NaNs are one, as are 0 and -0. Any other value is told apart as a Map does. */
export class NumberDictionary<Other = bigint> extends Dictionary {
  /** By code; NaN for another kind of value. */
  numbers: Float64Array;
  others: Map<Other, number> | undefined = undefined;
  /** The codes of all whole numbers below its length. Ids are mostly dense, and so need no hashing. */
  private direct: Int32Array = NO_CODES;
  private searches: number = 0;

  constructor(scratch: Scratch, expected: number = 0) {
    super(scratch);
    this.numbers = scratch.array(Float64Array, Math.max(FIRST_CAPACITY, expected + 1));
  }

  codeOf(value: number | Other): number {
    if (typeof value !== 'number') return this.codeOfOther(value);
    const { direct } = this;
    if (value >>> 0 !== value || value >= direct.length) return this.search(value);
    return (direct[value >>> 0] ||= this.append(value));
  }

  private codeOfOther(value: Other): number {
    let code = (this.others ??= new Map()).get(value);
    if (code === undefined) this.others.set(value, (code = this.append(NaN)));
    return code;
  }

  private search(value: number): number {
    const room = ++this.searches < DIRECT_AFTER ? 0 : Math.min(this.searches * DIRECT_SPREAD, MOST_DIRECT);
    if (value >>> 0 === value && value < room) {
      this.growDirect(2 ** (32 - Math.clz32(value)));
      return this.codeOf(value);
    }
    const isNaN = Number.isNaN(value);
    const hash = isNaN ? 0 : finishHash(mixCell(HASH_SEED, value));
    const { numbers } = this;
    let code = this.first(hash);
    while (code !== 0 && numbers[code] !== value && !(isNaN && Number.isNaN(numbers[code]))) code = this.next(hash);
    return code !== 0 ? code : this.add(hash, this.append(value));
  }

  private growDirect(length: number): void {
    const { numbers, end } = this;
    const direct = (this.direct = this.scratch.array(Int32Array, length));
    for (let code = 1; code < end; code++) {
      const value = numbers[code];
      if (value >>> 0 === value && value < length) direct[value >>> 0] = code;
    }
  }

  private append(value: number): number {
    if (this.end === this.numbers.length) this.numbers = this.scratch.grown(this.numbers, this.end + 1);
    this.numbers[this.end] = value;
    return this.end++;
  }
}

/** Numbers pairs of codes. */
export class PairDictionary extends Dictionary {
  lefts: Int32Array = new Int32Array(FIRST_CAPACITY);
  rights: Int32Array = new Int32Array(FIRST_CAPACITY);
  protected direct: Int32Array = NO_CODES;
  protected directBelow: number = 0;
  private searches: number = 0;

  codeOf(left: number, right: number): number {
    const code = (left | right) < this.directBelow ? this.direct[(left << DIRECT_PAIR_BITS) | right] : 0;
    return code !== 0 ? code : this.search(left, right);
  }

  protected search(left: number, right: number): number {
    if (++this.searches === DIRECT_AFTER) {
      this.directBelow = 1 << DIRECT_PAIR_BITS;
      this.direct = this.scratch.array(Int32Array, this.directBelow ** 2);
    }
    const hash = finishHash(mixCell(mixCell(HASH_SEED, left), right));
    let code = this.first(hash);
    while (code !== 0 && (this.lefts[code] !== left || this.rights[code] !== right)) code = this.next(hash);
    if (code === 0) {
      code = this.add(hash, this.end++);
      if (code === this.lefts.length) {
        this.lefts = this.scratch.grown(this.lefts, this.end);
        this.rights = this.scratch.grown(this.rights, this.end);
      }
      this.lefts[code] = left;
      this.rights[code] = right;
    }
    if ((left | right) < this.directBelow) this.direct[(left << DIRECT_PAIR_BITS) | right] = code;
    return code;
  }
}
