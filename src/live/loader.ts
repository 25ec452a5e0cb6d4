import { Queue } from '../base/queue.ts';
import { recordReader } from '../client/reads/records.ts';
import { CopyGate } from '../connected/gate.ts';
import type { Waiter } from '../connected/held.ts';
import type { Pause } from '../engine/contract.ts';
import type { OrderedRows } from '../plan/ordering.ts';
import type { Cells } from '../schema/cell.ts';
import type { Segment } from '../storage/segment.ts';
import { ByteWriter } from '../wire/byte-writer.ts';
import { partitionOf } from '../wire/hash.ts';
import { placeOf, ROWS_PER_STEP, type Surroundings } from './surroundings.ts';
import { BLOCKED, type Tracker } from './tracker.ts';
import type { View } from './view.ts';
import type { Views } from './views.ts';

/** A view with more roots than this finds them by going through the table. */
const MOST_SEARCHED = 16_384;
const MOST_AT_ONCE = 4;

type Steps<T = void> = Generator<Pause, T, void>;
type Found = OrderedRows<{ readonly cells: Cells }>;

interface Load {
  readonly view: View;
  readonly steps: Steps;
}

/**
 * Finds views' first rows, and more for windows that have run short, a step at a time. A view takes changes from
 * before its search begins, so the search has only to find the roots that stay as they are.
 */
export class Loader {
  private readonly node: Surroundings;
  private readonly tracker: Tracker;
  private readonly views: Views;
  private readonly waiter: Waiter;
  private readonly loaded: (view: View) => void;
  private readonly waiting: Queue<View> = new Queue();
  private readonly running: Queue<Load> = new Queue();
  private blocked: Load[] = [];
  private isStepDue: boolean = false;

  constructor(node: Surroundings, tracker: Tracker, views: Views, waiter: Waiter, loaded: Loader['loaded']) {
    this.node = node;
    this.tracker = tracker;
    this.views = views;
    this.waiter = waiter;
    this.loaded = loaded;
  }

  add(view: View): void {
    this.waiting.push(view);
    this.stepSoon();
  }

  /** Every view waits for a refill, so it takes no turn behind new ones. */
  refill(view: View): void {
    view.isLoading = true;
    this.running.push({ view, steps: this.load(view) });
    this.stepSoon();
  }

  /** Copies may have arrived. */
  retry(): void {
    if (this.blocked.length === 0) return;
    for (const load of this.blocked) this.running.push(load);
    this.blocked = [];
    this.stepSoon();
  }

  private stepSoon(): void {
    if (this.isStepDue || this.running.length + this.waiting.length === 0) return;
    this.isStepDue = true;
    this.node.work.addAfterIo(() => {
      this.isStepDue = false;
      this.step();
      this.stepSoon();
    });
  }

  private step(): void {
    while (this.running.length < MOST_AT_ONCE && this.waiting.length > 0) {
      const view = this.waiting.shift()!;
      if (!view.isClosed) this.running.push({ view, steps: this.load(view) });
    }
    const load = this.running.shift();
    if (load === undefined) return;
    const { view, steps } = load;
    try {
      const { done, value } = view.isClosed ? steps.return() : steps.next();
      if (done !== true) return void (value === 'blocked' ? this.blocked : this.running).push(load);
    } catch (error) {
      this.views.fail(view, error);
    }
    view.isLoading = false;
    this.loaded(view);
  }

  private *load(view: View): Steps {
    const { shape, windows } = view;
    for (const backlinks of shape.backlinks) while (!backlinks.buildSome()) yield 'rest';
    if (!view.isIndexed) shape.index.add(view);
    view.isIndexed = true;
    windows?.open();
    const [found, order] = yield* this.search(view, windows?.size ?? MOST_SEARCHED);
    if (windows === undefined && found.length === MOST_SEARCHED) return yield* this.scan(view);
    if (windows !== undefined) {
      const width = shape.searchPlan.orderBy.length;
      const rows = found.map((_, at) => [null, ...order.slice(at * width, (at + 1) * width)]);
      for (const place of windows.close(rows)) this.views.adjust(view, place, undefined);
      this.views.unchecked.add(view);
    }
    yield* this.takeFound(view, found);
  }

  private *search({ shape, params }: View, limit: number): Steps<Found> {
    const { store, replication, leaderships } = this.node;
    const partitions = leaderships.all.map(({ partition }) => partition);
    const gate = new CopyGate(store, replication.holder, shape.search, this.waiter);
    const write = yield* shape.search.run(partitions, [...params, limit], gate);
    const out = new ByteWriter();
    write(out);
    return recordReader<Found>(shape.searchPlan.fields)(out.bytes, 0, out.length);
  }

  private *takeFound(view: View, found: Found[0]): Steps {
    const { table } = view.shape.valid;
    const { partitionCount, tables } = this.node.store;
    const partitionPositions = table.partitionBy.map((_, at) => table.key.length + at);
    for (let at = 0; at < found.length; at++) {
      const { cells } = found[at];
      const segment = tables[table.index].segments[partitionOf(cells, partitionPositions, partitionCount)]!;
      while (!this.take(view, segment, segment.find(cells, segment.keyPositions))) yield 'blocked';
      if ((at + 1) % ROWS_PER_STEP === 0) yield 'rest';
    }
  }

  private *scan(view: View): Steps {
    const { segments } = this.node.store.tables[view.shape.valid.table.index];
    let done = 0;
    for (const { partition } of this.node.leaderships.all) {
      const segment = segments[partition];
      if (segment === undefined) continue;
      for (let slot = 1; slot < segment.end; slot++) {
        while (!this.take(view, segment, slot)) yield 'blocked';
        if (++done % ROWS_PER_STEP === 0) yield 'rest';
      }
    }
  }

  /** Returns false if it must wait for a copy. */
  private take(view: View, segment: Segment, slot: number): boolean {
    if (segment.live.values[slot] !== 1) return true;
    const { shape } = view;
    const { partition } = segment;
    const mayLackCopies = this.node.replication.holder.copyDoubts > 0;
    if (mayLackCopies && this.tracker.latestFrom(shape.root, segment, partition, slot, this.waiter) === BLOCKED) {
      return false;
    }
    const place = placeOf(partition, slot, this.node.store.partitionCount);
    this.views.adjust(view, place, shape.evaluate(view, segment, slot));
    return true;
  }
}
