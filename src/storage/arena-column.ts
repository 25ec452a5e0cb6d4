import { invariant } from '../base/errors.ts';
import { type Cell, sameCell } from '../schema/cell.ts';
import { mixBytes } from '../wire/hash.ts';
import {
  bodyBound,
  bodyStart,
  copyValue,
  isPacked,
  LONGEST_HEADER,
  NIL,
  valueEnd,
  writeValue,
} from './packed-value.ts';
import { type Growable, grown, moveEntry, shrunk } from './vector.ts';

/** An address is a page number above these bits, and an offset in them. */
export const PAGE_BITS = 20;
export const OFFSET_MASK = (1 << PAGE_BITS) - 1;
const PAGE_BYTES = 1 << PAGE_BITS;
const MOST_PAGES = 1 << (32 - PAGE_BITS);
const SLOTS_MOVED_PER_WRITE = 32;
const LEAST_GARBAGE = 64;
const LEAST_SPARE = 64;
/** The first few values may be unlike the rest. */
const MOST_GROWTH = 4;

const NIL_PAGE = Buffer.from([NIL]);
const UNUSED_PAGE = Buffer.alloc(0);
const NO_ADDRESSES = new Uint32Array(0);

/** The pages that are being emptied, and the next slot whose value is to leave them. */
interface Compaction {
  readonly oldPages: ReadonlySet<number>;
  nextSlot: number;
}

/** Text, JSON and bytes, as packed values in pages. Pages bound the cost of growing. */
export class ArenaColumn implements Growable {
  /** Address 0 holds nil, and stands for null. Any write may move any value. */
  addresses: Uint32Array = NO_ADDRESSES;
  readonly pages: Buffer[] = [NIL_PAGE];
  liveBytes: number = 0;
  private readonly isText: boolean;
  /** The page being filled; 0 for none. */
  private openPage: number = 0;
  private openLength: number = 0;
  private writtenBytes: number = 0;
  /** The highest slot whose value has made a page grow. */
  private grewAt: number = 0;
  private compaction: Compaction | undefined = undefined;

  constructor(isText: boolean) {
    this.isText = isText;
  }

  get(slot: number): Cell {
    const address = this.addresses[slot];
    if (address === 0) return null;
    const page = this.pages[address >>> PAGE_BITS];
    const body = bodyStart(page, address & OFFSET_MASK);
    const end = valueEnd(page, address & OFFSET_MASK);
    return this.isText ? page.toString('utf8', body, end) : new Uint8Array(page.subarray(body, end));
  }

  set(slot: number, cell: Cell): void {
    const old = this.addresses[slot];
    if (old !== 0) this.liveBytes -= this.sizeAt(old);
    if (cell === null) {
      this.addresses[slot] = 0;
    } else {
      const bound = bodyBound(cell as string | Uint8Array);
      const page = this.roomFor(slot, bound + LONGEST_HEADER);
      this.liveBytes += this.claim(slot, writeValue(page, this.openLength, cell as string | Uint8Array, bound));
    }
    if (old !== 0) this.compactSome();
  }

  /** The values of these slots, end to end. Neighbours in a page are copied together. */
  gather(slots: readonly number[]): Uint8Array {
    const { addresses, pages } = this;
    const packed = Buffer.allocUnsafe(this.liveBytes + slots.length);
    let length = 0;
    for (let at = 0; at < slots.length;) {
      const number = addresses[slots[at]] >>> PAGE_BITS;
      const start = addresses[slots[at]] & OFFSET_MASK;
      let end = start;
      do end = valueEnd(pages[number], end);
      while (++at < slots.length && end < PAGE_BYTES && addresses[slots[at]] === number * PAGE_BYTES + end);
      copyValue(pages[number], start, end, packed, length);
      length += end - start;
    }
    invariant(length <= packed.length, 'a column knows the size of its values');
    return packed.subarray(0, length);
  }

  /** Fills slots 1 to `count` of an empty column with what `gather` gave, a page at a time. */
  load(packed: Uint8Array, count: number): void {
    if (packed.length === count && packed.every((byte) => byte === NIL)) return;
    for (let slot = 1, first = 0; slot <= count; first += this.openLength) {
      this.openNewPage();
      for (; slot <= count; slot++) {
        const start = first + this.openLength;
        const isNull = packed[start] === NIL;
        const end = isNull || isPacked(packed[start], this.isText) ? valueEnd(packed, start) : Infinity;
        if (!(end <= packed.length)) throw new Error('a column of this segment is malformed or cut short');
        if (end - first > PAGE_BYTES && start > first) break;
        const size = this.claim(slot, end - first);
        if (isNull) this.addresses[slot] = 0;
        else this.liveBytes += size;
      }
      // The last page gets the room that it would have grown to, so that its size does not depend on how it came.
      const page = slot > count ? this.growOpenPage(count, this.openLength) : this.resizeOpenPage(this.openLength);
      page.set(packed.subarray(first, first + this.openLength));
    }
  }

  /** Fills an empty slot. */
  copyFrom(slot: number, source: ArenaColumn, sourceSlot: number): void {
    const address = source.addresses[sourceSlot];
    if (address === 0) return;
    const page = source.pages[address >>> PAGE_BITS];
    this.liveBytes += this.appendPacked(slot, page, address & OFFSET_MASK, valueEnd(page, address & OFFSET_MASK));
  }

  /** For key columns, which hold no null. */
  equals(slot: number, cell: Cell): boolean {
    if (typeof cell !== 'string') return sameCell(this.get(slot), cell);
    const address = this.addresses[slot];
    const page = this.pages[address >>> PAGE_BITS];
    const body = bodyStart(page, address & OFFSET_MASK);
    const length = valueEnd(page, address & OFFSET_MASK) - body;
    if (length !== cell.length) return length > cell.length && this.get(slot) === cell;
    // Equal lengths in bytes and in code units leave only ASCII able to match.
    for (let at = 0; at < length; at++)
      if (page[body + at] !== cell.charCodeAt(at) || page[body + at] > 0x7f) return false;
    return true;
  }

  /** Reads the start of a value, to have it in the cache. The result means nothing. */
  touch(slot: number): number {
    const address = this.addresses[slot];
    return this.pages[address >>> PAGE_BITS][address & OFFSET_MASK];
  }

  mixInto(hash: number, slot: number): number {
    const address = this.addresses[slot];
    const page = this.pages[address >>> PAGE_BITS];
    return mixBytes(hash, page, bodyStart(page, address & OFFSET_MASK), valueEnd(page, address & OFFSET_MASK));
  }

  reserve(capacity: number): void {
    this.addresses = grown(this.addresses, capacity);
  }

  shrink(capacity: number): void {
    this.addresses = shrunk(this.addresses, capacity);
  }

  move(from: number, to: number): void {
    moveEntry(this.addresses, from, to);
    // A compaction may be past the new slot already.
    if (this.compaction !== undefined) this.leaveOldPage(to, this.compaction);
  }

  /** Whether it is part way through a compaction, or has more garbage than this share of its values. */
  isWasteful(share: number): boolean {
    return this.compaction !== undefined || this.writtenBytes > (1 + share) * this.liveBytes + LEAST_GARBAGE;
  }

  /** A step of compaction, of about `bytes`, for when no writes come to do it. Returns whether it was the last. */
  tidy(bytes: number): boolean {
    const bytesPerSlot = LEAST_GARBAGE + this.liveBytes / this.addresses.length;
    if (!this.compact(Math.ceil(bytes / bytesPerSlot))) return false;
    if (this.openPage !== 0) this.resizeOpenPage(this.openLength);
    return true;
  }

  get byteLength(): number {
    return this.pages.reduce((sum, page) => sum + page.length, this.addresses.byteLength);
  }

  private sizeAt(address: number): number {
    return valueEnd(this.pages[address >>> PAGE_BITS], address & OFFSET_MASK) - (address & OFFSET_MASK);
  }

  private appendPacked(slot: number, source: Uint8Array, start: number, end: number): number {
    const page = this.roomFor(slot, end - start);
    copyValue(source, start, end, page, this.openLength);
    return this.claim(slot, this.openLength + end - start);
  }

  /** Gives the slot what was just written to the open page, and returns its size. */
  private claim(slot: number, end: number): number {
    const size = end - this.openLength;
    this.addresses[slot] = this.openPage * PAGE_BYTES + this.openLength;
    this.openLength = end;
    this.writtenBytes += size;
    return size;
  }

  private roomFor(slot: number, size: number): Buffer {
    if (this.openPage === 0 || this.openLength + size > PAGE_BYTES) this.openNewPage();
    const page = this.pages[this.openPage];
    const needed = this.openLength + size;
    return needed <= page.length ? page : this.growOpenPage(slot, needed);
  }

  private growOpenPage(slot: number, needed: number): Buffer {
    // A value larger than a page gets one to itself.
    return this.resizeOpenPage(Math.max(needed, Math.min(needed + this.spareAfter(slot), PAGE_BYTES)));
  }

  /** While slots are filled in order, those that have been reserved tell how much text is to come. */
  private spareAfter(slot: number): number {
    const { writtenBytes, liveBytes } = this;
    const isFilling = slot > this.grewAt && writtenBytes === liveBytes;
    this.grewAt = Math.max(this.grewAt, slot);
    if (!isFilling) return LEAST_SPARE + (writtenBytes >>> 2);
    const toCome = Math.ceil((liveBytes / slot) * (this.addresses.length - slot));
    return LEAST_SPARE + (writtenBytes >>> 5) + Math.min(toCome, MOST_GROWTH * writtenBytes);
  }

  private resizeOpenPage(bytes: number): Buffer {
    const resized = Buffer.allocUnsafeSlow(bytes);
    resized.set(this.pages[this.openPage].subarray(0, this.openLength));
    return (this.pages[this.openPage] = resized);
  }

  private openNewPage(): void {
    const freed = this.pages.indexOf(UNUSED_PAGE);
    this.openPage = freed > 0 ? freed : this.pages.length;
    invariant(this.openPage < MOST_PAGES, 'one column of one partition holds under 4 GiB of text');
    this.pages[this.openPage] = UNUSED_PAGE;
    this.openLength = 0;
  }

  /** Once most of the arena is garbage, each write moves a few values to new pages, so no write pays for all. */
  private compactSome(): void {
    if (this.compaction !== undefined || this.writtenBytes > 2 * this.liveBytes + this.addresses.length + 256)
      this.compact(SLOTS_MOVED_PER_WRITE);
  }

  /** Returns whether the old pages are all empty, and gone. */
  private compact(slots: number): boolean {
    const compaction = (this.compaction ??= this.beginCompaction());
    const end = Math.min(compaction.nextSlot + slots, this.addresses.length);
    for (let slot = compaction.nextSlot; slot < end; slot++) this.leaveOldPage(slot, compaction);
    compaction.nextSlot = end;
    if (end < this.addresses.length) return false;
    for (const number of compaction.oldPages) this.pages[number] = UNUSED_PAGE;
    this.compaction = undefined;
    return true;
  }

  private beginCompaction(): Compaction {
    const used = this.pages.flatMap((page, number) => (number === 0 || page === UNUSED_PAGE ? [] : [number]));
    this.openPage = 0;
    this.writtenBytes = 0;
    return { oldPages: new Set(used), nextSlot: 0 };
  }

  private leaveOldPage(slot: number, { oldPages }: Compaction): void {
    const address = this.addresses[slot];
    if (!oldPages.has(address >>> PAGE_BITS)) return;
    const start = address & OFFSET_MASK;
    this.appendPacked(slot, this.pages[address >>> PAGE_BITS], start, start + this.sizeAt(address));
  }
}
