import { GridError } from '../../base/errors.ts';

export const DAY_SECONDS = 86_400;
const CACHED_ZONES = 64;
const CACHED_DAYS = 65_536;
const OFFSET = /GMT(?:([+-])(\d\d):(\d\d)(?::(\d\d))?)?$/;

/** The offset is `before` until the second `change` of one UTC day, and `after` from then on. */
interface DayOffsets {
  readonly before: number;
  readonly change: number;
  readonly after: number;
}

const zones = new Map<string, Zone>();

export function zoneNamed(name: string): Zone {
  let zone = zones.get(name);
  if (zone === undefined) {
    zone = new Zone(name);
    if (zones.size === CACHED_ZONES) zones.clear();
    zones.set(name, zone);
  }
  return zone;
}

/** A time zone's offsets from UTC. All times are in seconds since 1970. */
export class Zone {
  private readonly format: Intl.DateTimeFormat;
  /** Asking `Intl` takes microseconds. */
  private readonly days: Map<number, DayOffsets> = new Map();

  constructor(name: string) {
    try {
      this.format = new Intl.DateTimeFormat('en-US', { timeZone: name, timeZoneName: 'longOffset', year: 'numeric' });
    } catch (cause) {
      throw new GridError('INVALID_QUERY', `unknown time zone ${JSON.stringify(name.slice(0, 64))}`, { cause });
    }
  }

  offsetAt(moment: number): number {
    const day = Math.floor(moment / DAY_SECONDS);
    const { before, change, after } = this.days.get(day) ?? this.learn(day);
    return moment < change ? before : after;
  }

  /** As in PostgreSQL, a time that is skipped takes the offset from before the change; one that repeats, from after. */
  momentOf(local: number): number {
    const after = this.offsetAt(local + DAY_SECONDS);
    return local - (this.offsetAt(local - after) === after ? after : this.offsetAt(local - DAY_SECONDS));
  }

  private learn(day: number): DayOffsets {
    let low = day * DAY_SECONDS;
    let high = low + DAY_SECONDS;
    const before = this.days.get(day - 1)?.after ?? this.ask(low);
    const after = this.days.get(day + 1)?.before ?? this.ask(high);
    while (before !== after && high - low > 1) {
      const middle = Math.floor((low + high) / 2);
      if (this.ask(middle) === before) low = middle;
      else high = middle;
    }
    if (this.days.size === CACHED_DAYS) this.days.clear();
    const offsets = { before, change: high, after };
    this.days.set(day, offsets);
    return offsets;
  }

  private ask(moment: number): number {
    const [, sign, hours = 0, minutes = 0, seconds = 0] = OFFSET.exec(this.format.format(moment * 1000))!;
    const size = Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds);
    return sign === '-' ? -size : size;
  }
}
