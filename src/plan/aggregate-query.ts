import { type Cell, type Cells, compareCells } from '../schema/cell.ts';
import type { TableModel } from '../schema/model.ts';
import { skip } from '../schema/skip.ts';
import { Bindings, computedColumn } from './bindings.ts';
import { typeOf } from './expression-type.ts';
import { buildBucket } from './expression.ts';
import { ownColumnOf } from './filters.ts';
import {
  buildMeasure,
  type Group,
  type GroupList,
  mergeInto,
  type Merger,
  mergersOf,
  type Output,
  storedOutput,
} from './measure.ts';
import { buildOrder, resolveComparable } from './ordering.ts';
import type { Expression, Filter, GroupOrdering, GroupsPlan, Measure, Params } from './plan.ts';
import { rowTest } from './row-test.ts';
import { buildStep, type Step } from './step.ts';
import { type Entries, Place } from './template.ts';
import { columnsView, type TableView } from './view.ts';
import { buildWhere, type Scope, within } from './where.ts';

export const AGGREGATE_OPTIONS: readonly string[] = ['where', 'groupBy', 'select', 'having', 'orderBy', 'limit'];

/** Groups that gather beyond a limit before the worst are dropped. */
const LEAST_SPARE = 256;

/** One shape of an aggregate: the plan for the nodes, and how their partial groups become the result. */
export class AggregateQuery {
  readonly bindings: Bindings = new Bindings();
  readonly step: Step<GroupsPlan>;
  /** The same, but it need not give the groups that the limit would drop. */
  readonly limitedStep: Step<GroupsPlan>;
  /** The groups' names, then the measures'. */
  readonly outputs: readonly Output[];
  private readonly mergers: readonly Merger[];
  readonly having: Filter | undefined;
  readonly order: readonly { readonly output: number; readonly sign: number }[];
  readonly limitSlot: number | undefined;

  constructor(view: TableView, options: Entries) {
    const { table } = view;
    const scope = { view, bindings: this.bindings, place: new Place(table.name) };
    const where = buildWhere(scope, options);
    const groups = buildGroups(within(scope, 'groupBy'), options.groupBy);
    const { measures, outputs } = buildMeasures(within(scope, 'select'), options.select, groups.length);
    this.outputs = [...groups.map(([name, by], at) => storedOutput(name, typeOf(table, by), at)), ...outputs];
    checkNames(scope.place, this.outputs);
    const groupBy = groups.map(([, by]) => by);
    const draft: GroupsPlan = { kind: 'groups', table: table.index, where, groupBy, measures };
    this.step = buildStep(table, draft, this.bindings);
    this.mergers = mergersOf(this.step);

    const resultScope = { ...scope, view: resultView(table, this.outputs) };
    this.having = buildWhere(resultScope, options, 'having');
    this.order = buildOrder(resultScope, options.orderBy, [...groups.keys()]).map(({ by, descending }) => ({
      output: ownColumnOf(by)!,
      sign: descending ? -1 : 1,
    }));
    this.limitSlot = this.bindings.limit(scope.place.at('limit'), options.limit);
    const limit = this.having === undefined ? this.limitSlot : undefined;
    this.limitedStep =
      limit === undefined
        ? this.step
        : buildStep(table, { ...draft, best: { orderBy: this.storedOrder(), limit } }, this.bindings);
  }

  /** Filters, orders and limits whole groups. */
  results(merged: GroupList, bound: Params): Record<string, unknown>[] {
    const { outputs, order } = this;
    const passes = this.having && rowTest(this.having, bound);
    const limit = this.limitSlot === undefined ? Infinity : (bound[this.limitSlot] as number);
    const compare = (left: Cells, right: Cells): number => {
      for (let at = 0; at < order.length; at++) {
        const { output, sign } = order[at];
        const difference = compareCells(left[output], right[output]);
        if (difference !== 0) return sign * difference;
      }
      return 0;
    };
    let rows: { group: Group; cells: Cells }[] = [];
    const best = (): typeof rows => rows.toSorted((left, right) => compare(left.cells, right.cells)).slice(0, limit);
    // The last of the best so far. A group that does not beat it costs one comparison, and no memory.
    let bar: Cells | undefined;
    const cells: Cell[] = [];
    const groups = this.orNoRows(merged);
    for (let position = 0; position < groups.length; position++) {
      const group = groups.at(position) as Group;
      for (let at = 0; at < outputs.length; at++) cells[at] = outputs[at].cell(group);
      if (passes?.(cells) === false || (bar !== undefined && compare(cells, bar) >= 0)) continue;
      if (rows.push({ group, cells: cells.slice() }) < 2 * limit + LEAST_SPARE) continue;
      rows = best();
      bar = rows.at(-1)?.cells;
    }
    return best().map(({ group }) => {
      const row: Record<string, unknown> = {};
      for (const { name, value } of outputs) row[name] = value(group);
      return row;
    });
  }

  /** Merges the nodes' parts of one group. Undefined if there is no such group. */
  combine(parts: readonly Group[]): Group | undefined {
    const group = this.orNoRows(parts).at(0) as Group | undefined;
    for (const part of parts.slice(1)) mergeInto(group!, part, this.mergers);
    return group;
  }

  /** With nothing to group by, there is always the one group. */
  orNoRows(groups: GroupList): GroupList {
    const { groupBy, measures } = this.step.plan;
    return groupBy.length === 0 && groups.length === 0 ? [measures.map(ofNoRows)] : groups;
  }

  /** As much of the order as goes by what nodes send. */
  private storedOrder(): GroupOrdering[] {
    const orderBy: GroupOrdering[] = [];
    for (const { output, sign } of this.order) {
      const { position } = this.outputs[output];
      if (position === undefined) break;
      orderBy.push({ position, descending: sign < 0 });
    }
    return orderBy;
  }
}

function ofNoRows({ kind }: Measure): Group[number] {
  if (kind === 'distinct') return [];
  return kind === 'min' || kind === 'max' ? null : 0;
}

function buildGroups(scope: Scope, groupBy: unknown): [name: string, by: Expression][] {
  if (groupBy === undefined || groupBy === skip) return [];
  const { view, place } = scope;
  const named = Array.isArray(groupBy)
    ? groupBy.map((path: unknown, at): [string, unknown] => {
        if (typeof path !== 'string') throw place.at(at).expected('a path', path);
        return [path, path];
      })
    : usedEntries(place, groupBy);
  return named.map(([name, by]) => [
    name,
    typeof by === 'string'
      ? resolveComparable(view, place.at(name), by).expression
      : buildBucket(within(scope, name), by),
  ]);
}

function buildMeasures(scope: Scope, select: unknown, first: number): { measures: Measure[]; outputs: Output[] } {
  const measures: Measure[] = [];
  const positions = new Map<string, number>();
  const add = (measure: Measure): number => {
    const text = JSON.stringify(measure);
    if (!positions.has(text)) positions.set(text, first + measures.push(measure) - 1);
    return positions.get(text)!;
  };
  const named = select === undefined || select === skip ? [] : usedEntries(scope.place, select);
  return { measures, outputs: named.map(([name, part]) => buildMeasure(within(scope, name), name, part, add)) };
}

function usedEntries(place: Place, part: unknown): [string, unknown][] {
  return Object.entries(place.record(part)).filter(([, value]) => value !== skip);
}

function checkNames(place: Place, outputs: readonly Output[]): void {
  if (outputs.length === 0) throw place.error('an aggregate needs `select` or `groupBy`');
  const names = new Set<string>();
  for (const { name } of outputs) {
    if (name === '__proto__') throw place.error('"__proto__" cannot name a result');
    if (names.has(name)) throw place.error(`${JSON.stringify(name)} names two results`);
    names.add(name);
  }
}

/** The result as a table, so that `having` and `orderBy` are built as any filter and order are. */
function resultView(table: TableModel, outputs: readonly Output[]): TableView {
  const columns = outputs.map(({ name, type }, at) => computedColumn(name, at, type));
  return columnsView({ ...table, name: 'the result', columns }, columns);
}
