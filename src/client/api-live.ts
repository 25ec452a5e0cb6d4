import type { Tables } from '../schema/define.ts';
import type { KeyOf, RowOf, UntypedRow } from '../schema/rows.ts';
import type { CallOptions } from './cluster-link.ts';

export interface WatchOptions extends CallOptions {
  /** A live query is of the present. */
  readonly asOf?: never;
  /** Told if the subscription fails, or its listener throws. Without it, such an error is an unhandled rejection. */
  readonly onError?: (error: Error) => void;
}

export type LiveChange<Row, Key> =
  | { readonly type: 'add'; readonly key: Key; readonly row: Row; readonly previous: undefined }
  | { readonly type: 'update'; readonly key: Key; readonly row: Row; readonly previous: Row }
  | { readonly type: 'remove'; readonly key: Key; readonly row: undefined; readonly previous: Row };

/** The first call adds every row. A call has no changes if only the order of the rows has changed. */
export type LiveListener<Row, Key> = (rows: readonly Row[], changes: readonly LiveChange<Row, Key>[]) => void;

/** While `resyncing`, `current` is still a true result, but may be some way behind. */
export type LiveState = 'loading' | 'live' | 'resyncing' | 'failed' | 'closed';

/** A subscription. Its functions need no `this`. */
export interface Live<Row> {
  /** Resolves once `current` has the first result. `timeoutMs` is the deadline for that alone. */
  readonly ready: Promise<void>;
  /** Frozen. It, its rows and their parts stay the same objects for as long as they do not change. */
  readonly current: readonly Row[];
  readonly state: LiveState;
  /** Why it has `failed`. */
  readonly error: Error | undefined;
  /** With `getSnapshot`, the pair that React's `useSyncExternalStore` takes. It also tells of changes of `state`. */
  readonly subscribe: (listener: () => void) => () => void;
  readonly getSnapshot: () => readonly Row[];
  /** Adds a listener like the option's, and returns what removes it. */
  readonly onError: (listener: (error: Error) => void) => () => void;
  readonly close: () => Promise<void>;
  [Symbol.asyncDispose](): Promise<void>;
}

export interface ChangesOptions<Name> extends CallOptions {
  /** All by default. */
  readonly tables?: readonly Name[];
  /** The cursor of an earlier feed or change. Without it the feed starts now. */
  readonly after?: string | null | undefined;
}

/** `cursor` resumes a feed just after this change. */
export type RowChange<Name, Row, Key> = { readonly table: Name; readonly key: Key; readonly cursor: string } & (
  { readonly type: 'put'; readonly row: Row } | { readonly type: 'delete'; readonly row: undefined }
);

export type ChangeOf<N extends keyof T, T extends Tables> = string extends keyof T
  ? RowChange<string, UntypedRow, unknown>
  : N extends unknown
    ? RowChange<N, RowOf<N, T>, KeyOf<N, T>>
    : never;

export interface ChangeFeed<Change> extends AsyncIterableIterator<Change> {
  /** Resolves once the feed has its place: it will give every change that is committed from then on. */
  readonly ready: Promise<void>;
  /** Resumes after all that the feed has given so far. Undefined until it is ready. */
  readonly cursor: string | undefined;
  /** Ends the iteration, also one that is waiting. */
  close(): Promise<void>;
  [Symbol.asyncDispose](): Promise<void>;
}
