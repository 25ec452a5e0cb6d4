import { type Context, SLICE_WORK } from './context.ts';
import { rest, type Steps } from './sink.ts';

export type Compare<T> = (left: T, right: T) => number;

const COMPARISON_WORK = 40;
const RUN_LENGTH = 1024;

/** `lead` never orders two items wrongly, though it may tie. */
export interface Ranked {
  readonly lead: number;
}

/** The least `limit` of the items that it is given. */
export class Least<T extends Ranked> {
  /** In the order of arrival until it is full and asked for `worst`; from then on a heap, greatest first. */
  readonly items: T[] = [];
  private readonly limit: number;
  private readonly compare: Compare<T>;
  /** Of the heap's items, side by side, so that sifting seldom has to visit one. */
  private leads: number[] = [];

  constructor(limit: number, compare: Compare<T>) {
    this.limit = limit;
    this.compare = compare;
  }

  /** What a new item has to beat and replace; undefined while there is room to push it on `items`. */
  worst(): T | undefined {
    const { items } = this;
    if (items.length < this.limit) return undefined;
    if (this.leads.length === 0) {
      this.leads = items.map(({ lead }) => lead);
      for (let at = (items.length >>> 1) - 1; at >= 0; at--) this.siftDown(at, items[at]);
    }
    return items[0];
  }

  replaceWorst(item: T): void {
    this.siftDown(0, item);
  }

  private siftDown(start: number, item: T): void {
    const { items, leads } = this;
    let at = start;
    for (let child = 2 * at + 1; child < items.length; child = 2 * at + 1) {
      if (child + 1 < items.length && this.exceeds(child + 1, leads[child], items[child])) child++;
      if (!this.exceeds(child, item.lead, item)) break;
      items[at] = items[child];
      leads[at] = leads[child];
      at = child;
    }
    items[at] = item;
    leads[at] = item.lead;
  }

  private exceeds(at: number, lead: number, item: T): boolean {
    return this.leads[at] === lead ? this.compare(this.items[at], item) > 0 : this.leads[at] > lead;
  }
}

/** A merge sort that rests. It may reorder `items`. */
export function* sortResting<T>(items: T[], compare: Compare<T>, context: Context): Steps<T[]> {
  if (items.length <= RUN_LENGTH) {
    if (context.work >= SLICE_WORK) yield* rest(context);
    context.work += items.length * Math.log2(RUN_LENGTH) * COMPARISON_WORK;
    items.sort(compare);
    return items;
  }
  const left = yield* sortResting(items.slice(0, items.length >>> 1), compare, context);
  const right = yield* sortResting(items.slice(items.length >>> 1), compare, context);
  for (let to = 0, nextLeft = 0, nextRight = 0; to < items.length; to++) {
    const takesLeft =
      nextRight === right.length || (nextLeft < left.length && compare(left[nextLeft], right[nextRight]) <= 0);
    items[to] = takesLeft ? left[nextLeft++] : right[nextRight++];
    context.work += COMPARISON_WORK;
    if (context.work >= SLICE_WORK) yield* rest(context);
  }
  return items;
}
