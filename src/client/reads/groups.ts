import type { AggregateQuery } from '../../plan/aggregate-query.ts';
import type { Group } from '../../plan/measure.ts';
import { readGroups } from '../../wire/groups.ts';
import type { Execution } from './execution.ts';
import type { Row } from './records.ts';

/** The result of an aggregate. */
export async function aggregated(execution: Execution, query: AggregateQuery): Promise<Row[]> {
  return query.results(await allGroups(execution, query), execution.bound);
}

/** Its groups, whatever its `having` and `limit` say. */
export async function allGroups(execution: Execution, query: AggregateQuery): Promise<Group[]> {
  return query.merge((await execution.read(query.step, readGroups)) as Group[][]);
}
