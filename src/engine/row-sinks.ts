import { LIMITS } from '../base/limits.ts';
import type { RowsPlan } from '../plan/plan.ts';
import { compareCells } from '../schema/cell.ts';
import type { ColumnType } from '../schema/model.ts';
import type { Segment } from '../storage/segment.ts';
import type { ByteWriter } from '../wire/byte-writer.ts';
import { SLOTS } from './batch.ts';
import { type Context, refuseLargeResult, SLICE_WORK } from './context.ts';
import type { Prefetch } from './prefetch.ts';
import { type Compare, Least, type Ranked, sortResting } from './ranking.ts';
import { borrowWriter, rest, returnWriter, type Sink, type Steps } from './sink.ts';
import type { OrderCode } from './source/orderings.ts';
import type { RecordWriter } from './source/records.ts';
import { VALUE_BYTES } from './tallies.ts';
import { copyBytes, writeArrayHeader, writeKept } from './values/pack.ts';
import type { Kept } from './values/stored.ts';

// A row is encoded before the pause that follows its admission, so no later change can reach the answer.

const RECORD_WORK = 100;
const BYTE_WORK = 4;
const ENTRY_WORK = 400;
/** As many as a float holds exactly. */
const LEAD_BYTES = 6;
const FETCHED_TOGETHER = 32;
const TOLERATED_GARBAGE = 1024 * 1024;

/** What the runs of one rows plan share. */
export interface RowsCode {
  readonly plan: RowsPlan;
  readonly writeRecord: RecordWriter;
  readonly prefetch: Prefetch;
  readonly order: OrderCode;
  readonly orderTypes: readonly ColumnType[];
  /** Of telling that a row is not among the first. */
  readonly orderWork: number;
  /** One limit holds for all rows, and their order can be read before they are admitted or filtered. */
  readonly canPrune: boolean;
  readonly compare: Compare<Entry>;
}

/** A row of an ordered answer. Until it is encoded, `end` is 0 and `segment` and `slot` say where it is. */
interface Entry extends Ranked {
  readonly cells: readonly Kept[];
  readonly segment: Segment;
  readonly slot: number;
  start: number;
  end: number;
  isEvicted: boolean;
}

export function entryOrder({ orderBy }: RowsPlan): Compare<Entry> {
  const signs = orderBy.map(({ descending }) => (descending ? -1 : 1));
  return (left, right) => {
    if (left.lead !== right.lead) return left.lead < right.lead ? -1 : 1;
    for (let at = 0; at < signs.length; at++) {
      const difference = compareCells(left.cells[at], right.cells[at]);
      if (difference !== 0) return difference * signs[at];
    }
    return 0;
  };
}

function encode({ writeRecord }: RowsCode, segment: Segment, slot: number, context: Context, out: ByteWriter): void {
  const start = out.length;
  writeRecord(segment, context, slot, out);
  context.work += RECORD_WORK + (out.length - start) * BYTE_WORK;
}

export class UnorderedRows implements Sink {
  private readonly code: RowsCode;
  private readonly context: Context;
  private readonly limit: number;
  private readonly records: ByteWriter = borrowWriter();
  private count: number = 0;

  constructor(code: RowsCode, context: Context, limit: number) {
    this.code = code;
    this.context = context;
    this.limit = limit;
    context.ceiling = LIMITS.resultBytes;
  }

  get isFull(): boolean {
    return this.count === this.limit;
  }

  take(segment: Segment, count: number): number {
    for (let at = 0; at < count && !this.isFull; at++) {
      if (at > 0 && this.context.work >= SLICE_WORK) return at;
      encode(this.code, segment, SLOTS[at], this.context, this.records);
      this.count++;
    }
    return count;
  }

  settle(): void {}

  *finish(out: ByteWriter): Steps {
    const { records, context } = this;
    writeArrayHeader(out, 2);
    writeArrayHeader(out, this.count);
    out.reserve(records.length + 1);
    for (let start = 0; start < records.length; start += SLICE_WORK) {
      if (start > 0) yield* rest(context);
      copyBytes(out, records.bytes, start, Math.min(start + SLICE_WORK, records.length));
    }
    writeArrayHeader(out, 0);
    returnWriter(records);
  }
}

export class OrderedRows implements Sink {
  readonly isFull: boolean;
  private readonly code: RowsCode;
  private readonly context: Context;
  private readonly limit: number;
  /** One for all rows, or one for each value of the cells that `limitWithin` counts. */
  private readonly rankings: Least<Entry> | Map<Kept, Least<Entry>>;
  private records: ByteWriter = borrowWriter();
  /** Rows that beat others are often beaten in turn, so their encoding waits as long as it can. */
  private unencoded: Entry[] = [];
  private recordBytes: number = 0;
  private typicalBytes: number = 0;
  private orderBytes: number = 0;

  constructor(code: RowsCode, context: Context, limit: number) {
    this.code = code;
    this.context = context;
    this.limit = limit;
    this.isFull = limit === 0;
    this.rankings = (code.plan.limitWithin ?? 0) === 0 ? new Least(limit, code.compare) : new Map();
  }

  take(segment: Segment, count: number): number {
    const { context } = this;
    const { order, plan } = this.code;
    const within = plan.limitWithin ?? 0;
    context.work += count * this.code.orderWork;
    const only = within === 0 ? this.rankingOf(null) : undefined;
    for (let at = 0; at < count; at++) {
      const bar = only?.worst();
      if (bar !== undefined) at = order.nextBefore(segment, context, at, count, bar.cells);
      if (at === count) break;
      if (at > 0 && context.work >= SLICE_WORK) return at;
      const slot = SLOTS[at];
      const cells = order.cellsOf(segment, context, slot);
      const lead = plan.orderBy[0].descending ? 0 - leadOf(cells[0]) : leadOf(cells[0]);
      const entry = { lead, cells, segment, slot, start: 0, end: 0, isEvicted: false };
      this.offer(only ?? this.rankingOf(keyOf(cells, within)), entry);
    }
    return count;
  }

  prune(segment: Segment, count: number): number {
    this.context.work += count * this.code.orderWork;
    const bar = this.code.canPrune ? this.rankingOf(null).worst() : undefined;
    if (bar === undefined) return count;
    const next = (from: number): number => this.code.order.nextBefore(segment, this.context, from, count, bar.cells);
    let kept = 0;
    for (let at = next(0); at < count; at = next(at + 1)) SLOTS[kept++] = SLOTS[at];
    return kept;
  }

  settle(): void {
    const { prefetch } = this.code;
    const entries = this.unencoded.filter(({ isEvicted }) => !isEvicted);
    for (const { segment, slot } of entries) prefetch.add(segment, slot);
    prefetch.run();
    for (const entry of entries) this.encode(entry);
    this.unencoded = [];
    if (this.records.length > 2 * this.recordBytes + TOLERATED_GARBAGE) this.compact();
  }

  *finish(out: ByteWriter): Steps {
    const { context, records } = this;
    const { plan, compare, orderTypes } = this.code;
    const entries = yield* sortResting(this.entries(), compare, context);
    out.reserve(this.recordBytes + this.orderBytes);
    writeArrayHeader(out, 2);
    writeArrayHeader(out, entries.length);
    for (let at = 0; at < entries.length; at++) {
      const { start } = entries[at];
      while (
        at + 1 < entries.length &&
        entries[at + 1].start === entries[at].end &&
        entries[at].end - start < SLICE_WORK
      )
        at++;
      copyBytes(out, records.bytes, start, entries[at].end);
      context.work += RECORD_WORK + entries[at].end - start;
      if (context.work >= SLICE_WORK) yield* rest(context);
    }
    returnWriter(records);
    if (plan.sendOrder !== true) return writeArrayHeader(out, 0);
    writeArrayHeader(out, entries.length * orderTypes.length);
    for (const { cells } of entries) {
      for (let at = 0; at < cells.length; at++) writeKept(out, cells[at], orderTypes[at]);
      context.work += RECORD_WORK * cells.length;
      if (context.work >= SLICE_WORK) yield* rest(context);
    }
    if (out.length > LIMITS.resultBytes) refuseLargeResult();
  }

  private rankingOf(key: Kept): Least<Entry> {
    if (this.rankings instanceof Least) return this.rankings;
    let ranking = this.rankings.get(key);
    if (ranking === undefined) this.rankings.set(key, (ranking = new Least(this.limit, this.code.compare)));
    return ranking;
  }

  private offer(ranking: Least<Entry>, entry: Entry): void {
    this.context.work += ENTRY_WORK;
    const worst = ranking.worst();
    if (worst !== undefined && this.code.compare(entry, worst) >= 0) return;
    this.orderBytes += bytesOf(entry.cells);
    if (worst === undefined) {
      ranking.items.push(entry);
      // The first is encoded at once, which tells what the others will cost.
      if (this.typicalBytes === 0) return this.encode(entry);
      this.unencoded.push(entry);
      this.context.work += RECORD_WORK + this.typicalBytes * BYTE_WORK;
      if (this.unencoded.length >= FETCHED_TOGETHER) this.settle();
      return;
    }
    ranking.replaceWorst(entry);
    worst.isEvicted = true;
    this.recordBytes -= worst.end - worst.start;
    this.orderBytes -= bytesOf(worst.cells);
    this.unencoded.push(entry);
    // Charged now for what `settle` may have to do, judging by the rows so far.
    if (worst.end > 0) this.context.work += (worst.end - worst.start) * BYTE_WORK;
  }

  private encode(entry: Entry): void {
    const { context, records } = this;
    entry.start = records.length;
    context.ceiling = records.length + LIMITS.resultBytes - this.recordBytes - this.orderBytes;
    encode(this.code, entry.segment, entry.slot, context, records);
    entry.end = records.length;
    this.typicalBytes = entry.end - entry.start;
    this.recordBytes += this.typicalBytes;
  }

  private entries(): Entry[] {
    const { rankings } = this;
    return rankings instanceof Least ? rankings.items : [...rankings.values()].flatMap(({ items }) => items);
  }

  private compact(): void {
    const old = this.records;
    this.records = borrowWriter();
    for (const entry of this.entries()) {
      const start = this.records.length;
      copyBytes(this.records, old.bytes, entry.start, entry.end);
      entry.start = start;
      entry.end = this.records.length;
    }
  }
}

function leadOf(cell: Kept): number {
  if (typeof cell !== 'string') return cell === null || Number.isNaN(cell) ? Infinity : Number(cell);
  let lead = 0;
  for (let at = 0; at < LEAD_BYTES; at++) lead = lead * 256 + (at < cell.length ? cell.charCodeAt(at) : 0);
  return lead;
}

/** A value that is the same for lists whose first `count` cells are. */
function keyOf(cells: readonly Kept[], count: number): Kept {
  if (count === 1) return cells[0];
  return JSON.stringify(cells.slice(0, count).map((cell) => (cell === null ? null : String(cell))));
}

function bytesOf(cells: readonly Kept[]): number {
  let bytes = VALUE_BYTES;
  for (const cell of cells) bytes += typeof cell === 'string' ? cell.length : 1;
  return bytes;
}
