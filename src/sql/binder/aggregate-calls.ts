import type { FuncCall } from 'libpg-query';
import { fail, unsupported } from '../errors.ts';
import { call, columnsIn, type Expr, keyOf, reference } from '../expression.ts';
import {
  type Aggregator,
  arrayAggregator,
  COUNT,
  exactSpread,
  extremeOf,
  floatSpread,
  type Spread,
  STRING_AGG,
  sumOf,
} from '../functions/aggregates.ts';
import { type Aggregate, expressionsOfAggregate } from '../select.ts';
import { comparatorFor } from '../values/compare.ts';
import { BOOL, FLOAT8, NUMERIC, TEXT, UNKNOWN } from '../values/types.ts';
import { bindTest, cast, settled } from './coercion.ts';
import { operate } from './operators.ts';
import { newColumn, type Scope } from './scope.ts';
import { bindSorting, sortingKey } from './sorting.ts';

const SPREADS = new Map<string, Spread>([
  ['variance', { isSample: true, isDeviation: false }],
  ['var_samp', { isSample: true, isDeviation: false }],
  ['var_pop', { isSample: false, isDeviation: false }],
  ['stddev', { isSample: true, isDeviation: true }],
  ['stddev_samp', { isSample: true, isDeviation: true }],
  ['stddev_pop', { isSample: false, isDeviation: true }],
]);
const BOOLEAN_FOLDS = new Map<string, 'min' | 'max'>([
  ['bool_and', 'min'],
  ['every', 'min'],
  ['bool_or', 'max'],
]);
const NAMES = new Set([
  'count',
  'sum',
  'avg',
  'min',
  'max',
  'string_agg',
  'array_agg',
  ...BOOLEAN_FOLDS.keys(),
  ...SPREADS.keys(),
]);

type Collect = (aggregator: Aggregator, ...args: Expr[]) => Expr;

export function isAggregate(name: string): boolean {
  return NAMES.has(name);
}

/** Undefined if it takes no such arguments. Others are written in terms of count, sum, min and max, which nodes compute. */
export function bindAggregate(outer: Scope, name: string, node: FuncCall, args: readonly Expr[]): Expr | undefined {
  const { aggregates, level } = outer;
  if (typeof aggregates === 'string') fail('groupingError', `aggregate functions are not allowed in ${aggregates}`);
  const scope = outer.with({ aggregates: 'the arguments of another' });
  const isDistinct = node.agg_distinct === true;
  const filter = node.agg_filter && bindTest(scope, node.agg_filter, 'FILTER');
  const order = (node.agg_order ?? []).map((item) => bindSorting(item, (by) => settled(scope, scope.expression(by))));
  if (isDistinct && order.some(({ by }) => !args.some((arg) => keyOf(arg) === keyOf(by)))) {
    fail('invalidColumnReference', 'in an aggregate with DISTINCT, ORDER BY expressions must appear in argument list');
  }
  const collect: Collect = (aggregator, ...values) => {
    if (isDistinct) for (const { type } of values) comparatorFor(type);
    const aggregate = {
      aggregator,
      args: values,
      isDistinct,
      filter,
      order,
      column: newColumn(name, aggregator.returns),
    };
    const columns = columnsIn(expressionsOfAggregate(aggregate));
    if (columns.length > 0 && columns.every((column) => level.inputs.includes(column))) {
      unsupported("an aggregate of only an outer query's columns");
    }
    const known = aggregates.find((other) => aggregateKey(other) === aggregateKey(aggregate));
    if (known === undefined) aggregates.push(aggregate);
    return reference((known ?? aggregate).column);
  };
  if (node.agg_star === true) return name === 'count' ? collect(COUNT) : undefined;
  if (name === 'string_agg') {
    const areTexts = args.length === 2 && args.every(({ type }) => ['text', 'unknown', 'enum'].includes(type.family));
    return areTexts ? collect(STRING_AGG, ...args.map((arg) => cast(scope, arg, TEXT))) : undefined;
  }
  return args.length === 1 ? aggregateOfOne(scope, name, args[0], collect, isDistinct) : undefined;
}

function aggregateOfOne(
  scope: Scope,
  name: string,
  given: Expr,
  collect: Collect,
  isDistinct: boolean,
): Expr | undefined {
  if (BOOLEAN_FOLDS.has(name)) {
    const isTest = given.type === BOOL || given.type === UNKNOWN;
    return isTest ? collect(extremeOf(BOOLEAN_FOLDS.get(name)!, BOOL), cast(scope, given, BOOL)) : undefined;
  }
  const of = settled(scope, given);
  if (name === 'count') return collect(COUNT, of);
  if (name === 'array_agg') return collect(arrayAggregator(of.type), of);
  if (name === 'min' || name === 'max') return collect(extremeOf(name, of.type), of);
  const sum = sumOf(of.type);
  if (sum === undefined || name === 'sum') return sum && collect(sum, of);
  const value = of.type.family === 'integer' ? cast(scope, of, NUMERIC) : of;
  const total = (term: Expr): Expr => collect(sumOf(term.type)!, term);
  if (name === 'avg') return operate(scope, '/', [total(value), collect(COUNT, of)]);
  const spread = SPREADS.get(name)!;
  if (value.type !== NUMERIC) return value.type === FLOAT8 ? collect(floatSpread(name, spread), value) : undefined;
  if (isDistinct) unsupported(`${name} with DISTINCT`);
  return call(exactSpread(name, spread), [
    collect(COUNT, of),
    total(value),
    total(operate(scope, '*', [value, value])),
  ]);
}

function aggregateKey({ aggregator, args, isDistinct, filter, order }: Aggregate): string {
  return [aggregator.name, isDistinct, args.map(keyOf), filter && keyOf(filter), order.map(sortingKey)].join(';');
}
