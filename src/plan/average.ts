import type { IntegerCell } from '../schema/cell.ts';

/** An exact decimal: `units` times 10 to the minus `scale`. */
export interface Scaled<Units = bigint> {
  readonly units: Units;
  readonly scale: number;
}

const SIGNIFICANT_DIGITS = 16;
const GROUP_DIGITS = 4;

/** No average has more decimal places than its sum plus this. */
export const AVERAGE_EXTRA_SCALE = SIGNIFICANT_DIGITS + 5 * GROUP_DIGITS;

/** Divides as PostgreSQL's `avg` does, half away from zero. */
export function decimalAverage(sum: Scaled, count: number): Scaled {
  const divisor = BigInt(count);
  const magnitude = sum.units < 0n ? -sum.units : sum.units;
  const scale = quotientScale(sum, { units: count, scale: 0 });
  const rounded = (2n * magnitude * 10n ** BigInt(scale - sum.scale) + divisor) / (2n * divisor);
  return { units: sum.units < 0n ? -rounded : rounded, scale };
}

/** The decimal places that PostgreSQL gives a quotient: about 16 significant digits, or as many as either side has. */
export function quotientScale(dividend: Scaled<IntegerCell>, divisor: Scaled<IntegerCell>): number {
  const above = leadingGroup(dividend);
  const below = leadingGroup(divisor);
  const weight = above.weight - below.weight - Number(above.digits <= below.digits);
  return Math.max(SIGNIFICANT_DIGITS - weight * GROUP_DIGITS, dividend.scale, divisor.scale);
}

/** PostgreSQL keeps decimals in base 10,000. This is the first digit in that base, and its exponent. */
function leadingGroup({ units, scale }: Scaled<IntegerCell>): { weight: number; digits: number } {
  const text = String(units < 0 ? -units : units);
  if (text === '0') return { weight: 0, digits: 0 };
  const exponent = text.length - 1 - scale;
  const weight = Math.floor(exponent / GROUP_DIGITS);
  const length = exponent - weight * GROUP_DIGITS + 1;
  return { weight, digits: Number(text.slice(0, length).padEnd(length, '0')) };
}
