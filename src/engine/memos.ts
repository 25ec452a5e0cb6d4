import { tableAt } from '../plan/expression-type.ts';
import type { TableModel } from '../schema/model.ts';
import type { Rows } from '../storage/rows.ts';
import type { Store } from '../storage/store.ts';
import { type Context, type Memo, SLICE_WORK } from './context.ts';
import type { Reach } from './contract.ts';
import type { Groups } from './groups.ts';
import { BATCH_ROWS } from './selection.ts';
import { rest, type Steps } from './sink.ts';
import { soleColumn } from './source/groups.ts';
import { compileKernels, type Kernels } from './source/kernels.ts';
import type { MemoSite } from './source/memo-sites.ts';
import type { ValidPlan } from './validate.ts';

const MOST_VARIANTS = 16;
/** Fewer facts than this are done before memos would be. */
const LEAST_FACTS = 512;
const BYTE_CODES = 256;

/** A plan's kernels, compiled once for each set of dimensions that runs have kept memos of. */
export class KernelVariants {
  readonly store: Store;
  readonly valid: ValidPlan;
  /** The copies that a memo could depend on. */
  readonly copies: readonly Rows[];
  readonly plain: Kernels;
  private readonly variants: Map<string, Kernels> = new Map();

  constructor(store: Store, valid: ValidPlan) {
    this.store = store;
    this.valid = valid;
    // The gate fetches parents for a dimension's own rows as they are read, which would spoil any memo.
    const reached = valid.table.kind === 'fact' ? new Set(dimensionsIn(valid.reach)) : [];
    this.copies = Array.from(reached, ({ index }) => store.tables[index].copies);
    this.plain = compileKernels(store, valid, new Set());
  }

  /** The kernels that use memos for every dimension with at most this many copies. */
  memoizing(mostCopies: number): Kernels {
    const tables = this.copies.filter(({ end }) => end <= mostCopies).map(({ table }) => table);
    if (tables.length === 0) return this.plain;
    const name = tables.map(({ index }) => index).join();
    if (!this.variants.has(name)) {
      if (this.variants.size === MOST_VARIANTS) this.variants.clear();
      this.variants.set(name, compileKernels(this.store, this.valid, new Set(tables)));
    }
    return this.variants.get(name)!;
  }
}

/** One run's memos, and the kernels that go with them. */
export class Memos {
  private readonly variants: KernelVariants;
  private readonly context: Context;
  private readonly groups: Groups | undefined;
  private current: Kernels;
  private isPrepared: boolean = false;
  private filledAt: number = 0;

  constructor(variants: KernelVariants, context: Context, groups: Groups | undefined) {
    this.variants = variants;
    this.context = context;
    this.groups = groups;
    this.current = variants.plain;
  }

  /** Fills memos for the dimensions that have fewer copies than there are facts to read. Only the first call counts. */
  *prepare(facts: number): Steps {
    if (this.isPrepared || facts < LEAST_FACTS) return;
    this.isPrepared = true;
    const filling = this.fill(Math.min(facts, this.groups?.mostGroups ?? Infinity));
    while (filling.next().done !== true) {
      if (this.context.work >= SLICE_WORK) yield* rest(this.context);
      if (this.isStale()) return;
    }
  }

  /** Kernels that are right for the copies as they are now. After a change, only small dimensions are worth memos. */
  get kernels(): Kernels {
    if (this.isStale()) Array.from(this.fill(SLICE_WORK / 10 / this.variants.valid.rowWork));
    return this.current;
  }

  /** For each copy, 1 if it passes this filter; undefined if there is no such memo. */
  maskOf(filter: object): Memo | undefined {
    const at = this.kernels.sites.findIndex(({ of }) => of === filter);
    return at < 0 ? undefined : this.context.memos[at];
  }

  private isStale(): boolean {
    return this.current.sites.length > 0 && this.changes() !== this.filledAt;
  }

  private changes(): number {
    let changes = 0;
    for (const copies of this.variants.copies) changes += copies.changes;
    return changes;
  }

  private *fill(mostCopies: number): Generator<void, void, void> {
    const { context, variants, groups } = this;
    const kernels = variants.memoizing(mostCopies);
    const memos: Memo[] = [];
    this.current = kernels.sites.length > 0 ? kernels : variants.plain;
    this.filledAt = this.changes();
    context.memos = memos;
    for (const [at, site] of kernels.sites.entries()) {
      const { copies } = variants.store.tables[site.table.index];
      const memo = this.fitsBytes(site) ? new Uint8Array(copies.end) : new Int32Array(copies.end);
      memos.push(memo);
      for (let from = 1; from < memo.length; from += BATCH_ROWS) {
        const to = Math.min(from + BATCH_ROWS, memo.length);
        kernels.fills[at](copies, context, memo, from, to, groups);
        context.work += (to - from) * variants.valid.rowWork;
        yield;
      }
    }
  }

  /** A key has no more values than the table that it is read from has copies. */
  private fitsBytes({ of }: MemoSite): boolean {
    const { store, valid } = this.variants;
    if (typeof of !== 'number' || valid.plan.kind !== 'groups') return true;
    const source = tableAt(valid.table, soleColumn(valid.plan.groupBy[of])!.path);
    return this.groups!.keys[of].end + store.tables[source.index].copies.end <= BYTE_CODES;
  }
}

function dimensionsIn({ parents, children }: Reach): TableModel[] {
  const here = parents.map(({ reference }) => reference.to).filter(({ kind }) => kind === 'dimension');
  return [...here, ...[...parents, ...children].flatMap(({ next }) => dimensionsIn(next))];
}
