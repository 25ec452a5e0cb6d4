import { ownColumnOf } from '../../plan/filters.ts';
import { pickFromTuples, positionsIn } from '../../plan/pins.ts';
import type { RowsPlan } from '../../plan/plan.ts';
import { LIST_OPTIONS } from '../../plan/projection.ts';
import { Keyset, RowQuery } from '../../plan/row-query.ts';
import { paramsOf, type Step } from '../../plan/step.ts';
import { Place } from '../../plan/template.ts';
import type { TableView } from '../../plan/view.ts';
import type { Cells } from '../../schema/cell.ts';
import { skip } from '../../schema/skip.ts';
import { partitionOf } from '../../wire/hash.ts';
import type { CallOptions } from '../cluster-link.ts';
import { hasCode } from '../link/call-error.ts';
import type { Execution } from './execution.ts';
import { finishRows } from './finishing.ts';
import { readAfter } from './paging.ts';
import type { Row } from './records.ts';
import { pinnedPartitions } from './routing.ts';

const FIRST_WIDTH = 8;
const FIRST_LISTING = 32_768;
const LONGEST_LISTING = 524_288;
const FIRST_BATCH = 32;
const LONGEST_BATCH = 2048;
const BATCH_BYTES = 1024 * 1024;
/** Sizes are steered by what the last step gave, but never grow faster than this. */
const GROWTH = 8;

/** One shape of a call to `scan`. */
export class ScanQuery {
  readonly query: RowQuery;
  readonly listing: Keyset;
  readonly fetching: Step<RowsPlan>;
  readonly isOrdered: boolean;
  /** Where the partition columns lie in a listed address: a row's key, then those of them that are outside it. */
  readonly partitionPositions: readonly number[];
  /** Where an address lies among the cells that rows are sorted by. */
  readonly addressPositions: readonly number[];

  constructor(view: TableView, template: unknown) {
    const options = new Place(view.table.name).options(template, LIST_OPTIONS);
    const { key, partitionBy } = view.table;
    const address = [...new Set([...key, ...partitionBy])];
    this.query = new RowQuery(view, options, address);
    this.listing = new Keyset(this.query, []);
    this.fetching = this.query.keyedStep(this.query.projection.fields);
    this.isOrdered = options.orderBy !== undefined && options.orderBy !== skip;
    const sortedBy = this.query.order.map(({ by }) => ownColumnOf(by));
    this.addressPositions = positionsIn(sortedBy, address)!;
    this.partitionPositions = positionsIn(address, partitionBy)!;
  }
}

/**
 * Lists the keys of a few partitions, then fetches their rows a batch at a time. Paging the rows themselves would pass
 * over a partition once for every batch. The scan's place is a set of partitions and a key.
 */
export class Scan {
  private readonly shape: ScanQuery;
  private readonly execution: Execution;
  private readonly options: CallOptions;
  private remaining: number;
  private listingSize: number = FIRST_LISTING;
  private batchSize: number = FIRST_BATCH;

  constructor(shape: ScanQuery, execution: Execution, options: CallOptions) {
    const { limitSlot } = shape.query;
    this.shape = shape;
    this.execution = execution;
    this.options = options;
    this.remaining = limitSlot === undefined ? Infinity : (execution.bound[limitSlot] as number);
  }

  async *batches(): AsyncGenerator<Row[], void, undefined> {
    const { execution, shape } = this;
    this.renewBudget();
    await execution.prepare(shape.fetching);
    const { map } = execution.reads;
    const partitions = pinnedPartitions(shape.fetching, execution.bound, map) ?? [...map.partitions.keys()];
    // Every step carries the filter's lists, so it has to do as much work as they cost to send.
    const lists = paramsOf(shape.fetching, execution.bound).filter((param) => Array.isArray(param));
    const listed = lists.reduce((sum, list) => sum + list.length, 0);
    for (let width = shape.isOrdered ? partitions.length : FIRST_WIDTH; partitions.length > 0;) {
      let count = 0;
      for await (const keys of this.listings(partitions.splice(0, width))) {
        count += keys.length;
        for (let at = 0; at < keys.length;) {
          const { rows, asked } = await this.fetch(keys, at, Math.max(LONGEST_BATCH, listed));
          at += asked;
          this.remaining -= rows.length;
          yield rows;
        }
      }
      width = steered(width, count, Math.max(FIRST_LISTING, listed) / 2);
    }
  }

  private async *listings(partitions: readonly number[]): AsyncGenerator<Cells[], void, undefined> {
    const { query, listing, addressPositions } = this.shape;
    let longest = LONGEST_LISTING;
    for (let cursor: Cells | undefined; this.remaining > 0;) {
      const limit = Math.min(this.listingSize, this.remaining);
      let order: Cells;
      try {
        this.renewBudget();
        [, order] = await readAfter(this.execution, listing, cursor, limit, partitions);
      } catch (error) {
        longest = this.listingSize = smallerAfter(error, limit);
        continue;
      }
      yield pickFromTuples(order, query.order.length, addressPositions);
      if (order.length < limit * query.order.length) return;
      cursor = order.slice(-query.order.length);
      this.listingSize = Math.min(this.listingSize * 2, longest);
    }
  }

  private async fetch(
    listed: readonly Cells[],
    from: number,
    longest: number,
  ): Promise<{ rows: Row[]; asked: number }> {
    const { execution } = this;
    const { query, fetching, partitionPositions } = this.shape;
    const count = execution.reads.map.partitions.length;
    for (;;) {
      const addresses = listed.slice(from, from + this.batchSize);
      const partitions = addresses.map((address) => partitionOf(address, partitionPositions, count));
      const keys = query.table.locator ? addresses.map((cells) => cells.slice(0, query.table.key.length)) : addresses;
      this.renewBudget();
      try {
        const rows = (await execution.rowsByKey(fetching, partitions, keys)).filter((row) => row !== null);
        await finishRows(execution, rows, query.projection);
        const bytes = ((execution.receivedBytes + execution.copiedBytes) * this.batchSize) / keys.length;
        this.batchSize = Math.min(longest, steered(this.batchSize, bytes, (BATCH_BYTES * longest) / LONGEST_BATCH));
        return { rows, asked: keys.length };
      } catch (error) {
        this.batchSize = smallerAfter(error, keys.length);
      }
    }
  }

  /** Each step has the whole timeout, and the whole limit on a result's size. */
  private renewBudget(): void {
    const { execution } = this;
    execution.budget = execution.reads.budget(this.options);
    execution.receivedBytes = execution.copiedBytes = 0;
  }
}

/** The size that would have given `aim`, when `size` gave `result`. */
function steered(size: number, result: number, aim: number): number {
  return Math.max(1, Math.floor(size * Math.min(GROWTH, aim / result)));
}

/** The size to try again with after a step whose result was too large. Any other failure ends the scan. */
function smallerAfter(error: unknown, size: number): number {
  if (size > 1 && hasCode(error, 'LIMIT_EXCEEDED')) return Math.ceil(size / GROWTH);
  throw error;
}
