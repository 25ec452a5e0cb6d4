import type { Rows } from '../storage/rows.ts';
import type { Store } from '../storage/store.ts';
import { grown, NO_INTS } from '../storage/vector.ts';
import type { ByteWriter } from '../wire/byte-writer.ts';

/** For all of one node's caches. When they pass it, they all start again. */
const BUDGET_BYTES = 32 * 1024 * 1024;
const LONGEST_RECORD = 1024;
/** A cache takes memory only once its plan has shown that it writes many records. */
const LEAST_MISSES = 256;
const COPIES_PER_MISS = 64;

interface Budget {
  readonly caches: Set<RecordCache>;
  bytes: number;
}

const budgets = new WeakMap<Store, Budget>();

/**
 * The encoded records of copies, each with the rows that it refers to, for one place in one plan. Many facts share a
 * dimension row, and its record is then one short copy instead of a visit to every column of every table on the way.
 */
export class RecordCache {
  private readonly copies: Rows;
  /** The other copies that the records draw on. A change to one of those empties the cache. */
  private readonly further: readonly Rows[];
  private readonly budget: Budget;
  /** By slot, where its record starts in `words`; 0 for none. A record is its length in bytes, then its bytes. */
  private starts: Int32Array = NO_INTS;
  private words: Int32Array = NO_INTS;
  private end: number = 1;
  /** Records that start before this are out of date. */
  private firstValid: number = 1;
  private ownRewrites: number = 0;
  private furtherRewrites: number = 0;
  private misses: number = 0;

  constructor(store: Store, copies: Rows, further: readonly Rows[]) {
    if (!budgets.has(store)) budgets.set(store, { caches: new Set(), bytes: 0 });
    this.budget = budgets.get(store)!;
    this.copies = copies;
    this.further = further;
  }

  /** Returns false, having written nothing, if it has no record for the copy. */
  write(slot: number, out: ByteWriter): boolean {
    if (this.copies.rewrites !== this.ownRewrites) this.forgetRewritten();
    let furtherRewrites = 0;
    for (let at = 0; at < this.further.length; at++) furtherRewrites += this.further[at].rewrites;
    if (furtherRewrites !== this.furtherRewrites) {
      this.furtherRewrites = furtherRewrites;
      this.firstValid = this.end;
    }
    const start = slot < this.starts.length ? this.starts[slot] : 0;
    if (start < this.firstValid) return false;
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
    // A slot that is not live is on loan to some other version of a row.
    if (this.copies.live.values[slot] === 0) return;
    if (length > LONGEST_RECORD || ++this.misses < LEAST_MISSES + this.copies.size / COPIES_PER_MISS) return;
    const end = this.end + 1 + ((length + 3) >>> 2);
    if ((slot >= this.starts.length || end > this.words.length) && !this.grow(end)) return;
    out.reserve(3);
    const { words, end: start } = this;
    words[start] = length;
    for (let at = start + 1, next = from; at < end; next += 4) words[at++] = out.view.getInt32(next, true);
    this.starts[slot] = start;
    this.end = end;
  }

  /** Reads where a copy's record starts, or with `record` its first bytes, to have that in the processor's cache. */
  touch(slot: number, record: boolean): number {
    const start = slot < this.starts.length ? this.starts[slot] : 0;
    return record && start !== 0 ? this.words[start] : start;
  }

  private forgetRewritten(): void {
    const slots = this.copies.rewrittenSince(this.ownRewrites);
    if (slots === undefined) this.firstValid = this.end;
    else for (const slot of slots) if (slot < this.starts.length) this.starts[slot] = 0;
    this.ownRewrites = this.copies.rewrites;
  }

  private grow(end: number): boolean {
    const { budget, copies } = this;
    const starts = copies.end <= this.starts.length ? this.starts.length : copies.end + (copies.end >>> 3);
    const words = end <= this.words.length ? this.words.length : end + (end >>> 1) + 1024;
    budget.bytes += 4 * (starts + words - this.starts.length - this.words.length);
    budget.caches.add(this);
    if (budget.bytes > BUDGET_BYTES) {
      for (const cache of budget.caches) cache.release();
      budget.caches.clear();
      budget.bytes = 0;
      return false;
    }
    this.starts = grown(this.starts, starts);
    this.words = grown(this.words, words);
    return true;
  }

  release(): void {
    this.starts = this.words = NO_INTS;
    this.end = this.firstValid = 1;
    this.misses = 0;
  }
}
