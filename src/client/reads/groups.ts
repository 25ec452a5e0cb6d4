import type { AggregateQuery } from '../../plan/aggregate-query.ts';
import type { Group } from '../../plan/measure.ts';
import { readGroupColumns } from '../../wire/groups/columns.ts';
import type { Execution } from './execution.ts';
import { MergedGroups } from './merging.ts';
import type { Row } from './records.ts';

/** The result of an aggregate. */
export async function aggregated(execution: Execution, query: AggregateQuery): Promise<Row[]> {
  const { limitedStep: step } = query;
  const parts = await execution.read(step, readGroupColumns);
  return query.results(new MergedGroups(step, execution.bound, parts), execution.bound);
}

/** Its groups, whatever its `having` and `limit` say. */
export async function allGroups(execution: Execution, query: AggregateQuery): Promise<readonly Group[]> {
  const parts = await execution.read(query.step, readGroupColumns);
  const groups = query.orNoRows(new MergedGroups(query.step, execution.bound, parts));
  return Array.from({ length: groups.length }, (_, at) => groups.at(at) as Group);
}
