import { powerOfTen } from '../../engine/values/exact.ts';
import { quotientScale } from '../../plan/average.ts';
import { type IntegerCell, integerCell } from '../../schema/cell.ts';
import { formatDecimal } from '../../schema/decimal.ts';
import { fail, quoted, unsupported } from '../errors.ts';
import { SQL_LIMITS } from '../limits.ts';
import { add, floorQuotient, magnitude, multiply, negate, quotient, remainder, subtract } from './integers.ts';

const NUMERIC = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([+-]?\d+))?$/i;
const MOST_QUOTIENT_SCALE = 1000;
const BOUND = 10n ** BigInt(2 * SQL_LIMITS.numericDigits);
const POWERS = Array.from({ length: 40 }, (_, exponent) => powerOfTen(exponent));

export type Rounding = 'nearest' | 'towardZero' | 'down' | 'up';

/** `units` times 10 to the minus `scale`. As in PostgreSQL, each value has its own scale, and shows that many places. */
export class Numeric {
  readonly units: IntegerCell;
  readonly scale: number;

  constructor(units: IntegerCell, scale: number) {
    if (scale > SQL_LIMITS.numericDigits || (typeof units === 'bigint' && magnitude(units) >= BOUND)) refuseSize();
    this.units = units;
    this.scale = scale;
  }

  static parse(text: string): Numeric {
    const trimmed = text.trim();
    if (trimmed.length > 2 * SQL_LIMITS.numericDigits) refuseSize();
    const match = NUMERIC.exec(trimmed.replace(/(?<=\d)_(?=\d)/g, ''));
    if (match === null) {
      if (/^(nan|[+-]?inf(inity)?)$/i.test(trimmed)) unsupported(`the numeric value ${quoted(trimmed)}`);
      fail('invalidTextRepresentation', `invalid input syntax for type numeric: ${quoted(text)}`);
    }
    const [, sign, whole, fraction = '', exponent = '0'] = match;
    const scale = fraction.length - Number(exponent);
    if (Math.abs(scale) > SQL_LIMITS.numericDigits) refuseSize();
    const units = integerCell(BigInt(sign + whole + fraction));
    return scale < 0 ? new Numeric(multiply(units, tenTo(-scale)), 0) : new Numeric(units, scale);
  }

  plus(other: Numeric): Numeric {
    const scale = Math.max(this.scale, other.scale);
    return new Numeric(add(this.unitsAt(scale), other.unitsAt(scale)), scale);
  }

  minus(other: Numeric): Numeric {
    const scale = Math.max(this.scale, other.scale);
    return new Numeric(subtract(this.unitsAt(scale), other.unitsAt(scale)), scale);
  }

  times(other: Numeric): Numeric {
    return new Numeric(multiply(this.units, other.units), this.scale + other.scale);
  }

  over(other: Numeric): Numeric {
    return this.overAt(other, Math.min(quotientScale(this, other), MOST_QUOTIENT_SCALE), 'nearest');
  }

  overAt(other: Numeric, scale: number, rounding: Rounding): Numeric {
    const shift = scale + other.scale - this.scale;
    const above = multiply(other.units < 0 ? negate(this.units) : this.units, tenTo(Math.max(shift, 0)));
    return new Numeric(divide(above, multiply(magnitude(other.units), tenTo(Math.max(-shift, 0))), rounding), scale);
  }

  modulo(other: Numeric): Numeric {
    const scale = Math.max(this.scale, other.scale);
    return new Numeric(remainder(this.unitsAt(scale), other.unitsAt(scale)), scale);
  }

  negated(): Numeric {
    return new Numeric(negate(this.units), this.scale);
  }

  compare(other: Numeric): number {
    const scale = Math.max(this.scale, other.scale);
    const left = this.unitsAt(scale);
    const right = other.unitsAt(scale);
    return left < right ? -1 : left > right ? 1 : 0;
  }

  /** With `places` decimal places; fewer than 0 round to tens, hundreds and so on. */
  rounded(places: number, rounding: Rounding = 'nearest'): Numeric {
    if (Math.abs(places) > SQL_LIMITS.numericDigits) refuseSize();
    const units = this.unitsAt(places, rounding);
    return places < 0 ? new Numeric(multiply(units, tenTo(-places)), 0) : new Numeric(units, places);
  }

  unitsAt(scale: number, rounding: Rounding = 'nearest'): IntegerCell {
    if (scale === this.scale) return this.units;
    if (scale > this.scale) return multiply(this.units, tenTo(scale - this.scale));
    return divide(this.units, tenTo(this.scale - scale), rounding);
  }

  /** With no zero at the end of its decimal places. */
  trimmed(): Numeric {
    let { units, scale } = this;
    for (; scale > 0 && remainder(units, 10) === 0; scale--) units = quotient(units, 10);
    return new Numeric(units, scale);
  }

  toString(): string {
    return formatDecimal(this.units, this.scale);
  }
}

export function tenTo(exponent: number): IntegerCell {
  return POWERS[exponent] ?? powerOfTen(exponent);
}

/** `below` is not negative. Halves go away from zero. */
function divide(above: IntegerCell, below: IntegerCell, rounding: Rounding): IntegerCell {
  if (rounding === 'down') return floorQuotient(above, below);
  if (rounding === 'up') return negate(floorQuotient(negate(above), below));
  const whole = quotient(above, below);
  if (rounding === 'towardZero' || multiply(magnitude(remainder(above, below)), 2) < below) return whole;
  return add(whole, above < 0 ? -1 : 1);
}

function refuseSize(): never {
  return fail(
    'numericValueOutOfRange',
    `a numeric may have ${SQL_LIMITS.numericDigits} decimal places, and twice as many digits`,
  );
}
