import { LIMITS } from '../../base/limits.ts';
import type { Budget, Reads } from '../../client/cluster-link.ts';
import { hasCode } from '../../client/link/call-error.ts';
import { Execution } from '../../client/reads/execution.ts';
import { readAfter } from '../../client/reads/paging.ts';
import type { Row } from '../../client/reads/records.ts';
import type { RowsPlan } from '../../plan/plan.ts';
import { Keyset, RowQuery } from '../../plan/row-query.ts';
import { buildStep, type Step } from '../../plan/step.ts';
import { columnsView, type TableView } from '../../plan/view.ts';
import type { Cells } from '../../schema/cell.ts';

/** Small enough that a batch's rows die young. */
const BATCH_BYTES = 128 * 1024;
/** It bounds this side's memory. */
const MOST_ROWS = 131_072;
const GROWTH = 8;

/** A table's rows as cells, which keep what values would lose, such as microseconds. It reads whole partitions. */
export class TableScan {
  private readonly unordered: Step<RowsPlan>;
  private readonly pages: Keyset;
  private readonly keyLength: number;
  private readonly execution: Execution;
  private readonly newBudget: () => Budget;

  constructor({ table, columns }: TableView, reads: Reads, newBudget: () => Budget) {
    const query = new RowQuery(columnsView(table, []), {});
    const fields = [{ kind: 'cells', name: 'cells', columns: columns.map(({ index }) => index) }] as const;
    this.pages = new Keyset(query, fields);
    const plan: RowsPlan = { kind: 'rows', table: table.index, orderBy: [], limit: this.pages.limitSlot, fields };
    this.unordered = buildStep(table, plan, query.bindings);
    this.keyLength = query.order.length;
    this.execution = new Execution(reads, query.bindings.bind([]), newBudget());
    this.newBudget = newBudget;
  }

  async *batches(): AsyncGenerator<Cells[], void, undefined> {
    const { execution } = this;
    const partitions = [...execution.reads.map.partitions.keys()];
    for (let width = 1; partitions.length > 0;) {
      const rows = await this.allOf(partitions.slice(0, width));
      if (rows !== undefined) {
        partitions.splice(0, width);
        width = Math.ceil(width * Math.min(GROWTH, BATCH_BYTES / execution.receivedBytes));
        yield cellsOf(rows);
      } else if (width > 1) width = 1;
      else yield* this.pagesOf(partitions.splice(0, 1));
    }
  }

  /** Undefined if one answer cannot hold them. */
  private async allOf(partitions: readonly number[]): Promise<Row[] | undefined> {
    const { execution } = this;
    execution.bound[this.pages.limitSlot] = MOST_ROWS;
    const answer = await this.unlessTooLarge(() => execution.rows(this.unordered, MOST_ROWS, partitions), true);
    return answer !== undefined && answer[0].length < MOST_ROWS ? answer[0] : undefined;
  }

  /** Each page passes over all of the partition, so pages are as long as fit. */
  private async *pagesOf(partition: readonly number[]): AsyncGenerator<Cells[], void, undefined> {
    const { execution, pages } = this;
    let cursor: Cells | undefined;
    for (let limit = GROWTH; ;) {
      const page = await this.unlessTooLarge(() => readAfter(execution, pages, cursor, limit, partition), limit > 1);
      if (page === undefined) {
        limit = Math.ceil(limit / GROWTH);
        continue;
      }
      const [rows, keys] = page;
      yield cellsOf(rows);
      if (rows.length < limit) return;
      cursor = keys.slice(-this.keyLength);
      if (2 * GROWTH * execution.receivedBytes < LIMITS.resultBytes) limit = Math.min(GROWTH * limit, MOST_ROWS);
    }
  }

  /** Each read has the whole timeout. */
  private async unlessTooLarge<Answer>(read: () => Promise<Answer>, canAskLess: boolean): Promise<Answer | undefined> {
    this.execution.budget = this.newBudget();
    this.execution.receivedBytes = 0;
    try {
      return await read();
    } catch (error) {
      if (canAskLess && hasCode(error, 'LIMIT_EXCEEDED')) return undefined;
      throw error;
    }
  }
}

function cellsOf(rows: readonly Row[]): Cells[] {
  return rows.map(({ cells }) => cells as Cells);
}
