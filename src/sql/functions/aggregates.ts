import { checkedFloat } from '../../engine/values/checked.ts';
import type { IntegerCell } from '../../schema/cell.ts';
import { arrayOf } from '../values/arrays.ts';
import { comparatorFor } from '../values/compare.ts';
import { add } from '../values/integers.ts';
import type { Interval } from '../values/interval.ts';
import { Numeric } from '../values/numeric.ts';
import { FLOAT8, INT8, integerIn, NUMERIC, TALLY, TEXT } from '../values/types.ts';
import type { SqlType, Value } from '../values/value.ts';
import type { Routine } from './function.ts';
import { squareRoot } from './numbers.ts';
import { joined } from './strings.ts';

/** Folds a group's values into a state, which starts as null. */
export interface Aggregator {
  readonly name: string;
  readonly returns: SqlType;
  /** Otherwise nulls are skipped. */
  readonly takesNull?: boolean;
  /** Its state grows with every value, and depends on their order. */
  readonly holdsValues?: boolean;
  /** May change `state`. `more` is the second argument. */
  step(state: Value, value: Value, more: Value): Value;
  finish(state: Value): Value;
}

export interface Spread {
  readonly isSample: boolean;
  readonly isDeviation: boolean;
}

/** Its values are counts, so that one step takes a row or a node's count of many. */
export const COUNT: Aggregator = {
  name: 'count',
  returns: TALLY,
  step: (total: number | null, count: number) => (total ?? 0) + count,
  finish: (total) => total ?? 0,
};

export const STRING_AGG: Aggregator = {
  name: 'string_agg',
  returns: TEXT,
  holdsValues: true,
  step(parts: string[] | null, text: string, separator: string | null) {
    parts?.push(separator ?? '', text);
    return parts ?? [text];
  },
  finish: (parts: string[] | null) => parts && joined(parts, ''),
};

/** Undefined for a type that has no sum. */
export function sumOf(type: SqlType): Aggregator | undefined {
  switch (type.family) {
    case 'integer':
      if (type === INT8 || type === TALLY) return folding('sum', NUMERIC, add, (total) => new Numeric(total, 0));
      return folding<IntegerCell>('sum', TALLY, add, (total) => integerIn(TALLY, total));
    case 'numeric':
      return folding<Numeric>('sum', type, (total, value) => total.plus(value));
    case 'float':
      return folding<number>('sum', type, (total, value) => checkedFloat('add', total, value));
    case 'interval':
      return folding<Interval>('sum', type, (total, value) => total.plus(value));
    default:
      return undefined;
  }
}

export function extremeOf(name: 'min' | 'max', type: SqlType): Aggregator {
  const compare = comparatorFor(type);
  return folding(name, type, (best, value) => (compare(value, best) * (name === 'min' ? -1 : 1) >= 0 ? value : best));
}

export function arrayAggregator(element: SqlType): Aggregator {
  const step = (items: Value[] | null, item: Value): Value[] => {
    items?.push(item);
    return items ?? [item];
  };
  return {
    name: 'array_agg',
    returns: arrayOf(element),
    takesNull: true,
    holdsValues: true,
    step,
    finish: (items) => items,
  };
}

/** A variance or standard deviation from the count, the sum and the sum of squares, to PostgreSQL's digits. */
export function exactSpread(name: string, { isSample, isDeviation }: Spread): Routine {
  const run = (count: number, sum: Numeric, squares: Numeric): Numeric | null => {
    if (isSample && count === 1) return null;
    const rows = new Numeric(count, 0);
    const above = rows.times(squares).minus(sum.times(sum));
    if (above.units === 0) return new Numeric(0, 0);
    const variance = above.over(rows.times(new Numeric(count - Number(isSample), 0)));
    return isDeviation ? squareRoot(variance, variance.scale) : variance;
  };
  return { name, returns: NUMERIC, run };
}

/** By Youngs and Cramer's method, as in PostgreSQL. */
export function floatSpread(name: string, { isSample, isDeviation }: Spread): Aggregator {
  type State = [count: number, sum: number, squares: number];
  return {
    name,
    returns: FLOAT8,
    step(state: State | null, value: number): State {
      if (state === null) return [1, value, Number.isFinite(value) ? 0 : NaN];
      const [count, sum] = [state[0] + 1, state[1] + value];
      return [count, sum, state[2] + (value * count - sum) ** 2 / (count * state[0])];
    },
    finish(state: State | null) {
      if (state === null || (isSample && state[0] === 1)) return null;
      const variance = state[2] / (state[0] - Number(isSample));
      return isDeviation ? Math.sqrt(variance) : variance;
    },
  };
}

function folding<V extends Value>(
  name: string,
  returns: SqlType,
  fold: (state: V, value: V) => V,
  finish: (state: V) => Value = (state) => state,
): Aggregator {
  return {
    name,
    returns,
    step: (state: V | null, value: V) => (state === null ? value : fold(state, value)),
    finish: (state: V | null) => (state === null ? null : finish(state)),
  };
}
