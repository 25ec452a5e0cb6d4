import { checkedFloat } from '../../engine/values/checked.ts';
import { DATE_BUCKETS, timestampBucket } from '../../engine/values/time-bucket.ts';
import { type Zone, zoneNamed } from '../../engine/values/zone.ts';
import type { TimeUnit } from '../../plan/plan.ts';
import { type IntegerCell, integerCell } from '../../schema/cell.ts';
import { fail, quoted, unsupported } from '../errors.ts';
import {
  civilOf,
  dateInRange,
  dayOf,
  daysOf,
  midnightOf,
  shifted,
  timeOf,
  timestampInRange,
  validDate,
} from '../values/calendar.ts';
import { add, floorQuotient, quotient, remainder, roundHalfEven, subtract } from '../values/integers.ts';
import { DAY, Interval, SECOND } from '../values/interval.ts';
import { DATE, FLOAT8, INT4, INTERVAL, NUMERIC, TEXT, TIMESTAMP, TIMESTAMPTZ } from '../values/types.ts';
import { floatOfNumeric } from './casts.ts';
import { formatAs, partOfDate, partOfInterval, partOfTimestamp, refuseUnit, unitNamed } from './date-parts.ts';
import { type SqlFunction, sqlFunction } from './function.ts';

const BUCKETS = new Map(Object.keys(DATE_BUCKETS).map((unit) => [unit, timestampBucket(unit as TimeUnit)]));

const times = (interval: Interval, factor: number): Interval => interval.scaled((field) => field * factor);

export const DATE_FUNCTIONS: readonly SqlFunction[] = [
  sqlFunction('+', [DATE, INT4], DATE, (date: number, days: number) => dateInRange(date + days)),
  sqlFunction('+', [INT4, DATE], DATE, (days: number, date: number) => dateInRange(date + days)),
  sqlFunction('-', [DATE, INT4], DATE, (date: number, days: number) => dateInRange(date - days)),
  sqlFunction('-', [DATE, DATE], INT4, subtract),
  sqlFunction('+', [DATE, INTERVAL], TIMESTAMP, (date: number, by: Interval) => shifted(midnightOf(date), by)),
  sqlFunction('+', [INTERVAL, DATE], TIMESTAMP, (by: Interval, date: number) => shifted(midnightOf(date), by)),
  sqlFunction('-', [DATE, INTERVAL], TIMESTAMP, (date: number, by: Interval) =>
    shifted(midnightOf(date), by.negated()),
  ),
  ...[TIMESTAMPTZ, TIMESTAMP].flatMap((type) => [
    sqlFunction('+', [type, INTERVAL], type, shifted),
    sqlFunction('+', [INTERVAL, type], type, (by: Interval, at: IntegerCell) => shifted(at, by)),
    sqlFunction('-', [type, INTERVAL], type, (at: IntegerCell, by: Interval) => shifted(at, by.negated())),
    sqlFunction('-', [type, type], INTERVAL, between),
    sqlFunction('age', [type, type], INTERVAL, age),
    sqlFunction('date_trunc', [TEXT, type], type, truncated),
    sqlFunction('extract', [TEXT, type], NUMERIC, partOfTimestamp),
    sqlFunction('date_part', [TEXT, type], FLOAT8, (unit: string, at: IntegerCell) =>
      floatOfNumeric(partOfTimestamp(unit, at)),
    ),
    sqlFunction('to_char', [type, TEXT], TEXT, (at: IntegerCell, format: string) => formatAs(at, format) || null),
  ]),
  sqlFunction('date_trunc', [TEXT, TIMESTAMPTZ, TEXT], TIMESTAMPTZ, truncated),
  sqlFunction('extract', [TEXT, DATE], NUMERIC, partOfDate),
  sqlFunction('extract', [TEXT, INTERVAL], NUMERIC, partOfInterval),
  sqlFunction('date_part', [TEXT, INTERVAL], FLOAT8, (unit: string, of: Interval) =>
    floatOfNumeric(partOfInterval(unit, of)),
  ),
  sqlFunction('timezone', [TEXT, TIMESTAMPTZ], TIMESTAMP, (name: string, at: IntegerCell) =>
    timestampInRange(add(at, regionNamed(name).offsetAt(secondOf(at)) * SECOND)),
  ),
  sqlFunction('timezone', [TEXT, TIMESTAMP], TIMESTAMPTZ, (name: string, at: IntegerCell) =>
    timestampInRange(add(at, (regionNamed(name).momentOf(secondOf(at)) - secondOf(at)) * SECOND)),
  ),
  sqlFunction('make_date', [INT4, INT4, INT4], DATE, validDate),
  sqlFunction('to_timestamp', [FLOAT8], TIMESTAMPTZ, fromEpoch),
  sqlFunction('+', [INTERVAL, INTERVAL], INTERVAL, (left: Interval, right: Interval) => left.plus(right)),
  sqlFunction('-', [INTERVAL, INTERVAL], INTERVAL, (left: Interval, right: Interval) => left.plus(right.negated())),
  sqlFunction('-', [INTERVAL], INTERVAL, (interval: Interval) => interval.negated()),
  sqlFunction('*', [INTERVAL, FLOAT8], INTERVAL, times),
  sqlFunction('*', [FLOAT8, INTERVAL], INTERVAL, (factor: number, interval: Interval) => times(interval, factor)),
  sqlFunction('/', [INTERVAL, FLOAT8], INTERVAL, (interval: Interval, divisor: number) =>
    interval.scaled((field) => checkedFloat('div', field, divisor)),
  ),
];

function between(later: IntegerCell, earlier: IntegerCell): Interval {
  const micros = subtract(later, earlier);
  return new Interval(0, Number(quotient(micros, DAY)), remainder(micros, DAY));
}

/** Field by field, borrowing days from the earlier moment's month. */
function age(later: IntegerCell, earlier: IntegerCell): Interval {
  if (later < earlier) return age(earlier, later).negated();
  const [to, from] = [civilOf(dayOf(later)), civilOf(dayOf(earlier))];
  const time = timeOf(later) - timeOf(earlier);
  const days = to.day - from.day - Number(time < 0);
  const monthDays = daysOf(from.year, from.month + 1, 1) - daysOf(from.year, from.month, 1);
  const months = (to.year - from.year) * 12 + to.month - from.month - Number(days < 0);
  return new Interval(months, days < 0 ? days + monthDays : days, time < 0 ? time + DAY : time);
}

function truncated(unit: string, at: IntegerCell, zone?: string): IntegerCell {
  const bucket = BUCKETS.get(unitNamed(unit)) ?? refuseUnit(unit, 'timestamp');
  return timestampInRange(bucket(at, zone === undefined ? undefined : regionNamed(zone)));
}

/** PostgreSQL and JavaScript read abbreviations and offsets differently, so those are refused. */
function regionNamed(name: string): Zone {
  if (!/^(utc|gmt)$|\//i.test(name)) unsupported(`the time zone ${quoted(name)}, unlike one such as "Europe/Paris",`);
  return zoneNamed(name);
}

function secondOf(timestamp: IntegerCell): number {
  return Number(floorQuotient(timestamp, SECOND));
}

function fromEpoch(seconds: number): IntegerCell {
  // PostgreSQL rounds after it has moved to its own epoch, 2000.
  const epoch = daysOf(2000, 1, 1) * DAY;
  const micros = roundHalfEven((seconds - epoch / SECOND) * SECOND);
  if (!Number.isFinite(micros)) fail('datetimeFieldOverflow', 'timestamp out of range');
  return timestampInRange(add(integerCell(BigInt(micros)), epoch));
}
