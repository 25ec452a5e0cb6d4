import type { Cells } from '../schema/cell.ts';

/** Rows of one table at one home. A message from another term than the present one is discarded. */
export interface About {
  readonly partition: number;
  readonly term: number;
  readonly table: number;
}

/** `slots` are the holder's own, which the grant repeats to spare it a search. */
export interface Acquire extends About {
  readonly type: 'acquire';
  readonly isGuard: boolean;
  readonly slots: number[];
  readonly keys: Cells[];
}

/** A row is null if it is missing. A guard gets no cells. */
export interface Grant extends About {
  readonly type: 'grant';
  readonly isGuard: boolean;
  readonly slots: readonly number[];
  readonly rows: readonly (Cells | null)[];
  readonly stamps: readonly number[];
}

export interface Release extends About {
  readonly type: 'release';
  readonly keys: Cells[];
}

/** These rows are about to change. */
export interface Invalidate extends About {
  readonly type: 'invalidate';
  readonly round: number;
  readonly keys: readonly Cells[];
}

/** These rows are about to be deleted, unless someone refers to them. */
export interface Doom extends About {
  readonly type: 'doom';
  readonly round: number;
  readonly keys: readonly Cells[];
  /** References that this transaction has prepared to remove do not count. */
  readonly transaction: string | null;
  /** For the home itself: a key for each reference to the table that the same write removes. */
  readonly excused: readonly Cells[];
}

/** `referenced` is the position of a doomed key that a row led by the sender refers to, or else one of these. */
export const UNREFERENCED = -1;
/** Whether one is referred to depends on a prepared transaction. */
export const CONTESTED = -2;

export interface Answer extends About {
  readonly type: 'answer';
  readonly round: number;
  readonly referenced: number;
}

/** Everything that the sender holds of partitions that have a new home. */
export interface Declare {
  readonly type: 'declare';
  readonly partitions: (readonly [partition: number, term: number, keysByTable: ReadonlyArray<readonly Cells[]>])[];
}

/** A home asks whether a member holds a copy for every reference of its facts; only a yes is sent back. */
export type ResolvedQuestion = { readonly type: 'isResolved'; readonly round: number };
export type ResolvedAnswer = { readonly type: 'resolved'; readonly epoch: number; readonly round: number };

export type ToHome = Acquire | Release | Answer | Declare | ResolvedAnswer;
export type ToHolder = Grant | Invalidate | Doom | ResolvedQuestion;
