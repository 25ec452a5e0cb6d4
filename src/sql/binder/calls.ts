import type { FuncCall, SQLValueFunction } from 'libpg-query';
import { fail, quoted, unsupported } from '../errors.ts';
import { call, expr, type Expr } from '../expression.ts';
import type { Routine } from '../functions/function.ts';
import { DATE, TIMESTAMP, TIMESTAMPTZ } from '../values/types.ts';
import { bindAggregate, isAggregate } from './aggregate-calls.ts';
import { cast } from './coercion.ts';
import { builtInName, handled } from './nodes.ts';
import { placingRefusals } from './refusals.ts';
import type { Scope } from './scope.ts';

export const MOST_ARGUMENTS = 100;

const NOW = expr({ kind: 'now' }, TIMESTAMPTZ);
const CLOCK_TYPES = new Map([
  ['current_timestamp', TIMESTAMPTZ],
  ['localtimestamp', TIMESTAMP],
  ['current_date', DATE],
]);

/** A function with its arguments converted. */
export interface Application {
  readonly routine: Routine;
  readonly args: readonly Expr[];
}

export function bindCall(scope: Scope, node: FuncCall): Expr {
  const name = builtInName(node.funcname, node.location);
  if (isAggregate(name)) {
    handled(node, 'funcname', 'args', 'funcformat', 'agg_star', 'agg_distinct', 'agg_filter', 'agg_order');
    const args = argumentsOf(scope.with({ aggregates: 'the arguments of another' }), node);
    return bindAggregate(scope, name, node, args) ?? refuseCall(name, args);
  }
  const args = plainArguments(scope, node);
  if (args.length === 0 && ['now', 'transaction_timestamp'].includes(name)) return NOW;
  if (args.length === 1 && name === 'date') return cast(scope, args[0], DATE);
  if (args.length === 1 && name === 'age') return callNamed(scope, name, [cast(scope, NOW, DATE), ...args]);
  return callNamed(scope, name, args);
}

export function callNamed(scope: Scope, name: string, given: readonly Expr[]): Expr {
  const { routine, args } = applyNamed(scope, name, given);
  if (routine.returnsSet === true) unsupported(`${name}, other than in FROM or as a whole result column,`);
  return call(routine, args);
}

/** Undefined unless it is a call of a function that gives rows. */
export function bindSetCall(scope: Scope, node: FuncCall): Application | undefined {
  const name = builtInName(node.funcname, node.location);
  return scope.binding.names.library.givesRows(name)
    ? scope.within(node, () => applyNamed(scope, name, plainArguments(scope, node)))
    : undefined;
}

export function bindValueFunction(scope: Scope, node: SQLValueFunction): Expr {
  const name = valueFunctionName(handled(node, 'op', 'typmod'));
  if (CLOCK_TYPES.has(name)) return cast(scope, NOW, CLOCK_TYPES.get(name)!);
  return scope.binding.names.library.has(name)
    ? callNamed(scope, name, [])
    : unsupported(name.replace(/_n$/, '(p)').toUpperCase());
}

export function valueFunctionName({ op }: SQLValueFunction): string {
  return op!.replace('SVFOP_', '').toLowerCase();
}

function applyNamed(scope: Scope, name: string, args: readonly Expr[]): Application {
  const { chosen, types } =
    scope.binding.names.library.choose(
      name,
      args.map(({ type }) => type),
    ) ?? refuseCall(name, args);
  return {
    routine: placingRefusals(scope, chosen.routine(types)),
    args: args.map((arg, at) => cast(scope, arg, types[at])),
  };
}

function plainArguments(scope: Scope, node: FuncCall): Expr[] {
  // A window function is refused as that, and an unknown aggregate by its name.
  if (node.over !== undefined) handled({ over: node.over, location: node.location });
  const isAggregated = Object.keys(node).some((field) => field.startsWith('agg_'));
  if (isAggregated) unsupported(`the aggregate function ${quoted(builtInName(node.funcname, node.location))}`);
  return argumentsOf(scope, handled(node, 'funcname', 'args', 'funcformat'));
}

function argumentsOf(scope: Scope, { args = [] }: FuncCall): Expr[] {
  if (args.length > MOST_ARGUMENTS) fail('programLimitExceeded', `a function may have ${MOST_ARGUMENTS} arguments`);
  return args.map((arg) => scope.expression(arg));
}

function refuseCall(name: string, args: readonly Expr[]): never {
  const signature = `${quoted(name).slice(1, -1)}(${args.map(({ type }) => type.title).join(', ')})`;
  return fail('undefinedFunction', `function ${signature} does not exist or is not supported`);
}
