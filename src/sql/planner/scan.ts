import { describeAccess } from '../../plan/access-path.ts';
import { allOf, ALWAYS, ownColumn } from '../../plan/filters.ts';
import type { Filter, GroupsPlan, Measure, Ordering, Plan, RowsPlan } from '../../plan/plan.ts';
import { type Column, constant, type Expr, list } from '../expression.ts';
import type { Sorting } from '../select.ts';
import { countOf } from '../stages/choice.ts';
import { fetchGroups, fetchRows, type Filler, type SentRecord } from '../stages/fetching.ts';
import type { PartialGroup } from '../stages/grouping.ts';
import type { Supply } from '../stages/joins.ts';
import { type Bound, Request } from '../stages/request.ts';
import { type Note, note, notesOf, type Run, runStages, type Stage } from '../stages/run.ts';
import { arrayOf } from '../values/arrays.ts';
import { INT8 } from '../values/types.ts';
import type { Row, Value } from '../values/value.ts';
import type { BlockContext } from './context.ts';
import { describeAll, describeOrder } from './describe.ts';
import { fieldsFor } from './fields.ts';
import { groupKeysFor } from './group-keys.ts';
import { type KeyList, keyListFor } from './key-list.ts';
import { Measures } from './partials.ts';
import { treeTranslator } from './related.ts';
import { isOversized } from './size.ts';
import { Slots } from './slots.ts';
import { all, type Translator } from './translator.ts';
import { isNeverNull, type Place, type Tree } from './tree.ts';

const MOST_PUSHED = 256;

/** What a SELECT makes of its only source. */
export interface Outcome {
  readonly keys: readonly Expr[];
  /** Set if only some groups are wanted, whose order begins with these measures. */
  readonly best?: {
    readonly orderBy: readonly { by: Measure; descending: boolean }[];
    readonly offset: Expr | undefined;
    readonly limit: Expr;
  };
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
  /** Set if its rows go straight into the SELECT's groups. */
  outcome: Outcome | undefined = undefined;
  /** Known once it is finished: each of its rows is a whole group of the SELECT. */
  givesWholeGroups: boolean = false;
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
    this.measures = new Measures(this.translator);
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
    this.keyList = keyListFor(keys, isNarrow, this.translator);
    if (this.keyList !== undefined)
      this.notes.push(note(`Only rows that match so far on: ${describeAll(this.keyList.sides)}`));
  }

  /** Has each node send only its first rows, if it can sort them. */
  takeFirst(order: readonly Sorting[], offset: Expr | undefined, limit: Expr): void {
    const orderBy = all(order, ({ by, descending, nullsFirst }): Ordering | undefined => {
      const of = by.isConstant ? undefined : this.translator.value(by);
      return of && !isOversized(of) && (nullsFirst === descending || isNeverNull(this.tree.root.table, of))
        ? { by: of, descending }
        : undefined;
    });
    if (orderBy === undefined) return;
    const ties =
      order.length === 0
        ? []
        : this.tree.root.table.key.map((column) => ({ by: ownColumn(column), descending: false }));
    this.ranking = { orderBy: [...orderBy, ...ties], limit: this.limitSlot(offset, limit) };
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
      fetch: async (rows, keysOf, run) => {
        if (constants.length > 0) await runStages(constants, rows.slice(0, 1), run);
        const bound = request.bind(run);
        const listed = await this.keyList?.cellsOf(rows, keysOf, run);
        if (listed !== undefined) bound[this.keyList!.slot] = listed;
        return { lists: [listed?.length === 0 ? [] : await fetch(bound, run)] };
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

  /** For the number of rows up to the last that is wanted. */
  private limitSlot(offset: Expr | undefined, limit: Expr): number {
    return this.slots.add(list(arrayOf(INT8), [offset ?? constant(0, INT8), limit]), (counts) => {
      const [skipped, taken] = counts as Value[];
      return Math.min(
        (countOf(skipped, 'OFFSET') ?? 0) + (countOf(taken, 'LIMIT') ?? Infinity),
        Number.MAX_SAFE_INTEGER,
      );
    });
  }

  private needed(): [Column, Place][] {
    return [...this.tree.places].filter(([column]) => this.context.needs(column));
  }

  private get where(): Filter {
    return allOf([this.keyList?.filter ?? ALWAYS, ...this.filters.values()]);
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

  private groups(needed: readonly [Column, Place][]): Fetching {
    const { context, measures, partialSlot } = this;
    const { groupBy, columns, names, fill: fillKeys } = groupKeysFor(needed, measures, context);
    const fill: Filler<PartialGroup> = (group, row) => {
      fillKeys(group, row);
      if (partialSlot !== undefined) row[partialSlot] = group as Value;
    };
    const keys = this.outcome?.keys.map((key) => key.kind === 'column' && key.column) ?? [];
    this.givesWholeGroups = keys.length > 0 && columns.every((column) => keys.includes(column));
    const best = this.givesWholeGroups ? this.outcome!.best : undefined;
    const request = this.request<GroupsPlan>({
      kind: 'groups',
      table: this.tree.root.table.index,
      where: this.where,
      groupBy,
      measures: measures.all,
      best: best && {
        orderBy: best.orderBy.map(({ by, descending }) => ({
          position: groupBy.length + measures.all.indexOf(by),
          descending,
        })),
        limit: this.limitSlot(best.offset, best.limit),
      },
    });
    this.notes.push(note(names.length === 0 ? 'Aggregate' : `Group by: ${names.join(', ')}`));
    const fetch = async (bound: Bound, run: Run): Promise<Row[]> => {
      const step = request.stepFor(bound);
      return step === null ? [] : fetchGroups(step, bound, fill, context.layout, run);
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
  readonly fetch: (bound: Bound, run: Run) => Promise<Row[]>;
}
