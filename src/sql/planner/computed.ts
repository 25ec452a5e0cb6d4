import type { ComputedSource } from '../select.ts';
import type { Supply } from '../stages/joins.ts';
import { type Note, note, VALUE_BYTES } from '../stages/run.ts';
import { setOperation } from '../stages/sets.ts';
import { type Batched, seedsOf, sharedQuery } from '../stages/subqueries.ts';
import type { Row } from '../values/value.ts';
import type { BlockContext, Planning } from './context.ts';

/** Gives what makes the source's supply, once the SELECT's expressions have all been given their slots. */
export function computedSupply(
  source: ComputedSource,
  context: BlockContext,
  isNarrow: boolean,
): () => { supply: Supply; note: Note } {
  const { layout } = context;
  const batched = batchedOf(source, context.planning, isNarrow);
  const args = context.argumentsOf(source.args);
  const isLateral = source.args.some((arg) => !arg.isConstant);
  const title =
    source.kind === 'rows' ? source.name : source.kind === 'set' ? source.operator.toUpperCase() : 'a subquery';
  return () => {
    const moves = source.columns.flatMap((column, from) =>
      context.needs(column) ? [{ from, slot: layout.slotOf(column) }] : [],
    );
    const supply: Supply = {
      slots: moves.map(({ slot }) => slot),
      async fetch(rows, _keysOf, run) {
        const { seeds, places } = await seedsOf(args, isLateral ? rows : rows.slice(0, 1), run);
        const lists: Row[][] = [];
        for (const found of await batched.run(seeds, run)) {
          run.holdRows(found.length, layout.width);
          const list = await run.map(found, (values) => {
            const row = layout.blank();
            for (const { from, slot } of moves) row[slot] = values[from];
            return row;
          });
          lists.push(list);
        }
        return { lists, places: isLateral ? places : undefined };
      },
    };
    return { supply, note: note(`Rows of ${title}`, batched.notes) };
  };
}

function batchedOf(source: ComputedSource, planning: Planning, isNarrow: boolean): Batched {
  if (source.kind === 'set')
    return setOperation(
      source,
      source.sides.map((side) => planning.plan(side, isNarrow)),
    );
  if (source.kind === 'rows') {
    return {
      notes: [],
      run: (seeds, run) =>
        run.map(seeds, (seed) => {
          const rows = source.rows(seed);
          run.madeValue(rows.length * source.columns.length * VALUE_BYTES);
          return rows;
        }),
    };
  }
  const { query, shared } = source;
  if (shared === undefined) return planning.plan(query, isNarrow);
  const known = planning.shared.get(query);
  // EXPLAIN shows it where it is first used.
  if (known !== undefined) return { ...known, notes: [] };
  planning.shared.set(query, sharedQuery(planning.plan(query, false)));
  return planning.shared.get(query)!;
}
