import type { TimeUnit } from '../../plan/plan.ts';
import type { IntegerCell } from '../../schema/cell.ts';
import { DAY_MS, millisOfTimestamp, timestampOfMillis } from '../../schema/time.ts';
import { DAY_SECONDS, type Zone } from './zone.ts';

const CACHED_DAYS = 4096;
const THURSDAY = 3;

/** Gives the first day of the bucket that a day lies in. */
export const DATE_BUCKETS: Readonly<Record<TimeUnit, (day: number) => number>> = {
  year: monthsBucket(12),
  quarter: monthsBucket(3),
  month: monthsBucket(1),
  week: (day) => Math.floor((day + THURSDAY) / 7) * 7 - THURSDAY,
  day: sameDay,
  hour: sameDay,
  minute: sameDay,
  second: sameDay,
};

const UNIT_SECONDS: Partial<Record<TimeUnit, number>> = { hour: 3600, minute: 60, second: 1 };

/** As PostgreSQL's `date_trunc`: a bucket shorter than a day keeps the moment's offset, a longer one finds its own. */
export function timestampBucket(unit: TimeUnit): (cell: IntegerCell, zone: Zone | undefined) => IntegerCell {
  const length = UNIT_SECONDS[unit];
  const firstDay = DATE_BUCKETS[unit];
  return (cell, zone) => {
    const moment = Math.floor(typeof cell === 'number' ? cell / 1e6 : millisOfTimestamp(cell) / 1000);
    const offset = zone === undefined ? 0 : zone.offsetAt(moment);
    if (length !== undefined)
      return timestampOfMillis((Math.floor((moment + offset) / length) * length - offset) * 1000);
    const midnight = firstDay(Math.floor((moment + offset) / DAY_SECONDS)) * DAY_SECONDS;
    return timestampOfMillis((zone === undefined ? midnight : zone.momentOf(midnight)) * 1000);
  };
}

function sameDay(day: number): number {
  return day;
}

function monthsBucket(months: number): (day: number) => number {
  // Pairs of a day and its bucket. Zeros are true of day 0, which starts a year, and match no other day.
  const cache = new Int32Array(2 * CACHED_DAYS);
  return (day) => {
    const at = 2 * (day & (CACHED_DAYS - 1));
    if (cache[at] !== day) {
      const date = new Date(day * DAY_MS);
      cache[at] = day;
      cache[at + 1] = date.setUTCMonth(date.getUTCMonth() - (date.getUTCMonth() % months), 1) / DAY_MS;
    }
    return cache[at + 1];
  };
}
