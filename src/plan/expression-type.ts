import { GridError } from '../base/errors.ts';
import type { ColumnType, TableModel } from '../schema/model.ts';
import type { Expression, Related } from './plan.ts';

/** Decimal places of a quotient of decimals, which is rounded half away from zero. */
const QUOTIENT_SCALE = 16;

export function tableAt(table: TableModel, path: readonly number[]): TableModel {
  return path.reduce((from, reference) => from.references[reference].to, table);
}

/**
 * Arithmetic is exact at any size unless a float takes part; only a final result has to fit its type. As in
 * JavaScript, a quotient of integers is a float. Dividing by zero is an error.
 */
export function typeOf(table: TableModel, expression: Expression): ColumnType {
  switch (expression.kind) {
    case 'column':
      return tableAt(table, expression.path).columns[expression.column].type;
    case 'param':
    case 'given':
      return expression.type;
    case 'related':
      return expression.of === undefined ? { kind: 'int' } : typeOf(relatedTable(table, expression), expression.of);
    case 'trunc':
      return typeOf(table, expression.of);
    default: {
      // A checked quotient of integers is an integer, as their product is.
      const operator = expression.kind === 'div' && expression.checked === true ? 'mul' : expression.kind;
      return arithmeticType(operator, typeOf(table, expression.left), typeOf(table, expression.right));
    }
  }
}

function relatedTable(table: TableModel, { path, referrer }: Related): TableModel {
  return tableAt(table, path).referrers[referrer].from;
}

export function scaleOf(type: ColumnType): number {
  return type.kind === 'decimal' ? type.scale : 0;
}

export function isNumeric({ kind }: ColumnType): boolean {
  return kind === 'int' || kind === 'bigint' || kind === 'float' || kind === 'decimal';
}

function arithmeticType(operator: 'add' | 'sub' | 'mul' | 'div', left: ColumnType, right: ColumnType): ColumnType {
  if (!isNumeric(left) || !isNumeric(right)) {
    throw new GridError('INVALID_QUERY', `${operator} takes numbers, not ${left.kind} and ${right.kind}`);
  }
  const either = (kind: ColumnType['kind']): boolean => left.kind === kind || right.kind === kind;
  if (either('float')) return { kind: 'float' };
  if (!either('decimal')) return { kind: operator === 'div' ? 'float' : either('bigint') ? 'bigint' : 'int' };
  const scale =
    operator === 'mul'
      ? scaleOf(left) + scaleOf(right)
      : Math.max(scaleOf(left), scaleOf(right), operator === 'div' ? QUOTIENT_SCALE : 0);
  return { kind: 'decimal', precision: 1000, scale };
}
