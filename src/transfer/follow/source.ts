import { GridError } from '../../base/errors.ts';
import type { Cell, Cells } from '../../schema/cell.ts';
import type { TableModel } from '../../schema/model.ts';

/** A row in the grid's column order. A cell that the source did not send is undefined. */
export type SentRow = readonly (Cell | undefined)[];

/** An insert has no `before`, a delete no `after`, and a truncation neither. `before` has at least the key. */
export interface Change {
  readonly table: TableModel;
  readonly before: SentRow | undefined;
  readonly after: SentRow | undefined;
}

/** One or more whole transactions, in the order in which they committed, or a stretch of the log that has none. */
export interface Batch {
  readonly changes: readonly Change[];
  /** The place in the source's log just after the last of them. */
  readonly position: number;
}

export interface Snapshot {
  readonly position: number;
  rows(table: TableModel): AsyncIterable<Cells[]>;
  close(): Promise<unknown>;
}

export interface Stream {
  /** The transactions that have come, one a batch. Call it again only once they are stored: the source may then forget them. */
  next(): Promise<readonly Batch[]>;
}

/** A database that can be copied and then followed. */
export interface Source<Details = unknown> {
  /** What the cluster is to remember of it. A snapshot may add to that. */
  readonly details: Details;
  /** From now on the source keeps its log from the snapshot's position. */
  snapshot(): Promise<Snapshot>;
  /** Throws a `Gap` if the log no longer reaches back so far. */
  streamAfter(position: number): Promise<Stream>;
}

/** The grid's rows cannot be brought up to date by changes, so only a new copy helps. */
export class Gap extends GridError {
  readonly reason: string;

  constructor(reason: string, options?: ErrorOptions) {
    super('PRECONDITION_FAILED', `${reason}. To empty the followed tables and copy them again, use --recopy`, options);
    this.reason = reason;
  }
}

/** Nothing is amiss here that a person should look into, so the follower copies again unasked. */
export class TooLarge extends Gap {
  constructor(limit: string, options?: ErrorOptions) {
    super(`a transaction at the source is too large to apply at once (${limit})`, options);
  }
}
