import type { ReferenceModel } from '../schema/model.ts';
import type { Rows } from '../storage/rows.ts';
import type { Store } from '../storage/store.ts';
import { BATCH_ROWS, keepMasked, markSlots, selectRange } from './batch.ts';
import type { Context, Memo } from './context.ts';
import { type Answers, Join } from './join.ts';
import type { SieveLoop } from './source/filters.ts';

const SCRATCH = new Uint8Array(BATCH_ROWS);

/** Narrows the batch to the rows that pass them all, and returns how many those are. */
export function sift(sieves: readonly Sieve[], rows: Rows, context: Context, selected: number): number {
  let count = selected;
  for (let at = 0; at < sieves.length && count > 0; at++) count = sieves[at].sift(rows, context, count);
  return count;
}

/** One of the filters that a row has to pass. */
export class Sieve {
  private readonly compile: () => SieveLoop;
  /** If the filter is on a referenced row. */
  readonly join: FilterJoin | undefined;
  private loop: SieveLoop | undefined = undefined;

  constructor(compile: () => SieveLoop, join: FilterJoin | undefined) {
    this.compile = compile;
    this.join = join;
  }

  sift(rows: Rows, context: Context, count: number): number {
    const answers = this.join?.answersFor(rows, context, count);
    if (answers === undefined) return (this.loop ??= this.compile())(rows, context, count);
    context.work += count;
    return keepMasked(count, this.join!.linksOf(rows), answers.memo, answers.base);
  }
}

/** Answers 1 for a row that passes its sieves. */
export class FilterJoin extends Join {
  private readonly sieves: readonly Sieve[];

  constructor(store: Store, reference: ReferenceModel, place: number, sieves: readonly Sieve[]) {
    super(store, reference, place, sieves.length === 1 ? sieves[0].join : undefined);
    this.sieves = sieves;
  }

  protected ask(parents: Rows, context: Context, from: number, to: number, { memo, base }: Answers): Memo {
    const count = sift(this.sieves, parents, context, selectRange(Math.max(from, 1), to));
    memo.fill(0, from - base, to - base);
    markSlots(count, memo, base);
    return memo;
  }

  protected get scratch(): Memo {
    return SCRATCH;
  }
}
