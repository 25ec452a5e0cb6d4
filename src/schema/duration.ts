import { refuse } from './reading.ts';
import { DAY_MS } from './time.ts';
import { describeValue } from './values.ts';

const LONGEST_DAYS = 36_500;

/** Longest first. */
const UNIT_MS: ReadonlyMap<string, number> = new Map([
  ['d', DAY_MS],
  ['h', 3_600_000],
  ['m', 60_000],
  ['s', 1000],
  ['ms', 1],
]);

/** A length of time such as `'30d'`, in milliseconds. */
export function readDuration(place: string, input: unknown): number {
  const [, amount, unit] = (typeof input === 'string' && /^(\d{1,15})([a-z]+)$/.exec(input)) || [];
  const ms = Number(amount) * (UNIT_MS.get(unit!) ?? NaN);
  if (ms > 0 && ms <= LONGEST_DAYS * DAY_MS) return ms;
  return refuse(
    place,
    `expected a whole number and one of the units ${[...UNIT_MS.keys()].join(', ')}, such as '30d', ` +
      `from 1ms to ${LONGEST_DAYS}d; got ${describeValue(input)}`,
  );
}

export function formatDuration(ms: number): string {
  const [unit, size] = [...UNIT_MS].find(([, each]) => ms % each === 0)!;
  return `${ms / size}${unit}`;
}
