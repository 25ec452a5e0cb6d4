import { describeAccess } from '../../plan/access-path.ts';
import { allOf, anyOf, ownColumn } from '../../plan/filters.ts';
import type { Expression, Filter, GroupsPlan, Ordering, Plan, RowsPlan } from '../../plan/plan.ts';
import { tupleKey } from '../../plan/tuple-key.ts';
import type { Cell } from '../../schema/cell.ts';
import { tableAt } from '../../plan/expression-type.ts';
import { type Column, columnsIn, constant, type Expr, list } from '../expression.ts';
import type { Sorting } from '../select.ts';
import { fetchGroups, fetchRows, type Filler, type SentRecord } from '../stages/fetching.ts';
import type { PartialGroup } from '../stages/grouping.ts';
import type { Supply } from '../stages/joins.ts';
import { type Bound, Request } from '../stages/request.ts';
import { countOf } from '../stages/result.ts';
import { type Note, note, notesOf, type Run, runStages, type Stage } from '../stages/run.ts';
import { arrayOf } from '../values/arrays.ts';
import { cellReader } from '../values/cells.ts';
import { INT8 } from '../values/types.ts';
import type { Row, Value } from '../values/value.ts';
import type { BlockContext } from './context.ts';
import { describeAll, describeOrder } from './describe.ts';
import { cellsFiller, fieldsFor } from './fields.ts';
import { Measures } from './partials.ts';
import { expressionAt, treeTranslator } from './related.ts';
import { isOversized } from './size.ts';
import { isMissing, Slots } from './slots.ts';
import { all, type Operand, type Translator } from './translator.ts';
import { mayBeNull, nearest, type Place, placeKey, type Tree } from './tree.ts';

/** The keys of rows that nothing has thinned out probably match most of the table, so only a few are worth sending. */
const FEW_KEYS = 1024;
const MOST_KEYS = 200_000;
const MOST_PUSHED = 256;

/** The keys of the rows so far, which the tree's rows have to match. */
interface KeyList {
  readonly slot: number;
  readonly most: number;
  readonly parts: readonly { readonly at: number; readonly operand: Operand }[];
}

/** What the nodes are asked of one tree. It is told more while its SELECT is planned, and then `finish`ed. */
export class Scan {
  readonly tree: Tree;
  readonly measures: Measures;
  /** If set, rows that agree on all that is needed of them are one group, which is kept in this slot. */
  partialSlot: number | undefined = undefined;
  /** Some aggregate is left to the nodes. */
  hasTotals: boolean = false;
  /** The SELECT cannot tell whether such rows come once or many times. */
  ignoresRepeats: boolean = false;
  private readonly context: BlockContext;
  private readonly slots: Slots = new Slots();
  private readonly translator: Translator;
  private readonly filters: Map<Expr, Filter> = new Map();
  private readonly notes: Note[] = [];
  private keyList: KeyList | undefined = undefined;
  private ranking: Pick<RowsPlan, 'orderBy' | 'limit'> = { orderBy: [] };

  constructor(tree: Tree, context: BlockContext) {
    this.tree = tree;
    this.context = context;
    this.translator = treeTranslator(tree, this.slots);
    this.measures = new Measures(this.translator, (of) => this.isNeverNull(of));
  }

  /** Whether the nodes will test it. */
  push(condition: Expr): boolean {
    const filter = this.filters.size < MOST_PUSHED ? this.translator.truth(condition, true) : undefined;
    if (filter === undefined || isOversized(allOf([...this.filters.values(), filter]))) return false;
    this.filters.set(condition, filter);
    return true;
  }

  /** `keys` are the tree's sides of a join's equalities. */
  narrowBy(keys: readonly Expr[], isNarrow: boolean): void {
    const parts = keys.flatMap((key, at) => {
      const operand = key.kind === 'column' || columnsIn([key]).length === 1 ? this.translator.operand(key) : undefined;
      return operand?.expression.kind === 'column' ? [{ at, operand }] : [];
    });
    if (parts.length === 0) return;
    this.keyList = { slot: this.slots.add(undefined, () => undefined), most: isNarrow ? MOST_KEYS : FEW_KEYS, parts };
    this.notes.push(note(`Only rows that match so far on: ${describeAll(parts.map(({ at }) => keys[at]))}`));
  }

  /** Has each node send only its first rows, if it can sort them. */
  takeFirst(order: readonly Sorting[], offset: Expr | undefined, limit: Expr): void {
    const orderBy = all(order, ({ by, descending, nullsFirst }): Ordering | undefined => {
      const of = by.isConstant ? undefined : this.translator.value(by);
      return of && !isOversized(of) && (nullsFirst === descending || this.isNeverNull(of))
        ? { by: of, descending }
        : undefined;
    });
    if (orderBy === undefined) return;
    const ties =
      order.length === 0
        ? []
        : this.tree.root.table.key.map((column) => ({ by: ownColumn(column), descending: false }));
    const counts = list(arrayOf(INT8), [offset ?? constant(0, INT8), limit]);
    const slot = this.slots.add(counts, (values) => {
      const [skipped, taken] = values as Value[];
      return Math.min(
        (countOf(skipped, 'OFFSET') ?? 0) + (countOf(taken, 'LIMIT') ?? Infinity),
        Number.MAX_SAFE_INTEGER,
      );
    });
    this.ranking = { orderBy: [...orderBy, ...ties], limit: slot };
    this.notes.push(note(`Limit${order.length === 0 ? '' : `, sorted by ${describeOrder(order)}`}`));
  }

  /** Call it once the SELECT's expressions have all been given their slots. */
  finish(): { supply: Supply; note: Note } {
    const { layout, planning } = this.context;
    const needed = this.needed();
    const isKeyed = this.tree.root.table.key.every((position) =>
      needed.some(([, { path, column }]) => path.length === 0 && column.index === position),
    );
    const isGrouped =
      this.hasTotals ||
      (this.ranking.limit === undefined && !isKeyed && (this.partialSlot !== undefined || this.ignoresRepeats));
    const { request, fetch } = isGrouped ? this.groups(needed) : this.rows(needed);
    const constants = this.bindSlots(request);
    planning.wantsValues ||= this.slots.wantsValues;
    const supply: Supply = {
      slots: [
        ...needed.map(([column]) => layout.slotOf(column)),
        ...(this.partialSlot === undefined ? [] : [this.partialSlot]),
      ],
      fetch: async (rows, keys, run) => {
        if (constants.length > 0) await runStages(constants, rows.slice(0, 1), run);
        const bound = request.bind(run);
        if (this.keyList !== undefined) bound[this.keyList.slot] = await listedKeys(this.keyList, keys, run);
        const isEmpty = this.keyList !== undefined && (bound[this.keyList.slot] as Cell[] | undefined)?.length === 0;
        return { lists: [isEmpty ? [] : await fetch(bound, run)] };
      },
    };
    return { supply, note: this.describe(request, constants) };
  }

  /** The plan for a `get`, whose key takes the place of some conditions. Undefined if it would need other stages first. */
  withoutConditions(conditions: readonly Expr[]): { request: Request<RowsPlan>; fill: Filler<SentRecord> } | undefined {
    const where = allOf(
      [...this.filters].filter(([condition]) => !conditions.includes(condition)).map(([, filter]) => filter),
    );
    const { fields, fill } = this.fields(this.needed());
    const request = this.request<RowsPlan>({
      kind: 'rows',
      table: this.tree.root.table.index,
      where,
      orderBy: [],
      fields,
    });
    return this.bindSlots(request).length === 0 ? { request, fill } : undefined;
  }

  private needed(): [Column, Place][] {
    return [...this.tree.places].filter(([column]) => this.context.needs(column));
  }

  private get where(): Filter {
    const { keyList } = this;
    const listed: Filter[] =
      keyList === undefined
        ? []
        : [
            anyOf([
              isMissing(keyList.slot),
              { kind: 'in', of: keyList.parts.map(({ operand }) => operand.expression), param: keyList.slot },
            ]),
          ];
    return allOf([...listed, ...this.filters.values()]);
  }

  private request<P extends Plan>(draft: P): Request<P> {
    return new Request(this.tree.root.table, draft, this.context.planning.steps);
  }

  private fields(needed: readonly [Column, Place][]): ReturnType<typeof fieldsFor> {
    return fieldsFor(needed.map(([column, place]) => ({ place, slot: this.context.layout.slotOf(column) })));
  }

  private rows(needed: readonly [Column, Place][]): Fetching {
    const { fields, fill } = this.fields(needed);
    const request = this.request<RowsPlan>({
      kind: 'rows',
      table: this.tree.root.table.index,
      where: this.where,
      ...this.ranking,
      fields,
    });
    const fetch = async (bound: Bound, run: Run): Promise<Row[]> => {
      const step = request.stepFor(bound);
      return step === null ? [] : fetchRows(step, bound, fill, this.context.layout, run);
    };
    return { request, fetch };
  }

  /** A column that the keys decide is sent as its minimum, which costs a node less than one more key. */
  private groups(needed: readonly [Column, Place][]): Fetching {
    const { context, measures, partialSlot } = this;
    const { layout } = context;
    const exact = new Set(
      needed.filter(([column]) => context.periodOf(column) === undefined).map(([, place]) => placeKey(place)),
    );
    const isDecided = ({ path, column }: Place): boolean =>
      column.type.kind !== 'float' &&
      path.some((via, at) =>
        via.columns.every((position) =>
          exact.has(placeKey(nearest({ path: path.slice(0, at), column: via.from.columns[position] }))),
        ),
      );
    const keys = needed.filter(([, place]) => !isDecided(place));
    const groupBy = keys.map(([column, place]): Expression => {
      const unit = context.periodOf(column);
      return unit === undefined ? expressionAt(place) : { kind: 'trunc', unit, of: expressionAt(place) };
    });
    const fillKeys = cellsFiller(
      keys.map(([column, place], from) => ({ from, slot: layout.slotOf(column), type: place.column.type })),
    );
    const decided = needed
      .filter(([, place]) => isDecided(place))
      .map(([column, place]) => ({
        slot: layout.slotOf(column),
        cell: measures.add('min', expressionAt(place)),
        read: cellReader(place.column.type),
      }));
    const fill: Filler<PartialGroup> = (group, row) => {
      fillKeys(group as Cell[], row);
      for (const { slot, cell, read } of decided)
        row[slot] = read === undefined ? (cell(group) as Cell) : read(cell(group) as Cell);
      if (partialSlot !== undefined) row[partialSlot] = group as Value;
    };
    const request = this.request<GroupsPlan>({
      kind: 'groups',
      table: this.tree.root.table.index,
      where: this.where,
      groupBy,
      measures: measures.all,
    });
    const keyNames = keys.map(([column]) =>
      context.periodOf(column) === undefined ? column.name : `the ${context.periodOf(column)} of ${column.name}`,
    );
    this.notes.push(note(keys.length === 0 ? 'Aggregate' : `Group by: ${keyNames.join(', ')}`));
    const fetch = async (bound: Bound, run: Run): Promise<Row[]> => {
      const step = request.stepFor(bound);
      return step === null ? [] : fetchGroups(step, bound, fill, layout, run);
    };
    return { request, fetch };
  }

  /** Gives the stages that run the subqueries among its parameters. */
  private bindSlots(request: Request<Plan>): Stage[] {
    const given = request.used.filter((slot) => this.slots.all[slot].of !== undefined);
    for (const slot of given)
      request.fillWith(slot, this.context.evaluator(this.slots.all[slot].of!), this.slots.all[slot].convert);
    return this.context.attaching(
      given.map((slot) => this.slots.all[slot].of!),
      true,
    );
  }

  private isNeverNull(of: Expression): boolean {
    if (of.kind !== 'column')
      return (
        of.kind === 'param' ||
        ('left' in of && of.kind !== 'div' && this.isNeverNull(of.left) && this.isNeverNull(of.right))
      );
    const { table } = this.tree.root;
    const path = of.path.map((index, at) => tableAt(table, of.path.slice(0, at)).references[index]);
    return !mayBeNull({ path, column: tableAt(table, of.path).columns[of.column] });
  }

  private describe(request: Request<Plan>, constants: readonly Stage[]): Note {
    const { root, joined } = this.tree;
    const step = request.stepFor(this.slots.all.map(() => 0));
    const { access, index } = step === null ? { access: 'scan', index: null } : describeAccess(root.table, step.plan);
    const way =
      { key: 'by key', parent: "by its parents' keys", scan: 'by a scan' }[access] ??
      `by the index on (${index?.join(', ')})`;
    return note(`Read ${root.table.name} on the nodes, ${way}`, [
      ...notesOf(constants),
      ...(joined.length > 0 ? [note(`Local join: ${joined.join(', ')}`)] : []),
      ...(this.filters.size > 0 ? [note(`Filter: ${describeAll([...this.filters.keys()], ' AND ')}`)] : []),
      ...this.notes,
    ]);
  }
}

interface Fetching {
  readonly request: Request<Plan>;
  fetch(bound: Bound, run: Run): Promise<Row[]>;
}

/** Undefined if they are too many to send. */
async function listedKeys({ parts, most }: KeyList, keys: readonly Row[], run: Run): Promise<Cell[] | undefined> {
  const seen = new Set<unknown>();
  const listed: Cell[] = [];
  await run.each(keys, (key) => {
    if (seen.size > most) return;
    const cells = parts.map(({ at, operand }) => operand.cellFor(key[at]));
    if (cells.every((cell) => cell !== undefined) && seen.size < seen.add(tupleKey(cells, 0, cells.length)).size)
      listed.push(...cells);
  });
  return seen.size > most ? undefined : listed;
}
