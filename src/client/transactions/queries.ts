import type { Params, Plan } from '../../plan/plan.ts';
import { type Cell, type Cells, compareCells, sameCells } from '../../schema/cell.ts';
import { encode } from '../../wire/codec.ts';
import { readGroups } from '../../wire/groups/columns.ts';
import { copyAnswer, recordReader } from '../reads/records.ts';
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
  /** Whether its bytes are the nodes' own answers. */
  readonly isRange: boolean;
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
    isRange: true,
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
    isRange: false,
  };
}

export function isSameAnswer({ query, bytes }: AnsweredQuery, result: unknown): boolean {
  const again = query.bytesOf(result);
  if (sameCells(bytes, again)) return true;
  const { plan } = query.statement;
  if (!query.isRange || (plan.kind === 'rows' && plan.orderBy.length > 0 && plan.sendOrder !== true)) return false;
  const [before, after] = [bytes, again].map((answers) => answers.flatMap((answer) => itemsOf(plan, answer)));
  return sameCells(sorted(before), sorted(after));
}

/** An answer's rows or groups, each encoded. Their order, and which node gave them, can change while they do not. */
function itemsOf(plan: Plan, answer: Uint8Array): Uint8Array[] {
  if (plan.kind === 'groups') {
    const groups = readGroups(answer) as (Cell | Cell[])[][];
    return groups.map((group) => encode(group.map((part) => (Array.isArray(part) ? sorted(part) : part))));
  }
  const [rows, order] = recordReader<[unknown[], Cells]>(plan.fields)(answer, 0, answer.length);
  const width = plan.orderBy.length;
  return rows.map((row, at) => encode([row, order.slice(at * width, (at + 1) * width)]));
}

function sorted(cells: Cells): Cell[] {
  return cells.toSorted(compareCells);
}
