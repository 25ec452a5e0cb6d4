import { GridError } from '../base/errors.ts';
import { LIMITS } from '../base/limits.ts';

/** Work is counted in rough nanoseconds. A run rests after this much. */
export const SLICE_WORK = 1_000_000;
/** Only children of children of children, many levels deep, come to this much between two chances to rest. */
const MOST_WORK = 2000 * SLICE_WORK;

export type Memo = Uint8Array | Int32Array;

/** What generated code is given besides rows. Each run has its own, so runs of one plan can overlap. */
export class Context {
  /** The parameters, checked and in the form that their uses need. */
  readonly values: readonly unknown[];
  /** By the place of a `Join`: its answer for each copy, if the run has worked that out. */
  memos: (Memo | undefined)[] = [];
  /** For each group key, what gives its values their codes. */
  dictionaries: readonly { readonly end: number }[] = [];
  /** A `Rewind` keeps the copies as they were at the run's viewpoint. */
  isRewound: boolean = false;
  /** Since the last pause. */
  work: number = 0;
  /** The length that the output may reach. */
  ceiling: number = 0;

  constructor(values: readonly unknown[]) {
    this.values = values;
  }

  spend(work: number): void {
    this.work += work;
    if (this.work > MOST_WORK) throw new GridError('LIMIT_EXCEEDED', 'the query visits too many children of one row');
  }
}

export function refuseLargeResult(): never {
  const limit = `${LIMITS.resultBytes / 2 ** 20} MiB`;
  throw new GridError('LIMIT_EXCEEDED', `one node's part of the result is over ${limit}; read it in parts with scan`);
}
