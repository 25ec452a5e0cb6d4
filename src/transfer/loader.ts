import { GridError, messageOf } from '../base/errors.ts';
import type { Grid, Transaction } from '../client/api.ts';
import { hasCode } from '../client/link/call-error.ts';
import { BulkError } from '../client/writes/bulk-error.ts';
import { tupleKey } from '../plan/tuple-key.ts';
import { KeyFailure } from '../wire/key-failure.ts';
import type { Batch } from './batches.ts';
import { fileError, type Place } from './file-error.ts';
import { keyNamer } from './row-order.ts';
import type { FileRow, TableFile } from './table-file.ts';

/** A batch can be as large as a cycle is. */
const TRANSACTION_TIMEOUT_MS = 60_000;

/** Stores batches in a grid and keeps count of what it stored. */
export class Loader {
  /** Rows by table. */
  readonly stored: Map<string, number> = new Map();
  private readonly grid: Grid;
  private readonly write: 'insertMany' | 'putMany';
  private inDoubt: number = 0;

  constructor(grid: Grid, replace: boolean) {
    this.grid = grid;
    this.write = replace ? 'putMany' : 'insertMany';
  }

  async load(files: readonly TableFile[], batches: AsyncIterable<Batch>): Promise<void> {
    for (const { table } of files) this.stored.set(table.name, 0);
    let writing = Promise.resolve();
    try {
      for await (const batch of batches) {
        await writing;
        // The next batch is read meanwhile; a failure is met at the next await.
        writing = batch.size > 1 ? this.storeTogether(batch) : this.storeAlone(batch);
        writing.catch(() => {});
      }
    } finally {
      await writing;
    }
  }

  /** For after a failure. */
  describeStored(): string {
    const counts = [...this.stored].filter(([, rows]) => rows > 0).map(([table, rows]) => `${table} ${rows}`);
    if (counts.length === 0 && this.inDoubt === 0) return 'Nothing was stored.';
    return [
      `Rows stored: ${counts.join(', ') || 'none for certain'}`,
      ...(this.inDoubt > 0 ? [`${this.inDoubt} more may have been`] : []),
      'to finish, import again with --replace.',
    ].join('; ');
  }

  private async storeAlone(batch: Batch): Promise<void> {
    for (const [file, rows] of batch) {
      try {
        this.count(file, await this.send(this.grid, file, rows));
      } catch (error) {
        if (error instanceof BulkError) {
          this.count(file, error.stored);
          this.inDoubt = error.inDoubt.length;
        }
        throw placedInBulk(file, rows, error);
      }
    }
  }

  /** Rows of several tables may refer to each other, and foreign keys are judged when a transaction ends. */
  private async storeTogether(batch: Batch): Promise<void> {
    const storeAll = async (tx: Transaction): Promise<void> => {
      for (const [file, rows] of batch) {
        await this.send(tx, file, rows).catch((error: unknown) => Promise.reject(placedInBulk(file, rows, error)));
      }
    };
    try {
      await this.grid.transaction(storeAll, { timeoutMs: TRANSACTION_TIMEOUT_MS });
    } catch (error) {
      if (error instanceof KeyFailure) throw placedByKey(batch, error);
      if (hasCode(error, 'OUTCOME_UNKNOWN')) for (const rows of batch.values()) this.inDoubt += rows.length;
      throw error;
    }
    for (const [file, rows] of batch) this.count(file, rows.length);
  }

  private send(
    { tables }: Pick<Transaction, 'tables'>,
    { table }: TableFile,
    rows: readonly FileRow[],
  ): Promise<number> {
    return tables[table.name][this.write](rows.map(({ values }) => values));
  }

  private count({ table }: TableFile, rows: number): void {
    this.stored.set(table.name, this.stored.get(table.name)! + rows);
  }
}

function placedInBulk({ path }: TableFile, rows: readonly FileRow[], error: unknown): unknown {
  if (!(error instanceof BulkError)) return placed({ path }, error);
  return placed({ path, line: error.row === undefined ? undefined : rows[error.row].line }, error.cause);
}

function placedByKey(batch: Batch, failure: KeyFailure): unknown {
  const key = tupleKey(failure.key, 0, failure.key.length);
  for (const [{ table, path }, rows] of batch) {
    if (table.index !== failure.table) continue;
    const keyOf = keyNamer(table, table.key);
    return placed({ path, line: rows.findLast((row) => keyOf(row) === key)?.line }, failure);
  }
  return failure;
}

function placed(place: Place, error: unknown): unknown {
  return error instanceof GridError ? fileError(place, messageOf(error), error.code) : error;
}
