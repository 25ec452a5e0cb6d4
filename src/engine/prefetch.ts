import type { Field } from '../plan/plan.ts';
import type { ReferenceModel, TableModel } from '../schema/model.ts';
import { type ArenaColumn, OFFSET_MASK, PAGE_BITS } from '../storage/arena-column.ts';
import { livesInArena } from '../storage/column.ts';
import type { NumberColumn } from '../storage/number-column.ts';
import type { Segment } from '../storage/segment.ts';
import type { Store } from '../storage/store.ts';
import type { RecordCache } from './record-cache.ts';

// Writing a joined row waits for one cache miss after another, since each tells where the next is. Reading the same
// places for many rows at once, a column at a time, lets the processor overlap them. Nothing depends on the values.

/** More rows than this would push the first out of the cache again. */
const MOST_ROWS = 64;
const MOST_SIBLINGS = 8;

/** The reads go somewhere, or the compiler would drop them. */
const sink = new Int32Array(1);
const found = new Uint32Array(MOST_ROWS * MOST_SIBLINGS);

/** Rows of one table that a plan is about to write, and what it will reach from them. */
export class Prefetch {
  private readonly store: Store;
  /** Set if each row stands for itself and its next siblings, which lie beside it as a rule. */
  private readonly parent: ReferenceModel | undefined;
  private readonly numbers: number[] = [];
  private readonly texts: number[] = [];
  private readonly copies: (readonly [ReferenceModel, RecordCache])[] = [];
  private readonly facts: (readonly [ReferenceModel, Prefetch])[] = [];
  private readonly segments: Segment[] = [];
  private readonly slots: Int32Array = new Int32Array(MOST_ROWS);

  constructor(
    store: Store,
    table: TableModel,
    fields: readonly Field[],
    caches: ReadonlyMap<Field, RecordCache>,
    parent?: ReferenceModel,
  ) {
    this.store = store;
    this.parent = parent;
    for (const field of fields) {
      if (field.kind === 'column') {
        (livesInArena(table.columns[field.column].type) ? this.texts : this.numbers).push(field.column);
      } else if (field.kind === 'children') {
        const reference = table.referrers[field.referrer];
        this.facts.push([reference, new Prefetch(store, reference.from, field.fields, caches, reference)]);
      } else if (field.kind === 'reference') {
        const reference = table.references[field.reference];
        if (caches.has(field)) this.copies.push([reference, caches.get(field)!]);
        else this.facts.push([reference, new Prefetch(store, reference.to, field.fields, caches)]);
      }
    }
  }

  /** The row must be in a linked partition, and `run` must follow before anything changes. */
  add(segment: Segment, slot: number): void {
    if (slot !== 0 && this.segments.length < MOST_ROWS) this.slots[this.segments.push(segment) - 1] = slot;
  }

  run(): void {
    const { segments, slots } = this;
    if (segments.length > 1) {
      for (const column of this.numbers) touchNumbers(segments, slots, column);
      for (const column of this.texts) touchTexts(segments, slots, column);
      for (const [reference, cache] of this.copies) this.touchCopies(reference, cache);
      for (const [reference, next] of this.facts) this.touchFacts(reference, next);
    }
    segments.length = 0;
  }

  private touchCopies({ index }: ReferenceModel, cache: RecordCache): void {
    const { segments, slots, parent } = this;
    let count = segments.length;
    let sum = 0;
    for (let at = 0; at < segments.length; at++) found[at] = segments[at].links[index].values[slots[at]];
    if (parent !== undefined) {
      for (let at = 0; at < segments.length; at++) sum |= segments[at].siblings[parent.index]!.next.values[slots[at]];
      for (let at = 0; at < segments.length; at++) {
        const links = segments[at].links[index].values;
        const next = segments[at].siblings[parent.index]!.next.values;
        for (let slot = next[slots[at]], seen = 1; slot !== 0 && seen < MOST_SIBLINGS; slot = next[slot], seen++) {
          found[count++] = links[slot];
        }
      }
    }
    sink[0] = sum | cache.touch(found, count);
  }

  private touchFacts({ index, referrerIndex, from, to }: ReferenceModel, next: Prefetch): void {
    const { segments, slots } = this;
    const toChildren = next.parent !== undefined;
    const targets = this.store.tables[(toChildren ? from : to).index].segments;
    for (let at = 0; at < segments.length; at++) {
      found[at] = (toChildren ? segments[at].firstChild[referrerIndex] : segments[at].links[index]).values[slots[at]];
    }
    for (let at = 0; at < segments.length; at++) next.add(targets[segments[at].partition]!, found[at]);
    next.run();
  }
}

/** For the first few of some rows, given as pairs of a partition and a slot, whether they are there, and these columns. */
export function touchPlaces(
  segments: readonly (Segment | undefined)[],
  places: readonly number[],
  columns: Iterable<number> = [],
): void {
  const end = Math.min(places.length, 2 * MOST_ROWS);
  let sum = 0;
  for (let at = 0; at < end; at += 2) sum |= segments[places[at]]!.live.values[places[at + 1]];
  for (const column of end > 2 ? columns : []) {
    for (let at = 0; at < end; at += 2) {
      const stored = segments[places[at]]!.columns[column];
      sum |= Number(((stored as NumberColumn).values ?? (stored as ArenaColumn).addresses)[places[at + 1]]);
    }
  }
  sink[0] = sum;
}

function touchNumbers(segments: readonly Segment[], slots: Int32Array, column: number): void {
  let sum = 0;
  for (let at = 0; at < segments.length; at++)
    sum |= Number((segments[at].columns[column] as NumberColumn).values[slots[at]]);
  sink[0] = sum;
}

function touchTexts(segments: readonly Segment[], slots: Int32Array, column: number): void {
  let sum = 0;
  for (let at = 0; at < segments.length; at++)
    found[at] = (segments[at].columns[column] as ArenaColumn).addresses[slots[at]];
  for (let at = 0; at < segments.length; at++) {
    sum |= (segments[at].columns[column] as ArenaColumn).pages[found[at] >>> PAGE_BITS][found[at] & OFFSET_MASK];
  }
  sink[0] = sum;
}
