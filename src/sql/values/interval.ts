import type { IntegerCell } from '../../schema/cell.ts';
import { fail, quoted } from '../errors.ts';
import { add, magnitude, multiply, negate, quotient, remainder, roundHalfEven } from './integers.ts';
import { Numeric } from './numeric.ts';

export const SECOND = 1_000_000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;
const MONTH_DAYS = 30;
const LONGEST_TEXT = 256;

/** For each way to write a unit: the field that it counts in, and how many of that. */
const UNITS = new Map(
  (
    [
      ['microsecond microseconds us usec usecs', 'micros', 1],
      ['millisecond milliseconds ms msec msecs', 'micros', 1000],
      ['second seconds s sec secs', 'micros', SECOND],
      ['minute minutes m min mins', 'micros', MINUTE],
      ['hour hours h hr hrs', 'micros', HOUR],
      ['day days d', 'days', 1],
      ['week weeks w', 'days', 7],
      ['month months mon mons', 'months', 1],
      ['year years y yr yrs', 'months', 12],
      ['decade decades', 'months', 120],
      ['century centuries', 'months', 1200],
    ] as const
  ).flatMap(([names, field, size]) => names.split(' ').map((name) => [name, { field, size }] as const)),
);
const PART = /\s*(?:([+-]?)(\d+):([0-5]?\d)(?::([0-5]?\d(?:\.\d+)?))?|([+-]?(?:\d+\.?\d*|\.\d+))\s*([a-z]+|$))/y;

/** As in PostgreSQL, months and days are kept apart from the time, since their lengths vary. */
export class Interval {
  readonly months: number;
  readonly days: number;
  readonly micros: IntegerCell;

  constructor(months: number, days: number, micros: IntegerCell) {
    const isTooLong = typeof micros === 'bigint' && BigInt.asIntN(64, micros) !== micros;
    if ((months | 0) !== months || (days | 0) !== days || isTooLong) refuseRange();
    this.months = months + 0;
    this.days = days + 0;
    this.micros = micros;
  }

  /** Reads counts with units and a time of day, such as `1 year -2 days 03:00:00`. A bare count is of seconds. */
  static parse(text: string): Interval {
    const refuse = (): never =>
      fail('invalidDatetimeFormat', `invalid input syntax for type interval: ${quoted(text)}`);
    if (text.length > LONGEST_TEXT) refuse();
    const [, parts, ago] = /^@?(.*?)( ago)?$/s.exec(text.trim().toLowerCase())!;
    const seen = new Set<string>();
    let sum = NO_TIME;
    PART.lastIndex = 0;
    do {
      const [, sign, hours, minutes, seconds = '0', count, name] = PART.exec(parts) ?? refuse();
      const counts =
        hours === undefined
          ? [[count, name || 's']]
          : [
              [sign + hours, 'h'],
              [sign + minutes, 'm'],
              [sign + seconds, 's'],
            ];
      for (const [amount, unit] of counts) {
        const { field, size } = UNITS.get(unit) ?? refuse();
        if (seen.has(field + size)) refuse();
        seen.add(field + size);
        sum = sum.plus(ofUnit(Numeric.parse(amount).times(new Numeric(size, 0)), field, size));
      }
    } while (PART.lastIndex < parts.length);
    return ago === undefined ? sum : sum.negated();
  }

  /** Its length when a month counts as 30 days. Intervals are compared by this. */
  get span(): IntegerCell {
    return add(multiply(this.months * MONTH_DAYS + this.days, DAY), this.micros);
  }

  plus(other: Interval): Interval {
    return new Interval(this.months + other.months, this.days + other.days, add(this.micros, other.micros));
  }

  negated(): Interval {
    return new Interval(-this.months, -this.days, negate(this.micros));
  }

  /** Applies a product or quotient to each field. Fractions of months spill into days, and of days into the time. */
  scaled(scale: (field: number) => number): Interval {
    const toMicro = (value: number): number => roundHalfEven(value * SECOND) / SECOND;
    const [months, days] = [scale(this.months), scale(this.days)];
    const spilledDays = toMicro((months % 1) * MONTH_DAYS);
    const seconds = toMicro(((days % 1) + (spilledDays % 1)) * (DAY / SECOND));
    const wholeDays = Math.trunc(seconds / (DAY / SECOND));
    const micros = roundHalfEven(scale(Number(this.micros)) + (seconds - wholeDays * (DAY / SECOND)) * SECOND);
    if (!Number.isFinite(micros)) refuseRange();
    return new Interval(
      Math.trunc(months),
      Math.trunc(days) + wholeDays + Math.trunc(spilledDays),
      add(BigInt(micros), 0),
    );
  }

  toString(): string {
    const parts: string[] = [];
    let followsNegative = false;
    const counts = { year: Math.trunc(this.months / 12), mon: this.months % 12, day: this.days };
    for (const [unit, count] of Object.entries(counts)) {
      if (count === 0) continue;
      parts.push(`${followsNegative && count > 0 ? '+' : ''}${count} ${unit}${count === 1 ? '' : 's'}`);
      followsNegative = count < 0;
    }
    const sign = this.micros < 0 ? '-' : followsNegative ? '+' : '';
    if (this.micros !== 0 || parts.length === 0) parts.push(sign + formatTime(magnitude(this.micros)));
    return parts.join(' ');
  }
}

const NO_TIME = new Interval(0, 0, 0);

/** `HH:MM:SS`, with as many decimal places as it needs. */
export function formatTime(micros: IntegerCell): string {
  const inHour = Number(remainder(micros, HOUR));
  const [minutes, seconds] = [Math.floor(inHour / MINUTE), Math.floor((inHour % MINUTE) / SECOND)];
  const fraction =
    inHour % SECOND === 0
      ? ''
      : `.${String(inHour % SECOND)
          .padStart(6, '0')
          .replace(/0+$/, '')}`;
  return `${twoDigits(quotient(micros, HOUR))}:${twoDigits(minutes)}:${twoDigits(seconds)}${fraction}`;
}

function twoDigits(count: IntegerCell): string {
  return count < 10 ? `0${count}` : `${count}`;
}

function ofUnit(count: Numeric, field: 'months' | 'days' | 'micros', size: number): Interval {
  const whole = count.rounded(0, 'towardZero');
  const fraction = Number(String(count.minus(whole)));
  if (field === 'micros')
    return new Interval(0, 0, add(whole.units, Math.abs(fraction) > 0.5 ? Math.sign(fraction) : 0));
  if (field === 'months' && size > 1) return new Interval(Number(whole.units) + roundHalfEven(fraction), 0, 0);
  const days = field === 'days' ? fraction : fraction * MONTH_DAYS;
  const rest = new Interval(0, Math.trunc(days), Math.round((days % 1) * DAY) + 0);
  const units = Number(whole.units);
  return rest.plus(field === 'days' ? new Interval(0, units, 0) : new Interval(units, 0, 0));
}

function refuseRange(): never {
  return fail('datetimeFieldOverflow', 'interval out of range');
}
