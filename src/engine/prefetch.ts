import type { Field } from '../plan/plan.ts';
import type { ReferenceModel, TableModel } from '../schema/model.ts';
import { type ArenaColumn, OFFSET_MASK, PAGE_BITS } from '../storage/arena-column.ts';
import { livesInArena } from '../storage/column.ts';
import type { NumberColumn } from '../storage/number-column.ts';
import type { Segment } from '../storage/segment.ts';
import type { RecordCache } from './record-cache.ts';
import { Program } from './source/program.ts';

// Writing a joined row waits for one cache miss after another, since each tells where the next is. Reading the same
// places for many rows at once, a step at a time, lets the processor overlap them. Nothing depends on the values.

/** More rows than this would push the first out of the cache again. */
const MOST_ROWS = 64;
const MOST_SIBLINGS = 8;

/** The reads go somewhere, or the compiler would drop them. */
const sink = new Int32Array(1);
const found = new Uint32Array(MOST_ROWS * MOST_SIBLINGS);

type Touch = (rows: null, context: null, segments: readonly Segment[], slots: Int32Array) => number;

/** Rows of one table that a plan is about to write, and what it will reach from them. */
export class Prefetch {
  private readonly plan: Pick<Program, 'store' | 'parameters'>;
  private readonly table: TableModel;
  /** Set if each row stands for itself and its next siblings, which lie beside it as a rule. */
  private readonly parent: ReferenceModel | undefined;
  /** Source text for each array that has an entry to read for a row. */
  private readonly arrays: string[] = [];
  private readonly texts: number[] = [];
  private readonly copies: (readonly [ReferenceModel, RecordCache])[] = [];
  private readonly facts: (readonly [ReferenceModel, Prefetch])[] = [];
  private readonly segments: Segment[] = [];
  private readonly slots: Int32Array = new Int32Array(MOST_ROWS);
  private touch: Touch | undefined = undefined;

  constructor(
    { store, parameters }: Pick<Program, 'store' | 'parameters'>,
    table: TableModel,
    fields: readonly Field[],
    caches: ReadonlyMap<Field, RecordCache>,
    parent?: ReferenceModel,
  ) {
    this.plan = { store, parameters };
    this.table = table;
    this.parent = parent;
    if (parent !== undefined) this.arrays.push(`siblings[${parent.index}].next.values`);
    for (const field of fields) {
      if (field.kind === 'column') {
        const isText = livesInArena(table.columns[field.column].type);
        this.arrays.push(`columns[${field.column}].${isText ? 'addresses' : 'values'}`);
        if (isText) this.texts.push(field.column);
      } else if (field.kind === 'children') {
        const reference = table.referrers[field.referrer];
        this.arrays.push(`firstChild[${reference.referrerIndex}].values`);
        this.facts.push([reference, new Prefetch(this.plan, reference.from, field.fields, caches, reference)]);
      } else if (field.kind === 'reference') {
        const reference = table.references[field.reference];
        this.arrays.push(`links[${reference.index}].values`);
        if (caches.has(field)) this.copies.push([reference, caches.get(field)!]);
        else this.facts.push([reference, new Prefetch(this.plan, reference.to, field.fields, caches)]);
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
      sink[0] = (this.touch ??= this.compile())(null, null, segments, slots);
      for (const [reference, next] of this.facts) this.touchFacts(reference, next);
      for (const column of this.texts) touchTexts(segments, slots, column);
      for (const [reference, cache] of this.copies) this.touchCopies(reference, cache);
    }
    segments.length = 0;
  }

  /** Compiled, since one loop for arrays of every type would be too slow to have many reads under way. */
  private compile(): Touch {
    const program = new Program(this.plan.store, this.plan.parameters);
    const statements = `
      let sum = 0;
      for (let at = 0; at < segments.length; at++) {
        const segment = segments[at], slot = slots[at];
        ${this.arrays.map((array) => `sum += +(segment.${array}[slot] === 1);`).join('\n')}
      }
      return sum;`;
    return program.link(program.define('touch', this.table, 'segments, slots', () => statements)) as Touch;
  }

  private touchCopies({ index }: ReferenceModel, cache: RecordCache): void {
    const { segments, slots, parent } = this;
    let count = 0;
    for (let at = 0; at < segments.length; at++) {
      const links = segments[at].links[index].values;
      found[count++] = links[slots[at]];
      if (parent === undefined) continue;
      const next = segments[at].siblings[parent.index]!.next.values;
      for (let slot = next[slots[at]], seen = 1; slot !== 0 && seen < MOST_SIBLINGS; slot = next[slot], seen++)
        found[count++] = links[slot];
    }
    sink[0] = cache.touch(found, count);
  }

  private touchFacts({ index, referrerIndex, from, to }: ReferenceModel, next: Prefetch): void {
    const { segments, slots } = this;
    const toChildren = next.parent !== undefined;
    const targets = this.plan.store.tables[(toChildren ? from : to).index].segments;
    for (let at = 0; at < segments.length; at++) {
      const links = toChildren ? segments[at].firstChild[referrerIndex] : segments[at].links[index];
      next.add(targets[segments[at].partition]!, links.values[slots[at]]);
    }
    next.run();
  }
}

/** For the first few of some rows, given as pairs of a partition and a slot, whether they are there, and these columns. */
export function touchPlaces(
  segments: readonly (Segment | undefined)[],
  places: readonly number[],
  columns: Iterable<number>,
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

function touchTexts(segments: readonly Segment[], slots: Int32Array, column: number): void {
  let sum = 0;
  for (let at = 0; at < segments.length; at++) {
    const { addresses, pages } = segments[at].columns[column] as ArenaColumn;
    const address = addresses[slots[at]];
    sum |= pages[address >>> PAGE_BITS][address & OFFSET_MASK];
  }
  sink[0] = sum;
}
