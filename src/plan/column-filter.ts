import { type Cell, NEGATIVE_ZERO } from '../schema/cell.ts';
import type { ColumnModel } from '../schema/model.ts';
import { checkedPattern, OPERATORS, operandType } from '../schema/operands.ts';
import { skip } from '../schema/skip.ts';
import { isPlainObject } from '../schema/value-error.ts';
import { cellWriter } from '../schema/values.ts';
import { type Bindings, paramOf } from './bindings.ts';
import { allOf, anyOf, not, ownColumn } from './filters.ts';
import type { Comparison, Filter } from './plan.ts';
import { Hole, type Place } from './template.ts';

export const UNDEFINED_FILTER = 'is undefined; pass `skip` to leave a filter out, or null to match null';

/** Builds the filter on one column. */
export class ColumnFilter {
  private readonly column: ColumnModel;
  private readonly bindings: Bindings;
  private readonly nullGives: boolean | undefined;
  private readonly isNull: Filter;

  /** `nullGives` is what a comparison with a stored null comes to; without it, null compares as in JavaScript. */
  constructor(column: ColumnModel, bindings: Bindings, nullGives: boolean | undefined) {
    this.column = column;
    this.bindings = bindings;
    this.nullGives = column.nullable ? nullGives : undefined;
    this.isNull = { kind: 'isNull', of: ownColumn(column.index) };
  }

  build(place: Place, part: unknown): Filter {
    if (Array.isArray(part)) throw place.error('got an array; write { in: [...] } to match any of several values');
    if (!isPlainObject(part)) return this.operator(place, 'eq', part);
    const used = Object.entries(part).filter(([operator, operand]) => {
      if (!OPERATORS.includes(operator)) throw place.unknown('operator', operator, OPERATORS);
      return operand !== skip;
    });
    return allOf(used.map(([operator, operand]) => this.operator(place.at(operator), operator, operand)));
  }

  private operator(place: Place, operator: string, operand: unknown): Filter {
    if (operand === undefined) throw place.error(UNDEFINED_FILTER);
    if (operator === 'isNull') return nullTest(place, this.isNull, operand);
    if (operand === null && operator === 'eq') return this.isNull;
    if (operand === null && operator === 'ne') return not(this.isNull);
    if (this.column.type.kind === 'json') throw place.error('a json column can only be tested for null');
    if (operator === 'in' || operator === 'notIn') return this.membership(place, operand, operator === 'notIn');
    if (operator === 'like' || operator === 'ilike') return this.onNull(this.like(place, operand, operator));
    if (operator === 'ne') return this.onNull(not(this.compare(place, 'eq', operand)));
    return this.onNull(this.compare(place, operator as Comparison, operand));
  }

  private compare(place: Place, is: Comparison, operand: unknown): Filter {
    const right = paramOf(this.slot(place, operand, this.writer()), operandType(this.column.type));
    return { kind: 'compare', is, left: ownColumn(this.column.index), right };
  }

  private membership(place: Place, operand: unknown, negated: boolean): Filter {
    if (!(operand instanceof Hole) || operand.kind === 'value') throw place.expected('an array', operand);
    const write = this.writer();
    const param = this.bindings.value(place, operand, (list) => {
      const cells: Cell[] = [];
      for (const item of list as unknown[]) if (item !== null) cells.push(write(item));
      return cells;
    });
    const listed: Filter = { kind: 'in', of: [ownColumn(this.column.index)], param };
    if (operand.kind === 'list') return this.onNull(negated ? not(listed) : listed);
    return negated ? not(anyOf([listed, this.isNull])) : anyOf([listed, this.isNull]);
  }

  private like(place: Place, operand: unknown, operator: 'like' | 'ilike'): Filter {
    const { index, type } = this.column;
    if (type.kind !== 'text' && type.kind !== 'id') throw place.error(`${operator} takes text, not ${type.kind}`);
    const write = this.writer();
    const param = this.slot(place, operand, (value) => checkedPattern(write(value) as string));
    return { kind: 'like', of: ownColumn(index), param, ignoreCase: operator === 'ilike' };
  }

  private slot(place: Place, operand: unknown, write: (value: unknown) => Cell): number {
    if (operand instanceof Hole) return this.bindings.value(place, operand, write);
    if (typeof operand === 'boolean' && this.column.type.kind === 'boolean')
      return this.bindings.constant(write(operand));
    throw place.expected(`a value of type ${this.column.type.kind}`, operand);
  }

  /** A key may be compared with values that it could not hold, such as NaN or a fraction of a millisecond. */
  private writer(): (value: unknown) => Cell {
    const write = cellWriter({ type: operandType(this.column.type), nullable: false, identifying: false });
    if (this.column.type.kind !== 'float') return write;
    return (value) => {
      const cell = write(value);
      return cell === NEGATIVE_ZERO ? 0 : cell;
    };
  }

  private onNull(comparison: Filter): Filter {
    if (this.nullGives === undefined) return comparison;
    return this.nullGives ? anyOf([this.isNull, comparison]) : allOf([not(this.isNull), comparison]);
  }
}

export function nullTest(place: Place, isNull: Filter, operand: unknown): Filter {
  if (typeof operand !== 'boolean') throw place.expected('true or false', operand);
  return operand ? isNull : not(isNull);
}
