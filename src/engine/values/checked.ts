import { GridError } from '../../base/errors.ts';
import { type IntegerCell, integerCell } from '../../schema/cell.ts';
import { refuseZeroDivisor } from './exact.ts';

// SQL's arithmetic, in which a result that its type cannot hold is an error.

export function checkedInteger(value: IntegerCell): IntegerCell {
  if (typeof value === 'number' || BigInt.asIntN(64, value) === value) return value;
  throw new GridError('INVALID_QUERY', 'bigint out of range');
}

/** Rounded toward zero. */
export function integerQuotient(left: IntegerCell, right: IntegerCell): IntegerCell {
  if (right === 0) refuseZeroDivisor();
  // Adding 0 turns -0 into 0.
  if (typeof left === 'number' && typeof right === 'number') return (left - (left % right)) / right + 0;
  return integerCell(BigInt(left) / BigInt(right));
}

export function checkedFloat(operator: 'add' | 'sub' | 'mul' | 'div', left: number, right: number): number {
  const isSum = operator === 'add' || operator === 'sub';
  if (operator === 'div' && right === 0 && !Number.isNaN(left)) refuseZeroDivisor();
  const result = isSum
    ? left + (operator === 'add' ? right : -right)
    : operator === 'mul'
      ? left * right
      : left / right;
  const isLost = result === 0 ? !isSum && left !== 0 && right !== 0 : !Number.isFinite(result);
  if (!isLost || !Number.isFinite(left) || !Number.isFinite(right)) return result;
  throw new GridError('INVALID_QUERY', `value out of range: ${result === 0 ? 'underflow' : 'overflow'}`);
}
