import type { Segment } from '../storage/segment.ts';
import { keepSlots, selectLive, SLOTS } from './batch.ts';
import { type Context, SLICE_WORK } from './context.ts';
import type { Gate } from './contract.ts';
import type { Kernels } from './kernels.ts';
import type { Memos } from './memos.ts';
import { sift } from './sieve.ts';
import type { Sink, Steps } from './sink.ts';

/** Rows to visit, as a partition and a slot each, end to end. */
export type Places = number[];

export type RowTest = (segment: Segment, slot: number) => boolean;

const BATCH_WORK = 100;
/** For a row that is not next to the last one in memory. */
const SEEK_WORK = 50;
const GATE_WORK = 30;
/** Enough to fetch for in one round trip. A run with a limit may need no more. */
const MOST_POSTPONED = 1024;

export interface TraversalSetting {
  /** By partition. */
  readonly segments: readonly (Segment | undefined)[];
  readonly partitions: readonly number[];
  readonly gate: Gate;
  readonly context: Context;
  readonly memos: Memos;
  readonly kernels: Kernels;
}

/**
 * Takes rows through the filter and the gate to a sink, pausing as it must. It goes by slots, which rows keep for
 * life, and passes over rows that arrive once it has begun. So it meets each row once, however its cells change.
 */
export class Traversal {
  readonly sink: Sink;
  private readonly setting: TraversalSetting;
  private readonly batchRows: number;
  /** Rows to try again after the next pause. */
  private postponed: Places = [];
  private isBlocked: boolean = false;
  private arrivals: Map<Segment, Set<number>> | undefined = undefined;
  private counts: RowTest | undefined = undefined;
  private counted: number = 0;

  constructor(setting: TraversalSetting, sink: Sink) {
    this.setting = setting;
    this.sink = sink;
    this.batchRows = setting.kernels.batchRows;
  }

  *scan(segments: readonly Segment[]): Steps {
    for (const segment of segments) {
      const { end } = segment;
      for (let from = 1; from < end && !this.sink.isFull; from += this.batchRows) {
        if (this.isPauseDue()) yield* this.catchUp();
        this.offer(segment, selectLive(segment, from, Math.min(from + this.batchRows, end)));
      }
    }
    if (this.postponed.length > 0) yield* this.catchUp();
  }

  /** Returns how many rows reached the sink and, at that moment, passed `counts`. */
  *visit(places: Places, counts?: RowTest): Steps<number> {
    this.counts = counts;
    this.counted = 0;
    for (let at = 0; at < places.length && !this.sink.isFull;) {
      if (this.isPauseDue()) yield* this.catchUp();
      at = this.offerPlaces(places, at);
    }
    if (this.postponed.length > 0) yield* this.catchUp();
    return this.counted;
  }

  /** Must be called however the traversal ends. */
  close(): void {
    for (const [segment, arrived] of this.arrivals ?? []) {
      segment.watchers = segment.watchers.filter((watcher) => watcher !== arrived);
    }
  }

  private isPauseDue(): boolean {
    return this.setting.context.work >= SLICE_WORK || this.postponed.length >= 2 * MOST_POSTPONED;
  }

  /** Pauses, and goes on doing so until no row is left over. */
  private *catchUp(): Steps {
    const { context } = this.setting;
    while (!this.sink.isFull) {
      this.sink.settle();
      this.arrivals ??= this.watch();
      yield this.isBlocked ? 'blocked' : 'rest';
      context.work = 0;
      this.isBlocked = false;
      const places = this.postponed;
      this.postponed = [];
      let at = 0;
      while (at < places.length && context.work < SLICE_WORK) at = this.offerPlaces(places, at);
      if (at < places.length) this.postponed = places.slice(at).concat(this.postponed);
      if (this.postponed.length === 0) return;
    }
  }

  private watch(): Map<Segment, Set<number>> {
    const arrivals = new Map<Segment, Set<number>>();
    for (const partition of this.setting.partitions) {
      const segment = this.setting.segments[partition];
      if (segment === undefined || arrivals.has(segment)) continue;
      const arrived = new Set<number>();
      arrivals.set(segment, arrived);
      segment.watchers = [...segment.watchers, arrived];
    }
    return arrivals;
  }

  /** Offers the rows from `start` on that share a segment, and returns where the rest begin. */
  private offerPlaces(places: Places, start: number): number {
    const partition = places[start];
    const segment = this.setting.segments[partition]!;
    const live = segment.live.values;
    const end = Math.min(places.length, start + 2 * this.batchRows);
    let at = start;
    let count = 0;
    for (; at < end && places[at] === partition; at += 2)
      if (live[places[at + 1]] === 1) SLOTS[count++] = places[at + 1];
    this.setting.context.work += ((at - start) >>> 1) * SEEK_WORK;
    this.offer(segment, count);
    return at;
  }

  private offer(segment: Segment, selected: number): void {
    const { context, memos, kernels } = this.setting;
    const { counts } = this;
    context.work += BATCH_WORK + (selected >>> 1);
    let count = this.dropArrivals(segment, selected);
    count = sift(kernels.ownSieves, segment, context, count);
    if (count === 0) return;
    count = this.admit(segment, count);
    // The gate itself may have changed copies.
    memos.dropIfStale();
    count = sift(kernels.joinSieves, segment, context, count);
    if (count === 0 || this.sink.isFull) return;
    const taken = this.sink.take(segment, count);
    for (let at = taken; at < count; at++) this.postponed.push(segment.partition, SLOTS[at]);
    if (counts !== undefined) for (let at = 0; at < taken; at++) if (counts(segment, SLOTS[at])) this.counted++;
  }

  private dropArrivals(segment: Segment, count: number): number {
    const arrived = this.arrivals?.get(segment);
    return arrived === undefined || arrived.size === 0 ? count : keepSlots(count, (slot) => !arrived.has(slot));
  }

  private admit(segment: Segment, selected: number): number {
    const { gate, context } = this.setting;
    if (gate.admitsAll()) return selected;
    // To admit a row may be to fetch its parents from other nodes.
    const count = (this.counts === undefined ? this.sink.prune?.(segment, selected) : undefined) ?? selected;
    context.work += count * GATE_WORK;
    if (2 * count > segment.size && gate.admitsSegment(segment)) return count;
    return keepSlots(count, (slot) => {
      if (gate.admitsRow(segment, slot)) return true;
      this.postponed.push(segment.partition, slot);
      this.isBlocked = true;
      return false;
    });
  }
}
