import { type Call, describeCall } from '../workload/calls.ts';
import { rowName } from '../workload/rows.ts';
import type { Row, Table } from '../workload/tables.ts';
import { type Checker, Violation } from '../world/violation.ts';
import { append } from './append.ts';
import { IMPOSSIBLE, type Operation, type State } from './linearize.ts';

/** Says that a row was in a state that `holds` at some moment of a call. */
export interface Witness {
  readonly table: Table;
  readonly key: Row;
  readonly holds: (state: State) => boolean;
}

/** At least one of the witnesses must be true. */
export interface Claim {
  readonly checker: Checker;
  readonly call: Call;
  readonly says: string;
  readonly anyOf: readonly Witness[];
}

/** All that a history says about each row. */
export class Evidence {
  /** By row name. */
  readonly operations: Map<string, Operation[]> = new Map();
  readonly claims: Claim[] = [];

  add(table: Table, key: Row, operation: Operation): void {
    append(this.operations, rowName(table, key), operation);
  }

  saw(call: Call, table: Table, key: Row, holds: Witness['holds']): void {
    this.add(table, key, observation(call, holds));
  }
}

export function observation(call: Call, holds: Witness['holds']): Operation {
  return { start: call.start, end: call.end, kind: 'read', step: (state) => (holds(state) ? state : IMPOSSIBLE), call };
}

export function violationIn(call: Call, checker: Checker, problem: string): Violation {
  return new Violation(checker, `${problem}\n  ${describeCall(call)}`);
}

export function isAbsent(state: State): boolean {
  return state === undefined;
}

export function isPresent(state: State): boolean {
  return state !== undefined;
}
