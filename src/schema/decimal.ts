import { type IntegerCell, integerCell } from './cell.ts';
import { describeValue, unexpected, ValueError } from './value-error.ts';

export const MAX_PRECISION = 1000;

/** A float holds any decimal of this many digits exactly enough to give it back. */
const FLOAT_DIGITS = 15;
const POWERS = Array.from({ length: FLOAT_DIGITS + 1 }, (_, exponent) => Number(`1e${exponent}`));
const FLOAT_BOUND = POWERS[FLOAT_DIGITS];
const DECIMAL = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:[eE]([+-]?\d{1,9}))?$/;
const ZERO = 0x30;
const MINUS = 0x2d;
const POINT = 0x2e;
/** Most decimals are money, and this spares them three strings each. */
const CENTS = Array.from({ length: 100 }, (_, cents) => `.${String(cents).padStart(2, '0')}`);

/** `value` times 10 to the `scale`, exactly. A number is taken by its shortest text. Throws `ValueError`. */
export function parseDecimal(value: string | number, scale: number): IntegerCell {
  if (scale > FLOAT_DIGITS) return parseLong(value, scale);
  if (typeof value === 'string') return parseShort(value, scale) ?? parseLong(value, scale);
  const units = Math.round(value * POWERS[scale]);
  return Math.abs(units) < FLOAT_BOUND && units / POWERS[scale] === value ? units + 0 : parseLong(value, scale);
}

/** The fewest decimal places that hold `value` exactly. Throws `ValueError`. */
export function decimalPlaces(value: string | number): number {
  return Math.max(0, -splitDecimal(value).exponent);
}

/** With exactly `scale` decimal places. */
export function formatDecimal(cell: IntegerCell, scale: number): string {
  if (scale === 0) return String(cell);
  if (scale === 2 && typeof cell === 'number' && cell >= 0) {
    const whole = Math.floor(cell / 100);
    return whole + CENTS[cell - whole * 100];
  }
  const digits = String(cell < 0 ? -cell : cell).padStart(scale + 1, '0');
  const point = digits.length - scale;
  return `${cell < 0 ? '-' : ''}${digits.slice(0, point)}.${digits.slice(point)}`;
}

/** Plain digits that fit a float, without allocating; undefined for anything else. */
function parseShort(text: string, scale: number): number | undefined {
  const start = text.charCodeAt(0) === MINUS ? 1 : 0;
  let units = 0;
  let point = -1;
  for (let at = start; at < text.length; at++) {
    const digit = text.charCodeAt(at) - ZERO;
    if (digit >= 0 && digit <= 9) units = units * 10 + digit;
    else if (digit === POINT - ZERO && point < 0 && at > start) point = at;
    else return undefined;
  }
  const places = point < 0 ? 0 : text.length - point - 1;
  if (places > scale || text.length === start) return undefined;
  units *= POWERS[scale - places];
  if (units >= FLOAT_BOUND) return undefined;
  return start === 1 ? 0 - units : units;
}

function parseLong(value: string | number, scale: number): IntegerCell {
  const { sign, digits, exponent } = splitDecimal(value);
  if (digits === '') return 0;
  if (exponent + scale < 0) throw new ValueError(`${describeValue(value)} has more than ${scale} decimal places`);
  if (digits.length + exponent > MAX_PRECISION) {
    throw new ValueError(`${describeValue(value)} has more than ${MAX_PRECISION} digits`);
  }
  return integerCell(BigInt(sign + digits + '0'.repeat(exponent + scale)));
}

/** The value is `digits` times 10 to the `exponent`, and `digits` has no zero at either end. */
function splitDecimal(value: string | number): { sign: string; digits: string; exponent: number } {
  const match = DECIMAL.exec(String(value));
  if (match === null) throw unexpected("a decimal such as '12.50'", value);
  const [, sign, whole, fraction = '', exponent = '0'] = match;
  const all = (whole + fraction).replace(/^0+/, '');
  let end = all.length;
  while (end > 0 && all.charCodeAt(end - 1) === ZERO) end--;
  return {
    sign,
    digits: all.slice(0, end),
    exponent: end === 0 ? 0 : Number(exponent) - fraction.length + all.length - end,
  };
}
