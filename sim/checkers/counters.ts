import { type Call, isRead } from '../workload/calls.ts';
import { matches, rowName } from '../workload/rows.ts';
import type { Row, Table } from '../workload/tables.ts';
import { Violation } from '../world/violation.ts';
import { mayHaveApplied } from './write-evidence.ts';

/** A counter ends no lower than its acknowledged increments, and no higher than those and the ones in doubt. */
export function checkCounter(calls: readonly Call[], table: Table, key: Row, last: Row | undefined): void {
  const name = rowName(table, key);
  if (last === undefined) throw new Violation('no-lost-write', `${name} is gone, and nobody deleted it`);
  let certain = 0;
  let possible = 0;
  for (const call of calls) {
    const { action, outcome } = call;
    if (action.table !== table || isRead(action) || !('patch' in action)) continue;
    // A filter on the tag may have matched at the time. The other columns of a counter never change.
    const byTag = 'where' in action && 'tag' in action.where;
    if (!byTag && !matches(last, 'where' in action ? action.where : action.row)) continue;
    if (outcome.code === 'OK' && !byTag) certain += action.patch.add;
    if (mayHaveApplied(call)) possible += action.patch.add;
  }
  const count = last.n as number;
  if (count < certain)
    throw new Violation('no-lost-write', `${name} is ${count} after ${certain} acknowledged increments`);
  if (count > possible) throw new Violation('exactly-once', `${name} is ${count} after at most ${possible} increments`);
}
