import { GridError } from '../../base/errors.ts';
import { convertRows, recordReader, type Row } from '../../client/reads/records.ts';
import { partialCopy } from '../../commit/followed.ts';
import type { CompiledPlan } from '../../engine/contract.ts';
import type { AggregateQuery } from '../../plan/aggregate-query.ts';
import type { ShapeCache } from '../../plan/shape-cache.ts';
import { paramsOf } from '../../plan/step.ts';
import { type Entries, Place } from '../../plan/template.ts';
import type { Cells } from '../../schema/cell.ts';
import { skip } from '../../schema/skip.ts';
import { isPlainObject } from '../../schema/value-error.ts';
import { valueReader } from '../../schema/values.ts';
import { expectKey, prefetchKeys } from '../../storage/prefetch.ts';
import { readGroups } from '../../wire/groups/columns.ts';
import { hashCells } from '../../wire/hash.ts';
import { refusal } from '../../wire/row-rules.ts';
import type { BoundTable } from './bound-table.ts';
import type { PendingRow } from './pending-table.ts';
import type { ProcedureRun } from './procedure-run.ts';
import { dimensionRow, ProcedureSight } from './procedure-sight.ts';

/** Shapes leave these to their caller, and here they would be ignored. */
const CALL_OPTIONS = ['asOf', 'signal', 'timeoutMs'];

/** One table's reads in one run of a procedure. */
export class ProcedureReads {
  protected readonly run: ProcedureRun;
  protected readonly bound: BoundTable;

  constructor(run: ProcedureRun, bound: BoundTable) {
    this.run = run;
    this.bound = bound;
  }

  get(key: unknown, options?: unknown): Row | undefined {
    return this.run.read(() => this.fetch([this.bound.shapes.readKey(key)], options)[0]);
  }

  getMany(keys: Iterable<unknown>, options?: unknown): (Row | undefined)[] {
    const given = arrayOf(this.bound, 'getMany', keys);
    return this.run.read(() => this.fetch(given.map(this.bound.shapes.readKey), options));
  }

  find(options: unknown = {}): Row[] {
    const { bound } = this;
    return this.run.read(() => {
      const values: unknown[] = [];
      const { query, step } = bound.shapes.finds.lookUp(this.confined(options), values);
      const sight = this.sightOf(bound.planOf(step, query.projection));
      const [rows] = sight.query(paramsOf(step, query.bindings.bind(values)), recordReader<Row[][]>(step.plan.fields));
      convertRows(rows, query.projection);
      return rows;
    });
  }

  count(options: unknown = {}): number {
    return this.run.read(() => this.summarise(this.bound.shapes.counts, options))[0].count as number;
  }

  aggregate(options: unknown = {}): Row[] {
    return this.run.read(() => this.summarise(this.bound.shapes.aggregates, options));
  }

  /** Throws if the key tells that the row is in another partition. */
  protected own(key: Cells): PendingRow {
    const { run } = this;
    const { stored, shapes } = this.bound;
    if (stored.locator !== undefined) run.requireReach(stored);
    else if (!run.owns(stored, key, shapes.partitionPositions)) throw run.elsewhere(stored, key);
    return run.pending.of(stored).at(key);
  }

  /** Where a key does not tell its partition, another's row may be here by chance. */
  protected ownRow({ row }: PendingRow): Cells | undefined {
    const { stored } = this.bound;
    return row && (stored.locator === undefined || this.run.owns(stored, row)) ? row : undefined;
  }

  protected requireFacts(): void {
    const { stored, view } = this.bound;
    if (stored.kind === 'fact') return this.run.requireReach(stored);
    const cause = 'its rows are spread over all nodes, so a procedure reaches them only by key, and cannot delete them';
    throw new GridError('INVALID_QUERY', `${view.table.name} is a dimension: ${cause}`);
  }

  private fetch(keys: readonly Cells[], options: unknown): (Row | undefined)[] {
    const { bound } = this;
    this.requireWhole([bound.stored.index]);
    const isFact = bound.stored.kind === 'fact';
    const values: unknown[] = [];
    const shape = options === undefined ? undefined : bound.shapes.gets.lookUp(this.checked(options), values);
    const plain = bound.plainReadOf(shape);
    const rows = isFact ? keys.map((key) => this.ownRow(this.own(key))) : this.dimensionRows(keys, plain?.columns);
    if (plain !== null) return rows.map((row) => row && plain.decode(row));
    const { query, step, readOne } = shape!;
    const params = paramsOf(step, query.bindings.bind(values));
    const sight = this.sightOf(bound.planOf(step, query.projection));
    return rows.map(
      (row, at) => row && (isFact ? sight.fact(keys[at], params, readOne!) : sight.dimension(row, params, readOne!)),
    );
  }

  private sightOf(plan: CompiledPlan): ProcedureSight {
    this.requireWhole(plan.tables.all);
    return new ProcedureSight(this.run, plan);
  }

  private requireWhole(tables: readonly number[]): void {
    const { run } = this;
    const error = partialCopy(run.setting.node.store, run.caller.partition, null, tables);
    if (error !== undefined) throw run.halt(error);
  }

  /** Asks for all that are lacking at once. */
  private dimensionRows(keys: readonly Cells[], wanted: readonly number[] | undefined): Cells[] {
    const { run } = this;
    const { stored } = this.bound;
    const { copies } = run.setting.node.store.tables[stored.index];
    for (const key of keys) expectKey(copies, hashCells(key, copies.keyPositions));
    prefetchKeys();
    const rows = keys.map((key) => dimensionRow(run, stored, key, wanted));
    if (rows.includes(undefined)) throw run.halt('copies');
    if (rows.includes(null)) throw refusal('absent', stored, keys[rows.indexOf(null)]);
    return rows as Cells[];
  }

  private summarise(shapes: ShapeCache<AggregateQuery>, options: unknown): Row[] {
    const values: unknown[] = [];
    const query = shapes.lookUp(this.confined(options), values);
    const bound = query.bindings.bind(values);
    const sight = this.sightOf(this.bound.planOf(query.step));
    return query.results(sight.query(paramsOf(query.step, bound), readGroups), bound);
  }

  /** Other keys hash to the same partition, and which do must not show. */
  private confined(given: unknown): Entries {
    this.requireFacts();
    const options = this.checked(given);
    const own: Record<string, unknown> = {};
    this.bound.route.columns.forEach(({ name, type }, at) => (own[name] = valueReader(type)(this.run.key[at])));
    if (!('where' in options) || options.where === skip) return { ...options, where: own };
    const { where } = options;
    if (!isPlainObject(where)) return options;
    return {
      ...options,
      where: Object.keys(own).some((name) => name in where) ? { and: [own, where] } : { ...own, ...where },
    };
  }

  private checked(options: unknown): Entries {
    const { name } = this.bound.view.table;
    if (!isPlainObject(options)) throw new Place(name).expected('an object of options', options);
    const stray = CALL_OPTIONS.find((option) => option in options);
    if (stray !== undefined) throw new Place(name).error(`a procedure's reads take no ${stray}`);
    return options;
  }
}

export function arrayOf({ view }: BoundTable, method: string, items: Iterable<unknown>): readonly unknown[] {
  if (typeof items === 'object' && typeof items?.[Symbol.iterator] === 'function') return [...items];
  throw new Place(`${view.table.name}.${method}`).expected('an array', items);
}
