import type { Cells } from '../schema/cell.ts';
import { finishHash, HASH_SEED } from '../wire/hash.ts';
import { type Column, hashColumns } from './column.ts';

const SPLIT_SIZE = 50_000;
const SHARDS = 256;

/**
 * Open addressing with linear probing. An entry's low bits are a slot, and 0 is none. Its other bits are a tag from the
 * hash, which spares most visits to the row, so a search misses the cache once.
 */
class Shard {
  readonly entries: Int32Array;
  readonly mask: number;
  readonly shift: number;
  readonly limit: number;
  slotMask: number = 0xffff;
  size: number = 0;

  constructor(capacity: number, load: number) {
    this.entries = new Int32Array(capacity);
    this.mask = capacity - 1;
    this.shift = Math.clz32(this.mask);
    this.limit = Math.floor(capacity * load);
  }

  /** Hashes within a partition share their low bits, so the position comes from the top of a product. */
  home(hash: number): number {
    return Math.imul(hash, 0x9e3779b1) >>> this.shift;
  }

  positionOf(hash: number, slot: number): number {
    let at = this.home(hash);
    while ((this.entries[at] & this.slotMask) !== slot) at = (at + 1) & this.mask;
    return at;
  }

  add(hash: number, slot: number): void {
    let at = this.home(hash);
    while (this.entries[at] !== 0) at = (at + 1) & this.mask;
    this.put(at, hash, slot);
    this.size++;
  }

  put(at: number, hash: number, slot: number): void {
    if (slot > this.slotMask) this.shortenTags(-1 >>> Math.clz32(slot));
    this.entries[at] = (tagOf(hash) & ~this.slotMask) | slot;
  }

  private shortenTags(slotMask: number): void {
    const { entries } = this;
    const kept = ~(slotMask ^ this.slotMask);
    for (let at = 0; at < entries.length; at++) entries[at] &= kept;
    this.slotMask = slotMask;
  }
}

function tagOf(hash: number): number {
  return Math.imul(hash, 0x85ebca6b);
}

/** Finds a row's slot by its key. A large index is split into shards that grow apart, so no rehash is long. */
export class KeyIndex {
  private readonly keyColumns: readonly Column[];
  private shards: Shard[] = [shardFor(2, 0)];
  private shardMask: number = 0;

  constructor(keyColumns: readonly Column[]) {
    this.keyColumns = keyColumns;
  }

  /** The slot whose key equals the cells at `positions`, or 0. */
  find(hash: number, cells: Cells, positions: readonly number[]): number {
    const shard = this.shards[(hash >>> 24) & this.shardMask];
    const { entries, mask, slotMask } = shard;
    const tag = tagOf(hash);
    const columns = this.keyColumns;
    for (let at = shard.home(hash); entries[at] !== 0; at = (at + 1) & mask) {
      if (((entries[at] ^ tag) & ~slotMask) !== 0) continue;
      const slot = entries[at] & slotMask;
      let matched = 0;
      while (matched < columns.length && columns[matched].equals(slot, cells[positions[matched]])) matched++;
      if (matched === columns.length) return slot;
    }
    return 0;
  }

  /** Reads where a search would start, to have it in the cache. The result means nothing. */
  touch(hash: number): number {
    const shard = this.shards[(hash >>> 24) & this.shardMask];
    return shard.entries[shard.home(hash)];
  }

  add(hash: number, slot: number): void {
    const number = (hash >>> 24) & this.shardMask;
    const shard = this.shards[number];
    shard.add(hash, slot);
    if (shard.size >= shard.limit) this.rebuild(number, shard.size < 128 ? 3 * shard.size : shard.size + 1);
  }

  /** Call while the row still has its key. */
  remove(slot: number): void {
    const hash = this.hashAt(slot);
    const shard = this.shards[(hash >>> 24) & this.shardMask];
    const { entries, mask, slotMask } = shard;
    let hole = shard.positionOf(hash, slot);
    // Later entries of the run move back, so that searches never need tombstones.
    for (let at = (hole + 1) & mask; entries[at] !== 0; at = (at + 1) & mask) {
      if (((at - shard.home(this.hashAt(entries[at] & slotMask))) & mask) < ((at - hole) & mask)) continue;
      entries[hole] = entries[at];
      hole = at;
    }
    entries[hole] = 0;
    shard.size--;
  }

  /** Call before the row leaves its slot. */
  move(from: number, to: number): void {
    const hash = this.hashAt(from);
    const shard = this.shards[(hash >>> 24) & this.shardMask];
    shard.put(shard.positionOf(hash, from), hash, to);
  }

  /** Adds all slots from 1 up to `end`. */
  load(end: number): void {
    const hashes = hashColumns(this.keyColumns, end);
    for (let slot = 1; slot < end; slot++) this.add(hashes[slot], slot);
  }

  /** Rebuilds the shards that are mostly empty, one in each step. */
  *shrink(): Generator<void, void> {
    for (let number = 0; number < this.shards.length; number++) {
      const { size, limit } = this.shards[number];
      if (3 * (size + 2) <= limit) yield this.rebuild(number, size + 1);
    }
  }

  hashAt(slot: number): number {
    let hash = HASH_SEED;
    for (let at = 0; at < this.keyColumns.length; at++) hash = this.keyColumns[at].mixInto(hash, slot);
    return finishHash(hash);
  }

  get byteLength(): number {
    return this.shards.reduce((sum, shard) => sum + shard.entries.byteLength, 0);
  }

  /** Makes room for `size` keys at once, if the index has not been split yet. */
  expect(size: number): void {
    if (this.shardMask === 0 && size >= 2 * this.shards[0].limit) this.rebuild(0, size);
  }

  /** Moves one shard's keys to a table, or to a whole set of shards, with room for `size`. */
  private rebuild(number: number, size: number): void {
    const { entries, slotMask } = this.shards[number];
    if (this.shardMask === 0 && size >= SPLIT_SIZE) {
      this.shards = Array.from({ length: SHARDS }, (_, shard) => shardFor(size / SHARDS, shard));
      this.shardMask = SHARDS - 1;
    } else {
      this.shards[number] = shardFor(size, number);
    }
    for (let at = 0; at < entries.length; at++) {
      const slot = entries[at] & slotMask;
      if (slot !== 0) this.add(this.hashAt(slot), slot);
    }
  }
}

/** Shards fill at the same rate; differing limits keep them from all growing at once. */
function shardFor(size: number, number: number): Shard {
  const load = 0.85 - (0.25 * number) / SHARDS;
  return new Shard(2 ** Math.ceil(Math.log2((size + 1) / load)), load);
}
