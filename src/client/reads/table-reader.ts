import type { AggregateQuery } from '../../plan/aggregate-query.ts';
import type { Explanation } from '../../plan/explanation.ts';
import { mergeOrdered, type OrderedRows } from '../../plan/ordering.ts';
import type { Param } from '../../plan/plan.ts';
import type { ShapeCache } from '../../plan/shape-cache.ts';
import { paramsOf } from '../../plan/step.ts';
import { Place } from '../../plan/template.ts';
import type { TableView } from '../../plan/view.ts';
import type { Cells } from '../../schema/cell.ts';
import { isPlainObject } from '../../schema/value-error.ts';
import { partitionOf } from '../../wire/hash.ts';
import type { ReadOptions, RowVersion } from '../api-query.ts';
import type { Budget, CallOptions, Reads, WriteFilter } from '../cluster-link.ts';
import type { Link } from '../link/link.ts';
import { Execution } from './execution.ts';
import { explainStep } from './explain.ts';
import { finishRows } from './finishing.ts';
import { aggregated } from './groups.ts';
import { type Address, locateRows } from './locating.ts';
import type { RowPage } from './paging.ts';
import { recordReader, type Row } from './records.ts';
import { pinnedPartitions } from './routing.ts';
import { scanRows } from './scan-rows.ts';
import { type RowShape, STAMP_FIELD } from './shapes.ts';
import { TableShapes } from './table-shapes.ts';

/** Whatever the user passed. It is checked when its shape is first seen. */
type Query = ReadOptions & object;

/** Finds where some rows are, in the moment of the read that will fetch them. */
export type Locate = (reads: Reads, budget: Budget) => Address[] | Promise<Address[]>;

const EVERYTHING: Query = {};

/** The reads of one table. Each takes its arguments apart before it returns, so the caller may change them at once. */
export class TableReader {
  private readonly link: Link;
  private readonly view: TableView;
  private readonly shapes: TableShapes;
  /** Undefined if each call takes a moment of its own. */
  private readonly reads: Reads | undefined;

  constructor(link: Link, view: TableView, shapes: TableShapes = new TableShapes(view), reads?: Reads) {
    this.link = link;
    this.view = view;
    this.shapes = shapes;
    this.reads = reads;
  }

  /** The same calls in the caller's moment, and with no second attempt. `asOf` and `history` still take their own. */
  in(reads: Reads): TableReader {
    return new TableReader(this.link, this.view, this.shapes, reads);
  }

  get(key: unknown, options: Query = EVERYTHING): Promise<Row | undefined> {
    try {
      const values: unknown[] = [];
      const shape = this.shapes.gets.lookUp(options, values);
      const cells = this.shapes.readKey(key);
      const { query, step, readOne } = shape;
      const isPlain = this.reads === undefined && options.asOf === undefined && step.table.locator === undefined;
      if (readOne === undefined || !isPlain) {
        return this.fetch(shape, values, options, this.locator([cells])).then(([row]) => row);
      }
      const params = paramsOf(step, query.bindings.bind(values));
      return this.link.get(step, this.partitionOf(cells), cells, params, readOne, this.link.sharedBudget(options));
    } catch (error) {
      return Promise.reject(error);
    }
  }

  async getMany(keys: Iterable<unknown>, options: Query = EVERYTHING): Promise<(Row | undefined)[]> {
    if (typeof keys !== 'object' || typeof keys?.[Symbol.iterator] !== 'function') {
      throw new Place(`${this.view.table.name}.getMany`).expected('an array of keys', keys);
    }
    return this.getLocated(this.locator(Array.from(keys, this.shapes.readKey)), options);
  }

  /** As `getMany`, for rows that take a step of the caller's to find. */
  getLocated(locate: Locate, options: Query = EVERYTHING): Promise<(Row | undefined)[]> {
    const values: unknown[] = [];
    return this.fetch(this.shapes.gets.lookUp(options, values), values, options, locate);
  }

  find(options: Query = EVERYTHING): Promise<Row[]> {
    try {
      const values: unknown[] = [];
      const { query, step } = this.shapes.finds.lookUp(options, values);
      return this.run(query, query.bindings.bind(values), options, (execution) =>
        execution.read(step, recordReader<OrderedRows<Row>>(step.plan.fields)).then((parts) => {
          const limit = query.limitSlot === undefined ? Infinity : (execution.bound[query.limitSlot] as number);
          const rows = mergeOrdered(parts, step.plan.orderBy, limit)[0];
          return finishRows(execution, rows, query.projection)?.then(() => rows) ?? rows;
        }),
      );
    } catch (error) {
      return Promise.reject(error);
    }
  }

  async page(options: Query = EVERYTHING): Promise<RowPage> {
    const values: unknown[] = [];
    const pager = this.shapes.pages.lookUp(options, values);
    return this.run(pager, pager.query.bindings.bind(values), options, (execution) => pager.read(execution, values));
  }

  async count(options: Query = EVERYTHING): Promise<number> {
    const [{ count }] = await this.summarise(this.shapes.counts, options);
    return count as number;
  }

  aggregate(options: Query = EVERYTHING): Promise<Row[]> {
    return this.summarise(this.shapes.aggregates, options);
  }

  scan(options: Query = EVERYTHING): AsyncIterableIterator<Row> {
    try {
      const values: unknown[] = [];
      const shape = this.shapes.scans.lookUp(options, values);
      const { signal, timeoutMs, asOf } = options;
      const kept = { signal, timeoutMs, asOf: asOf instanceof Date ? new Date(asOf) : asOf };
      return scanRows(this.link, shape, shape.query.bindings.bind(values), kept, this.reads);
    } catch (error) {
      const failing: AsyncIterableIterator<Row> = {
        next: () => Promise.reject(error),
        [Symbol.asyncIterator]: () => failing,
      };
      return failing;
    }
  }

  async history(key: unknown, options: CallOptions = EVERYTHING): Promise<RowVersion<Row>[]> {
    new Place(`${this.view.table.name}.history`).options(options, ['signal', 'timeoutMs']);
    return this.shapes.history.read(this.link, this.shapes.readKey(key), this.link.budget(options));
  }

  /** Takes the options of `find` or of `aggregate`. */
  async explain(options: Query = EVERYTHING): Promise<Explanation> {
    const values: unknown[] = [];
    if (
      isPlainObject(options) &&
      ('groupBy' in options || (isPlainObject(options.select) && Object.values(options.select).some(isPlainObject)))
    ) {
      const { bindings, step } = this.shapes.aggregates.lookUp(options, values);
      return this.run(step, bindings.bind(values), options, (execution) => explainStep(execution, step, undefined));
    }
    const { query, step } = this.shapes.finds.lookUp(options, values);
    return this.run(step, query.bindings.bind(values), options, (execution) =>
      explainStep(execution, step, query.projection),
    );
  }

  /** Any second step in the filter runs now, before the write. `partitions` is null for all. */
  async writeFilter(
    where: unknown,
    budget: Budget,
  ): Promise<{ filter: WriteFilter; partitions: readonly number[] | null }> {
    const values: unknown[] = [];
    const { query, step } = this.shapes.filters.lookUp({ where }, values);
    let bound = query.bindings.bind(values);
    if (step.semiJoins.length > 0) {
      bound = await this.runNow(query, bound, budget, (execution) =>
        execution.prepare(step).then(() => execution.bound),
      );
    }
    const filter = { statement: step, params: paramsOf(step, bound) };
    return { filter, partitions: pinnedPartitions(step, bound, this.link.map) };
  }

  /** The row, and the stamp of its last write. */
  async getStamped(key: Cells, budget: Budget): Promise<{ row: Row; stamp: number } | undefined> {
    const { step, readOne } = this.shapes.stamped;
    const found = await this.link.get(step, this.partitionOf(key), key, [], readOne!, budget);
    if (found === undefined) return undefined;
    const { [STAMP_FIELD]: stamp, ...row } = found;
    return { row, stamp: stamp as number };
  }

  private fetch(
    { query, step }: RowShape,
    values: readonly unknown[],
    options: Query,
    locate: Locate,
  ): Promise<(Row | undefined)[]> {
    return this.run(query, query.bindings.bind(values), options, async (execution) => {
      if (step.semiJoins.length > 0) await execution.prepare(step);
      const addresses = await locate(execution.reads, execution.budget);
      const known = addresses.filter((address) => address !== undefined);
      const [partitions, keys] = [known.map((address) => address[0]), known.map((address) => address[1])];
      const rows = await execution.rowsByKey(step, partitions, keys);
      await finishRows(execution, rows, query.projection);
      let next = 0;
      return addresses.map((address) => (address && rows[next++]) ?? undefined);
    });
  }

  private async summarise(shapes: ShapeCache<AggregateQuery>, options: Query): Promise<Row[]> {
    const values: unknown[] = [];
    const query = shapes.lookUp(options, values);
    return this.run(query, query.bindings.bind(values), options, (execution) => aggregated(execution, query));
  }

  private run<T>(
    shape: object,
    bound: Param[],
    options: Query,
    work: (execution: Execution) => Promise<T>,
  ): Promise<T> {
    const budget = this.link.sharedBudget(options);
    if (options.asOf === undefined) return this.runNow(shape, bound, budget, work);
    const past = this.link.moments.past(this.view.table, options.asOf, budget);
    return past.then(({ reads }) => work(new Execution(reads, bound, budget)));
  }

  private runNow<T>(
    shape: object,
    bound: Param[],
    budget: Budget,
    work: (execution: Execution) => Promise<T>,
  ): Promise<T> {
    if (this.reads !== undefined) return work(new Execution(this.reads, bound, budget));
    // Steps of an attempt that has failed may still fill in slots.
    return this.link.moments.run(shape, budget, (reads) => work(new Execution(reads, bound.slice(), budget)));
  }

  private locator(keys: readonly Cells[]): Locate {
    const { table } = this.view;
    if (table.locator !== undefined) return (reads, budget) => locateRows(reads, table, keys, budget);
    return () => keys.map((key) => [this.partitionOf(key), key]);
  }

  private partitionOf(key: Cells): number {
    return partitionOf(key, this.shapes.partitionPositions, this.link.map.partitions.length);
  }
}
