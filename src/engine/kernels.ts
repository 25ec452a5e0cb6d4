import { conjunctsOf } from '../plan/filters.ts';
import type { Expression, Filter } from '../plan/plan.ts';
import type { ReferenceModel, TableModel } from '../schema/model.ts';
import type { Store } from '../storage/store.ts';
import { BATCH_ROWS } from './batch.ts';
import { SLICE_WORK } from './context.ts';
import { type GroupKey, KeyJoin } from './group-key.ts';
import type { Join } from './join.ts';
import { FilterJoin, Sieve } from './sieve.ts';
import { compileSieve, isRange } from './source/filters.ts';
import { compileKey, compileMeasure, countsAllRows, type MeasureLoop } from './source/groups.ts';
import { Program } from './source/program.ts';
import { mayThrow, partsOf, staysInRow, tableWithin, type Term, TEXT_WORK, workOf } from './terms.ts';
import type { ValidPlan } from './validate.ts';

/** A loop with one test runs without branching on it, but each loop has to be compiled. */
const MOST_SIEVES = 6;
/** A filter is compiled again for each join that it lies under, so a very large plan goes without them. */
const MOST_JOINED_WORK = 5000;

/** The steps that take a batch of a plan's rows through its filter and into its groups. */
export class Kernels {
  readonly store: Store;
  readonly valid: ValidPlan;
  readonly batchRows: number;
  /** Each comes after those that it uses. */
  readonly joins: Join[] = [];
  /** These read only the row itself, so they need no leave from the gate. */
  readonly ownSieves: readonly Sieve[];
  readonly joinSieves: readonly Sieve[];
  readonly keys: readonly GroupKey[];
  /** Undefined for a measure that the size of the group answers. */
  readonly measures: readonly (MeasureLoop | undefined)[];
  readonly measuresCountRows: boolean;
  private readonly filterJoins: Map<Filter, FilterJoin> = new Map();
  /** Measures often repeat a filter, which is then answered once. */
  private readonly joinsByText: Map<string, FilterJoin> = new Map();

  constructor(store: Store, valid: ValidPlan) {
    const { plan, table } = valid;
    const { groupBy, measures } = plan.kind === 'groups' ? plan : { groupBy: [], measures: [] };
    const filters = [plan.where, ...measures.map(({ where }) => where)].filter((filter) => filter !== undefined);
    const terms = [...filters, ...groupBy, ...measures.map(({ of }) => of)];
    const work = terms.reduce((sum, term) => sum + workOf(table, term) + 1, 1);
    this.store = store;
    this.valid = valid;
    this.batchRows = Math.min(BATCH_ROWS, Math.ceil(SLICE_WORK / work));
    if (work <= MOST_JOINED_WORK) for (const filter of filters) this.addFilterJoins(table, filter);
    const conjuncts = conjunctsOf(plan.where);
    const firstJoin =
      plan.kind === 'groups' && table.kind === 'fact' ? conjuncts.findIndex(({ kind }) => kind === 'through') : -1;
    // To read text costs more than to look up a join's answer, so such a test keeps its place after one.
    const isOwn = (filter: Filter, at: number): boolean =>
      staysInRow(filter) && (firstJoin < 0 || at < firstJoin || workOf(table, filter) < TEXT_WORK);
    this.ownSieves = this.sievesOf(table, conjuncts.filter(isOwn));
    this.joinSieves = this.sievesOf(
      table,
      conjuncts.filter((filter, at) => !isOwn(filter, at)),
    );
    this.keys = groupBy.map((key, position) => this.keyOf(table, key, position));
    for (const key of this.keys)
      if (key instanceof KeyJoin)
        key.filter = this.joinSieves.find(({ join }) => join?.reference === key.reference)?.join;
    const isGrouped = groupBy.length > 0;
    const first = isGrouped ? measures.findIndex((measure) => !countsAllRows(measure)) : -1;
    this.measuresCountRows = first >= 0;
    this.measures = measures.map((measure, at) =>
      countsAllRows(measure) ? undefined : compileMeasure(this.newProgram(), table, measure, isGrouped, at === first),
    );
  }

  filterJoin(reference: ReferenceModel, through: Filter): FilterJoin | undefined {
    const join = this.filterJoins.get(through);
    return join?.reference === reference ? join : undefined;
  }

  private addFilterJoins(table: TableModel, term: Term): void {
    const within = tableWithin(table, term);
    for (const part of partsOf(term)) this.addFilterJoins(within, part);
    if (term.kind !== 'through' || mayThrow(term)) return;
    const text = `${table.index} ${textOf(term)}`;
    const alike = text.includes('related') ? undefined : this.joinsByText.get(text);
    if (alike !== undefined) return void this.filterJoins.set(term, alike);
    const sieves = this.sievesOf(within, conjunctsOf(term.filter));
    const join = new FilterJoin(this.store, table.references[term.reference], this.joins.length, sieves);
    this.filterJoins.set(term, join);
    this.joinsByText.set(text, join);
    this.joins.push(join);
  }

  private sievesOf(table: TableModel, tests: readonly Filter[]): Sieve[] {
    const filters = withRanges(tests);
    const rest: Filter[] = filters.length > MOST_SIEVES ? [{ kind: 'and', filters: filters.slice(MOST_SIEVES) }] : [];
    return [...filters.slice(0, MOST_SIEVES), ...rest].map((filter) => {
      const join = filter.kind === 'through' ? this.filterJoin(table.references[filter.reference], filter) : undefined;
      return new Sieve(() => compileSieve(this.newProgram(), table, filter), join);
    });
  }

  private keyOf(table: TableModel, key: Expression, position: number): GroupKey {
    const hop = firstHop(key);
    if (hop === undefined) return { encode: compileKey(this.newProgram(), table, key, position) };
    const reference = table.references[hop.reference];
    const onward = this.keyOf(reference.to, hop.onward, position);
    const join = new KeyJoin(this.store, reference, this.joins.length, position, onward);
    this.joins.push(join);
    return join;
  }

  private newProgram(): Program {
    return new Program(
      this.store,
      this.valid.parameters,
      (reference, through) => this.filterJoin(reference, through)?.place,
    );
  }
}

/** Two bounds of one column make one sieve, which spares a pass over most of the batch. */
function withRanges(tests: readonly Filter[]): Filter[] {
  const filters: Filter[] = [];
  for (const test of tests) {
    const last = filters.at(-1);
    if (last !== undefined && isRange([last, test]))
      filters[filters.length - 1] = { kind: 'and', filters: [last, test] };
    else filters.push(test);
  }
  return filters;
}

/** Equal for terms that ask the same, leaving aside arithmetic and what a `related` asks of the children. */
function textOf(term: Term): string {
  const settings = Object.entries(term).filter(([, value]) => typeof value !== 'object');
  return `${settings.join()} ${term.kind === 'column' ? term.path.join() : ''}(${partsOf(term).map(textOf).join()})`;
}

/** Splits a key that is a referenced row's column, or a bucket of one, at its first reference. */
function firstHop(key: Expression): { reference: number; onward: Expression } | undefined {
  if (key.kind === 'column' && key.path.length > 0) {
    return { reference: key.path[0], onward: { ...key, path: key.path.slice(1) } };
  }
  if (key.kind !== 'trunc') return undefined;
  const hop = firstHop(key.of);
  return hop && { ...hop, onward: { ...key, of: hop.onward } };
}
