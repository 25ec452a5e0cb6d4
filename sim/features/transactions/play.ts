import type { ErrorCode } from '../../../src/base/errors.ts';
import type { CallOptions, Grid, Transaction, UntypedRow } from '../../../src/client/api.ts';
import type { Deed } from '../../workload/calls.ts';

export type Tables = Transaction['tables'];

/** A client, as one job may use it. */
export interface Caller {
  readonly grid: Grid;
  readonly tables: Grid['tables'];
  readonly sql: Grid['sql'];
  readonly options: CallOptions;
  transact<Result>(
    callback: (tables: Tables, sql: Grid['sql']) => Promise<Result>,
    idempotencyKey?: string,
  ): Promise<Result>;
  /** Now and then lets a few round trips pass, as an application does between calls. */
  dally(): Promise<void>;
  /** Takes a scan's rows, with a rest after the first. */
  collect(rows: AsyncIterable<UntypedRow>): Promise<UntypedRow[]>;
}

/** One call, or one transaction. */
export interface Job {
  readonly text: string;
  readonly writes: boolean;
  /** Each of its steps has the whole timeout, as those of a scan or a bulk write do. */
  readonly isStepwise?: boolean;
  /** The errors that it may rightly meet on a healthy cluster. */
  readonly earns?: readonly ErrorCode[];
  run(caller: Caller): Promise<unknown>;
  /** If its client died, the outcome is OUTCOME_UNKNOWN. */
  ended?(deed: Deed): void;
}

/** Jobs that fight over the same few rows. */
export interface Race {
  /** Sets the rows up, before the rest. */
  readonly opening?: Job;
  /** A transaction that will probably span partitions. */
  transaction(): Job;
  /** Any write. */
  rival(): Job;
  /** A read that would notice if they went wrong. */
  witness(): Job;
  /** The next race may put right what this one got wrong, so a witness must look when it is over. */
  readonly endsWithWitness?: boolean;
}

export interface Play {
  readonly tables: Readonly<Record<string, unknown>>;
  /** Stores the first rows. */
  load(): Job;
  drawRace(): Race;
  /** The last reads, when nothing else runs. */
  audit(): Iterable<Job>;
  check?(): void;
}

export function loading(run: Job['run']): Job {
  return { text: 'load', writes: true, isStepwise: true, run };
}

/** The code of the error with which a callback gives up. */
export const GAVE_UP: ErrorCode = 'PRECONDITION_FAILED';
