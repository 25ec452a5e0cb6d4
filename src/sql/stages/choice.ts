import { fail } from '../errors.ts';
import type { Row, Value } from '../values/value.ts';
import { evaluateAll, type Evaluator } from './evaluate.ts';
import { SEED } from './layout.ts';
import { firstInOrder, type RowOrder } from './ordering.ts';
import type { Run } from './run.ts';

/** What DISTINCT, ORDER BY, OFFSET and LIMIT do to the rows of each seed. */
export interface Choice {
  readonly sortedBy: readonly Evaluator[];
  /** Of lists that hold a row, and then the values of `sortedBy`. */
  readonly order: RowOrder | undefined;
  readonly distinct: { readonly values: readonly Evaluator[]; readonly keyFor: (values: Row) => unknown } | undefined;
  readonly offset: Evaluator | undefined;
  readonly limit: Evaluator | undefined;
}

/** The rows that are kept, in order within each seed. */
export async function chosen(choice: Choice, rows: Row[], seeds: readonly Row[], run: Run): Promise<Row[]> {
  if (seeds.length === 1) return chosenOfSeed(choice, rows, seeds[0], run);
  const lists = await bySeed(rows, seeds.length, (row) => row, run);
  const kept: Row[] = [];
  for (let at = 0; at < seeds.length; at++) {
    if (lists[at].length > 0) for (const row of await chosenOfSeed(choice, lists[at], seeds[at], run)) kept.push(row);
  }
  return kept;
}

export async function bySeed(
  rows: readonly Row[],
  seeds: number,
  convert: (row: Row) => Row,
  run: Run,
): Promise<Row[][]> {
  if (seeds === 1) return [await run.map(rows, convert)];
  const lists = Array.from({ length: seeds }, (): Row[] => []);
  await run.each(rows, (row) => lists[row[SEED] as number].push(convert(row)));
  return lists;
}

/** Undefined for a null, which means none. */
export function countOf(value: Value, clause: 'LIMIT' | 'OFFSET'): number | undefined {
  if (value === null) return undefined;
  if ((value as number) >= 0) return Number(value);
  return fail(
    clause === 'LIMIT' ? 'invalidRowCountInLimit' : 'invalidRowCountInOffset',
    `${clause} must not be negative`,
  );
}

async function chosenOfSeed(
  { sortedBy, order, distinct, offset, limit }: Choice,
  all: Row[],
  seed: Row,
  run: Run,
): Promise<Row[]> {
  const start = countOf(offset?.(seed, run) ?? null, 'OFFSET') ?? 0;
  const end = start + (countOf(limit?.(seed, run) ?? null, 'LIMIT') ?? Infinity);
  let rows = all;
  if (order !== undefined && rows.length > 1) {
    run.holdRows(rows.length, sortedBy.length);
    const entries = await run.map(rows, (row) => {
      const entry: Row = [row];
      for (const by of sortedBy) entry.push(by(row, run));
      return entry;
    });
    rows = (await firstInOrder(entries, distinct === undefined ? end : Infinity, order, run)).map(
      ([row]) => row as Row,
    );
  }
  if (distinct !== undefined && rows.length > 1) {
    const seen = new Set<unknown>();
    rows = await run.filter(
      rows,
      (row) => seen.size < seen.add(distinct.keyFor(evaluateAll(distinct.values, row, run))).size,
    );
  }
  return start === 0 && end >= rows.length ? rows : rows.slice(start, end);
}
