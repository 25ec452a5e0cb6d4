import { floatOf } from '../../engine/values/exact.ts';
import { type IntegerCell, integerCell } from '../../schema/cell.ts';
import { fail } from '../errors.ts';
import { dayOf, midnightOf } from '../values/calendar.ts';
import { MODIFIER_BASE } from '../values/cells.ts';
import { magnitude, roundHalfEven } from '../values/integers.ts';
import { Numeric, tenTo } from '../values/numeric.ts';
import {
  BOOL,
  CHAR,
  FLOAT8,
  INT,
  INT2,
  INT4,
  INT8,
  integerIn,
  JSONB,
  NUMERIC,
  OID,
  TALLY,
  TEXT,
  TIMESTAMPTZ,
  UNKNOWN,
} from '../values/types.ts';
import type { SqlType, Value } from '../values/value.ts';
import type { Implementation } from './function.ts';

/** Where a cast may be applied: anywhere, to store a value, or only when it is asked for. */
export const IMPLICIT = 0;
export const ASSIGNMENT = 1;
export const EXPLICIT = 2;
export type CastContext = typeof IMPLICIT | typeof ASSIGNMENT | typeof EXPLICIT;

export interface Cast {
  readonly context: CastContext;
  /** Undefined if the value stays as it is. */
  readonly run: Implementation | undefined;
}

const WIDENING = [INT2, INT4, INT, TALLY, INT8, NUMERIC, FLOAT8];
/** PostgreSQL turns a float into a numeric through this many digits. */
const FLOAT_DIGITS = 15;

export function castBetween(from: SqlType, to: SqlType): Cast | undefined {
  if (from === to) return { context: IMPLICIT, run: undefined };
  if (from.family === 'record' || to.family === 'record') return undefined;
  if (isNumber(from) && isNumber(to)) return numberCast(from, to);
  if (from.family === 'text' && to.family === 'text')
    return { context: IMPLICIT, run: to === CHAR ? to.parse : undefined };
  if (to.family === 'text') {
    return {
      context: ASSIGNMENT,
      run: (value: Value) => to.parse(from === BOOL ? String(value === true) : from.format(value)),
    };
  }
  if (from.family === 'text') return { context: to.family === 'enum' ? ASSIGNMENT : EXPLICIT, run: to.parse };
  if (from.family === 'array' && to.family === 'array') {
    const cast = castBetween(from.element!, to.element!);
    return cast?.run === undefined ? cast : { context: cast.context, run: eachItem(cast.run) };
  }
  switch (`${from.family} ${to.family}`) {
    case 'date timestamp':
      return { context: IMPLICIT, run: midnightOf };
    case 'timestamp date':
      return { context: ASSIGNMENT, run: dayOf };
    case 'timestamp timestamp':
      return { context: to === TIMESTAMPTZ ? IMPLICIT : ASSIGNMENT, run: undefined };
    case 'json json':
      return { context: ASSIGNMENT, run: to === JSONB ? to.parse : undefined };
    case 'boolean integer':
      return to === INT4 ? { context: EXPLICIT, run: Number } : undefined;
    case 'integer boolean':
      return from === INT4 || from === INT ? { context: EXPLICIT, run: Boolean } : undefined;
    default:
      return undefined;
  }
}

/** The type to which values of both are converted when they stand side by side. */
export function commonType(left: SqlType, right: SqlType): SqlType | undefined {
  if (left === UNKNOWN || right === UNKNOWN || left === right) return left === UNKNOWN ? right : left;
  if (left.family === 'text' && right.family === 'text') return TEXT;
  if (castBetween(left, right)?.context === IMPLICIT) return right;
  return castBetween(right, left)?.context === IMPLICIT ? left : undefined;
}

/** Rounds to a `numeric(p, s)`, or cuts to a `varchar(n)`. */
export function modifierCast(type: SqlType, modifier: number): Implementation {
  if (type.family === 'array') return eachItem(modifierCast(type.element!, modifier));
  const size = modifier - MODIFIER_BASE;
  if (type.family === 'text')
    return (text: string) => (text.length <= size ? text : Array.from(text).slice(0, size).join(''));
  const [precision, scale] = [size >> 16, size & 0xffff];
  const bound = tenTo(precision);
  return (value: Numeric) => {
    const rounded = value.rounded(scale);
    if (magnitude(rounded.units) < bound) return rounded;
    return fail(
      'numericValueOutOfRange',
      `numeric field overflow: the value is too large for numeric(${precision}, ${scale})`,
    );
  };
}

export function floatOfNumeric({ units, scale }: Numeric): number {
  const value = floatOf(units, scale);
  if (Number.isFinite(value) && (value !== 0 || units === 0)) return value;
  return fail('numericValueOutOfRange', 'value is out of range for type double precision');
}

function isNumber({ family }: SqlType): boolean {
  return family === 'integer' || family === 'numeric' || family === 'float';
}

function numberCast(from: SqlType, to: SqlType): Cast {
  // Integer types that are not in the list are kinds of `oid`, to which any integer converts.
  const rank = (type: SqlType): number =>
    WIDENING.includes(type) ? WIDENING.indexOf(type) : WIDENING.indexOf(INT8) + 0.5;
  const context = rank(from) <= rank(to) ? IMPLICIT : ASSIGNMENT;
  if (from.family === 'integer') {
    if (to === FLOAT8) return { context, run: Number };
    if (to === NUMERIC) return { context, run: (value: IntegerCell) => new Numeric(value, 0) };
    const alwaysFits = to.length === 8 || (from === INT2 && to === INT4);
    return {
      context,
      run: alwaysFits ? undefined : (value: IntegerCell) => integerIn(WIDENING.includes(to) ? to : OID, value),
    };
  }
  if (to === FLOAT8) return { context, run: floatOfNumeric };
  if (to === NUMERIC)
    return { context, run: (value: number) => Numeric.parse(value.toPrecision(FLOAT_DIGITS)).trimmed() };
  if (from === NUMERIC) return { context, run: (value: Numeric) => integerIn(to, value.unitsAt(0)) };
  const run = (value: number): IntegerCell => {
    if (!Number.isFinite(value)) fail('numericValueOutOfRange', `${to.title} out of range`);
    return integerIn(to, integerCell(BigInt(roundHalfEven(value))));
  };
  return { context, run };
}

function eachItem(run: Implementation): Implementation {
  return (items: readonly Value[]) => items.map((item) => (item === null ? null : run(item as never)));
}
