import type { Params } from '../../plan/plan.ts';
import { type Cells, sameCell } from '../../schema/cell.ts';
import { encode } from '../../wire/codec.ts';
import type { AnswerReader, Budget, Reads, Statement } from '../cluster-link.ts';

/** One request of a read that is not by bare key. Nothing locks what it depends on, so it is checked by asking again. */
export interface Query<Result = unknown> {
  readonly statement: Statement;
  /** Null for all. */
  readonly partitions: readonly number[] | null;
  /** It sees this many of the transaction's writes. */
  readonly version: number;
  ask(reads: Reads, budget: Budget): Promise<Result>;
  /** Equal for equal results. */
  bytesOf(result: Result): readonly Uint8Array[];
}

export interface AnsweredQuery {
  readonly query: Query;
  readonly bytes: readonly Uint8Array[];
}

/** Its result is each node's answer, still encoded. */
export function rangeQuery(
  statement: Statement,
  partitions: readonly number[] | null,
  params: Params,
  version: number,
): Query<Uint8Array[]> {
  return {
    statement,
    partitions,
    version,
    ask: (reads, budget) => reads.read(statement, partitions, params, copyAnswer, budget),
    bytesOf: (answers) => answers,
  };
}

export function keysQuery<Row>(
  statement: Statement,
  partitions: readonly number[],
  keys: readonly Cells[],
  params: Params,
  read: AnswerReader<Row[]>,
  version: number,
): Query<Row[]> {
  return {
    statement,
    partitions,
    version,
    ask: (reads, budget) => reads.getMany(statement, partitions, keys, params, read, budget),
    bytesOf: (rows) => [encode(rows)],
  };
}

export function isSameAnswer({ query, bytes }: AnsweredQuery, result: unknown): boolean {
  const again = query.bytesOf(result);
  return again.length === bytes.length && again.every((part, at) => sameCell(part, bytes[at]));
}

/** A Buffer's own `slice` would not copy. */
function copyAnswer(frame: Uint8Array, start: number, end: number): Uint8Array {
  return Uint8Array.prototype.slice.call(frame, start, end);
}
