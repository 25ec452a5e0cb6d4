import { type ExprOf, keyOf } from '../expression.ts';
import { exactKeyerFor, tupleKeyer } from '../values/compare.ts';
import type { Row, SqlType, Value } from '../values/value.ts';
import { evaluateAll, type Evaluator } from './evaluate.ts';
import type { Layout } from './layout.ts';
import { type Note, note, type Run, type Stage } from './run.ts';

/**
 * Gives the rows of a query for each of many sets of inputs, in one go. That is what keeps a correlated subquery from
 * running once for every outer row. Callers do not change the rows.
 */
export interface Batched {
  readonly notes: readonly Note[];
  run(seeds: readonly Row[], run: Run): Promise<(readonly Row[])[]>;
}

export interface Arguments {
  readonly types: readonly SqlType[];
  readonly values: readonly Evaluator[];
}

/** The different arguments that the rows give, and the place of each row's among them. */
export async function seedsOf(
  args: Arguments,
  rows: readonly Row[],
  run: Run,
): Promise<{ seeds: Row[]; places: number[] }> {
  if (rows.length === 1) return { seeds: [evaluateAll(args.values, rows[0], run)], places: [0] };
  const keyFor = tupleKeyer(args.types, exactKeyerFor);
  const known = new Map<unknown, number>();
  const seeds: Row[] = [];
  const places = await run.map(rows, (row) => {
    const seed = evaluateAll(args.values, row, run);
    const key = keyFor(seed);
    if (!known.has(key)) known.set(key, seeds.push(seed) - 1);
    return known.get(key)!;
  });
  run.holdRows(seeds.length, args.types.length);
  return { seeds, places };
}

/** Runs a subquery for the rows, and leaves its results where `evaluatorOf` looks for them. */
export function attachStage(of: ExprOf<'subquery'>, query: Batched, args: Arguments, layout: Layout): Stage {
  const key = keyOf(of);
  const slot = of.isConstant ? undefined : layout.slotOf(key);
  return {
    notes: [note(slot === undefined ? 'Subquery, once' : 'Subquery, once for all the rows so far', query.notes)],
    async run(rows, run) {
      if (slot === undefined && run.memo.has(key)) return rows;
      const { seeds, places } = await seedsOf(args, slot === undefined ? rows.slice(0, 1) : rows, run);
      const columns = await run.map(await query.run(seeds, run), (found) => found.map((row): Value => row[0] ?? null));
      if (slot === undefined) run.memo.set(key, columns[0]);
      else await run.each(rows, (row, at) => (row[slot] = columns[places[at]]));
      return rows;
    },
  };
}

/** A WITH query runs once, however often it is used. */
export function sharedQuery(query: Batched): Batched {
  return {
    notes: query.notes,
    async run(seeds, run) {
      if (!run.memo.has(query)) run.memo.set(query, await query.run(seeds, run));
      return run.memo.get(query) as Row[][];
    },
  };
}
