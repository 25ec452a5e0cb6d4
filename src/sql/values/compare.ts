import { type Cell, compareCells } from '../../schema/cell.ts';
import { fail } from '../errors.ts';
import type { Interval } from './interval.ts';
import type { Numeric } from './numeric.ts';
import type { SqlType, Value } from './value.ts';

/** Orders values of one type, null last. */
export type Comparator = (left: Value, right: Value) => number;

/** Stands for a value in a Map or Set: equal values have equal keys. */
export type Keyer = (value: Value) => unknown;

const BY_CELL = compareCells as Comparator;
const ITSELF: Keyer = (value) => value;

export function comparatorFor(type: SqlType, location?: number): Comparator {
  switch (type.family) {
    case 'json':
      return refuseComparing(type, location);
    case 'numeric':
      return nullsLast((left: Numeric, right) => left.compare(right));
    case 'interval':
      return nullsLast((left: Interval, right) => compareCells(left.span, right.span));
    case 'array': {
      const compare = comparatorFor(type.element!, location);
      return nullsLast((left: readonly Value[], right) => {
        for (let at = 0; at < left.length && at < right.length; at++) {
          const order = compare(left[at], right[at]);
          if (order !== 0) return order;
        }
        return left.length - right.length;
      });
    }
    default:
      return BY_CELL;
  }
}

export function keyerFor(type: SqlType): Keyer {
  switch (type.family) {
    case 'numeric':
      return (value) => value && String((value as Numeric).trimmed());
    case 'interval':
      return (value) => value && (value as Interval).span;
    case 'bytes':
      return (value) => value && (value as Uint8Array).join();
    case 'array': {
      const keyOf = keyerFor(type.element!);
      return (value) => value && (value as Value[]).map((item) => joinable(keyOf(item))).join('');
    }
    case 'record': {
      const keyOf = tupleKeyer(type.fields!);
      return (value) => keyOf(value as Value[]);
    }
    default:
      return ITSELF;
  }
}

/** As `keyerFor`, but equal only for values that no function can tell apart, as it can 1.0 and 1.00. */
export function exactKeyerFor(type: SqlType): Keyer {
  const isLoose = ['numeric', 'interval', 'float', 'array'].includes(type.family);
  return isLoose ? (value) => (value === null ? null : type.format(value)) : keyerFor(type);
}

/** A key for the values that a list starts with. */
export function tupleKeyer(
  types: readonly SqlType[],
  keyer: (type: SqlType) => Keyer = keyerFor,
): (values: readonly Value[]) => unknown {
  const keyers = types.map((type) => keyer(type));
  const [first] = keyers;
  if (keyers.length === 1) return (values) => first(values[0]);
  return (values) => {
    let key = '';
    for (let at = 0; at < keyers.length; at++) key += joinable(keyers[at](values[at]));
    return key;
  };
}

function joinable(key: unknown): string {
  return typeof key === 'string' ? `${key.length}:${key}` : `${key as Exclude<Cell, Uint8Array>};`;
}

function nullsLast<V extends Value>(compare: (left: V, right: V) => number): Comparator {
  return (left, right) =>
    left === null || right === null ? Number(left === null) - Number(right === null) : compare(left as V, right as V);
}

function refuseComparing({ title }: SqlType, location: number | undefined): never {
  return fail('undefinedFunction', `values of type ${title} cannot be compared, grouped or sorted`, location);
}
