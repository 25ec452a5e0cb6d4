import type { Tables } from '../schema/define.ts';
import type { ColumnsOf } from '../schema/rows.ts';
import type { CallOptions } from './cluster-link.ts';

export interface TransactionOptions extends CallOptions {
  /** A transaction that repeats an earlier one's key gets its result, which must be plain data, and does not run. */
  readonly idempotencyKey?: string;
  /** How often the callback may run before the transaction fails with CONFLICT. The default is 50. */
  readonly maxAttempts?: number;
}

export type UniquesOf<N extends keyof T, T extends Tables> = T[N]['types']['unique'];

/** A value of one column is given bare, one of several as an object. A null is refused. */
export type UniqueValueOf<N extends keyof T, T extends Tables, Name extends keyof UniquesOf<N, T>> = UniquesOf<
  N,
  T
>[Name] extends readonly [infer Only extends keyof ColumnsOf<N, T>]
  ? ColumnsOf<N, T>[Only]['types']['input']
  : { readonly [Column in UniquesOf<N, T>[Name][number]]: ColumnsOf<N, T>[Column]['types']['input'] };
