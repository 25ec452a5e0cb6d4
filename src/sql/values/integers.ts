import { integerQuotient as quotient } from '../../engine/values/checked.ts';
import { addExactly, refuseZeroDivisor, subtractExactly } from '../../engine/values/exact.ts';
import { type IntegerCell, integerCell } from '../../schema/cell.ts';

export { quotient };

// Exact arithmetic at any size, in floats for as long as they lose no digit. Adding 0 turns -0 into 0.

export function add(left: IntegerCell, right: IntegerCell): IntegerCell {
  const fits = typeof left === 'number' && typeof right === 'number' && Number.isSafeInteger(left + right);
  return fits ? left + right : addExactly(left, right);
}

export function subtract(left: IntegerCell, right: IntegerCell): IntegerCell {
  const fits = typeof left === 'number' && typeof right === 'number' && Number.isSafeInteger(left - right);
  return fits ? left - right : subtractExactly(left, right);
}

export function multiply(left: IntegerCell, right: IntegerCell): IntegerCell {
  const fits = typeof left === 'number' && typeof right === 'number' && Number.isSafeInteger(left * right);
  return fits ? left * right + 0 : integerCell(BigInt(left) * BigInt(right));
}

export function remainder(left: IntegerCell, right: IntegerCell): IntegerCell {
  if (right === 0) refuseZeroDivisor();
  if (typeof left === 'number' && typeof right === 'number') return (left % right) + 0;
  return integerCell(BigInt(left) % BigInt(right));
}

/** Rounded down; `right` is positive. */
export function floorQuotient(left: IntegerCell, right: IntegerCell): IntegerCell {
  return subtract(quotient(left, right), remainder(left, right) < 0 ? 1 : 0);
}

export function negate(value: IntegerCell): IntegerCell {
  return subtract(0, value);
}

export function magnitude(value: IntegerCell): IntegerCell {
  return value < 0 ? negate(value) : value;
}

/** As C's `rint`. */
export function roundHalfEven(value: number): number {
  const rounded = Math.round(value);
  return rounded - value === 0.5 && rounded % 2 !== 0 ? rounded - 1 : rounded;
}
