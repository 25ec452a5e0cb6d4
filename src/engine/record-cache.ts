import type { Rows } from '../storage/rows.ts';
import type { Store } from '../storage/store.ts';
import { grown, NO_INTS } from '../storage/vector.ts';
import type { ByteWriter } from '../wire/byte-writer.ts';

/** For all of one node's caches. When they pass it, they all start again. */
const BUDGET_BYTES = 32 * 1024 * 1024;
export const LONGEST_RECORD = 1024;
/** A cache takes memory only once its plan has shown that it writes many records. */
const LEAST_MISSES = 256;
const COPIES_PER_MISS = 64;
/** Of the processor's cache. */
const LINE_WORDS = 16;

interface Budget {
  readonly caches: Set<RecordCache>;
  bytes: number;
}

const budgets = new WeakMap<Store, Budget>();

/**
 * The records of copies, each with the rows that it refers to, for one place in one plan. Many facts share a dimension
 * row, and its record is then one short copy instead of a visit to every column of every table on the way.
 */
export abstract class RecordCache {
  /** By slot, where its record starts; 0 for none. */
  protected starts: Int32Array = NO_INTS;
  /** Where the next will. */
  protected end: number = 1;
  private readonly copies: Rows;
  /** The other copies that the records draw on. A change to one of those empties the cache. */
  private readonly further: readonly Rows[];
  private readonly budget: Budget;
  /** Records that start before this are out of date. */
  private firstValid: number = 1;
  private ownRewrites: number = 0;
  private furtherRewrites: number = 0;
  private misses: number = 0;

  constructor(store: Store, copies: Rows, further: readonly Rows[]) {
    if (!budgets.has(store)) budgets.set(store, { caches: new Set(), bytes: 0 });
    this.budget = budgets.get(store)!;
    this.copies = copies;
    this.further = [...new Set(further)];
  }

  /** 0 if it has no record for the copy. */
  startOf(slot: number): number {
    if (this.copies.rewrites !== this.ownRewrites) this.forgetRewritten();
    let furtherRewrites = 0;
    for (let at = 0; at < this.further.length; at++) furtherRewrites += this.further[at].rewrites;
    if (furtherRewrites !== this.furtherRewrites) {
      this.furtherRewrites = furtherRewrites;
      this.firstValid = this.end;
    }
    const start = slot < this.starts.length ? this.starts[slot] : 0;
    return start < this.firstValid ? 0 : start;
  }

  /** Brings the records of these copies into the processor's cache. The result means nothing, and `slots` is spoilt. */
  touch(slots: Uint32Array, count: number): number {
    const { starts } = this;
    if (starts.length === 0) return 0;
    for (let at = 0; at < count; at++) slots[at] = slots[at] < starts.length ? starts[slots[at]] : 0;
    return this.touchRecords(slots, count);
  }

  release(): void {
    this.starts = NO_INTS;
    this.end = this.firstValid = 1;
    this.misses = 0;
  }

  protected abstract touchRecords(starts: Uint32Array, count: number): number;

  /** Whether a record of `length` bytes is to be kept, at a cost of `addedBytes`. If so, the caller puts it at `end`. */
  protected admits(slot: number, length: number, addedBytes: number): boolean {
    const { budget, copies } = this;
    // A slot that is not live is on loan to some other version of a row.
    if (copies.live.values[slot] === 0) return false;
    if (length > LONGEST_RECORD || ++this.misses < LEAST_MISSES + copies.size / COPIES_PER_MISS) return false;
    const slots = slot < this.starts.length ? this.starts.length : copies.end + (copies.end >>> 3);
    budget.bytes += addedBytes + 4 * (slots - this.starts.length);
    if (this.starts.length === 0) budget.caches.add(this);
    if (budget.bytes > BUDGET_BYTES) {
      for (const cache of budget.caches) cache.release();
      budget.caches.clear();
      budget.bytes = 0;
      return false;
    }
    if (slots > this.starts.length) this.starts = grown(this.starts, slots);
    this.starts[slot] = this.end;
    return true;
  }

  private forgetRewritten(): void {
    const slots = this.copies.rewrittenSince(this.ownRewrites);
    if (slots === undefined) this.firstValid = this.end;
    else for (const slot of slots) if (slot < this.starts.length) this.starts[slot] = 0;
    this.ownRewrites = this.copies.rewrites;
  }
}

export class EncodedCache extends RecordCache {
  /** A record is its length in bytes, then its bytes. */
  private words: Int32Array = NO_INTS;

  /** Returns false, having written nothing, if it has no record for the copy. */
  write(slot: number, out: ByteWriter): boolean {
    const start = this.startOf(slot);
    if (start === 0) return false;
    const { words } = this;
    const length = words[start];
    out.reserve(length + 3);
    const { view, length: to } = out;
    for (let done = 0, at = start + 1; done < length; done += 4) view.setInt32(to + done, words[at++], true);
    out.length = to + length;
    return true;
  }

  /** Keeps what has been written from `from` on as the copy's record. Call it straight after a miss. */
  keep(slot: number, out: ByteWriter, from: number): void {
    const length = out.length - from;
    const { end: start } = this;
    const end = start + 1 + ((length + 3) >>> 2);
    const size = end + LINE_WORDS <= this.words.length ? this.words.length : end + (end >>> 1) + 1024;
    if (!this.admits(slot, length, 4 * (size - this.words.length))) return;
    if (size > this.words.length) this.words = grown(this.words, size);
    out.reserve(3);
    const { words } = this;
    words[start] = length;
    for (let at = start + 1, next = from; at < end; next += 4) words[at++] = out.view.getInt32(next, true);
    this.end = end;
  }

  override release(): void {
    super.release();
    this.words = NO_INTS;
  }

  protected touchRecords(starts: Uint32Array, count: number): number {
    const { words } = this;
    let sum = 0;
    for (let at = 0; at < count; at++) sum |= words[starts[at]] | words[starts[at] + LINE_WORDS];
    return sum;
  }
}

export class BuiltCache extends RecordCache {
  /** A record is the values of its fields, with those of the rows that it refers to. */
  values: unknown[] = [null];

  /** Call it straight after a miss. */
  keep(slot: number, record: readonly unknown[], bytes: number): void {
    if (record.length > 0 && this.admits(slot, bytes, bytes)) this.end = this.values.push(...record);
  }

  override release(): void {
    super.release();
    this.values = [null];
  }

  protected touchRecords(starts: Uint32Array, count: number): number {
    const { values } = this;
    let sum = 0;
    for (let at = 0; at < count; at++) {
      const further = Math.min(starts[at] + LINE_WORDS / 2, values.length - 1);
      if (values[starts[at]] === null || values[further] === null) sum++;
    }
    return sum;
  }
}
