import { MAX_PRECISION } from './decimal.ts';
import type { ColumnType } from './model.ts';
import { ValueError } from './value-error.ts';

/** What a filter, in a query or in a check, can say of one column. */
export const OPERATORS: readonly string[] = [
  'eq',
  'ne',
  'gt',
  'gte',
  'lt',
  'lte',
  'in',
  'notIn',
  'like',
  'ilike',
  'isNull',
];

/** A bound need not fit its column, as in `lt: 1000` on a decimal(5, 2). */
export function operandType(type: ColumnType): ColumnType {
  return type.kind === 'decimal' ? { ...type, precision: MAX_PRECISION } : type;
}

export function checkedPattern(pattern: string): string {
  let escapes = 0;
  while (pattern[pattern.length - 1 - escapes] === '\\') escapes++;
  if (escapes % 2 === 1) throw new ValueError('a pattern must not end with its escape character, \\');
  return pattern;
}
