import type { Segment } from '../storage/segment.ts';
import { keepSlots, selectLive, selectRange, SLOTS } from './batch.ts';
import { type Context, SLICE_WORK } from './context.ts';
import type { Gate, Sight } from './contract.ts';
import type { Kernels } from './kernels.ts';
import type { Memos } from './memos.ts';
import { touchPlaces } from './prefetch.ts';
import { sift } from './sieve.ts';
import type { Sink, Steps } from './sink.ts';
import { Diversion } from './versions/diversion.ts';

/** Rows to visit, as a partition and a slot each, end to end. */
export type Places = number[];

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
  readonly sight: Sight | undefined;
  readonly context: Context;
  readonly memos: Memos;
  readonly kernels: Kernels;
}

/**
 * Takes rows through the filter and the gate to a sink, pausing as it must. It goes by slots, which rows keep for
 * life. With a sight it passes over rows that are too new, and diverts those that are wanted in another version.
 */
export class Traversal {
  readonly sink: Sink;
  private readonly setting: TraversalSetting;
  private readonly batchRows: number;
  private readonly diversion: Diversion | undefined;
  /** Rows to try again after the next pause. */
  private postponed: Places = [];
  private isBlocked: boolean = false;
  private mayPrune: boolean = true;
  private passed: number = 0;

  constructor(setting: TraversalSetting, sink: Sink) {
    const { sight, kernels, context } = setting;
    this.setting = setting;
    this.sink = sink;
    this.batchRows = kernels.batchRows;
    this.diversion = sight && new Diversion(sight, kernels, context);
  }

  get reachesChanges(): boolean {
    return this.diversion?.reachDiffers === true;
  }

  /** It takes the `late` steps after its first pause. */
  *scan(segments: readonly Segment[], late: Steps | undefined): Steps {
    const { diversion } = this;
    diversion?.picked();
    for (const segment of segments) {
      const { end } = segment;
      for (let from = 1; from < end && !this.sink.isFull; from += this.batchRows) {
        if (this.isPauseDue()) {
          yield* this.catchUp();
          if (late !== undefined) yield* late;
        }
        const to = Math.min(from + this.batchRows, end);
        const mayDiffer = diversion?.mayDifferIn(segment) === true;
        this.offer(
          segment,
          mayDiffer ? diversion.keepShown(segment, selectRange(from, to)) : selectLive(segment, from, to),
        );
      }
    }
    if (this.backlog > 0) yield* this.catchUp();
  }

  /**
   * The places must have been found since the last pause, or else together with those of the first call. With
   * `isCounted`, it returns how many of their rows pass the filter.
   */
  *visit(places: Places, isCounted: boolean = false): Steps<number> {
    const passed = (): number => this.passed + (this.diversion?.passed ?? 0);
    const before = passed();
    this.diversion?.picked();
    this.mayPrune = !isCounted;
    touchPlaces(this.setting.segments, places, this.setting.kernels.valid.reach.columns);
    for (let at = 0; at < places.length && !this.sink.isFull;) {
      if (this.isPauseDue()) yield* this.catchUp();
      at = this.offerPlaces(places, at);
    }
    if (this.backlog > 0) yield* this.catchUp();
    return passed() - before;
  }

  /** Comes last. It adds the rows that no scan or index could lead to, since they are not stored as they are wanted. */
  *visitUnstored(): Steps {
    const { diversion, sink } = this;
    if (diversion === undefined) return;
    diversion.picked();
    for (const partition of diversion.differing(this.setting.partitions)) {
      const batches = diversion.takeUnstored(partition);
      while (!sink.isFull && batches.next().done !== true) if (this.isPauseDue()) yield* this.catchUp();
    }
    if (this.backlog > 0) yield* this.catchUp();
  }

  private get backlog(): number {
    return (this.postponed.length >>> 1) + (this.diversion?.backlog ?? 0);
  }

  private isPauseDue(): boolean {
    return this.setting.context.work >= SLICE_WORK || this.backlog >= MOST_POSTPONED;
  }

  /** Pauses as often as it takes to leave no row over, and some of the slice. */
  private *catchUp(): Steps {
    const { diversion, sink } = this;
    const { context } = this.setting;
    for (;;) {
      diversion?.feed(sink);
      if (sink.isFull || (this.backlog === 0 && context.work < SLICE_WORK)) return;
      sink.settle();
      yield this.isBlocked || diversion?.isBlocked === true ? 'blocked' : 'rest';
      context.work = 0;
      this.isBlocked = false;
      diversion?.resume();
      const places = this.postponed;
      this.postponed = [];
      let at = 0;
      while (at < places.length && context.work < SLICE_WORK) at = this.offerPlaces(places, at);
      if (at < places.length) this.postponed = places.slice(at).concat(this.postponed);
    }
  }

  /** Offers the rows from `start` on that share a segment, and returns where the rest begin. */
  private offerPlaces(places: Places, start: number): number {
    const { diversion } = this;
    const partition = places[start];
    const segment = this.setting.segments[partition]!;
    const mayDiffer = diversion?.mayDifferIn(segment) === true;
    const live = segment.live.values;
    const end = Math.min(places.length, start + 2 * this.batchRows);
    let at = start;
    let count = 0;
    for (; at < end && places[at] === partition; at += 2)
      if (mayDiffer || live[places[at + 1]] === 1) SLOTS[count++] = places[at + 1];
    this.setting.context.work += ((at - start) >>> 1) * SEEK_WORK;
    this.offer(segment, mayDiffer ? diversion.keepShown(segment, count) : count);
    return at;
  }

  private offer(segment: Segment, selected: number): void {
    const { context, memos, kernels } = this.setting;
    context.work += BATCH_WORK + (selected >>> 1);
    let count = sift(kernels.ownSieves, segment, context, selected);
    if (count === 0) return;
    count = this.admit(segment, count);
    if (this.diversion !== undefined) count = this.diversion.keepUnchanged(segment, count, this.sink);
    // The gate itself may have changed copies.
    memos.dropIfStale();
    count = sift(kernels.joinSieves, segment, context, count);
    if (count === 0 || this.sink.isFull) return;
    const taken = this.sink.take(segment, count);
    for (let at = taken; at < count; at++) this.postponed.push(segment.partition, SLOTS[at]);
    this.passed += taken;
  }

  private admit(segment: Segment, selected: number): number {
    const { gate, context } = this.setting;
    if (gate.admitsAll()) return selected;
    // To admit a row may be to fetch its parents from other nodes.
    const count = (this.mayPrune ? this.sink.prune?.(segment, selected) : undefined) ?? selected;
    context.work += count * GATE_WORK;
    if (2 * count > segment.size && gate.admitsSegment(segment)) return count;
    return keepSlots(count, (slot) => {
      if (gate.admitsRow(segment, slot)) return true;
      if (this.diversion?.takesRefused(segment, slot) === true) return false;
      this.postponed.push(segment.partition, slot);
      this.isBlocked = true;
      return false;
    });
  }
}
