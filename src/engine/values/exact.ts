import { GridError } from '../../base/errors.ts';
import { type IntegerCell, integerCell } from '../../schema/cell.ts';
import { MAX_PRECISION } from '../../schema/decimal.ts';

// Generated code computes in floats, and comes here only when a float would lose a digit.

const MOST_DIGITS = 4 * MAX_PRECISION;
const BOUND = 10n ** BigInt(MOST_DIGITS);
const NEGATIVE_BOUND = -BOUND;
const LARGEST_EXACT_POWER = 22;
const POWERS = Array.from({ length: LARGEST_EXACT_POWER + 1 }, (_, exponent) => Number(`1e${exponent}`));

export function powerOfTen(exponent: number): IntegerCell {
  return integerCell(10n ** BigInt(exponent));
}

export function addExactly(left: IntegerCell, right: IntegerCell): IntegerCell {
  return integerCell(BigInt(left) + BigInt(right));
}

export function subtractExactly(left: IntegerCell, right: IntegerCell): IntegerCell {
  return integerCell(BigInt(left) - BigInt(right));
}

export function multiplyExactly(left: IntegerCell, right: IntegerCell): IntegerCell {
  return bounded(BigInt(left) * BigInt(right));
}

/** `left` times half of `twiceShift`, over `right`, rounded half away from zero. */
export function divideRounding(left: IntegerCell, right: IntegerCell, twiceShift: bigint): IntegerCell {
  if (right === 0) refuseZeroDivisor();
  const halves = (BigInt(left) * twiceShift) / BigInt(right);
  return bounded((halves < 0n ? halves : halves + 1n) >> 1n);
}

export function refuseZeroDivisor(): never {
  throw new GridError('INVALID_QUERY', 'division by zero');
}

/** The float nearest to a decimal. */
export function floatOf(cell: IntegerCell, scale: number): number {
  return typeof cell === 'number' && scale <= LARGEST_EXACT_POWER ? cell / POWERS[scale] : Number(`${cell}e-${scale}`);
}

function bounded(value: bigint): IntegerCell {
  if (value >= BOUND || value <= NEGATIVE_BOUND) {
    throw new GridError('LIMIT_EXCEEDED', `a step of the arithmetic has more than ${MOST_DIGITS} digits`);
  }
  return integerCell(value);
}
