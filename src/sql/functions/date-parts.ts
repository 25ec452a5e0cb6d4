import { DATE_BUCKETS } from '../../engine/values/time-bucket.ts';
import type { IntegerCell } from '../../schema/cell.ts';
import { quoted, unsupported } from '../errors.ts';
import { civilOf, dayOf, daysOf, timeOf } from '../values/calendar.ts';
import { add, multiply, quotient, remainder } from '../values/integers.ts';
import { DAY, HOUR, type Interval, MINUTE, SECOND } from '../values/interval.ts';
import { Numeric } from '../values/numeric.ts';

const MICRO_PLACES = 6;
const YEAR_MICROS = 365.25 * DAY;
const MONTH_MICROS = 30 * DAY;
const MONTHS = 'January February March April May June July August September October November December'.split(' ');
const WEEKDAYS = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ');
const LONGEST_NAME = 9;

const weekday = (days: number): number => (days - DATE_BUCKETS.week(days) + 1) % 7;
/** An ISO week belongs to the year that has its Thursday. */
const thursday = (days: number): number => DATE_BUCKETS.week(days) + 3;
const dayOfYear = (days: number): number => days - daysOf(civilOf(days).year, 1, 0);

const DATE_PARTS = new Map<string, (days: number) => number>([
  ['millennium', (days) => Math.ceil(civilOf(days).year / 1000)],
  ['century', (days) => Math.ceil(civilOf(days).year / 100)],
  ['decade', (days) => Math.floor(civilOf(days).year / 10)],
  ['year', (days) => civilOf(days).year],
  ['isoyear', (days) => civilOf(thursday(days)).year],
  ['quarter', (days) => Math.ceil(civilOf(days).month / 3)],
  ['month', (days) => civilOf(days).month],
  ['week', (days) => Math.ceil(dayOfYear(thursday(days)) / 7)],
  ['day', (days) => civilOf(days).day],
  ['doy', dayOfYear],
  ['dow', weekday],
  ['isodow', (days) => weekday(days) || 7],
]);

const TIME_PARTS = new Map<string, (micros: IntegerCell) => Numeric>([
  ['hour', (micros) => new Numeric(quotient(micros, HOUR), 0)],
  ['minute', (micros) => new Numeric(quotient(remainder(micros, HOUR), MINUTE), 0)],
  ['second', (micros) => new Numeric(remainder(micros, MINUTE), MICRO_PLACES)],
  ['millisecond', (micros) => new Numeric(remainder(micros, MINUTE), 3)],
  ['microsecond', (micros) => new Numeric(remainder(micros, MINUTE), 0)],
]);

/** A unit's name, in lower case and the singular. */
export function unitNamed(name: string): string {
  return name.toLowerCase().replace(/s$/, '');
}

export function refuseUnit(name: string, type: string): never {
  return unsupported(`the unit ${quoted(name)} for type ${type}`);
}

export function partOfDate(name: string, days: number): Numeric {
  const unit = unitNamed(name);
  return new Numeric(
    unit === 'epoch' ? days * (DAY / SECOND) : (DATE_PARTS.get(unit) ?? refuseUnit(name, 'date'))(days),
    0,
  );
}

export function partOfTimestamp(name: string, timestamp: IntegerCell): Numeric {
  const unit = unitNamed(name);
  if (unit === 'epoch') return new Numeric(timestamp, MICRO_PLACES);
  if (DATE_PARTS.has(unit)) return partOfDate(name, dayOf(timestamp));
  return (TIME_PARTS.get(unit) ?? refuseUnit(name, 'timestamp'))(timeOf(timestamp));
}

export function partOfInterval(name: string, { months, days, micros }: Interval): Numeric {
  const unit = unitNamed(name);
  const [years, rest] = [quotient(months, 12), remainder(months, 12)];
  if (unit === 'year' || unit === 'month' || unit === 'day')
    return new Numeric({ year: years, month: rest, day: days }[unit], 0);
  if (unit !== 'epoch') return (TIME_PARTS.get(unit) ?? refuseUnit(name, 'interval'))(micros);
  const lengths = [multiply(years, YEAR_MICROS), multiply(rest, MONTH_MICROS), multiply(days, DAY), micros];
  return new Numeric(lengths.reduce(add), MICRO_PLACES);
}

/** The patterns of `to_char` that show a number: its part, and how many digits. */
const NUMBERED = new Map<string, [part: string, digits: number]>([
  ['YYYY', ['year', 4]],
  ['IYYY', ['isoyear', 4]],
  ['Q', ['quarter', 1]],
  ['MM', ['month', 2]],
  ['IW', ['week', 2]],
  ['DDD', ['doy', 3]],
  ['DD', ['day', 2]],
  ['ID', ['isodow', 1]],
  ['HH24', ['hour', 2]],
  ['MI', ['minute', 2]],
]);
const PATTERN =
  /"([^"\\]*)"|(FM)?(YYYY|IYYY|YY(?!Y)|MONTH|MON|MM|MI|MS|US|IW|ID(?!DD)|DDD|DD|DAY|DY|HH24|HH12|HH|SS(?!SS)|Q|AM|PM)|[a-z"\\]+/gi;

/** As `to_char`, for its commonest patterns. Any other letter has to be quoted. */
export function formatAs(timestamp: IntegerCell, format: string): string {
  const part = (name: string): number => Number(partOfTimestamp(name, timestamp).units);
  return format.replace(PATTERN, (whole, literal?: string, compact?: string, pattern?: string) => {
    if (literal !== undefined) return literal;
    const isKnown = pattern !== undefined && /^([A-Z\d]+|[a-z\d]+|Month|Mon|Day|Dy)$/.test(pattern);
    if (!isKnown) unsupported(`the pattern ${quoted(whole)} of to_char`);
    const padded = (value: number, digits: number): string =>
      String(value).padStart(compact === undefined ? digits : 0, '0');
    const cased = (text: string): string =>
      /^[A-Z]+$/.test(pattern) ? text.toUpperCase() : /^[a-z]/.test(pattern) ? text.toLowerCase() : text;
    const key = pattern.toUpperCase();
    const numbered = NUMBERED.get(key);
    if (numbered !== undefined) return padded(part(numbered[0]), numbered[1]);
    if (key === 'YY') return padded(part('year') % 100, 2);
    if (key === 'SS') return padded(Math.floor(part('microsecond') / SECOND), 2);
    if (key === 'MS' || key === 'US')
      return String(part('microsecond') % SECOND)
        .padStart(MICRO_PLACES, '0')
        .slice(0, key === 'MS' ? 3 : undefined);
    if (key.startsWith('HH')) return padded(part('hour') % 12 || 12, 2);
    if (key === 'AM' || key === 'PM') return cased(part('hour') < 12 ? 'AM' : 'PM');
    const name = key.startsWith('MON') ? MONTHS[part('month') - 1] : WEEKDAYS[part('dow')];
    return cased(
      key === 'MON' || key === 'DY' ? name.slice(0, 3) : name.padEnd(compact === undefined ? LONGEST_NAME : 0),
    );
  });
}
