import { Execution } from '../../client/reads/execution.ts';
import { MergedGroups } from '../../client/reads/merging.ts';
import { copyAnswer, recordReader } from '../../client/reads/records.ts';
import type { OrderedRows } from '../../plan/ordering.ts';
import type { GroupsPlan, Param, Plan, RowsPlan } from '../../plan/plan.ts';
import type { Step } from '../../plan/step.ts';
import { readGroupColumns } from '../../wire/groups/columns.ts';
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
  const rows: Row[] = [];
  for (const answer of await answersTo(step, bound, run))
    await addRows(rows, read(answer, 0, answer.length)[0], fill, layout, run);
  return rows;
}

/** A row for each group, with all the nodes' parts of it. */
export async function fetchGroups(
  step: Step<GroupsPlan>,
  bound: Bound,
  fill: Filler<PartialGroup>,
  layout: Layout,
  run: Run,
): Promise<Row[]> {
  const parts = (await answersTo(step, bound, run)).map((answer) => readGroupColumns(answer));
  const rows: Row[] = [];
  await addRows(rows, new MergedGroups(step, bound, parts), fill as Filler<unknown>, layout, run);
  return rows;
}

/** They are to be decoded only once they are known to fit. */
async function answersTo(step: Step<Plan>, bound: Bound, run: Run): Promise<Uint8Array[]> {
  const execution = new Execution(run.viewpoint.reads, bound as Param[], run.budget);
  const answers = await execution.read(step, copyAnswer);
  run.hold(execution.receivedBytes * GROWTH);
  return answers;
}

async function addRows<Sent>(
  rows: Row[],
  sent: Pick<readonly Sent[], 'length' | 'at'>,
  fill: Filler<Sent>,
  layout: Layout,
  run: Run,
): Promise<void> {
  run.holdRows(sent.length, layout.width);
  for (let at = 0; at < sent.length; at++) {
    const row = layout.blank();
    fill(sent.at(at)!, row);
    rows.push(row);
    if (run.isRestDue()) await run.rest();
  }
}
