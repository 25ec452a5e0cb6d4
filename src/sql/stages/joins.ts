import { tupleKeyer } from '../values/compare.ts';
import type { Row, SqlType } from '../values/value.ts';
import { evaluateAll, type Evaluator, passesAll } from './evaluate.ts';
import type { Layout } from './layout.ts';
import { type Note, type Run, runStages, type Stage } from './run.ts';

/** The rows of a source, with only its own slots filled. */
export interface Fetched {
  /** One list for all the rows so far, or one for each of the source's different arguments. */
  readonly lists: readonly Row[][];
  /** The list for each row so far; the first, if undefined. */
  readonly places?: readonly number[];
}

export interface Supply {
  /** The slots that its rows fill. */
  readonly slots: readonly number[];
  /** `keysOf` gives a row's sides of the join's equalities, by which it may narrow what it fetches. */
  fetch(rows: readonly Row[], keysOf: (row: Row) => Row, run: Run): Promise<Fetched>;
}

export interface Join {
  readonly supply: Supply;
  /** Run on the source's rows before they are joined. */
  readonly filters: readonly Stage[];
  readonly keyTypes: readonly SqlType[];
  readonly leftKeys: readonly Evaluator[];
  readonly rightKeys: readonly Evaluator[];
  readonly tests: readonly Evaluator[];
  /** The one row so far has no values, so the source's rows are the result. */
  readonly isFirst: boolean;
  /** No row needs more than one match. */
  readonly stopsAtMatch: boolean;
}

/** The places in `matches` of the rows that have one key are a chain. */
interface HashTable {
  readonly matches: readonly Row[];
  readonly firsts: ReadonlyMap<unknown, number>;
  readonly next: readonly number[];
}

const NONE = -1;

/** A hash join, which with no equalities compares every pair. */
export function joinStage(join: Join, layout: Layout, notes: readonly Note[]): Stage {
  const keyFor = tupleKeyer(join.keyTypes);
  return {
    notes,
    async run(rows, run) {
      const keysOf = (row: Row): Row => evaluateAll(join.leftKeys, row, run);
      const { lists, places } = await join.supply.fetch(rows, keysOf, run);
      if (join.isFirst) return runStages(join.filters, lists[0], run);
      const tables = await hashed(join, lists, keyFor, run);
      const { slots } = join.supply;
      const joined: Row[] = [];
      for (let at = 0; at < rows.length; at++) {
        const { matches, firsts, next } = tables[places?.[at] ?? 0];
        let candidate: Row | undefined;
        for (let match = firsts.get(keyFor(keysOf(rows[at]))) ?? NONE; match !== NONE; match = next[match]) {
          candidate ??= rows[at].slice();
          for (let slot = 0; slot < slots.length; slot++) candidate[slots[slot]] = matches[match][slots[slot]];
          if (run.isRestDue()) await run.rest();
          if (!passesAll(join.tests, candidate, run)) continue;
          joined.push(candidate);
          candidate = undefined;
          run.holdRows(1, layout.width);
          if (join.stopsAtMatch) break;
        }
        if (run.isRestDue()) await run.rest();
      }
      return joined;
    },
  };
}

async function hashed(
  join: Join,
  lists: readonly Row[][],
  keyFor: (key: Row) => unknown,
  run: Run,
): Promise<HashTable[]> {
  // Filters see all lists together, so that a subquery among them still runs once.
  const passing =
    lists.length === 1 || join.filters.length === 0
      ? undefined
      : new Set(await runStages(join.filters, lists.flat(), run));
  const tables: HashTable[] = [];
  for (const list of lists) {
    const matches = lists.length === 1 ? await runStages(join.filters, list, run) : list;
    const firsts = new Map<unknown, number>();
    const next = matches.map(() => NONE);
    // From the end, so that each chain is in the rows' order.
    for (let at = matches.length - 1; at >= 0; at--) {
      if (run.isRestDue()) await run.rest();
      if (passing?.has(matches[at]) === false) continue;
      const values = evaluateAll(join.rightKeys, matches[at], run);
      if (values.includes(null)) continue;
      const key = keyFor(values);
      next[at] = firsts.get(key) ?? NONE;
      firsts.set(key, at);
    }
    tables.push({ matches, firsts, next });
  }
  return tables;
}

/** Runs the right side's stages on the rows, and keeps as they were those that none of its rows came from. */
export function leftJoinStage(stages: readonly Stage[], layout: Layout, note: Note): Stage {
  const origin = layout.slotOf(stages);
  return {
    notes: [note],
    async run(rows, run) {
      await run.each(rows, (row, at) => (row[origin] = at));
      // Every stage keeps its rows in the order of those that they came from.
      const matched = await runStages(stages, rows, run);
      const joined: Row[] = [];
      let next = 0;
      await run.each(rows, (row, at) => {
        if (matched[next]?.[origin] !== at) joined.push(row);
        while (matched[next]?.[origin] === at) joined.push(matched[next++]);
      });
      return joined;
    },
  };
}

export function filterStage(tests: readonly Evaluator[], note: Note): Stage {
  return { notes: [note], run: (rows, run) => run.filter(rows, (row) => passesAll(tests, row, run)) };
}
