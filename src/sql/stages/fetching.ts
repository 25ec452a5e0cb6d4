import type { AnswerReader } from '../../client/cluster-link.ts';
import type { Link } from '../../client/link/link.ts';
import { Execution } from '../../client/reads/execution.ts';
import { recordReader } from '../../client/reads/records.ts';
import { copyAnswer } from '../../client/transactions/queries.ts';
import type { OrderedRows } from '../../plan/ordering.ts';
import type { GroupsPlan, Param, Plan, RowsPlan } from '../../plan/plan.ts';
import { paramsOf, type Step } from '../../plan/step.ts';
import type { Cell } from '../../schema/cell.ts';
import { decode } from '../../wire/codec.ts';
import { partitionOf } from '../../wire/hash.ts';
import type { Row } from '../values/value.ts';
import type { PartialGroup } from './grouping.ts';
import type { Layout } from './layout.ts';
import type { Bound } from './request.ts';
import type { Run } from './run.ts';

/** What decoding makes of each byte of an answer, at a guess. */
const GROWTH = 2;

/** Puts what a node has sent for one row or group into a row's slots. */
export type Filler<Sent> = (sent: Sent, row: Row) => void;

export type SentRecord = Readonly<Record<string, unknown>>;

export async function fetchRows(
  step: Step<RowsPlan>,
  bound: Bound,
  fill: Filler<SentRecord>,
  layout: Layout,
  run: Run,
): Promise<Row[]> {
  const read = recordReader<OrderedRows<SentRecord>>(step.plan.fields);
  return fetch(step, bound, (frame, start, end) => read(frame, start, end)[0], fill, layout, run);
}

export function fetchGroups(
  step: Step<GroupsPlan>,
  bound: Bound,
  fill: Filler<PartialGroup>,
  layout: Layout,
  run: Run,
): Promise<Row[]> {
  return fetch(step, bound, decode as AnswerReader<PartialGroup[]>, fill, layout, run);
}

/** One row by its key, as a plain `get` asks for it: one node answers, so it needs no moment. */
export function getRow<T>(
  link: Link,
  step: Step<RowsPlan>,
  key: readonly Cell[],
  positions: readonly number[],
  bound: Bound,
  run: Run,
  finish: (sent: SentRecord | null) => T,
): Promise<T> {
  const read = recordReader<(SentRecord | null)[]>(step.plan.fields);
  const partition = partitionOf(key, positions, link.map.partitions.length);
  const params = paramsOf(step, bound as Param[]);
  return link
    .get(step, partition, key, params, (frame, start, end) => read(frame, start, end)[0], run.budget)
    .then(finish);
}

async function fetch<Sent>(
  step: Step<Plan>,
  bound: Bound,
  read: AnswerReader<readonly Sent[]>,
  fill: Filler<Sent>,
  layout: Layout,
  run: Run,
): Promise<Row[]> {
  const execution = new Execution(run.viewpoint.reads, bound as Param[], run.budget);
  // Answers are decoded only once they are known to fit, and one at a time.
  const answers = await execution.read(step, copyAnswer);
  run.hold(execution.receivedBytes * GROWTH);
  const rows: Row[] = [];
  for (const answer of answers) {
    const part = read(answer, 0, answer.length);
    run.holdRows(part.length, layout.width);
    await run.each(part, (sent) => {
      const row = layout.blank();
      fill(sent, row);
      rows.push(row);
    });
  }
  return rows;
}
