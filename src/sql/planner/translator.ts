import { scaleOf, typeOf } from '../../plan/expression-type.ts';
import { decimalType } from '../../plan/expression.ts';
import { allOf, ALWAYS, anyOf, not } from '../../plan/filters.ts';
import type { Comparison, Expression, Filter, TimeUnit } from '../../plan/plan.ts';
import type { Cell, IntegerCell } from '../../schema/cell.ts';
import { MAX_PRECISION } from '../../schema/decimal.ts';
import type { ColumnType, TableModel } from '../../schema/model.ts';
import { CAST, RELABEL } from '../binder/coercion.ts';
import { call, type Column, constant, type Expr, type ExprOf, findTerms, isCall, isNull } from '../expression.ts';
import { dayOf, midnightOf, timeOf } from '../values/calendar.ts';
import { cellOf } from '../values/cells.ts';
import { Numeric, tenTo } from '../values/numeric.ts';
import { BOOL, INT } from '../values/types.ts';
import type { Value } from '../values/value.ts';
import { prefixTest } from './prefixes.ts';
import type { Slots } from './slots.ts';

const COMPARISONS = new Map<string, Comparison>([
  ['=', 'eq'],
  ['<', 'lt'],
  ['<=', 'lte'],
  ['>', 'gt'],
  ['>=', 'gte'],
]);
const MIRRORED = { eq: 'eq', lt: 'gt', lte: 'gte', gt: 'lt', gte: 'lte' } as const;
const OPPOSITE = { lt: 'gte', lte: 'gt', gt: 'lte', gte: 'lt' } as const;
const OPERATORS = new Map<string, 'add' | 'sub' | 'mul' | 'div'>([
  ['+', 'add'],
  ['-', 'sub'],
  ['*', 'mul'],
  ['/', 'div'],
]);
const TIME_UNITS: readonly TimeUnit[] = ['year', 'quarter', 'month', 'week', 'day', 'hour', 'minute', 'second'];
const MOST_BRANCHES = 32;

/** What a translation knows of the row. Each gives undefined for what a node cannot work out. */
export interface Setting {
  readonly table: TableModel;
  readonly slots: Slots;
  column(column: Column): Expression | undefined;
  subquery(of: ExprOf<'subquery'>, outer: Translator): Expression | undefined;
  /** Passes the rows for which `value` is among the subquery's rows. */
  among(value: Expr, of: ExprOf<'subquery'>, outer: Translator): Filter | undefined;
}

/** One arm of a CASE, or the like: the rows that it is for, and what it gives them. */
export interface Branch {
  readonly where: Filter;
  readonly value: Expr;
}

/** An expression to compare with constants. `cellFor` rounds one that falls between its cells, or gives up on it. */
export interface Operand {
  readonly expression: Expression;
  readonly type: ColumnType;
  cellFor(value: Value, rounding?: 'down' | 'up'): Cell | undefined;
}

/** Turns SQL's expressions into a plan's, where that changes no answer. Otherwise it gives undefined. */
export class Translator {
  readonly setting: Setting;
  private readonly slots: Slots;

  constructor(setting: Setting) {
    this.setting = setting;
    this.slots = setting.slots;
  }

  /** A plan's filters have two values and SQL's tests three, so this passes just the rows for which `of` is `wanted`. */
  truth(of: Expr, wanted: boolean): Filter | undefined {
    if (!this.slots.takeStep()) return undefined;
    if (of.isConstant) return this.slots.test(of, (value) => value === wanted);
    if (of.kind === 'and' || of.kind === 'or') {
      const parts = all(of.args, (arg) => this.truth(arg, wanted));
      return parts && ((of.kind === 'and') === wanted ? allOf(parts) : anyOf(parts));
    }
    if (of.kind === 'case' || of.kind === 'coalesce') return this.byBranch(of, (value) => this.truth(value, wanted));
    if (of.kind === 'subquery' && of.gives === 'exists') {
      const any = this.setting.subquery(of, this);
      return any && nullTest(any, !wanted);
    }
    if (of.kind !== 'call') return this.compare('eq', of, constant(wanted, BOOL));
    const {
      routine,
      args: [subject, ...more],
    } = of;
    if (routine.name === 'not') return this.truth(subject, !wanted);
    if (subject?.kind === 'case' || subject?.kind === 'coalesce') {
      return this.byBranch(subject, (value) => this.truth(call(routine, [value, ...more]), wanted));
    }
    return prefixTest(of, wanted, this) ?? this.test(of, wanted);
  }

  value(of: Expr): Expression | undefined {
    if (of.isConstant) return this.literal(of);
    if (of.kind === 'column') return this.setting.column(of.column);
    if (of.kind === 'subquery') return of.gives === 'value' ? this.setting.subquery(of, this) : undefined;
    if (of.kind !== 'call') return undefined;
    const {
      routine: { name },
      args: [first, second],
      type,
    } = of;
    if (name === RELABEL || (name === CAST && type.family === 'numeric' && first.type.family === 'integer'))
      return this.value(first);
    if (name === CAST && type.family === 'float' && ['integer', 'numeric'].includes(first.type.family)) {
      return this.arithmetic('mul', first, constant(1, type), true);
    }
    const unit = name === 'date_trunc' && of.args.length === 2 ? unitOf(first) : undefined;
    if (unit !== undefined) return truncated(unit, this.value(second));
    const kind = OPERATORS.get(name);
    if (kind === undefined || !of.args.every((arg) => arg.type.family === type.family)) return undefined;
    if (second === undefined)
      return kind === 'sub' && type.family === 'numeric'
        ? this.arithmetic(kind, constant(0, INT), first, false)
        : undefined;
    if (type.family === 'numeric') return kind === 'div' ? undefined : this.arithmetic(kind, first, second, false);
    return type.length === 8 ? this.arithmetic(kind, first, second, true) : undefined;
  }

  typeOf(expression: Expression): ColumnType {
    return typeOf(this.setting.table, expression);
  }

  /** Every row is in one of them. */
  branches(of: Expr): Branch[] | undefined {
    if (of.isConstant) return [{ where: ALWAYS, value: of }];
    if (isCall(of, CAST) || isCall(of, RELABEL)) {
      return this.branches(of.args[0])?.map(({ where, value }) => ({ where, value: call(of.routine, [value]) }));
    }
    if (of.kind !== 'case' && of.kind !== 'coalesce') return [{ where: ALWAYS, value: of }];
    const branches: Branch[] = [];
    const passed: Filter[] = [];
    const stride = of.kind === 'case' ? 2 : 1;
    for (let at = 0; at < of.args.length && branches.length <= MOST_BRANCHES; at += stride) {
      const isLast = at === of.args.length - 1;
      const test = isLast
        ? ALWAYS
        : of.kind === 'case'
          ? this.truth(of.args[at], true)
          : this.truth(isNull(of.args[at]), false);
      const inner = this.branches(of.args[isLast ? at : at + stride - 1]);
      if (test === undefined || inner === undefined) return undefined;
      branches.push(...inner.map(({ where, value }) => ({ where: allOf([...passed, test, where]), value })));
      passed.push(not(test));
    }
    return branches.length <= MOST_BRANCHES ? branches : undefined;
  }

  operand(of: Expr): Operand | undefined {
    const [source] = of.args;
    const families = isCall(of, CAST) ? `${source.type.family} ${of.type.family}` : undefined;
    const expression =
      families === 'date timestamp'
        ? this.value(source)
        : families === 'timestamp date'
          ? truncated('day', this.value(source))
          : this.value(of);
    if (expression === undefined) return undefined;
    const type = this.typeOf(expression);
    const cellFor: Operand['cellFor'] = (value, rounding) => {
      if (value === null) return undefined;
      if (families === 'timestamp date') return midnightOf(value as number);
      if (families !== 'date timestamp')
        return value instanceof Numeric && rounding ? value.unitsAt(scaleOf(type), rounding) : cellOf(value, type);
      const [day, isMidnight] = [dayOf(value as IntegerCell), timeOf(value as IntegerCell) === 0];
      return isMidnight || rounding === 'down' ? day : rounding && day + 1;
    };
    return { expression, type, cellFor };
  }

  private byBranch(of: Expr, truthOf: (value: Expr) => Filter | undefined): Filter | undefined {
    const branches = this.branches(of);
    const tests = branches && all(branches, ({ value }) => truthOf(value));
    return tests && anyOf(tests.map((test, at) => allOf([branches[at].where, test])));
  }

  private test({ routine: { name }, args }: ExprOf<'call'>, wanted: boolean): Filter | undefined {
    const [left, right] = args;
    if (name === 'is null') {
      const value = this.value(left);
      return value && nullTest(value, wanted);
    }
    const is = COMPARISONS.get(name);
    if (is !== undefined && is !== 'eq') return this.compare(wanted ? is : OPPOSITE[is], left, right);
    if (name === '= any' && right.kind === 'subquery' && wanted) {
      const related = this.setting.among(left, right, this);
      if (related !== undefined) return related;
    }
    const holds =
      is === 'eq' ? this.compare(is, left, right) : right?.isConstant ? this.matching(name, left, right) : undefined;
    if (holds === undefined || wanted) return holds;
    const present = all([left, right], (side) => {
      const operand = side.isConstant ? undefined : this.operand(side);
      return side.isConstant ? this.slots.test(side, hasNoNull) : operand && nullTest(operand.expression, false);
    });
    if (present === undefined) return undefined;
    const fails = allOf([...present, not(holds)]);
    return name === '= any'
      ? anyOf([this.slots.test(right, (items) => (items as Value[] | null)?.length === 0), fails])
      : fails;
  }

  private matching(name: string, subject: Expr, constants: Expr): Filter | undefined {
    const operand = ['= any', '~~', '~~*'].includes(name) ? this.operand(subject) : undefined;
    if (operand === undefined) return undefined;
    if (name !== '= any') {
      const param = this.slots.add(constants, (pattern) => (pattern as string | null) ?? undefined);
      return { kind: 'like', of: operand.expression, param, ignoreCase: name === '~~*' };
    }
    const param = this.slots.add(constants, (items) => {
      const cells = ((items ?? []) as Value[])
        .map((item) => operand.cellFor(item))
        .filter((cell) => cell !== undefined);
      return cells.length > 0 ? cells : undefined;
    });
    return { kind: 'in', of: [operand.expression], param };
  }

  private compare(is: Comparison, left: Expr, right: Expr): Filter | undefined {
    if (left.isConstant) return this.compare(MIRRORED[is], right, left);
    if (right.isConstant) {
      const operand = this.operand(left);
      const rounding = is === 'eq' ? undefined : is === 'lt' || is === 'gte' ? 'up' : 'down';
      const param = operand && this.slots.param(right, operand.type, (value) => operand.cellFor(value, rounding));
      return param && { kind: 'compare', is, left: operand.expression, right: param };
    }
    const sides = all([left, right], (side) => this.value(side));
    if (sides === undefined) return undefined;
    const scales = sides.map((side) => scaleOf(this.typeOf(side)));
    const [one, other] = sides.map((side, at): Expression => {
      const places = Math.max(...scales) - scales[at];
      return places === 0
        ? side
        : {
            kind: 'mul',
            left: side,
            right: this.slots.param(constant(1, INT), decimalType(places), () => tenTo(places)),
          };
    });
    return { kind: 'compare', is, left: one, right: other };
  }

  /** A numeric's scale is part of the plan, so only a literal will do in arithmetic. */
  private literal(of: Expr): Expression | undefined {
    if (of.kind !== 'constant') {
      this.slots.wantsValues ||= findTerms([of], ({ kind }) => kind === 'parameter').length > 0;
      return undefined;
    }
    const {
      value,
      type: { family },
    } = of;
    if (value instanceof Numeric)
      return String(value.units).length + value.scale < MAX_PRECISION
        ? this.slots.param(of, decimalType(value.scale), () => value.units)
        : undefined;
    if (value === null || Object.is(value, -0) || (family !== 'integer' && family !== 'float')) return undefined;
    return this.slots.param(of, { kind: family === 'float' ? 'float' : 'bigint' }, () => value as IntegerCell);
  }

  private arithmetic(
    kind: 'add' | 'sub' | 'mul' | 'div',
    first: Expr,
    second: Expr,
    isChecked: boolean,
  ): Expression | undefined {
    const [left, right] = [this.value(first), this.value(second)];
    const result = left && right && { kind, left, right, ...(isChecked && { checked: true }) };
    return result && scaleOf(this.typeOf(result)) < MAX_PRECISION ? result : undefined;
  }
}

/** Undefined unless every item gives a result. */
export function all<T, U>(items: readonly T[], convert: (item: T) => U | undefined): U[] | undefined {
  const results: U[] = [];
  for (const item of items) {
    const result = convert(item);
    if (result === undefined) return undefined;
    results.push(result);
  }
  return results;
}

export function nullTest(of: Expression, isWanted: boolean): Filter {
  return isWanted ? { kind: 'isNull', of } : not({ kind: 'isNull', of });
}

function unitOf(name: Expr): TimeUnit | undefined {
  return TIME_UNITS.find((unit) => name.kind === 'constant' && (name.value as string | null)?.toLowerCase() === unit);
}

export function truncated(unit: TimeUnit, of: Expression | undefined): Expression | undefined {
  return of && { kind: 'trunc', unit, of };
}

function hasNoNull(value: Value): boolean {
  return value !== null && !(Array.isArray(value) && value.includes(null));
}
