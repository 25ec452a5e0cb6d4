import type { IntegerCell } from '../../schema/cell.ts';
import { parseTimestamp } from '../../schema/time.ts';
import { ValueError } from '../../schema/values.ts';
import { Ambiguity, Convention } from './convention.ts';
import { excerpt } from '../file-error.ts';

export type DateOrder = 'dmy' | 'mdy';

const MONTHS = 'january february march april may june july august september october november december'.split(' ');
const ISO_DATE = /^\d{4}-\d\d-\d\d$/;
const ISO_IN_UTC = /^\d{4}-\d\d-\d\d[T ](?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{1,6})?(?:Z|\+00)?$/;
const WEEKDAY = /^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? /i;
const DATE_SPELLINGS = [
  /^(?<year>\d{4})([-/.])(?<month>\d\d?)\2(?<day>\d\d?)/,
  /^(?<year>\d{4})(?<month>\d\d)(?<day>\d\d)/,
  /^(?<day>\d\d?)(?:st|nd|rd|th|\.)?[-/ ](?<month>[a-z]{3,9})\.?,?[-/ ](?<year>\d{4})/i,
  /^(?<month>[a-z]{3,9})\.? (?<day>\d\d?)(?:st|nd|rd|th)?,? (?<year>\d{4})/i,
  /^(?<first>\d\d?)(?<mark>[-/.])(?<second>\d\d?)\k<mark>(?<year>\d{4})/,
];
const TIME =
  /^(?:T|,?\s+)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?\s?(?:([ap])m)?\s?(?:Z|UTC|GMT|(?:UTC|GMT)?([+-]\d\d)(?::?(\d\d))?)?$/i;
const MIDNIGHT = /^00:00:00(?:\.0+)?Z$/;

/** Reads one file's dates and times into ISO 8601. Whether such a day exists is for the column to say. */
export class DateText {
  readonly order: Convention<DateOrder>;

  constructor(order: DateOrder | undefined) {
    this.order = new Convention('date order', '--dates', order);
  }

  date(text: string): string {
    if (ISO_DATE.test(text)) return text;
    const [date, time] = this.timestamp(text).split('T');
    if (!MIDNIGHT.test(time))
      throw new ValueError(`${excerpt(text)} has a time of day or a zone, which a date cannot keep`);
    return date;
  }

  timestamp(text: string): string {
    const dated = text.replace(WEEKDAY, '');
    for (const spelling of DATE_SPELLINGS) {
      const match = spelling.exec(dated);
      if (match === null) continue;
      const time = isoTime(dated.slice(match[0].length));
      const parts = match.groups!;
      const [day, month] =
        parts.mark === undefined ? [parts.day, monthNumber(parts.month)] : this.dayAndMonth(parts, text);
      if (time !== undefined && month !== undefined)
        return `${parts.year}-${twoDigits(month)}-${twoDigits(day)}T${time}`;
    }
    throw new ValueError(
      `${excerpt(text)} is not a date with a four-digit year, such as 2024-01-31 or 2024-01-31 13:45:00`,
    );
  }

  private dayAndMonth({ first, mark, second }: Record<string, string>, text: string): [string, string] {
    if (Number(first) === Number(second)) return [first, second];
    if (Number(first) > 12) this.order.settle('dmy', text);
    else if (Number(second) > 12) this.order.settle('mdy', text);
    // Where dates are written with dots, the day comes first.
    else if (mark === '.' && this.order.choice === undefined) this.order.settle('dmy', text);
    if (this.order.choice === undefined) {
      throw new Ambiguity(
        `${excerpt(text)} may have the day or the month first; say which with --dates dmy or --dates mdy`,
      );
    }
    return this.order.choice === 'dmy' ? [first, second] : [second, first];
  }
}

/** The cell of a timestamp as programs write one, or undefined. It spares such text the search through all spellings. */
export function usualTimestamp(text: string): IntegerCell | undefined {
  return ISO_IN_UTC.test(text) ? parseTimestamp(text) : undefined;
}

function monthNumber(month: string): string | undefined {
  if (month.length <= 2) return month;
  const index = MONTHS.findIndex((name) => name.startsWith(month.toLowerCase()));
  return index < 0 ? undefined : String(index + 1);
}

/** A time with no zone is in UTC. */
function isoTime(text: string): string | undefined {
  if (text === '') return '00:00:00Z';
  const match = TIME.exec(text);
  if (match === null) return undefined;
  const [, clockHour, minute, second = '00', fraction, half, zoneHours, zoneMinutes = '00'] = match;
  let hour = Number(clockHour);
  if (half !== undefined) {
    if (hour < 1 || hour > 12) return undefined;
    hour = (hour % 12) + (half.toLowerCase() === 'p' ? 12 : 0);
  }
  const zone = Number(zoneHours ?? 0) === 0 && zoneMinutes === '00' ? 'Z' : `${zoneHours}:${zoneMinutes}`;
  return `${twoDigits(String(hour))}:${minute}:${second}${fraction === undefined ? '' : `.${fraction}`}${zone}`;
}

function twoDigits(digits: string): string {
  return digits.padStart(2, '0');
}
