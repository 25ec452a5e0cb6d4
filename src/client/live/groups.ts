import type { AggregateQuery } from '../../plan/aggregate-query.ts';
import type { Group } from '../../plan/measure.ts';
import { compareOrdered } from '../../plan/ordered-cells.ts';
import type { Params } from '../../plan/plan.ts';
import { type RowTest, rowTest } from '../../plan/row-test.ts';
import { cellKey, tupleKey } from '../../plan/tuple-key.ts';
import type { Cell, Cells } from '../../schema/cell.ts';
import { type Item, WHOLE_GROUP } from '../../wire/live.ts';
import type { Budget, Reads } from '../cluster-link.ts';
import { Execution } from '../reads/execution.ts';
import { allGroups } from '../reads/groups.ts';
import type { Row } from '../reads/records.ts';
import type { Candidate, Candidates, ListOrder } from './listing.ts';
import type { Keeper, Opener } from './result.ts';
import { StepSource } from './step-source.ts';
import type { Sink } from './stream.ts';

/** What the nodes have said of one group. */
interface Parts {
  readonly wholes: Set<Item>;
  /** By measure: its distinct values, and how many nodes have each. */
  readonly distinct: Map<number, { readonly values: Set<unknown>; readonly counts: Map<unknown, number> }>;
  itemCount: number;
}

/** Keeps the groups of an `aggregate`. */
export class GroupsKeeper implements Keeper, Sink<Item> {
  readonly order: ListOrder;
  private readonly query: AggregateQuery;
  private readonly bound: Params;
  private readonly width: number;
  private readonly passes: RowTest | undefined;
  private readonly source: StepSource<Item>;
  private readonly groups: Map<unknown, Parts> = new Map();
  private readonly stale: Set<unknown> = new Set();

  constructor(opener: Opener, query: AggregateQuery, bound: Params) {
    const orderBy = query.order.map(({ sign }) => ({ descending: sign < 0 }));
    const limit = query.limitSlot === undefined ? Infinity : (bound[query.limitSlot] as number);
    this.order = { compare: (left, right) => compareOrdered(orderBy, left, right, 0), limit };
    this.query = query;
    this.bound = bound;
    this.width = query.step.plan.groupBy.length;
    this.passes = query.having && rowTest(query.having, bound);
    this.source = new StepSource(opener, query.step, bound, this);
  }

  add(item: Item): Item {
    this.count(item, 1);
    return item;
  }

  remove(item: Item): void {
    this.count(item, -1);
  }

  settle(): boolean {
    return this.source.settle();
  }

  take(all: boolean): Candidates {
    // With nothing to group by there is always the one group.
    const ids = this.width === 0 ? [tupleKey([], 0, 0)] : all ? this.groups.keys() : this.stale;
    const candidates: Candidates = new Map();
    for (const id of ids) candidates.set(id, this.candidateOf(this.merge(this.groups.get(id))));
    this.stale.clear();
    return candidates;
  }

  async read(reads: Reads, budget: Budget): Promise<Candidates> {
    const execution = new Execution(reads, [...this.bound], budget);
    const groups = await allGroups(execution, this.query);
    return new Map(groups.map((group) => [tupleKey(group as Cell[], 0, this.width), this.candidateOf(group)]));
  }

  private count(item: Item, sign: 1 | -1): void {
    const id = tupleKey(item, 1, this.width);
    const parts: Parts = this.groups.get(id) ?? { wholes: new Set(), distinct: new Map(), itemCount: 0 };
    this.stale.add(id);
    if ((parts.itemCount += sign) === 0) return void this.groups.delete(id);
    this.groups.set(id, parts);
    if (item[0] === WHOLE_GROUP) return void parts.wholes[sign > 0 ? 'add' : 'delete'](item);
    const measure = item[0] as number;
    if (!parts.distinct.has(measure)) parts.distinct.set(measure, { values: new Set(), counts: new Map() });
    const { values, counts } = parts.distinct.get(measure)!;
    const value = cellKey(item.at(-1)!);
    counts.set(value, (counts.get(value) ?? 0) + sign);
    if (counts.get(value) === 0) for (const known of [values, counts]) known.delete(value);
    else values.add(value);
  }

  private merge(parts: Parts | undefined): Group | undefined {
    const { width, query } = this;
    const { measures } = query.step.plan;
    const isDistinct = (at: number): boolean => at >= width && measures[at - width].kind === 'distinct';
    const groupOf = (item: Item): Group => item.slice(1).map((cell, at) => (isDistinct(at) ? [] : cell));
    const group = query.combine(Array.from(parts?.wholes ?? [], groupOf));
    for (const [measure, { values }] of parts?.distinct ?? []) group![width + measure] = values;
    return group;
  }

  private candidateOf(group: Group | undefined): Candidate | undefined {
    if (group === undefined) return undefined;
    const { outputs, order } = this.query;
    const cells: Cells = outputs.map(({ cell }) => cell(group));
    if (this.passes?.(cells) === false) return undefined;
    const [key, row]: Row[] = [{}, {}];
    outputs.forEach(({ name, value }, at) => {
      row[name] = value(group);
      if (at < this.width) key[name] = row[name];
    });
    return { key, cells: order.map(({ output }) => cells[output]), row };
  }
}
