/** An exact decimal: `units` times 10 to the minus `scale`. */
export interface Scaled {
  readonly units: bigint;
  readonly scale: number;
}

const SIGNIFICANT_DIGITS = 16;
const GROUP_DIGITS = 4;

/** No average has more decimal places than its sum plus this. */
export const AVERAGE_EXTRA_SCALE = SIGNIFICANT_DIGITS + 5 * GROUP_DIGITS;

/** Divides as PostgreSQL's `avg` does: to about 16 significant digits or the sum's scale, half away from zero. */
export function decimalAverage(sum: Scaled, count: number): Scaled {
  const divisor = BigInt(count);
  const magnitude = sum.units < 0n ? -sum.units : sum.units;
  const above = leadingGroup(magnitude, sum.scale);
  const below = leadingGroup(divisor, 0);
  const weight = above.weight - below.weight - Number(above.digits <= below.digits);
  const scale = Math.max(SIGNIFICANT_DIGITS - weight * GROUP_DIGITS, sum.scale);
  const rounded = (2n * magnitude * 10n ** BigInt(scale - sum.scale) + divisor) / (2n * divisor);
  return { units: sum.units < 0n ? -rounded : rounded, scale };
}

/** PostgreSQL keeps decimals in base 10,000. This is the first digit in that base, and its exponent. */
function leadingGroup(magnitude: bigint, scale: number): { weight: number; digits: number } {
  if (magnitude === 0n) return { weight: 0, digits: 0 };
  const text = String(magnitude);
  const exponent = text.length - 1 - scale;
  const weight = Math.floor(exponent / GROUP_DIGITS);
  const length = exponent - weight * GROUP_DIGITS + 1;
  return { weight, digits: Number(text.slice(0, length).padEnd(length, '0')) };
}
