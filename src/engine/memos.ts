import type { Filter } from '../plan/plan.ts';
import type { ReferenceModel } from '../schema/model.ts';
import type { Rows } from '../storage/rows.ts';
import { grown } from '../storage/vector.ts';
import { type Context, type Memo, SLICE_WORK } from './context.ts';
import type { Reach } from './contract.ts';
import type { Kernels } from './kernels.ts';
import { rest, type Steps } from './sink.ts';

/** Fewer facts than this are done before memos would be. */
export const LEAST_FACTS = 512;
/** In all of a run's memos together. */
const MOST_ANSWERS = 64 * 1024 * 1024;

/** Keeps, for one run, the answers of its plan's joins for every copy, until a copy changes. */
export class Memos {
  private readonly kernels: Kernels;
  private readonly context: Context;
  private readonly mostCopies: number;
  /** The copies that the answers may depend on; undefined until they are prepared. */
  private sources: readonly Rows[] | undefined = undefined;
  private preparedAt: number = 0;

  constructor(kernels: Kernels, context: Context, mostCopies: number) {
    this.kernels = kernels;
    this.context = context;
    this.mostCopies = Math.min(mostCopies, MOST_ANSWERS / kernels.joins.length);
  }

  get arePrepared(): boolean {
    return this.sources !== undefined;
  }

  /** Fills memos for the dimensions that have fewer copies than there are facts to read. It does so only once. */
  *prepare(facts: number): Steps {
    const { context } = this;
    const { store, valid, joins, batchRows } = this.kernels;
    if (this.arePrepared || facts < LEAST_FACTS) return;
    this.sources = Array.from(new Set(referencesIn(valid.reach)), ({ to }) => store.tables[to.index].copies);
    this.preparedAt = this.changes();
    for (const join of joins) {
      const { table, copies } = store.tables[join.reference.to.index];
      if (table.kind !== 'dimension' || copies.end > Math.min(facts, this.mostCopies)) continue;
      let memo: Memo = new Uint8Array(copies.end);
      for (let from = 0; from < memo.length; from += batchRows) {
        memo = join.fill(copies, context, from, Math.min(from + batchRows, memo.length), { memo, base: 0 });
        if (context.work >= SLICE_WORK) yield* rest(context);
        if (this.changes() !== this.preparedAt) return;
        this.dropIfStale();
      }
      context.memos[join.place] = memo;
    }
  }

  /** Call before each use of the memos. */
  dropIfStale(): void {
    const { context } = this;
    if (context.memos.length === 0) return;
    if (this.changes() !== this.preparedAt) context.memos = [];
    else if (context.isRewound) this.coverNewCopies();
  }

  /** For each copy, 1 if it passes this filter; undefined if there is no such memo. */
  maskOf(reference: ReferenceModel, through: Filter): Memo | undefined {
    const join = this.kernels.filterJoin(reference, through);
    this.dropIfStale();
    return join === undefined ? undefined : this.context.memos[join.place];
  }

  /** No row of the viewpoint reaches those, but a newer row that is asked along with its neighbours may. */
  private coverNewCopies(): void {
    const { memos } = this.context;
    const { joins, store } = this.kernels;
    for (const { place, reference } of joins) {
      const { end } = store.tables[reference.to.index].copies;
      const memo = memos[place];
      if (memo !== undefined && memo.length < end) memos[place] = grown(memo, end + (end >>> 3));
    }
  }

  private changes(): number {
    if (this.context.isRewound) return -1;
    let changes = 0;
    for (const copies of this.sources!) changes += copies.changes;
    return changes;
  }
}

function referencesIn({ parents, children }: Reach): ReferenceModel[] {
  const further = [...parents, ...children].flatMap(({ next }) => referencesIn(next));
  return [...parents.map(({ reference }) => reference), ...further];
}
