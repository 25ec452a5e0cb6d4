import type { IntegerCell } from '../../schema/cell.ts';
import { OFFSET_MASK, PAGE_BITS } from '../../storage/arena-column.ts';
import type { Pages } from '../../storage/arena-compare.ts';
import { bodyStart, valueEnd } from '../../storage/packed-value.ts';
import { grown, NO_INTS } from '../../storage/vector.ts';
import { finishHash, HASH_SEED, mixBytes, mixCell } from '../../wire/hash.ts';
import { CODES, GROUPS } from '../batch.ts';
import { compareWithKept, keep, type Kept } from './stored.ts';

const FIRST_CAPACITY = 16;
/** A table that small values index directly is worth its allocation after this many look-ups. */
const DIRECT_AFTER = 256;
const DIRECT_NUMBERS = 16_384;
const DIRECT_PAIR_BITS = 7;
/** Packed text of up to this many bytes, its tag among them, is recognized as three words. */
const SHORT_BYTES = 12;
const SHORT_BITS = 10;
const FIXSTR = 0xa0;
/** By the length of the text: which bits of each word are its own. */
const SHORT_MASKS = Int32Array.from({ length: 3 * SHORT_BYTES }, (_, at) => {
  const bytes = Math.floor(at / 3) + 1 - 4 * (at % 3);
  return 2 ** (8 * Math.min(4, Math.max(0, bytes))) - 1;
});

// The compiler builds a module's own constants into its code, but not those that it imports.
const codes = CODES;
const groups = GROUPS;

/**
 * Numbers values from 1 as they are first seen; 0 stands for null. By linear hashing, it grows a bucket at a time and
 * never stops to rehash.
 */
export abstract class Dictionary {
  /** One past the highest code. */
  end: number = 1;
  /** Of the text and bytes held. */
  bytes: number = 0;
  protected hashes: Int32Array = new Int32Array(FIRST_CAPACITY);
  protected next: Int32Array = new Int32Array(FIRST_CAPACITY);
  private heads: Int32Array = new Int32Array(FIRST_CAPACITY);
  private mask: number = 3;
  /** Buckets below this one are already split. */
  private split: number = 0;

  protected first(hash: number): number {
    return this.heads[this.bucketOf(hash)];
  }

  protected add(hash: number): number {
    const code = this.end++;
    if (code === this.hashes.length) {
      this.hashes = grown(this.hashes, 2 * code);
      this.next = grown(this.next, 2 * code);
    }
    this.hashes[code] = hash;
    this.link(code);
    this.splitBucket();
    return code;
  }

  private bucketOf(hash: number): number {
    const bucket = hash & this.mask;
    return bucket < this.split ? hash & (2 * this.mask + 1) : bucket;
  }

  private link(code: number): void {
    const bucket = this.bucketOf(this.hashes[code]);
    this.next[code] = this.heads[bucket];
    this.heads[bucket] = code;
  }

  private splitBucket(): void {
    if (this.split === 0) this.heads = grown(this.heads, 2 * (this.mask + 1));
    let code = this.heads[this.split];
    this.heads[this.split++] = 0;
    while (code !== 0) {
      const following = this.next[code];
      this.link(code);
      code = following;
    }
    if (this.split <= this.mask) return;
    this.mask = 2 * this.mask + 1;
    this.split = 0;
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
      code = this.next[code];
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
    if (++this.searches === DIRECT_AFTER) this.recent = new Int32Array(4 << SHORT_BITS);
    const hash = hashStored(pages, address);
    const code = this.search(hash, pages, address);
    if (code !== 0) return code;
    const value = keep(pages, address);
    this.values.push(value);
    this.bytes += value.length;
    return this.add(hash);
  }

  private search(hash: number, pages: Pages, address: number): number {
    for (let code = this.first(hash); code !== 0; code = this.next[code]) {
      if (this.hashes[code] === hash && compareWithKept(pages, address, this.values[code]!) === 0) return code;
    }
    return 0;
  }
}

export type ValueDictionary = NumberDictionary | StoredDictionary;

/** Numbers pairs of codes. */
export class PairDictionary extends Dictionary {
  readonly lefts: number[] = [0];
  readonly rights: number[] = [0];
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
      const code = (left | right) < directBelow ? direct[(left << DIRECT_PAIR_BITS) | right] : 0;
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
    while (code !== 0 && (this.lefts[code] !== left || this.rights[code] !== right)) code = this.next[code];
    if (code === 0) {
      code = this.add(hash);
      this.lefts.push(left);
      this.rights.push(right);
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
