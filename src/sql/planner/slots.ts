import type { Expression, Filter, Param } from '../../plan/plan.ts';
import type { ColumnType } from '../../schema/model.ts';
import type { Expr } from '../expression.ts';
import type { Value } from '../values/value.ts';

const MOST_STEPS = 20_000;

export const NEVER: Filter = { kind: 'or', filters: [] };

/** Undefined where there is no such parameter: for a null, or a value that no cell could equal. */
export type Conversion = (value: Value) => Param | undefined;

export interface Slot {
  /** Reads no column. Undefined if the scan fills the slot itself. */
  readonly of: Expr | undefined;
  readonly convert: Conversion;
}

/** The parameters of one scan's plan. A filter on one that turns out to be missing is settled before it is sent. */
export class Slots {
  readonly all: Slot[] = [];
  /** Set if more could have gone to the nodes had the statement's parameters been literals. */
  wantsValues: boolean = false;
  private steps: number = 0;

  /** Arms of a CASE are translated more than once, which nesting multiplies. Past a point, the client does the rest. */
  takeStep(): boolean {
    return ++this.steps <= MOST_STEPS;
  }

  add(of: Expr | undefined, convert: Conversion): number {
    return this.all.push({ of, convert }) - 1;
  }

  param(of: Expr, type: ColumnType, convert: Conversion): Expression {
    return { kind: 'param', param: this.add(of, convert), type };
  }

  /** Passes every row or none. */
  test(of: Expr, holds: (value: Value) => boolean): Filter {
    return isMissing(this.add(of, (value) => (holds(value) ? undefined : 0)));
  }
}

export function isMissing(param: number): Filter {
  return { kind: 'isNull', of: { kind: 'param', param, type: { kind: 'int' } } };
}
