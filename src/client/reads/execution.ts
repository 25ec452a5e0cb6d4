import { mergeOrdered, type OrderedRows } from '../../plan/ordering.ts';
import type { Param, RowsPlan } from '../../plan/plan.ts';
import { paramsOf, type SemiJoinStep, type Step } from '../../plan/step.ts';
import { tupleKey } from '../../plan/tuple-key.ts';
import type { Cell, Cells } from '../../schema/cell.ts';
import { readGroups } from '../../wire/groups/columns.ts';
import type { AnswerReader, Budget, Reads } from '../cluster-link.ts';
import { recordReader, type Row } from './records.ts';
import { asksHolders, heldPartitions, pinnedPartitions } from './routing.ts';

/** One call's run through the steps of its query. */
export class Execution {
  readonly reads: Reads;
  /** The query's slots. Steps fill in those that were reserved. */
  readonly bound: Param[];
  budget: Budget;
  /** The encoded size of the answers so far. */
  receivedBytes: number = 0;
  /** The estimated size of the rows that were copied because they appear more than once in the result. */
  copiedBytes: number = 0;
  private semiJoins: Map<number, Promise<void>> | undefined = undefined;

  constructor(reads: Reads, bound: Param[], budget: Budget) {
    this.reads = reads;
    this.bound = bound;
    this.budget = budget;
  }

  /** Runs those of the step's semi-joins that have not run yet. */
  async prepare(step: Step): Promise<void> {
    const started = (this.semiJoins ??= new Map());
    await Promise.all(
      step.semiJoins.map(
        (join) => started.get(join.slot) ?? started.set(join.slot, this.semiJoin(join)).get(join.slot),
      ),
    );
  }

  /** Answers that cover, once each, all the partitions that can have rows, or those of them that are `within`. */
  read<T>(step: Step, read: AnswerReader<T>, within?: readonly number[]): Promise<T[]> {
    if (step.semiJoins.length === 0) return this.route(step, read, within);
    return this.prepare(step).then(() => this.route(step, read, within));
  }

  async rows(step: Step<RowsPlan>, limit: number, within?: readonly number[]): Promise<OrderedRows<Row>> {
    const parts = await this.read(step, recordReader<OrderedRows<Row>>(step.plan.fields), within);
    return mergeOrdered(parts, step.plan.orderBy, limit);
  }

  /** A row or null for each key. The step's semi-joins must have run. */
  rowsByKey(step: Step<RowsPlan>, partitions: readonly number[], keys: readonly Cells[]): Promise<(Row | null)[]> {
    const read = this.counting(recordReader<(Row | null)[]>(step.plan.fields));
    const params = paramsOf(step, this.bound);
    if (keys.length > 0 || !this.reads.isHistoric)
      return this.reads.getMany(step, partitions, keys, params, read, this.budget);
    // Nodes judge retention, so one is asked even for no rows.
    return this.reads.getMany(step, [0], [[]], params, read, this.budget).then(() => []);
  }

  private route<T>(step: Step, read: AnswerReader<T>, within: readonly number[] | undefined): Promise<T[]> {
    const { map } = this.reads;
    const partitions = within ?? pinnedPartitions(step, this.bound, map);
    if (partitions === null && step.referred !== undefined && asksHolders(map)) return this.readHeld(step, read);
    return this.send(step, read, partitions);
  }

  private async readHeld<T>(step: Step, read: AnswerReader<T>): Promise<T[]> {
    const split = await heldPartitions(this.reads, step, this.bound, this.budget);
    if (split === undefined) return this.send(step, read, null);
    const answers = await this.send(step, read, split.held);
    if (this.reads.latestEpoch === split.epoch) return answers;
    return [...answers, ...(await this.send(step, read, split.others))];
  }

  private send<T>(step: Step, read: AnswerReader<T>, partitions: readonly number[] | null): Promise<T[]> {
    return this.reads.read(step, partitions, paramsOf(step, this.bound), this.counting(read), this.budget);
  }

  private counting<T>(read: AnswerReader<T>): AnswerReader<T> {
    return (frame, start, end) => {
      this.receivedBytes += end - start;
      return read(frame, start, end);
    };
  }

  private async semiJoin({ slot, step }: SemiJoinStep): Promise<void> {
    const seen = new Set<unknown>();
    const keys: Cell[] = [];
    for (const part of await this.read(step, readGroups)) {
      for (const key of part) {
        const known = seen.size;
        if (!key.includes(null) && seen.add(tupleKey(key, 0, key.length)).size > known) keys.push(...key);
      }
    }
    this.bound[slot] = keys;
  }
}
