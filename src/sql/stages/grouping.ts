import type { Cell } from '../../schema/cell.ts';
import { COUNT } from '../functions/aggregates.ts';
import type { Aggregate } from '../select.ts';
import { tupleKeyer } from '../values/compare.ts';
import { INT4 } from '../values/types.ts';
import type { Row, SqlType, Value } from '../values/value.ts';
import { evaluateAll, type Evaluator } from './evaluate.ts';
import { SEED } from './layout.ts';
import { rowOrder } from './ordering.ts';
import { type Run, VALUE_BYTES } from './run.ts';

/** A node's group: its keys' cells, then its measures'. */
export type PartialGroup = readonly (Cell | Cell[])[];

/** Passes an aggregate the values that stand for a node's group. */
export type Feed = (group: PartialGroup, add: (value: Value) => void) => void;

export interface Folding {
  readonly aggregate: Aggregate;
  /** Where its result goes. */
  readonly slot: number;
  /** Set if nodes compute it. */
  readonly feed: Feed | undefined;
  /** The feed passes on one measure as it is, so under DISTINCT it gives no value twice. */
  readonly isPlain: boolean;
  /** Its arguments, then what it orders them by. Unused where `feed` serves every row. */
  readonly values: readonly Evaluator[];
  readonly filter: Evaluator | undefined;
}

export interface Groups {
  readonly keyTypes: readonly SqlType[];
  readonly keys: readonly Evaluator[];
  readonly foldings: readonly Folding[];
  /** Where a row that stands for a node's group has that group, and what reads its number of rows. */
  readonly partial:
    | {
        readonly slot: number;
        readonly sizeOf: (group: PartialGroup) => unknown;
        readonly source: { readonly givesWholeGroups: boolean };
      }
    | undefined;
}

/** One row of each group, with the results of the aggregates. With no keys, each seed is a group, rows or none. */
export async function grouped(
  { keyTypes, keys, foldings, partial }: Groups,
  rows: readonly Row[],
  seeds: readonly Row[],
  run: Run,
): Promise<Row[]> {
  const isSeeded = seeds.length > 1 || keys.length === 0;
  const keyFor = tupleKeyer(isSeeded ? [...keyTypes, INT4] : keyTypes);
  const firsts = keys.length === 0 ? [...seeds] : [];
  const numbers = new Map<unknown, number>(firsts.map((_, at) => [at, at]));
  const areWhole = partial?.source.givesWholeGroups === true;
  const tallies = foldings.map((folding) => new Tallies(folding, areWhole, run));
  const groupOf = (row: Row): number => {
    const values = evaluateAll(keys, row, run);
    if (isSeeded) values.push(row[SEED]);
    const key = keyFor(values);
    let group = numbers.get(key);
    if (group === undefined) numbers.set(key, (group = firsts.push(row) - 1));
    return group;
  };
  await run.each(rows, (row) => {
    const group = areWhole ? firsts.push(row) - 1 : groupOf(row);
    const ofNode = partial === undefined ? null : (row[partial.slot] as PartialGroup | null);
    for (const tally of tallies)
      tally.take(group, row, ofNode, ofNode === null ? 1 : (partial!.sizeOf(ofNode) as number));
  });
  run.holdRows(firsts.length, foldings.length);
  for (const tally of tallies) await tally.finish(firsts);
  return firsts;
}

/** One aggregate's state for each group. */
class Tallies {
  private readonly folding: Folding;
  private readonly run: Run;
  private readonly states: Value[] = [];
  /** An aggregate with DISTINCT or ORDER BY gathers its values, and folds them at the end. */
  private readonly gathered: Row[][] | undefined;
  private group: number = 0;

  constructor(folding: Folding, areWhole: boolean, run: Run) {
    const { isDistinct, order } = folding.aggregate;
    this.folding = folding;
    this.run = run;
    this.gathered = (isDistinct && !(areWhole && folding.isPlain)) || order.length > 0 ? [] : undefined;
  }

  /** The row stands for `times` rows. */
  take(group: number, row: Row, ofNode: PartialGroup | null, times: number): void {
    const { aggregate, feed, values, filter } = this.folding;
    const { aggregator, args, isDistinct } = aggregate;
    this.group = group;
    if (feed !== undefined && ofNode !== null) return feed(ofNode, this.addFed);
    if (filter !== undefined && filter(row, this.run) !== true) return;
    const given = evaluateAll(values, row, this.run);
    if (args.length > 0 && given[0] === null && aggregator.takesNull !== true) return;
    if (aggregator === COUNT && !isDistinct) return this.step(times);
    if (aggregator.holdsValues === true) this.run.hold(times * VALUE_BYTES);
    for (let left = isDistinct ? 1 : times; left > 0; left--) {
      if (this.gathered === undefined) this.step(given[0], given[1]);
      else this.gather(given);
    }
  }

  async finish(firsts: readonly Row[]): Promise<void> {
    const { aggregate, slot } = this.folding;
    const { aggregator, args, isDistinct, order } = aggregate;
    const keyFor = tupleKeyer(args.map(({ type }) => type));
    // As in PostgreSQL, distinct values come in order.
    const sortings =
      order.length > 0 || aggregator.holdsValues !== true
        ? order
        : args.map((by) => ({ by, descending: false, nullsFirst: false }));
    const compare =
      sortings.length > 0 && this.gathered !== undefined
        ? rowOrder(sortings, order.length > 0 ? args.length : 0)
        : undefined;
    for (let group = 0; group < firsts.length; group++) {
      this.group = group;
      const gathered = this.gathered?.[group] ?? [];
      const seen = gathered.length > 1 && isDistinct ? new Set<unknown>() : undefined;
      for (const given of compare === undefined || gathered.length < 2
        ? gathered
        : await this.run.sort(gathered, compare)) {
        if (seen === undefined || seen.size < seen.add(keyFor(given)).size)
          this.step(aggregator === COUNT ? 1 : given[0], given[1]);
        if (this.run.isRestDue()) await this.run.rest();
      }
      const result = (firsts[group][slot] = aggregator.finish(this.states[group] ?? null));
      if (typeof result === 'string') this.run.madeValue(result.length);
      if (this.run.isRestDue()) await this.run.rest();
    }
  }

  private readonly addFed = (value: Value): void => {
    const { aggregator, isDistinct } = this.folding.aggregate;
    if (this.gathered !== undefined) this.gather([value]);
    else this.step(isDistinct && aggregator === COUNT ? 1 : value);
  };

  private gather(given: Row): void {
    this.run.holdRows(1, given.length);
    while (this.gathered!.length <= this.group) this.gathered!.push([]);
    this.gathered![this.group].push(given);
  }

  private step(value: Value, more: Value = null): void {
    const { states, group } = this;
    while (states.length <= group) states.push(null);
    states[group] = this.folding.aggregate.aggregator.step(states[group], value, more);
  }
}
