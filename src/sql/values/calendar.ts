import type { IntegerCell } from '../../schema/cell.ts';
import { DAY_MS, FIRST_DAY, formatDate, isTimestampInRange, LAST_DAY } from '../../schema/time.ts';
import { fail, quoted } from '../errors.ts';
import { add, floorQuotient, multiply, roundHalfEven, subtract } from './integers.ts';
import { DAY, formatTime, HOUR, type Interval, MINUTE, SECOND } from './interval.ts';

const LONGEST_TEXT = 128;
const MOMENT =
  /^(\d{4})-(\d\d?)-(\d\d?)(?:(?:t| +)(\d\d?):(\d\d)(?::(\d\d)(\.\d+)?)?)? *(?:z|utc|gmt|([+-])(\d\d?)(?::?(\d\d)(?::(\d\d))?)?)?$/i;
const LARGEST_OFFSET_HOURS = 15;

export interface CivilDate {
  readonly year: number;
  /** From 1, as is `day`. */
  readonly month: number;
  readonly day: number;
}

export function civilOf(days: number): CivilDate {
  const date = new Date(days * DAY_MS);
  return { year: date.getUTCFullYear(), month: date.getUTCMonth() + 1, day: date.getUTCDate() };
}

/** A month or day past its range carries over. */
export function daysOf(year: number, month: number, day: number): number {
  return new Date(0).setUTCFullYear(year, month - 1, day) / DAY_MS;
}

export function validDate(year: number, month: number, day: number): number {
  const days = daysOf(year, month, day);
  const isInEveryMonth = month >= 1 && month <= 12 && day >= 1 && day <= 28;
  if (isInEveryMonth || (civilOf(days).month === month && civilOf(days).day === day)) return dateInRange(days);
  return fail('datetimeFieldOverflow', `date field value out of range: ${year}-${month}-${day}`);
}

export function dateInRange(days: number): number {
  if (days >= FIRST_DAY && days <= LAST_DAY) return days;
  return fail('datetimeFieldOverflow', 'date out of range: dates lie in the years 1 to 9999');
}

export function timestampInRange(micros: IntegerCell): IntegerCell {
  if (isTimestampInRange(micros)) return micros;
  return fail('datetimeFieldOverflow', 'timestamp out of range: timestamps lie in the years 1 to 9999');
}

export function dayOf(timestamp: IntegerCell): number {
  return Number(floorQuotient(timestamp, DAY));
}

export function midnightOf(days: number): IntegerCell {
  return multiply(days, DAY);
}

export function timeOf(timestamp: IntegerCell): number {
  return Number(subtract(timestamp, midnightOf(dayOf(timestamp))));
}

/** Adds the months first, keeping within the month that they lead to. */
export function shifted(timestamp: IntegerCell, { months, days, micros }: Interval): IntegerCell {
  const { year, month, day } = civilOf(dayOf(timestamp));
  const date = dateInRange(Math.min(daysOf(year, month + months, day), daysOf(year, month + months + 1, 0)));
  return timestampInRange(add(add(midnightOf(date + days), timeOf(timestamp)), micros));
}

/** Reads an ISO 8601 date, with or without a time and an offset. `time` and `offset` are microseconds. */
export function parseMoment(text: string, type: string): { days: number; time: number; offset: number } {
  const match = text.length > LONGEST_TEXT ? null : MOMENT.exec(text.trim());
  if (match === null) {
    fail('invalidDatetimeFormat', `invalid input syntax for type ${type}: ${quoted(text)}; write it as in ISO 8601`);
  }
  const field = (at: number): number => Number(match[at] ?? 0);
  const [year, month, day] = [field(1), field(2), field(3)];
  const [hours, minutes, seconds, fraction] = [field(4), field(5), field(6), field(7)];
  const [zoneHours, zoneMinutes, zoneSeconds] = [field(9), field(10), field(11)];
  const time = hours * HOUR + minutes * MINUTE + seconds * SECOND + roundHalfEven(fraction * SECOND);
  const isOffset = zoneHours <= LARGEST_OFFSET_HOURS && zoneMinutes < 60 && zoneSeconds < 60;
  if (minutes > 59 || seconds > 60 || time > DAY || !isOffset) {
    fail('datetimeFieldOverflow', `date/time field value out of range: ${quoted(text)}`);
  }
  const offset = zoneHours * HOUR + zoneMinutes * MINUTE + zoneSeconds * SECOND;
  return { days: validDate(year, month, day), time, offset: match[8] === '-' ? -offset : offset };
}

export function formatMoment(timestamp: IntegerCell): string {
  const day = dayOf(timestamp);
  return `${formatDate(day)} ${formatTime(subtract(timestamp, midnightOf(day)))}`;
}
