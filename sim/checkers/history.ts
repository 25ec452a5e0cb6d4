import { type Call, describeCall, isRead, isUnanswered } from '../workload/calls.ts';
import { rowName } from '../workload/rows.ts';
import { oneLine } from '../world/describe-frame.ts';
import { Violation } from '../world/violation.ts';
import { append } from './append.ts';
import { type Claim, Evidence, observation, violationIn } from './evidence.ts';
import { type DeadEnd, findDeadEnd, type Operation } from './linearize.ts';
import { noteRead } from './read-evidence.ts';
import { noteWrite } from './write-evidence.ts';

/**
 * Checks that each row has one order of writes that explains every call, and that whatever a call's outcome implies
 * about other rows was true at some moment of it. `clockLeadMs` is the furthest that any clock was ahead.
 */
export function checkHistory(calls: readonly Call[], clockLeadMs: number): void {
  const evidence = new Evidence();
  for (const call of calls) {
    const { action, outcome } = call;
    if (!isRead(action)) noteWrite(evidence, call, action, clockLeadMs);
    else if (outcome.code === 'OK') noteRead(evidence, call, action, outcome.value);
    else if (!isUnanswered(call)) throw violationIn(call, 'exception', 'a valid read failed');
  }

  const certain = new Map<string, Claim[]>();
  for (const claim of evidence.claims) {
    if (claim.anyOf.length === 1) append(certain, rowName(claim.anyOf[0].table, claim.anyOf[0].key), claim);
  }
  for (const name of new Set([...evidence.operations.keys(), ...certain.keys()])) {
    checkRow(name, evidence.operations.get(name) ?? [], certain.get(name) ?? []);
  }
  for (const claim of evidence.claims) if (claim.anyOf.length !== 1) checkAlternatives(evidence, claim);
}

function checkRow(name: string, operations: readonly Operation[], claims: readonly Claim[]): void {
  const claimed = claims.map(({ call, anyOf }) => observation(call, anyOf[0].holds));
  if (findDeadEnd([...operations, ...claimed]) === undefined) return;
  // The first claim that cannot be added tells which promise broke.
  for (let count = 0; count <= claims.length; count++) {
    const deadEnd = findDeadEnd([...operations, ...claimed.slice(0, count)]);
    if (deadEnd === undefined) continue;
    const story = tell(name, operations, deadEnd);
    if (count === 0) throw new Violation('linearizable', `no order of its calls explains ${story}`);
    const { checker, call, says } = claims[count - 1];
    throw violationIn(call, checker, `a call cannot be right that ${says}, given ${story}\nThe call:`);
  }
}

function checkAlternatives({ operations }: Evidence, { checker, call, says, anyOf }: Claim): void {
  const fits = anyOf.some(({ table, key, holds }) => {
    return findDeadEnd([...(operations.get(rowName(table, key)) ?? []), observation(call, holds)]) === undefined;
  });
  if (!fits) throw violationIn(call, checker, `at no moment of a call did any row explain that ${says}`);
}

function tell(name: string, operations: readonly Operation[], { state, next }: DeadEnd): string {
  const from = Math.min(...next.filter(({ end }) => end < Infinity).map(({ start }) => start));
  const earlier = operations.filter((each) => each.kind !== 'read' && each.start <= from && !next.includes(each));
  const list = (listed: readonly Operation[]): string =>
    [...new Set(listed.map(({ call }) => `\n  ${describeCall(call)}`))].join('');
  return `${name}. After${list(earlier.slice(-4))}\nit can be ${oneLine(state)}, and no way leads on through${list(next)}`;
}
