import { decimalPlaces, MAX_PRECISION } from '../schema/decimal.ts';
import type { ColumnType } from '../schema/model.ts';
import { cellWriter } from '../schema/values.ts';
import { paramOf } from './bindings.ts';
import { isNumeric, scaleOf, typeOf } from './expression-type.ts';
import { resolvePath } from './ordering.ts';
import type { Expression, TimeUnit } from './plan.ts';
import { type Scope, within } from './where.ts';

const OPERATORS = ['add', 'sub', 'mul', 'div'] as const;
const MOST_OPERANDS = 16;
const DATE_UNITS: readonly TimeUnit[] = ['year', 'quarter', 'month', 'week', 'day'];
const TIME_UNITS: readonly TimeUnit[] = [...DATE_UNITS, 'hour', 'minute', 'second'];
const DECIMAL_TEXT = /^-?\d+(\.\d+)?$/;

/** A path, a literal, or arithmetic over them. `besideDecimal` makes a fractional number an exact decimal. */
export function buildExpression(scope: Scope, part: unknown, besideDecimal: boolean = false): Expression {
  const { view, place } = scope;
  if (typeof part === 'string') {
    if (view.columnByName.has(part) || !DECIMAL_TEXT.test(part)) return resolvePath(view, place, part).expression;
    return literal(scope, part, decimalType(part.split('.')[1]?.length ?? 0));
  }
  if (typeof part === 'bigint') return literal(scope, part, { kind: 'bigint' });
  if (typeof part === 'number') {
    if (Number.isSafeInteger(part)) return literal(scope, part, { kind: 'int' });
    const isExact = besideDecimal && Number.isFinite(part);
    return literal(scope, part, isExact ? decimalType(decimalPlaces(part)) : { kind: 'float' });
  }
  const entries = Object.entries(place.options(part, OPERATORS));
  if (entries.length !== 1) throw place.error(`expected exactly one of ${OPERATORS.join(', ')}`);
  const [[operator, operands]] = entries;
  return arithmetic(within(scope, operator), operator as (typeof OPERATORS)[number], operands);
}

function arithmetic(scope: Scope, kind: (typeof OPERATORS)[number], operands: unknown): Expression {
  const { view, place } = scope;
  if (!Array.isArray(operands) || operands.length < 2) throw place.expected('an array of two or more terms', operands);
  if (operands.length > MOST_OPERANDS) throw place.tooLarge(`has more than ${MOST_OPERANDS} terms`);
  const built = operands.map((operand, at) => {
    if (typeof operand === 'number') return undefined;
    const expression = buildExpression(within(scope, at), operand);
    const type = typeOf(view.table, expression);
    if (!isNumeric(type)) throw place.at(at).error(`${kind} takes numbers, not ${type.kind}`);
    return { expression, type };
  });
  const besideDecimal = built.some((term) => term?.type.kind === 'decimal');
  const result = built
    .map((term, at) => term?.expression ?? buildExpression(within(scope, at), operands[at], besideDecimal))
    .reduce((left, right) => ({ kind, left, right }));
  if (scaleOf(typeOf(view.table, result)) > MAX_PRECISION) {
    throw place.tooLarge(`the result has more than ${MAX_PRECISION} decimal places`);
  }
  return result;
}

export function decimalType(scale: number): ColumnType {
  return { kind: 'decimal', precision: MAX_PRECISION, scale };
}

function literal({ bindings, place }: Scope, value: unknown, type: ColumnType): Expression {
  if (scaleOf(type) > MAX_PRECISION) throw place.tooLarge(`has more than ${MAX_PRECISION} decimal places`);
  try {
    return paramOf(bindings.constant(cellWriter({ type, nullable: false, identifying: false })(value)), type);
  } catch (error) {
    throw place.explain(error);
  }
}

/** `{ trunc, of, tz }`: the start of the period in which a date or timestamp falls. */
export function buildBucket({ view, place, bindings }: Scope, part: unknown): Expression {
  const { trunc, of, tz } = place.options(part, ['trunc', 'of', 'tz']);
  if (typeof of !== 'string') throw place.at('of').expected('the path of a date or timestamp column', of);
  const { expression, column } = resolvePath(view, place.at('of'), of);
  const { kind } = column.type;
  if (kind !== 'date' && kind !== 'timestamp')
    throw place.at('of').error(`"${of}" is ${kind}, not a date or timestamp`);
  const units = kind === 'date' ? DATE_UNITS : TIME_UNITS;
  const unit = units.find((known) => known === trunc);
  if (unit === undefined) throw place.at('trunc').expected(`one of ${units.join(', ')}`, trunc);
  if (tz === undefined) return { kind: 'trunc', unit, of: expression };
  if (kind === 'date') throw place.at('tz').error(`"${of}" is a date, which has no time zone`);
  if (typeof tz !== 'string' || !isTimeZone(tz)) throw place.at('tz').expected('a zone such as "Europe/Paris"', tz);
  return { kind: 'trunc', unit, of: expression, zone: bindings.constant(tz) };
}

function isTimeZone(timeZone: string): boolean {
  try {
    Intl.DateTimeFormat('en-US', { timeZone });
    return true;
  } catch {
    return false;
  }
}
