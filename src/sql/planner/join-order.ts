import { invariant } from '../../base/errors.ts';
import { type Column, columnsIn, type Expr, findTerms, isCall } from '../expression.ts';
import type { From } from '../select.ts';
import { filterStage, joinStage, leftJoinStage, type Supply } from '../stages/joins.ts';
import { type Note, note, notesOf, type Stage } from '../stages/run.ts';
import { computedSupply } from './computed.ts';
import type { BlockContext } from './context.ts';
import { describeAll } from './describe.ts';
import { estimatedRows } from './estimates.ts';
import { mayFail } from './flatten.ts';
import { listedKeysOf, lookUpSupply, namingOf } from './keyed.ts';
import type { Scan } from './scan.ts';
import { columnsOf, type LeftUnit, type Tree, type Unit } from './tree.ts';

/** Scans cannot be finished until all that reads their rows is known, so stages are made later. */
export type Pending = () => Stage[];

export interface Start {
  /** The columns that the rows have already. */
  readonly known: readonly Column[];
  /** Some condition has thinned the rows out. */
  readonly isNarrow: boolean;
  /** There is one row, and it has no values. */
  readonly isBlank: boolean;
  /** One row of the result is enough for each row at the start. */
  readonly stopsAtMatch: boolean;
}

/** Joins the sources of one FROM to the rows so far, one at a time. Each narrows what the next has to fetch. */
export class JoinOrder {
  readonly pending: Pending[] = [];
  isNarrow: boolean;
  /** Set if the nodes' rows, as they come, are the result. */
  onlyScan: Scan | undefined = undefined;
  private readonly context: BlockContext;
  private readonly scans: ReadonlyMap<Tree, Scan>;
  private readonly known: Set<Column>;
  private readonly stopsAtMatch: boolean;
  private readonly columns: Map<Expr, Column[]>;
  private isBlank: boolean;
  private units: readonly Unit[];
  private conditions: readonly Expr[];

  constructor(
    { sources, conditions }: From<Unit>,
    start: Start,
    context: BlockContext,
    scans: ReadonlyMap<Tree, Scan>,
  ) {
    this.context = context;
    this.scans = scans;
    this.known = new Set(start.known);
    this.isNarrow = start.isNarrow;
    this.isBlank = start.isBlank;
    this.stopsAtMatch = start.stopsAtMatch;
    this.units = sources;
    this.conditions = conditions;
    this.columns = new Map(conditions.map((condition) => [condition, columnsIn([condition])]));
    while (this.units.length > 0) this.add(this.next());
    this.filter(this.conditions);
  }

  /** A source that an equality ties to the rows so far comes before one that would multiply them. */
  private next(): Unit {
    const ready = this.units.filter((unit) => needsOf(unit).every((column) => this.known.has(column)));
    invariant(ready.length > 0, 'a source reads only those before it');
    const inner = ready.filter((unit) => unit.kind !== 'left');
    const tied = inner.filter((unit) =>
      this.conditions.some((condition) => this.sidesOf(condition, new Set(columnsOf(unit))) !== undefined),
    );
    const left = ready.find((unit) => unit.kind === 'left' && needsOf(unit).length > 0);
    if (inner.length === 0 || (tied.length === 0 && left !== undefined)) return left ?? ready[0];
    const sized = (tied.length > 0 ? tied : inner).map((unit) => ({
      unit,
      rows: estimatedRows(unit, this.within(new Set(columnsOf(unit)))),
    }));
    return sized.reduce((best, option) => (option.rows < best.rows ? option : best)).unit;
  }

  private add(unit: Unit): void {
    const own = new Set(columnsOf(unit));
    // What can fail is kept for the rows that reach the end; constants go with a source, to its nodes if they can.
    this.filter(this.within(this.known).filter((test) => !test.isConstant && !mayFail(test) && !isCorrelated(test)));
    this.units = this.units.filter((other) => other !== unit);
    if (unit.kind === 'left') this.addLeft(unit);
    else this.addInner(unit, own);
    for (const column of own) this.known.add(column);
    this.isBlank = false;
  }

  private addLeft({ from }: LeftUnit): void {
    const start = { known: [...this.known], isNarrow: this.isNarrow, isBlank: false, stopsAtMatch: false };
    const { pending } = new JoinOrder(from, start, this.context, this.scans);
    this.onlyScan = undefined;
    this.pending.push(() => {
      const stages = pending.flatMap((make) => make());
      return [leftJoinStage(stages, this.context.layout, note('Left join', notesOf(stages)))];
    });
  }

  private addInner(unit: Exclude<Unit, LeftUnit>, own: ReadonlySet<Column>): void {
    const { context, isBlank: isFirst, isNarrow } = this;
    const local = this.within(own);
    const equalities = this.conditions.filter((condition) => this.sidesOf(condition, own) !== undefined);
    const sides = equalities.map((condition) => this.sidesOf(condition, own)!);
    const [left, right] = [sides.map(([side]) => side), sides.map(([, side]) => side)];
    const { finish, taken, scan } = this.supplyOf(unit, local, right);
    const filters = local.filter((test) => !taken.includes(test) && !mayFail(test) && !isCorrelated(test));
    this.settle([...taken, ...filters, ...equalities]);
    const isLast = this.units.length === 0 && !isFirst;
    const tests = isFirst
      ? []
      : this.within(new Set([...this.known, ...own])).filter(
          (test) => !hasSubquery(test) && (isLast || !mayFail(test)),
        );
    this.settle(tests);
    const stopsAtMatch = this.stopsAtMatch && isLast && this.conditions.length === 0;
    const before = context.attaching(unit.kind === 'tree' ? [] : unit.args, isNarrow);
    const join = {
      filters: this.filterStages(filters),
      keyTypes: left.map(({ type }) => type),
      leftKeys: context.evaluators(left),
      rightKeys: context.evaluators(right),
      tests: context.evaluators(tests),
      isFirst,
      stopsAtMatch,
    };
    this.onlyScan = isFirst && filters.length === 0 ? scan : undefined;
    this.isNarrow ||= local.length > 0 || unit.kind !== 'tree';
    this.pending.push(() => {
      const { supply, note: source } = finish();
      const on = [...equalities, ...tests];
      const title =
        on.length === 0
          ? 'Cross join'
          : `${equalities.length > 0 ? 'Hash' : 'Nested loop'} join on ${describeAll(on, ' AND ')}`;
      const notes = [source, ...notesOf(join.filters)];
      return [...before, joinStage({ ...join, supply }, context.layout, isFirst ? notes : [note(title, notes)])];
    });
  }

  /** `taken` are the conditions that every row of the supply meets. */
  private supplyOf(
    unit: Exclude<Unit, LeftUnit>,
    local: readonly Expr[],
    keys: readonly Expr[],
  ): { finish: () => { supply: Supply; note: Note }; taken: readonly Expr[]; scan?: Scan } {
    const { context } = this;
    if (unit.kind !== 'tree') return { finish: computedSupply(unit, context, this.isNarrow), taken: [] };
    const scan = this.scans.get(unit)!;
    const { table } = unit.root;
    const isAlone = unit.joined.length === 0 && !scan.hasTotals;
    const naming = isAlone ? namingOf(unit, local) : undefined;
    if (
      naming !== undefined &&
      (context.planning.isInTransaction || naming.unique !== undefined || table.locator !== undefined)
    ) {
      const text = `Read ${table.name} by ${naming.unique === undefined ? 'key' : `its unique ${naming.unique.name}`}`;
      return {
        finish: () => ({ supply: lookUpSupply(unit, [naming], context), note: note(text) }),
        taken: naming.conditions,
      };
    }
    // A query would have to be run again at commit whenever any row of its partitions had changed.
    const listed = isAlone && context.planning.isInTransaction ? listedKeysOf(unit, local) : undefined;
    if (listed !== undefined) {
      const finish = (): { supply: Supply; note: Note } => ({
        supply: lookUpSupply(unit, listed, context),
        note: note(`Read ${table.name} by keys`),
      });
      return { finish, taken: [] };
    }
    // What can fail goes to the nodes only with all that was written before it, which may be there to guard it.
    const taken: Expr[] = [];
    for (const condition of local) {
      const isGuarded = mayFail(condition) && local.slice(0, local.indexOf(condition)).length > taken.length;
      if (!isGuarded && scan.push(condition)) taken.push(condition);
    }
    scan.narrowBy(keys, this.isNarrow);
    return { finish: () => scan.finish(), taken, scan };
  }

  private filter(tests: readonly Expr[]): void {
    if (tests.length === 0) return;
    const stages = this.filterStages(tests);
    this.settle(tests);
    this.pending.push(() => stages);
    this.isNarrow = true;
    this.onlyScan = undefined;
  }

  /** Each subquery runs only for the rows that have passed the tests before it. */
  private filterStages(tests: readonly Expr[]): Stage[] {
    const { context } = this;
    const firstSubquery = tests.findIndex(hasSubquery);
    const isEarly = (test: Expr, at: number): boolean =>
      !hasSubquery(test) && (firstSubquery < 0 || at < firstSubquery || !mayFail(test));
    const early = tests.filter(isEarly);
    const batches = [
      ...(early.length > 0 ? [early] : []),
      ...tests.filter((test, at) => !isEarly(test, at)).map((test) => [test]),
    ];
    const attached = new Set<string>();
    return batches.flatMap((batch, at) => [
      ...context.attaching(batch, this.isNarrow || at > 0, attached),
      filterStage(context.evaluators(batch), note(`Filter: ${describeAll(batch, ' AND ')}`)),
    ]);
  }

  private settle(tests: readonly Expr[]): void {
    const settled = new Set(tests);
    this.conditions = this.conditions.filter((condition) => !settled.has(condition));
  }

  private within(columns: ReadonlySet<Column>): Expr[] {
    return this.conditions.filter((condition) => this.columns.get(condition)!.every((column) => columns.has(column)));
  }

  /** For an equality between the rows so far and a source: their sides. */
  private sidesOf(condition: Expr, own: ReadonlySet<Column>): readonly Expr[] | undefined {
    if (!isCall(condition, '=') || hasSubquery(condition)) return undefined;
    const reads = (side: Expr, among: ReadonlySet<Column>): boolean =>
      !side.isConstant && columnsIn([side]).every((column) => among.has(column));
    return [condition.args, condition.args.toReversed()].find(
      ([left, right]) => reads(left, this.known) && reads(right, own),
    );
  }
}

/** The columns of other sources that it reads. */
function needsOf(unit: Unit): Column[] {
  if (unit.kind === 'tree') return [];
  if (unit.kind !== 'left') return columnsIn(unit.args);
  const own = new Set(columnsOf(unit));
  return [...columnsIn(unit.from.conditions), ...unit.from.sources.flatMap(needsOf)].filter(
    (column) => !own.has(column),
  );
}

export function hasSubquery(of: Expr): boolean {
  return findTerms([of], ({ kind }) => kind === 'subquery').length > 0;
}

function isCorrelated(of: Expr): boolean {
  return findTerms([of], ({ kind, isConstant }) => kind === 'subquery' && !isConstant).length > 0;
}
