import { ballastRow } from '../workload/ballast.ts';
import { type Action, describeAction, type Join, joinName } from '../workload/calls.ts';
import { matches } from '../workload/rows.ts';
import type { Reference, Row, Table } from '../workload/tables.ts';
import { type Checker, Violation } from '../world/violation.ts';

/** Checks the ballast in a call's answer against what was loaded, and returns the answer without it. */
export function withoutBallast(action: Action, answer: unknown): unknown {
  const { table } = action;
  const { ballast, keys } = table;
  if (ballast === undefined) return answer;
  const violation = (checker: Checker, problem: string): Violation =>
    new Violation(checker, `${problem}\n  ${describeAction(action)}`);

  const sift = (isWanted: boolean, isRight: (row: Row, at: number) => boolean): Row[] => {
    const times = new Uint32Array(ballast.rows);
    const own = (answer as Row[]).filter((row) => {
      const at = (row.id as number) - keys.length;
      if (at < 0) return true;
      if (at >= ballast.rows || !isRight(row, at)) throw violation('linearizable', `${JSON.stringify(row)} is wrong`);
      times[at]++;
      return false;
    });
    const at = times.findIndex((count) => count !== Number(isWanted));
    if (at >= 0) throw violation('each-row-once', `${table.name}(${keys.length + at}) is listed ${times[at]} times`);
    return own;
  };

  switch (action.kind) {
    case 'find':
    case 'scan':
      // Filters name tags and keys that no ballast has.
      return sift(Object.keys(action.where).length === 0, (row, at) => isAsLoaded(table, at, row, action.joins));
    case 'census':
      return sift(true, ({ rows, tag }, at) => rows === 1 && tag === ballastRow(table, at).tag);
    case 'count':
      return (answer as number) - (action.through === undefined ? ballast.rows : countThrough(action.through));
    default:
      return answer;
  }
}

function isAsLoaded(table: Table, at: number, row: Row | null, joins: readonly Join[]): boolean {
  if (row === null || !matches(row, ballastRow(table, at))) return false;
  return joins.every((join) => {
    const { from, to } = join.reference;
    const joined = row[joinName(join)] as unknown;
    const step = to.ballast!.rows;
    if (!join.back) return isAsLoaded(to, at % step, joined as Row | null, join.joins);
    const listed = (joined as Row[]).toSorted((left, right) => (left.id as number) - (right.id as number));
    if (listed.length !== Math.ceil((from.ballast!.rows - at) / step)) return false;
    return listed.every((each, position) => isAsLoaded(from, at + position * step, each, join.joins));
  });
}

/** The ballast whose reference leads to a counter that is not negative. */
function countThrough({ from, to }: Reference): number {
  let count = 0;
  for (let at = 0; at < from.ballast!.rows; at++) if (ballastRow(to, at % to.ballast!.rows).n === 0) count++;
  return count;
}
