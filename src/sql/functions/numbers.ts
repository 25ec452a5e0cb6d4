import { checkedFloat } from '../../engine/values/checked.ts';
import { type IntegerCell, integerCell } from '../../schema/cell.ts';
import { fail, unsupported } from '../errors.ts';
import { SQL_LIMITS } from '../limits.ts';
import { add, magnitude, multiply, negate, quotient, remainder, roundHalfEven, subtract } from '../values/integers.ts';
import { Numeric } from '../values/numeric.ts';
import { FLOAT8, INT, INT2, INT4, INT8, integerIn, NUMERIC, TALLY } from '../values/types.ts';
import { genericFunction, type SqlFunction, sqlFunction } from './function.ts';

const SIGNIFICANT_DIGITS = 16;
const MOST_SHOWN_PLACES = 1000;
const ONE = new Numeric(1, 0);

const INTEGER_PAIRS: Record<string, (left: IntegerCell, right: IntegerCell) => IntegerCell> = {
  '+': add,
  '-': subtract,
  '*': multiply,
  '/': quotient,
  '%': remainder,
  mod: remainder,
  '&': (left, right) => integerCell(BigInt(left) & BigInt(right)),
  '|': (left, right) => integerCell(BigInt(left) | BigInt(right)),
};
const INTEGER_SINGLES: Record<string, (value: IntegerCell) => IntegerCell> = {
  '+': (value) => value,
  '-': negate,
  abs: magnitude,
};

const NUMERIC_PAIRS: Record<string, (left: Numeric, right: Numeric) => Numeric> = {
  '+': (left, right) => left.plus(right),
  '-': (left, right) => left.minus(right),
  '*': (left, right) => left.times(right),
  '/': (left, right) => left.over(right),
  '%': (left, right) => left.modulo(right),
  mod: (left, right) => left.modulo(right),
  div: (left, right) => left.overAt(right, 0, 'towardZero'),
  '^': numericPower,
  pow: numericPower,
  power: numericPower,
};
const NUMERIC_SINGLES: Record<string, (value: Numeric) => Numeric> = {
  '+': (value) => value,
  '-': (value) => value.negated(),
  abs: ({ units, scale }) => new Numeric(magnitude(units), scale),
  sign: ({ units }) => new Numeric(Math.sign(Number(units)), 0),
  round: (value) => value.rounded(0),
  trunc: (value) => value.rounded(0, 'towardZero'),
  floor: (value) => value.rounded(0, 'down'),
  ceil: (value) => value.rounded(0, 'up'),
  ceiling: (value) => value.rounded(0, 'up'),
  trim_scale: (value) => value.trimmed(),
  sqrt: (value) =>
    squareRoot(value, Math.max(SIGNIFICANT_DIGITS - 2 * Math.floor(exponentOf(value) / 4) - 1, value.scale)),
};

const FLOAT_PAIRS: Record<string, (left: number, right: number) => number> = {
  '+': (left, right) => checkedFloat('add', left, right),
  '-': (left, right) => checkedFloat('sub', left, right),
  '*': (left, right) => checkedFloat('mul', left, right),
  '/': (left, right) => checkedFloat('div', left, right),
  '^': floatPower,
  pow: floatPower,
  power: floatPower,
  atan2: Math.atan2,
};
const FLOAT_SINGLES: Record<string, (value: number) => number> = {
  '+': (value) => value,
  '-': (value) => -value,
  abs: Math.abs,
  sign: (value) => Math.sign(value) || 0,
  round: roundHalfEven,
  trunc: Math.trunc,
  floor: Math.floor,
  ceil: Math.ceil,
  ceiling: Math.ceil,
  sqrt: (value) => (value < 0 ? refuseRoot() : Math.sqrt(value)),
  cbrt: Math.cbrt,
  exp: (value) => (Number.isFinite(value) ? inRange(Math.exp(value)) : Math.exp(value)),
  ln: (value) => Math.log(positive(value)),
  log: (value) => Math.log10(positive(value)),
  log10: (value) => Math.log10(positive(value)),
  degrees: (value) => checkedFloat('div', value, Math.PI / 180),
  radians: (value) => checkedFloat('mul', value, Math.PI / 180),
  sin: trigonometric(Math.sin),
  cos: trigonometric(Math.cos),
  tan: trigonometric(Math.tan),
  asin: trigonometric(Math.asin),
  acos: trigonometric(Math.acos),
  atan: Math.atan,
};

export const NUMBER_FUNCTIONS: readonly SqlFunction[] = [
  ...[INT2, INT4, INT, TALLY, INT8].flatMap((type) => [
    ...Object.entries(INTEGER_PAIRS).map(([name, run]) =>
      sqlFunction(name, [type, type], type, (left: IntegerCell, right: IntegerCell) =>
        integerIn(type, run(left, right)),
      ),
    ),
    ...Object.entries(INTEGER_SINGLES).map(([name, run]) =>
      sqlFunction(name, [type], type, (value: IntegerCell) => integerIn(type, run(value))),
    ),
  ]),
  ...Object.entries(NUMERIC_PAIRS).map(([name, run]) => sqlFunction(name, [NUMERIC, NUMERIC], NUMERIC, run)),
  ...Object.entries(NUMERIC_SINGLES).map(([name, run]) => sqlFunction(name, [NUMERIC], NUMERIC, run)),
  ...Object.entries(FLOAT_PAIRS).map(([name, run]) => sqlFunction(name, [FLOAT8, FLOAT8], FLOAT8, run)),
  ...Object.entries(FLOAT_SINGLES).map(([name, run]) => sqlFunction(name, [FLOAT8], FLOAT8, run)),
  sqlFunction('round', [NUMERIC, INT4], NUMERIC, (value: Numeric, places: number) => value.rounded(places)),
  sqlFunction('trunc', [NUMERIC, INT4], NUMERIC, (value: Numeric, places: number) =>
    value.rounded(places, 'towardZero'),
  ),
  sqlFunction('scale', [NUMERIC], INT4, ({ scale }: Numeric) => scale),
  sqlFunction('pi', [], FLOAT8, () => Math.PI),
  // Without these a numeric would become a float, and give other digits than PostgreSQL's.
  ...['exp', 'ln', 'log', 'log10'].map((name) =>
    genericFunction(name, [NUMERIC], () => unsupported(`${name}(numeric), without a cast to float8,`)),
  ),
];

/** Rounded to `places` decimal places. */
export function squareRoot(value: Numeric, places: number): Numeric {
  if (value.units < 0) refuseRoot();
  const square = BigInt(value.unitsAt(2 * places + 2, 'down'));
  let root = square === 0n ? 0n : 1n << BigInt(2 * square.toString(16).length);
  while (root * root > square) root = (root + square / root) / 2n;
  return new Numeric(integerCell(root), places + 1).rounded(places);
}

/** The power of ten of its first digit. */
function exponentOf({ units, scale }: Numeric): number {
  return units === 0 ? 0 : String(magnitude(units)).length - 1 - scale;
}

function numericPower(base: Numeric, exponent: Numeric): Numeric {
  const { units: times, scale } = exponent.trimmed();
  if (scale > 0) unsupported('a numeric to a fractional power, without a cast to float8,');
  if (base.units === 0 && times < 0) refuseZeroBase();
  const digits = String(magnitude(base.units));
  const count = Number(magnitude(times));
  if (Math.max(digits.length, base.scale) * count > SQL_LIMITS.numericDigits)
    unsupported('a numeric power of so many digits');
  const weight = base.units === 0 ? 0 : Number(times) * (Math.log10(Number(`0.${digits}`) * 10) + exponentOf(base));
  const places = Math.min(
    Math.max(SIGNIFICANT_DIGITS - Math.trunc(weight), base.scale, exponent.scale),
    MOST_SHOWN_PLACES,
  );
  const power = new Numeric(integerCell(BigInt(base.units) ** BigInt(count)), base.scale * count);
  return times < 0 ? ONE.overAt(power, places, 'nearest') : power.rounded(places);
}

function floatPower(base: number, exponent: number): number {
  if (base === 1 || (base === -1 && Math.abs(exponent) === Infinity)) return 1;
  if (base === 0 && exponent < 0) refuseZeroBase();
  if (base < 0 && Math.floor(exponent) < exponent) {
    fail('invalidArgumentForPower', 'a negative number raised to a non-integer power yields a complex result');
  }
  return Number.isFinite(base) && Number.isFinite(exponent) && base !== 0
    ? inRange(base ** exponent)
    : base ** exponent;
}

/** For a result that in truth is neither zero nor infinite. */
function inRange(value: number): number {
  if (value !== 0 && Number.isFinite(value)) return value;
  return fail('numericValueOutOfRange', `value out of range: ${value === 0 ? 'underflow' : 'overflow'}`);
}

function positive(value: number): number {
  if (!(value <= 0)) return value;
  return fail('invalidArgumentForLogarithm', `cannot take logarithm of ${value === 0 ? 'zero' : 'a negative number'}`);
}

function trigonometric(run: (value: number) => number): (value: number) => number {
  return (value) => {
    const result = run(value);
    return Number.isNaN(result) && !Number.isNaN(value)
      ? fail('numericValueOutOfRange', 'input is out of range')
      : result;
  };
}

function refuseRoot(): never {
  return fail('invalidArgumentForPower', 'cannot take square root of a negative number');
}

function refuseZeroBase(): never {
  return fail('invalidArgumentForPower', 'zero raised to a negative power is undefined');
}
