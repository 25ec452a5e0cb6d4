import type { CallOptions } from './cluster-link.ts';
import type { SqlCall } from './sql.ts';

/** Where a grid's reads go, outside transactions. */
export type ReadsFrom = 'serving' | 'analytics';

export const READING_CALLS = [
  'get',
  'getMany',
  'getBy',
  'find',
  'page',
  'scan',
  'count',
  'aggregate',
  'history',
  'explain',
] as const;

type ReadingCall = (typeof READING_CALLS)[number];

/** Tables and SQL that only read. */
export interface AnalyticsReads<Tables> {
  readonly tables: { readonly [N in keyof Tables]: Pick<Tables[N], ReadingCall & keyof Tables[N]> };
  readonly sql: SqlCall;
}

export interface AnalyticsMoment {
  /** On the cluster's clock, in microseconds. */
  readonly stamp: number;
  readonly time: Date;
}

export interface AnalyticsLag extends AnalyticsMoment {
  /** How far that is behind the serving nodes' clocks. */
  readonly lagMs: number;
}

/** The cluster as its analytics nodes have it. Calls fail with UNAVAILABLE while there is none. */
export interface Analytics<Tables> extends AnalyticsReads<Tables> {
  /** What the latest read to be answered there showed: every write up to this moment, and none after. */
  readonly lastRead: AnalyticsMoment | undefined;
  /** Runs `work` so that all its reads show one moment. It may run again, so it should have no other effects. */
  snapshot<Result>(
    work: (snapshot: AnalyticsReads<Tables>) => Result | PromiseLike<Result>,
    options?: CallOptions,
  ): Promise<Result>;
  /** The moment that every analytics node has reached. */
  lag(options?: CallOptions): Promise<AnalyticsLag>;
  /** Once this resolves, this grid's analytics reads show every write that was acknowledged before the call. */
  catchUp(options?: CallOptions): Promise<AnalyticsMoment>;
}
