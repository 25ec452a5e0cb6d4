import type { ColumnModel } from '../schema/model.ts';
import type { Pinned } from './moments.ts';

const MIB = 1024 * 1024;

/** Past these, a call fails with LIMIT_EXCEEDED. `docs/procedures.md` lists them for users. */
export const CODE_LIMITS = {
  nameLength: 128,
  /** A procedure's or a job's input, and a procedure's result, which its receipt keeps. */
  valueBytes: MIB,
  valueDepth: 100,
  /** The node does nothing else meanwhile, and its lease lasts a second. */
  procedureMs: 500,
  /** A function that has not returned by then is stopped from outside. Peers wait two seconds for a silent node. */
  stopMs: 1000,
  /** One read in a procedure, which must end well before `stopMs`. */
  readBytes: 8 * MIB,
  /** How often one call may start over to fetch dimension rows. */
  procedureRuns: 1000,
  jobKeys: 1_000_000,
  /** What a job's client holds of its partial results. */
  jobBytes: 256 * MIB,
} as const;

/** `isRepeat` if another attempt got no answer, perhaps because it hung its node. */
export type ProcedureCall = readonly [name: string, args: readonly [key: unknown, input: unknown], isRepeat?: true];

/** The columns that a procedure's key stands for. */
export interface Route {
  readonly table: string;
  readonly columns: readonly Pick<ColumnModel, 'name' | 'type' | 'identifying'>[];
}

/** A call is answered with the bytes of this: its result, or if it came to the wrong partition, the way to the right one. */
export type CallAnswer = readonly [result: unknown] | Route;

interface JobTerms {
  readonly name: string;
  readonly input: Uint8Array;
}

/** Maps these partitions' rows, and reduces what that gives to one value a key. */
export interface MapStep extends JobTerms {
  readonly partitions: readonly number[];
  readonly pinned: Pinned;
}

/** Reduces each group to one value. The last step for a key also finishes it. */
export interface ReduceStep extends JobTerms {
  readonly groups: readonly (readonly [key: unknown, values: readonly unknown[]])[];
  readonly isLast: boolean;
}

export type JobStep = MapStep | ReduceStep;

/** `output` has a key and its value for each group, or after the last step the job's results. */
export type JobAnswer = readonly [node: string, fingerprint: number, rows: number, output: unknown[]];
