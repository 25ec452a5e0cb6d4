import type { Cells } from '../../schema/cell.ts';
import type { Edit, MUTATE, Mutation, WriteResult } from '../../wire/requests.ts';
import type { DeleteManyOptions, WriteOptions } from '../api.ts';
import type { Budget, WriteFilter } from '../cluster-link.ts';
import type { Generated } from './generated.ts';
import type { Batches, Level } from './nesting.ts';
import type { RowEncoder, UserRow } from './row-encoder.ts';

interface Terms {
  readonly budget: Budget;
  /** As `scopedKey` gives it. */
  readonly idempotencyKey: string | undefined;
  /** The write's `if`. */
  readonly filter: WriteFilter | undefined;
}

/** A write that names its rows. */
export interface Write extends Terms {
  readonly mutation: Mutation;
}

/** A write to one row, whose edits are not known yet. */
export interface Keyed extends Terms {
  readonly key: Cells;
}

/** An update or delete of every row that passes a filter. */
export type WhereMutation = Extract<Mutation, readonly [typeof MUTATE.update | typeof MUTATE.delete, ...unknown[]]>;

/** Runs a recipe. */
export type Revision = (row: UserRow) => readonly Edit[];

/** How `insertMany` and `putMany` differ. */
export interface LoadKind {
  readonly method: 'insertMany' | 'putMany';
  readonly level: Level;
  readonly encode: RowEncoder;
  mutation(rows: Batches): Mutation;
}

export type RowSource = Iterable<unknown> | AsyncIterable<unknown>;

/** Where one table's writes go once they have been checked: to the nodes, or into a transaction. */
export interface Channel {
  budget(options: WriteOptions | undefined): Budget;
  write<T>(write: Write, finish: (result: WriteResult) => T): Promise<T>;
  revise(write: Keyed, revision: Revision): Promise<WriteResult>;
  load(kind: LoadKind, rows: RowSource, generated: Generated, options: WriteOptions | undefined): Promise<number>;
  writeWhere(mutation: WhereMutation, options: DeleteManyOptions<unknown>): Promise<number>;
}
