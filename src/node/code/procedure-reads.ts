import { GridError } from '../../base/errors.ts';
import type { AnswerReader } from '../../client/cluster-link.ts';
import { convertRows, recordReader, type Row } from '../../client/reads/records.ts';
import type { AggregateQuery } from '../../plan/aggregate-query.ts';
import type { Group } from '../../plan/measure.ts';
import type { ShapeCache } from '../../plan/shape-cache.ts';
import { paramsOf } from '../../plan/step.ts';
import { type Entries, Place } from '../../plan/template.ts';
import type { Cells } from '../../schema/cell.ts';
import { skip } from '../../schema/skip.ts';
import { isPlainObject } from '../../schema/value-error.ts';
import { valueReader } from '../../schema/values.ts';
import { decode } from '../../wire/codec.ts';
import { keyError } from '../../wire/key-failure.ts';
import type { BoundTable } from './bound-table.ts';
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
    this.run.enter();
    const cells = this.bound.shapes.readKey(key);
    if (this.bound.stored.kind === 'fact') return this.shown(cells, this.ownRow(cells), options);
    return this.shown(cells, this.dimensionRows([cells])[0], options);
  }

  getMany(given: Iterable<unknown>, options?: unknown): (Row | undefined)[] {
    this.run.enter();
    const keys = listOf(`${this.bound.view.table.name}.getMany`, given).map(this.bound.shapes.readKey);
    const rows = this.bound.stored.kind === 'fact' ? keys.map((key) => this.ownRow(key)) : this.dimensionRows(keys);
    return rows.map((row, at) => this.shown(keys[at], row, options));
  }

  find(options: unknown = {}): Row[] {
    const { run, bound } = this;
    const values: unknown[] = [];
    const { query, step } = bound.shapes.finds.lookUp(this.confined(options), values);
    const sight = new ProcedureSight(run, bound.planOf(step, query.projection));
    const [rows] = sight.query(paramsOf(step, query.bindings.bind(values)), recordReader<Row[][]>(step.plan.fields));
    convertRows(rows, query.projection);
    return rows;
  }

  count(options: unknown = {}): number {
    return this.summarise(this.bound.shapes.counts, options)[0].count as number;
  }

  aggregate(options: unknown = {}): Row[] {
    return this.summarise(this.bound.shapes.aggregates, options);
  }

  /** Throws if the key tells that the row is in another partition. */
  protected ownRow(key: Cells): Cells | undefined {
    const { run } = this;
    const { stored, shapes } = this.bound;
    if (stored.locator === undefined) {
      if (!run.owns(stored, key, shapes.partitionPositions)) throw run.elsewhere(stored, key);
      return run.pending.row(stored, key);
    }
    run.requireReach(stored);
    const row = run.pending.row(stored, key);
    return row !== undefined && run.owns(stored, row) ? row : undefined;
  }

  protected requireFacts(): void {
    const { stored, view } = this.bound;
    if (stored.kind === 'fact') return this.run.requireReach(stored);
    const cause = 'its rows are spread over all nodes, so a procedure reaches them only by key, and cannot delete them';
    throw new GridError('INVALID_QUERY', `${view.table.name} is a dimension: ${cause}`);
  }

  /** Asks for all that are lacking at once. */
  private dimensionRows(keys: readonly Cells[]): Cells[] {
    const { stored } = this.bound;
    const rows = keys.map((key) => dimensionRow(this.run, stored, key));
    if (rows.includes(undefined)) throw this.run.halt('copies');
    if (rows.includes(null)) throw keyError('NOT_FOUND', stored, keys[rows.indexOf(null)], 'there is no such row');
    return rows as Cells[];
  }

  private shown(key: Cells, row: Cells | undefined, options: unknown): Row | undefined {
    const { run, bound } = this;
    if (options === undefined) return row && bound.level.decode(row);
    const values: unknown[] = [];
    const { query, step, readOne } = bound.shapes.gets.lookUp(this.checked(options), values);
    const plan = bound.planOf(step, query.projection);
    if (row === undefined) return undefined;
    const params = paramsOf(step, query.bindings.bind(values));
    const sight = new ProcedureSight(run, plan);
    return bound.stored.kind === 'fact' ? sight.fact(key, params, readOne!) : sight.dimension(row, params, readOne!);
  }

  private summarise(shapes: ShapeCache<AggregateQuery>, options: unknown): Row[] {
    const values: unknown[] = [];
    const query = shapes.lookUp(this.confined(options), values);
    const bound = query.bindings.bind(values);
    const sight = new ProcedureSight(this.run, this.bound.planOf(query.step));
    return query.finish([sight.query(paramsOf(query.step, bound), decode as AnswerReader<Group[]>)], bound);
  }

  /** Other keys hash to the same partition, and which do must not show. */
  private confined(given: unknown): Entries {
    this.run.enter();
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

export function listOf(call: string, items: Iterable<unknown>): unknown[] {
  if (typeof items === 'object' && typeof items?.[Symbol.iterator] === 'function') return [...items];
  throw new Place(call).expected('an array', items);
}
