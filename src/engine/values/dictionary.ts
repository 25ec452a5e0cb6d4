import { OFFSET_MASK, PAGE_BITS } from '../../storage/arena-column.ts';
import type { Pages } from '../../storage/arena-compare.ts';
import { bodyStart, valueEnd } from '../../storage/packed-value.ts';
import { NO_INTS } from '../../storage/vector.ts';
import {
  Dictionary,
  DIRECT_AFTER,
  DIRECT_PAIR_BITS,
  NumberDictionary,
  PairDictionary,
} from '../../wire/groups/dictionary.ts';
import { finishHash, HASH_SEED, mixBytes } from '../../wire/hash.ts';
import { CODES, GROUPS } from '../batch.ts';
import { compareWithKept, keep, type Kept } from './stored.ts';

/** Packed text of up to this many bytes, its tag among them, is recognized as three words. */
const SHORT_BYTES = 12;
const SHORT_BITS = 10;
/** After the short values, `recent` has the code of each text of one byte, such as a flag. */
const FLAGS = 4 << SHORT_BITS;
const FLAG_TRIES = 8;
const FIXSTR = 0xa0;
/** By the length of the text: which bits of each word are its own. */
const SHORT_MASKS = Int32Array.from({ length: 3 * SHORT_BYTES }, (_, at) => {
  const bytes = Math.floor(at / 3) + 1 - 4 * (at % 3);
  return 2 ** (8 * Math.min(4, Math.max(0, bytes))) - 1;
});

// The compiler builds a module's own constants into its code, but not those that it imports.
const codes = CODES;
const groups = GROUPS;
const pairBits = DIRECT_PAIR_BITS;
const offsetMask = OFFSET_MASK;

/** For a column whose cells are numbers. */
export class CellDictionary extends NumberDictionary {
  private large: Map<number, bigint> | undefined = undefined;

  numbersFor(picks: Int32Array): Float64Array | undefined {
    return this.others === undefined && !picks.includes(0) ? this.numbers : undefined;
  }

  /** Only once it has all its values. */
  valueAt(code: number): Kept {
    if (code === 0) return null;
    this.large ??= this.others && new Map(Array.from(this.others, ([value, its]) => [its, value]));
    return this.large?.get(code) ?? this.numbers[code];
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

  /** Replaces the addresses in `CODES` with their values' codes. */
  encodeBatch(pages: Pages, count: number): void {
    let at = encodeFlags(pages, this.recent, 0, count);
    // A flag that is new, or in another page, interrupts only that loop.
    for (let tries = 0; at < count && tries < FLAG_TRIES; tries++) {
      this.encodeAt(pages, at);
      at = encodeFlags(pages, this.recent, at + 1, count);
    }
    for (; at < count; at++) this.encodeAt(pages, at);
  }

  numbersFor(): undefined {}

  /** 0 for a value that it has not seen. */
  find(pages: Pages, address: number): number {
    return this.search(hashStored(pages, address), pages, address);
  }

  valueAt(code: number): Kept {
    return this.values[code];
  }

  private encodeAt(pages: Pages, at: number): void {
    if (codes[at] !== 0) codes[at] = this.codeOf(pages, codes[at]);
  }

  private intern(pages: Pages, address: number): number {
    if (++this.searches === DIRECT_AFTER) this.recent = new Int32Array(FLAGS + 256);
    const hash = hashStored(pages, address);
    const code = this.search(hash, pages, address);
    if (code !== 0) return code;
    const value = keep(pages, address);
    this.values.push(value);
    this.bytes += value.length;
    return this.add(hash, this.end++);
  }

  private search(hash: number, pages: Pages, address: number): number {
    for (let code = this.first(hash); code !== 0; code = this.next(hash)) {
      if (compareWithKept(pages, address, this.values[code]!) === 0) return code;
    }
    return 0;
  }
}

export type ValueDictionary = CellDictionary | StoredDictionary;

export class GroupPairs extends PairDictionary {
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
      const code = direct[(left << pairBits) | right];
      if (code === 0) return at;
      groups[at] = code;
    }
    return count;
  }
}

/** Goes on for as long as the values are known flags in one page, and returns how far that is. */
function encodeFlags(pages: Pages, recent: Int32Array, from: number, count: number): number {
  if (recent.length === 0 || from === count) return from;
  const pageStart = codes[from] & ~offsetMask;
  const page = pages[pageStart >>> PAGE_BITS];
  for (let at = from; at < count; at++) {
    const start = codes[at] ^ pageStart;
    if ((start & ~offsetMask) !== 0 || page[start] !== FIXSTR + 1) return at;
    const code = recent[FLAGS + page[start + 1]];
    if (code === 0) return at;
    codes[at] = code;
  }
  return count;
}

function wordAt(page: Uint8Array, at: number): number {
  return page[at] | (page[at + 1] << 8) | (page[at + 2] << 16) | (page[at + 3] << 24);
}

function hashStored(pages: Pages, address: number): number {
  const page = pages[address >>> PAGE_BITS];
  const start = address & OFFSET_MASK;
  return finishHash(mixBytes(HASH_SEED, page, bodyStart(page, start), valueEnd(page, start)));
}
