import { fail } from '../errors.ts';
import { type Expr, type ExprOf, keyOf } from '../expression.ts';
import type { Row, Value } from '../values/value.ts';
import type { Layout } from './layout.ts';
import { type Run, VALUE_BYTES } from './run.ts';

export type Evaluator = (row: Row, run: Run) => Value;

/** For an expression that reads no column. */
export const NO_ROW: Row = [];

/** A subquery's result must have been attached by an earlier stage. */
export function evaluatorOf(of: Expr, layout: Layout): Evaluator {
  const isWorthKeeping = of.isConstant && of.args.length > 0 && of.kind !== 'subquery';
  return isWorthKeeping ? once(compile(of, layout)) : compile(of, layout);
}

export function evaluateAll(evaluators: readonly Evaluator[], row: Row, run: Run): Value[] {
  const values: Value[] = [];
  for (let at = 0; at < evaluators.length; at++) values.push(evaluators[at](row, run));
  return values;
}

export function passesAll(tests: readonly Evaluator[], row: Row, run: Run): boolean {
  for (let at = 0; at < tests.length; at++) if (tests[at](row, run) !== true) return false;
  return true;
}

function compile(of: Expr, layout: Layout): Evaluator {
  const args = of.kind === 'subquery' ? [] : of.args.map((arg) => evaluatorOf(arg, layout));
  switch (of.kind) {
    case 'constant': {
      const { value } = of;
      return () => value;
    }
    case 'parameter': {
      const { index } = of;
      return (_, run) => run.parameters[index];
    }
    case 'now':
      return (_, run) => run.now;
    case 'column': {
      const slot = layout.slotOf(of.column);
      return (row) => row[slot];
    }
    case 'call':
      return calling(of, args);
    case 'list':
      return (row, run) => evaluateAll(args, row, run);
    case 'subquery':
      return attached(of, layout);
    case 'coalesce':
      return (row, run) => {
        let value: Value = null;
        for (let at = 0; at < args.length && value === null; at++) value = args[at](row, run);
        return value;
      };
    case 'case':
      return (row, run) => {
        let at = 0;
        while (at < args.length - 1 && args[at](row, run) !== true) at += 2;
        return args[Math.min(at + 1, args.length - 1)](row, run);
      };
    default:
      return deciding(of.kind === 'or', args);
  }
}

function once(evaluate: Evaluator): Evaluator {
  return (row, run) => {
    if (!run.memo.has(evaluate)) run.memo.set(evaluate, evaluate(row, run));
    return run.memo.get(evaluate) as Value;
  };
}

function calling({ routine, type }: ExprOf<'call'>, args: readonly Evaluator[]): Evaluator {
  const apply = routine.run as (...values: Value[]) => Value;
  const [first, second] = args;
  const isStrict = routine.takesNull !== true;
  const general: Evaluator = (row, run) => {
    const values = evaluateAll(args, row, run);
    return isStrict && values.includes(null) ? null : apply(...values);
  };
  if (type.length < 0 && type.family !== 'numeric') return counted(general);
  if (args.length !== 2) return general;
  return (row, run) => {
    const left = first(row, run);
    const right = second(row, run);
    return isStrict && (left === null || right === null) ? null : apply(left, right);
  };
}

/** A function can make far more than it is given, so what it makes counts against the memory limit. */
function counted(evaluate: Evaluator): Evaluator {
  return (row, run) => {
    const value = evaluate(row, run);
    if (typeof value === 'string') run.madeValue(value.length);
    else if (Array.isArray(value)) run.madeValue(value.length * VALUE_BYTES);
    return value;
  };
}

/** `AND` is decided by a false, and `OR` by a true. */
function deciding(decisive: boolean, args: readonly Evaluator[]): Evaluator {
  return (row, run) => {
    let result: boolean | null = !decisive;
    for (let at = 0; at < args.length; at++) {
      const value = args[at](row, run);
      if (value === decisive) return decisive;
      if (value === null) result = null;
    }
    return result;
  };
}

/** What is attached is the subquery's one column, as an array. */
function attached(of: ExprOf<'subquery'>, layout: Layout): Evaluator {
  const key = keyOf(of);
  const slot = of.isConstant ? undefined : layout.slotOf(key);
  const column = (row: Row, run: Run): Value[] => (slot === undefined ? run.memo.get(key) : row[slot]) as Value[];
  if (of.gives === 'array') return column;
  if (of.gives === 'exists') return (row, run) => column(row, run).length > 0;
  return (row, run) => {
    const values = column(row, run);
    if (values.length > 1)
      fail('cardinalityViolation', 'more than one row returned by a subquery used as an expression');
    return values[0] ?? null;
  };
}
