import type { IntegerCell } from '../../schema/cell.ts';
import { OFFSET_MASK, PAGE_BITS } from '../../storage/arena-column.ts';
import type { Pages } from '../../storage/arena-compare.ts';
import { bodyStart, valueEnd } from '../../storage/packed-value.ts';
import { grown, NO_INTS } from '../../storage/vector.ts';
import { finishHash, HASH_SEED, mixBytes, mixCell } from '../../wire/hash.ts';
import { CODES, GROUPS } from '../batch.ts';
import { compareWithKept, keep, type Kept } from './stored.ts';

const FIRST_CAPACITY = 8;
/** A table that small values index directly is worth its allocation after this many look-ups. */
const DIRECT_AFTER = 256;
const DIRECT_NUMBERS = 16_384;
const DIRECT_PAIR_BITS = 7;
/** Packed text of up to this many bytes, its tag among them, is recognized as three words. */
const SHORT_BYTES = 12;
const SHORT_BITS = 10;
/** After the short values, `recent` has the code of each text of one byte, such as a flag. */
const FLAGS = 4 << SHORT_BITS;
const FIXSTR = 0xa0;
/** By the length of the text: which bits of each word are its own. */
const SHORT_MASKS = Int32Array.from({ length: 3 * SHORT_BYTES }, (_, at) => {
  const bytes = Math.floor(at / 3) + 1 - 4 * (at % 3);
  return 2 ** (8 * Math.min(4, Math.max(0, bytes))) - 1;
});

// The compiler builds a module's own constants into its code, but not those that it imports.
const codes = CODES;
const groups = GROUPS;

/** Numbers values from 1 as they are first seen; 0 stands for null. */
abstract class Dictionary {
  /** One past the highest code. */
  end: number = 1;
  /** Of the text and bytes held. */
  bytes: number = 0;
  /** Pairs of a hash and a code, by open addressing. They lie in the order of their hashes, so doubling is one sweep. */
  private table: Int32Array = new Int32Array(2 * FIRST_CAPACITY);
  private shift: number = Math.clz32(FIRST_CAPACITY - 1);
  private cursor: number = 0;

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
  protected add(hash: number): number {
    this.table[this.cursor] = hash;
    this.table[this.cursor + 1] = this.end++;
    if (3 * this.end > this.table.length) this.double();
    return this.end - 1;
  }

  private double(): void {
    const old = this.table;
    const table = new Int32Array(2 * old.length);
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

/** All NaNs are one value, as are 0 and -0. */
export class NumberDictionary extends Dictionary {
  private readonly values: IntegerCell[] = [0];
  private direct: Int32Array = NO_INTS;
  private searches: number = 0;

  codeOf(value: IntegerCell): number {
    const code = this.isDirect(value) ? this.direct[value as number] : 0;
    return code !== 0 ? code : this.search(value);
  }

  valueAt(code: number): Kept {
    return code === 0 ? null : this.values[code];
  }

  private isDirect(value: IntegerCell): boolean {
    return typeof value === 'number' && value >>> 0 === value && value < this.direct.length;
  }

  private search(value: IntegerCell): number {
    if (++this.searches === DIRECT_AFTER) this.direct = new Int32Array(DIRECT_NUMBERS);
    const isNaN = Number.isNaN(value);
    const hash = isNaN ? 0 : finishHash(mixCell(HASH_SEED, value));
    let code = this.first(hash);
    while (code !== 0 && this.values[code] !== value && !(isNaN && Number.isNaN(this.values[code])))
      code = this.next(hash);
    if (code === 0) {
      code = this.add(hash);
      this.values.push(value);
    }
    if (this.isDirect(value)) this.direct[value as number] = code;
    return code;
  }
}

export class StoredDictionary extends Dictionary {
  private readonly values: (string | null)[] = [null];
  /** Three words and a code for short values seen lately, such as a status. */
  private recent: Int32Array = NO_INTS;
  private searches: number = 0;

  codeOf(pages: Pages, address: number): number {
    const { recent } = this;
    const page = pages[address >>> PAGE_BITS];
    const start = address & OFFSET_MASK;
    const length = page[start] ^ FIXSTR;
    if (length === 1 && recent.length > 0) return (recent[FLAGS + page[start + 1]] ||= this.intern(pages, address));
    if (length >= SHORT_BYTES || start + SHORT_BYTES > page.length || recent.length === 0)
      return this.intern(pages, address);
    const first = wordAt(page, start) & SHORT_MASKS[3 * length];
    const second = wordAt(page, start + 4) & SHORT_MASKS[3 * length + 1];
    const third = wordAt(page, start + 8) & SHORT_MASKS[3 * length + 2];
    const at = 4 * (Math.imul(first ^ Math.imul(second ^ (third << 7), 0x85ebca6b), 0x9e3779b1) >>> (32 - SHORT_BITS));
    if (recent[at] !== first || recent[at + 1] !== second || recent[at + 2] !== third) {
      recent[at] = first;
      recent[at + 1] = second;
      recent[at + 2] = third;
      recent[at + 3] = this.intern(pages, address);
    }
    return recent[at + 3];
  }

  /** 0 for a value that it has not seen. */
  find(pages: Pages, address: number): number {
    return this.search(hashStored(pages, address), pages, address);
  }

  valueAt(code: number): Kept {
    return this.values[code];
  }

  private intern(pages: Pages, address: number): number {
    if (++this.searches === DIRECT_AFTER) this.recent = new Int32Array(FLAGS + 256);
    const hash = hashStored(pages, address);
    const code = this.search(hash, pages, address);
    if (code !== 0) return code;
    const value = keep(pages, address);
    this.values.push(value);
    this.bytes += value.length;
    return this.add(hash);
  }

  private search(hash: number, pages: Pages, address: number): number {
    for (let code = this.first(hash); code !== 0; code = this.next(hash)) {
      if (compareWithKept(pages, address, this.values[code]!) === 0) return code;
    }
    return 0;
  }
}

export type ValueDictionary = NumberDictionary | StoredDictionary;

/** Numbers pairs of codes. */
export class PairDictionary extends Dictionary {
  lefts: Int32Array = new Int32Array(FIRST_CAPACITY);
  rights: Int32Array = new Int32Array(FIRST_CAPACITY);
  private direct: Int32Array = NO_INTS;
  private directBelow: number = 0;
  private searches: number = 0;

  codeOf(left: number, right: number): number {
    const code = (left | right) < this.directBelow ? this.direct[(left << DIRECT_PAIR_BITS) | right] : 0;
    return code !== 0 ? code : this.search(left, right);
  }

  /** Pairs each row's group so far with its code for one more key. */
  pairBatch(count: number): void {
    for (let at = this.pairKnown(0, count); at < count; at = this.pairKnown(at + 1, count)) {
      groups[at] = this.search(groups[at], codes[at]);
    }
  }

  /** Goes on until a pair is not in the direct table, and returns its place. A loop with no call in it is far faster. */
  private pairKnown(from: number, count: number): number {
    const { direct, directBelow } = this;
    for (let at = from; at < count; at++) {
      const left = groups[at];
      const right = codes[at];
      if ((left | right) >= directBelow) return at;
      const code = direct[(left << DIRECT_PAIR_BITS) | right];
      if (code === 0) return at;
      groups[at] = code;
    }
    return count;
  }

  private search(left: number, right: number): number {
    if (++this.searches === DIRECT_AFTER) {
      this.directBelow = 1 << DIRECT_PAIR_BITS;
      this.direct = new Int32Array(this.directBelow ** 2);
    }
    const hash = finishHash(mixCell(mixCell(HASH_SEED, left), right));
    let code = this.first(hash);
    while (code !== 0 && (this.lefts[code] !== left || this.rights[code] !== right)) code = this.next(hash);
    if (code === 0) {
      code = this.add(hash);
      if (code === this.lefts.length)
        [this.lefts, this.rights] = [grown(this.lefts, 2 * code), grown(this.rights, 2 * code)];
      this.lefts[code] = left;
      this.rights[code] = right;
    }
    if ((left | right) < this.directBelow) this.direct[(left << DIRECT_PAIR_BITS) | right] = code;
    return code;
  }
}

function wordAt(page: Uint8Array, at: number): number {
  return page[at] | (page[at + 1] << 8) | (page[at + 2] << 16) | (page[at + 3] << 24);
}

function hashStored(pages: Pages, address: number): number {
  const page = pages[address >>> PAGE_BITS];
  const start = address & OFFSET_MASK;
  return finishHash(mixBytes(HASH_SEED, page, bodyStart(page, start), valueEnd(page, start)));
}
