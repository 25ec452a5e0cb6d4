import { comparatorFor, keyerFor } from '../values/compare.ts';
import { BOOL } from '../values/types.ts';
import type { SqlType, Value } from '../values/value.ts';
import type { Implementation, Routine } from './function.ts';

type Items = readonly Value[];

const ORDER_TESTS = {
  '=': (order: number) => order === 0,
  '<': (order: number) => order < 0,
  '<=': (order: number) => order <= 0,
  '>': (order: number) => order > 0,
  '>=': (order: number) => order >= 0,
} as const;

/** `<>` is written as the negation of `=`. */
export type ComparisonOperator = keyof typeof ORDER_TESTS;

export const NOT: Routine = { name: 'not', returns: BOOL, run: (value: boolean) => !value };
export const IS_NULL: Routine = {
  name: 'is null',
  returns: BOOL,
  takesNull: true,
  run: (value: Value) => value === null,
};

export function isComparison(name: string): name is ComparisonOperator {
  return Object.hasOwn(ORDER_TESTS, name);
}

export function comparison(name: ComparisonOperator, type: SqlType): Routine {
  const [compare, test] = [comparatorFor(type), ORDER_TESTS[name]];
  return { name, returns: BOOL, run: (left: Value, right: Value) => test(compare(left, right)) };
}

export function distinctFrom(type: SqlType): Routine {
  const compare = comparatorFor(type);
  return {
    name: 'is distinct from',
    returns: BOOL,
    takesNull: true,
    run: (left: Value, right: Value) => compare(left, right) !== 0,
  };
}

export function extreme(name: 'greatest' | 'least', type: SqlType): Routine {
  const compare = comparatorFor(type);
  const better = (best: Value, value: Value): Value =>
    best === null || (value !== null && compare(value, best) * (name === 'least' ? -1 : 1) > 0) ? value : best;
  return { name, returns: type, takesNull: true, run: (...values: Value[]) => values.reduce(better) };
}

/** `value = ANY (items)`. An array is hashed when it is first seen, so that one that many rows share is read once. */
export function membership(type: SqlType): Routine {
  const keyOf = keyerFor(type);
  const hasNull = (value: Value): boolean =>
    value === null || (type.fields !== undefined && (value as Items).includes(null));
  const mayEqual = type.fields === undefined ? () => true : rowsMayEqual(type.fields);
  const known = new WeakMap<Items, { keys: Set<unknown>; unsure: Items }>();
  const run = (value: Value, items: Items | null): boolean | null => {
    if (items === null) return null;
    if (hasNull(value)) return items.some((item) => mayEqual(value, item)) ? null : false;
    if (!known.has(items)) known.set(items, { keys: new Set(items.map(keyOf)), unsure: items.filter(hasNull) });
    const { keys, unsure } = known.get(items)!;
    return keys.has(keyOf(value)) || (unsure.some((item) => mayEqual(value, item)) ? null : false);
  };
  return { name: '= any', returns: BOOL, takesNull: true, run };
}

/** Whether `test` gives `decisive` for some item: `ANY` looks for true, and `ALL` for false. */
export function quantified(test: Routine, decisive: boolean): Routine {
  const run: Implementation = (value: Value, items: Items | null) => {
    if (items === null) return null;
    if (value === null) return items.length > 0 ? null : false;
    if (items.some((item) => item !== null && test.run(value as never, item as never) === decisive)) return true;
    return items.includes(null) ? null : false;
  };
  return { name: `${decisive ? '' : 'not '}${test.name} some`, returns: BOOL, takesNull: true, run };
}

function rowsMayEqual(fields: readonly SqlType[]): (left: Value, right: Value) => boolean {
  const comparators = fields.map((field) => comparatorFor(field));
  return (left, right) =>
    comparators.every((compare, at) => {
      const [one, other] = [(left as Items)[at], (right as Items)[at]];
      return one === null || other === null || compare(one, other) === 0;
    });
}
