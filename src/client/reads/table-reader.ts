import type { AggregateQuery } from '../../plan/aggregate-query.ts';
import type { Explanation } from '../../plan/explanation.ts';
import { keyReader, partitionPositions } from '../../plan/keys.ts';
import type { Group } from '../../plan/measure.ts';
import { ShapeCache } from '../../plan/shape-cache.ts';
import { paramsOf } from '../../plan/step.ts';
import { Place } from '../../plan/template.ts';
import type { TableView } from '../../plan/view.ts';
import type { Cell, Cells } from '../../schema/cell.ts';
import { isPlainObject } from '../../schema/value-error.ts';
import { decode } from '../../wire/codec.ts';
import { partitionOf } from '../../wire/hash.ts';
import type { AnswerReader, Budget, CallOptions, ClusterLink, WriteFilter } from '../cluster-link.ts';
import { Execution } from './execution.ts';
import { explainStep } from './explain.ts';
import { finishRows } from './finishing.ts';
import { Pager, type RowPage } from './paging.ts';
import type { Row } from './records.ts';
import { pinnedPartitions } from './routing.ts';
import { Scan, ScanQuery } from './scanning.ts';
import {
  aggregateShape,
  countShape,
  filterShape,
  findShape,
  type GetShape,
  getShape,
  type RowShape,
  STAMP_FIELD,
} from './shapes.ts';

/** Whatever the user passed. It is checked when its shape is first seen. */
type Query = CallOptions & object;

const EVERYTHING: Query = {};

/** The reads of one table. Each takes its arguments apart before it returns, so the caller may change them at once. */
export class TableReader {
  private readonly link: ClusterLink;
  private readonly view: TableView;
  private readonly readKey: (key: unknown) => Cell[];
  private readonly partitionPositions: readonly number[];
  private readonly gets: ShapeCache<GetShape>;
  private readonly finds: ShapeCache<RowShape>;
  private readonly filters: ShapeCache<RowShape>;
  private readonly pages: ShapeCache<Pager>;
  private readonly scans: ShapeCache<ScanQuery>;
  private readonly counts: ShapeCache<AggregateQuery>;
  private readonly aggregates: ShapeCache<AggregateQuery>;
  private stamped: GetShape | undefined = undefined;

  constructor(link: ClusterLink, view: TableView) {
    const cacheOf = <T>(build: (of: TableView, template: unknown) => T): ShapeCache<T> =>
      new ShapeCache(view.table.name, (template) => build(view, template));
    this.link = link;
    this.view = view;
    this.readKey = keyReader(view.table);
    this.partitionPositions = partitionPositions(view.table);
    this.gets = cacheOf(getShape);
    this.finds = cacheOf(findShape);
    this.filters = cacheOf(filterShape);
    this.pages = cacheOf((of, template) => new Pager(of, template));
    this.scans = cacheOf((of, template) => new ScanQuery(of, template));
    this.counts = cacheOf(countShape);
    this.aggregates = cacheOf(aggregateShape);
  }

  get(key: unknown, options: Query = EVERYTHING): Promise<Row | undefined> {
    try {
      const values: unknown[] = [];
      const shape = this.gets.lookUp(options, values);
      const cells = this.readKey(key);
      const budget = this.link.budget(options);
      const { query, step, readOne } = shape;
      if (readOne === undefined) return this.fetch(shape, [cells], values, budget).then(([row]) => row);
      const params = paramsOf(step, query.bindings.bind(values));
      return this.link.get(step, this.partitionOf(cells), cells, params, readOne, budget);
    } catch (error) {
      return Promise.reject(error);
    }
  }

  async getMany(keys: Iterable<unknown>, options: Query = EVERYTHING): Promise<(Row | undefined)[]> {
    if (typeof keys !== 'object' || typeof keys?.[Symbol.iterator] !== 'function') {
      throw new Place(`${this.view.table.name}.getMany`).expected('an array of keys', keys);
    }
    const values: unknown[] = [];
    const shape = this.gets.lookUp(options, values);
    return this.fetch(shape, Array.from(keys, this.readKey), values, this.link.budget(options));
  }

  async find(options: Query = EVERYTHING): Promise<Row[]> {
    const values: unknown[] = [];
    const { query, step } = this.finds.lookUp(options, values);
    const execution = new Execution(this.link, query.bindings.bind(values), this.link.budget(options));
    const limit = query.limitSlot === undefined ? Infinity : (execution.bound[query.limitSlot] as number);
    const [rows] = await execution.rows(step, limit);
    await finishRows(execution, rows, query.projection);
    return rows;
  }

  async page(options: Query = EVERYTHING): Promise<RowPage> {
    const values: unknown[] = [];
    return this.pages.lookUp(options, values).read(this.link, values, this.link.budget(options));
  }

  async count(options: Query = EVERYTHING): Promise<number> {
    const [{ count }] = await this.summarise(this.counts, options);
    return count as number;
  }

  aggregate(options: Query = EVERYTHING): Promise<Row[]> {
    return this.summarise(this.aggregates, options);
  }

  scan(options: Query = EVERYTHING): AsyncIterableIterator<Row> {
    try {
      const values: unknown[] = [];
      const shape = this.scans.lookUp(options, values);
      const execution = new Execution(this.link, shape.query.bindings.bind(values), this.link.budget(options));
      return new Scan(shape, execution, { signal: options.signal, timeoutMs: options.timeoutMs }).rows();
    } catch (error) {
      const failing: AsyncIterableIterator<Row> = {
        next: () => Promise.reject(error),
        [Symbol.asyncIterator]: () => failing,
      };
      return failing;
    }
  }

  /** Takes the options of `find` or of `aggregate`. */
  async explain(options: Query = EVERYTHING): Promise<Explanation> {
    const values: unknown[] = [];
    const budget = this.link.budget(options);
    if (
      isPlainObject(options) &&
      ('groupBy' in options || (isPlainObject(options.select) && Object.values(options.select).some(isPlainObject)))
    ) {
      const { bindings, step } = this.aggregates.lookUp(options, values);
      return explainStep(new Execution(this.link, bindings.bind(values), budget), step, undefined);
    }
    const { query, step } = this.finds.lookUp(options, values);
    return explainStep(new Execution(this.link, query.bindings.bind(values), budget), step, query.projection);
  }

  /** Any second step in the filter runs now, before the write. `partitions` is null for all. */
  async writeFilter(
    where: unknown,
    budget: Budget,
  ): Promise<{ filter: WriteFilter; partitions: readonly number[] | null }> {
    const values: unknown[] = [];
    const { query, step } = this.filters.lookUp({ where }, values);
    const bound = query.bindings.bind(values);
    if (step.semiJoins.length > 0) await new Execution(this.link, bound, budget).prepare(step);
    const filter = { statement: step, params: paramsOf(step, bound) };
    return { filter, partitions: pinnedPartitions(step, bound, this.link.map) };
  }

  /** The row, and the stamp of its last write. */
  async getStamped(key: Cells, budget: Budget): Promise<{ row: Row; stamp: number } | undefined> {
    const { step, readOne } = (this.stamped ??= getShape(this.view, {}, [{ kind: 'stamp', name: STAMP_FIELD }]));
    const found = await this.link.get(step, this.partitionOf(key), key, [], readOne!, budget);
    if (found === undefined) return undefined;
    const { [STAMP_FIELD]: stamp, ...row } = found;
    return { row, stamp: stamp as number };
  }

  private async fetch(
    { query, step }: RowShape,
    keys: readonly Cells[],
    values: readonly unknown[],
    budget: Budget,
  ): Promise<(Row | undefined)[]> {
    const execution = new Execution(this.link, query.bindings.bind(values), budget);
    if (step.semiJoins.length > 0) await execution.prepare(step);
    const partitions = keys.map((key) => this.partitionOf(key));
    const rows = await execution.rowsByKey(step, partitions, keys);
    await finishRows(execution, rows, query.projection);
    return rows.map((row) => row ?? undefined);
  }

  private async summarise(shapes: ShapeCache<AggregateQuery>, options: Query): Promise<Row[]> {
    const values: unknown[] = [];
    const query = shapes.lookUp(options, values);
    const execution = new Execution(this.link, query.bindings.bind(values), this.link.budget(options));
    return query.finish(await execution.read(query.step, decode as AnswerReader<Group[]>), execution.bound);
  }

  private partitionOf(key: Cells): number {
    return partitionOf(key, this.partitionPositions, this.link.map.partitions.length);
  }
}
