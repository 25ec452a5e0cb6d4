import { GridError, messageOf } from '../../base/errors.ts';

/** How far a bulk call got. Positions count from 0 in its input; `updateMany` and `deleteMany` have none. */
export interface BulkProgress {
  /** The number of rows that were certainly written, or deleted. */
  readonly stored: number;
  /** The position of the row at fault, where one is. */
  readonly row: number | undefined;
  /** Rows that were read from the input and certainly not stored. Those never read are not listed. */
  readonly unstored: readonly number[];
  /** Rows that may or may not have been stored. */
  readonly inDoubt: readonly number[];
}

/** A bulk call is atomic only per partition, so its error also says what was done. */
export class BulkError extends GridError implements BulkProgress {
  override readonly retryable: boolean;
  readonly stored: number;
  readonly row: number | undefined;
  readonly unstored: readonly number[];
  readonly inDoubt: readonly number[];

  /** `doubts` is the number of partitions whose outcome is unknown. */
  constructor(cause: unknown, call: string, verb: string, progress: BulkProgress, doubts: number) {
    const { stored, row } = progress;
    const untouched = stored === 0 && doubts === 0;
    const code = cause instanceof GridError ? cause.code : 'INVALID_ROW';
    const done = untouched ? 'Nothing was' : stored === 1 ? '1 row was' : `${stored} rows were`;
    const perhaps = doubts === 0 ? '' : `, and perhaps those of ${doubts} more partition${doubts === 1 ? '' : 's'}`;
    const place = row === undefined ? call : `${call}, row ${row}`;
    const message = `${place}: ${messageOf(cause)}. ${done} ${verb}${perhaps}`;
    super(code === 'UNAVAILABLE' && !untouched ? 'OUTCOME_UNKNOWN' : code, message, { cause });
    this.retryable = untouched && cause instanceof GridError && cause.retryable;
    this.stored = stored;
    this.row = row;
    this.unstored = progress.unstored;
    this.inDoubt = progress.inDoubt;
  }
}
