import { type IntegerCell, integerCell } from './cell.ts';
import { describeValue, unexpected, ValueError } from './value-error.ts';

export const DAY_MS = 86_400_000;

/** 0001-01-01 and 9999-12-31, in days since 1970-01-01. */
export const FIRST_DAY = -719_162;
export const LAST_DAY = 2_932_896;

const FIRST_MS = FIRST_DAY * DAY_MS;
const END_MS = (LAST_DAY + 1) * DAY_MS;
/** Within this many milliseconds of 1970, a count of microseconds is a safe integer. */
const SAFE_MS = 9_007_199_254_739;
const DAYS_BEFORE_MONTH = [0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365];
const DATE_LENGTH = 10;
const [HYPHEN, POINT, COLON] = [0x2d, 0x2e, 0x3a];
const TIMESTAMP =
  /^.{10}(?:[Tt ](?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d+)?)?(?:[Zz]|[+-](?:[01]\d|2[0-3])(?::?[0-5]\d(?::[0-5]\d)?)?)?)?$/;

/** Days since 1970-01-01 of `YYYY-MM-DD`. Throws `ValueError`. */
export function parseDate(text: string): number {
  const days = text.length === DATE_LENGTH ? leadingDate(text) : undefined;
  if (days === undefined) throw unexpected("a date from '0001-01-01' to '9999-12-31'", text);
  return days;
}

export function formatDate(days: number): string {
  let year = Math.floor((days - FIRST_DAY) / 365.2425) + 1;
  if (daysBeforeYear(year + 1) <= days) year++;
  const dayOfYear = days - daysBeforeYear(year);
  let month = (dayOfYear >> 5) + 1;
  if (daysBeforeMonth(year, month + 1) <= dayOfYear) month++;
  const day = dayOfYear - daysBeforeMonth(year, month) + 1;
  return `${String(year).padStart(4, '0')}-${month < 10 ? '0' : ''}${month}-${day < 10 ? '0' : ''}${day}`;
}

/** Microseconds since 1970 of ISO 8601 text, or of PostgreSQL's form with a space. Without an offset it is UTC. */
export function parseTimestamp(text: string): IntegerCell {
  const days = leadingDate(text);
  if (days === undefined || !TIMESTAMP.test(text)) {
    throw unexpected("a Date, or ISO 8601 text such as '2024-05-17T09:30:00Z'", text);
  }
  // Its form is known by now, and reading it in place spares a string for each part.
  let at = DATE_LENGTH + 1;
  let [seconds, micros] = [0, 0];
  for (let worth = 3600; worth >= 1 && isDigit(text, at); worth /= 60) {
    seconds += worth * digitsAt(text, at, at + 2);
    at += text.charCodeAt(at + 2) === COLON ? 3 : 2;
  }
  if (at < text.length && text.charCodeAt(at) === POINT) {
    for (let worth = 100_000; isDigit(text, ++at); worth = Math.floor(worth / 10)) {
      const digit = digitsAt(text, at, at + 1);
      if (worth === 0 && digit !== 0) throw new ValueError(`${describeValue(text)} is finer than a microsecond`);
      micros += worth * digit;
    }
  }
  const eastward = at < text.length && text.charCodeAt(at++) === HYPHEN ? -1 : 1;
  for (let worth = 3600; isDigit(text, at); worth /= 60) {
    seconds -= eastward * worth * digitsAt(text, at, at + 2);
    at += text.charCodeAt(at + 2) === COLON ? 3 : 2;
  }
  const ms = days * DAY_MS + seconds * 1000 + Math.floor(micros / 1000);
  if (!isInRange(ms)) throw outOfRange(text);
  return timestampOfMillis(ms, micros % 1000);
}

/** ISO 8601 in UTC, with six decimal places where three would lose something. */
export function formatTimestamp(cell: IntegerCell): string {
  const text = new Date(millisOfTimestamp(cell)).toISOString();
  const micros = microsPastMillis(cell);
  return micros === 0 ? text : `${text.slice(0, -1)}${String(micros).padStart(3, '0')}Z`;
}

/** Throws `ValueError` for an invalid `Date`, or one outside the years 1 to 9999. */
export function timestampOfDate(date: Date): IntegerCell {
  const ms = date.getTime();
  if (!isInRange(ms)) throw outOfRange(date);
  return timestampOfMillis(ms);
}

export function timestampOfMillis(ms: number, micros: number = 0): IntegerCell {
  return Math.abs(ms) <= SAFE_MS ? ms * 1000 + micros : integerCell(BigInt(ms) * 1000n + BigInt(micros));
}

/** Rounded down, so that a `Date` shows the second in which the moment lies. */
export function millisOfTimestamp(cell: IntegerCell): number {
  if (typeof cell === 'bigint') return Number((cell - BigInt(microsPastMillis(cell))) / 1000n);
  // Exact: below 2 ** 53, the quotient is never rounded by as much as a thousandth.
  return Math.floor(cell / 1000);
}

/** From 0 to 999. */
export function microsPastMillis(cell: IntegerCell): number {
  return ((typeof cell === 'number' ? cell % 1000 : Number(cell % 1000n)) + 1000) % 1000;
}

export function isTimestampInRange(cell: IntegerCell): boolean {
  return typeof cell === 'number' || isInRange(millisOfTimestamp(cell));
}

function isInRange(ms: number): boolean {
  return ms >= FIRST_MS && ms < END_MS;
}

function outOfRange(value: unknown): ValueError {
  return unexpected('a moment in the years 1 to 9999', value);
}

function isDigit(text: string, at: number): boolean {
  return at < text.length && digitsAt(text, at, at + 1) >= 0;
}

function leadingDate(text: string): number | undefined {
  if (text.charCodeAt(4) !== HYPHEN || text.charCodeAt(7) !== HYPHEN) return undefined;
  const year = digitsAt(text, 0, 4);
  const month = digitsAt(text, 5, 7);
  const day = digitsAt(text, 8, 10);
  if (year < 1 || month < 1 || month > 12 || day < 1) return undefined;
  const dayOfYear = daysBeforeMonth(year, month) + day - 1;
  return dayOfYear < daysBeforeMonth(year, month + 1) ? daysBeforeYear(year) + dayOfYear : undefined;
}

/** -1 unless all are digits. */
function digitsAt(text: string, start: number, end: number): number {
  let value = 0;
  for (let at = start; at < end; at++) {
    const digit = text.charCodeAt(at) - 0x30;
    if (!(digit >= 0 && digit <= 9)) return -1;
    value = value * 10 + digit;
  }
  return value;
}

function daysBeforeYear(year: number): number {
  const past = year - 1;
  return FIRST_DAY + past * 365 + (past >> 2) - Math.floor(past / 100) + Math.floor(past / 400);
}

function daysBeforeMonth(year: number, month: number): number {
  const pastLeapDay = month > 2 && year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0);
  return DAYS_BEFORE_MONTH[month - 1] + (pastLeapDay ? 1 : 0);
}
