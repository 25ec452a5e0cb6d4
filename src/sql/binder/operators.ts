import type { A_Expr, Node } from 'libpg-query';
import { fail, unsupported } from '../errors.ts';
import { call, constant, expr, type Expr, junction, list, not } from '../expression.ts';
import { commonType } from '../functions/casts.ts';
import { comparison, distinctFrom, isComparison, membership, quantified } from '../functions/comparisons.ts';
import type { Routine } from '../functions/function.ts';
import { arrayOf } from '../values/arrays.ts';
import { BOOL, TEXT, UNKNOWN } from '../values/types.ts';
import type { SqlType } from '../values/value.ts';
import { cast } from './coercion.ts';
import { builtInName, handled, itemsOf } from './nodes.ts';
import { placingRefusals } from './refusals.ts';
import type { Scope } from './scope.ts';

/** Each is bound as the negation of the other, so that later steps know half as many. */
const NEGATIONS = new Map([
  ['<>', '='],
  ['!~~', '~~'],
  ['!~~*', '~~*'],
  ['!~', '~'],
  ['!~*', '~*'],
]);

/** One value, or the fields of a row. */
type Operand = readonly Expr[];

export function bindOperation(scope: Scope, node: A_Expr): Expr {
  const { kind, lexpr, rexpr, location } = handled(node, 'kind', 'name', 'lexpr', 'rexpr');
  const name = builtInName(node.name, location);
  if (lexpr === undefined) return operate(scope, name, [scope.expression(rexpr!)]);
  const left = bindOperand(scope, lexpr);
  const right = (): Operand => bindOperand(scope, rexpr!, left.length);
  const listed = (): Operand[] => itemsOf(rexpr!).map((item) => bindOperand(scope, item, left.length));
  switch (kind) {
    case 'AEXPR_OP':
    case 'AEXPR_LIKE':
    case 'AEXPR_ILIKE':
      return operateOnRows(scope, name, left, right());
    case 'AEXPR_OP_ANY':
    case 'AEXPR_OP_ALL':
      return quantify(scope, name, single(left), scope.expression(rexpr!), kind === 'AEXPR_OP_ALL');
    case 'AEXPR_DISTINCT':
    case 'AEXPR_NOT_DISTINCT': {
      const tests = right().map((other, at) => {
        const type = comparedAs(left[at].type, other.type, '=');
        return call(
          distinctFrom(type),
          [left[at], other].map((side) => comparable(scope, side, type)),
        );
      });
      return negatedIf(kind === 'AEXPR_NOT_DISTINCT', junction('or', tests));
    }
    case 'AEXPR_NULLIF': {
      const [value, other] = [single(left), single(right())];
      const kept = comparable(scope, value, comparedAs(value.type, other.type, '='));
      return expr({ kind: 'case' }, kept.type, [operate(scope, '=', [kept, other]), constant(null, kept.type), kept]);
    }
    case 'AEXPR_IN':
      return negatedIf(name === '<>', isAmong(scope, left, listed()));
    case 'AEXPR_SIMILAR':
      return unsupported('SIMILAR TO');
    default: {
      const bounds = listed();
      const between = ([low, high]: Operand[]): Expr =>
        junction('and', [operateOnRows(scope, '>=', left, low), operateOnRows(scope, '<=', left, high)]);
      const orders = kind!.endsWith('SYM') ? [bounds, bounds.toReversed()] : [bounds];
      return negatedIf(kind!.includes('NOT'), junction('or', orders.map(between)));
    }
  }
}

export function bindOperand(scope: Scope, node: Node, width?: number): Operand {
  const fields = 'RowExpr' in node ? (handled(node.RowExpr, 'args', 'row_format').args ?? []) : [node];
  if (fields.length === 0) unsupported('an empty row');
  if (fields.length !== (width ?? fields.length)) fail('syntaxError', 'unequal number of entries in row expressions');
  return fields.map((field) => scope.expression(field));
}

export function negatedIf(isNegated: boolean, test: Expr): Expr {
  return isNegated ? not(test) : test;
}

export function operate(scope: Scope, name: string, args: readonly Expr[]): Expr {
  if (NEGATIONS.has(name)) return not(operate(scope, NEGATIONS.get(name)!, args));
  if (isComparison(name) && args.length === 2) {
    const type = comparedAs(args[0].type, args[1].type, name);
    return call(
      comparison(name, type),
      args.map((arg) => comparable(scope, arg, type)),
    );
  }
  const operands = name === '||' && concatenatesAsText(args) ? args.map((arg) => cast(scope, arg, TEXT)) : args;
  const { routine, types } = operatorFor(
    scope,
    name,
    operands.map(({ type }) => type),
  );
  return call(
    routine,
    operands.map((operand, at) => cast(scope, operand, types[at])),
  );
}

/** `value <name> ANY (items)`, or `ALL`. */
export function quantify(scope: Scope, name: string, value: Expr, items: Expr, isAll: boolean): Expr {
  const element =
    items.type === UNKNOWN
      ? UNKNOWN
      : (items.type.element ?? fail('wrongObjectType', 'ANY and ALL need an array on their right'));
  const positive = NEGATIONS.get(name) ?? name;
  const decisive = isAll === NEGATIONS.has(name);
  const shared = isComparison(positive) ? comparedAs(value.type, element, positive) : undefined;
  const { routine, types } =
    shared !== undefined && isComparison(positive)
      ? { routine: comparison(positive, shared), types: [shared, shared] }
      : operatorFor(scope, positive, [value.type, element]);
  if (routine.returns !== BOOL) fail('wrongObjectType', 'ANY and ALL need an operator that gives a boolean');
  const test = positive === '=' && decisive ? membership(types[0]) : quantified(routine, decisive);
  const array = element.family === types[1].family ? items : cast(scope, items, arrayOf(types[1]));
  return negatedIf(isAll, call(test, [comparable(scope, value, types[0]), array]));
}

export function comparedAs(left: SqlType, right: SqlType, name: string): SqlType {
  const type = commonType(left, right);
  if (type !== undefined) return type === UNKNOWN ? TEXT : type;
  // Clients are told that an enum is text, so they may send text to compare with one.
  if (name === '=' && [left.family, right.family].toSorted().join() === 'enum,text') return TEXT;
  return refuseOperator(name, [left, right]);
}

/** Within a family, values compare as they are. */
export function comparable(scope: Scope, of: Expr, type: SqlType): Expr {
  return of.type.family === type.family && type.family !== 'array' ? of : cast(scope, of, type);
}

function operatorFor(
  scope: Scope,
  name: string,
  given: readonly SqlType[],
): { routine: Routine; types: readonly SqlType[] } {
  const { chosen, types } = scope.binding.names.library.choose(name, given) ?? refuseOperator(name, given);
  return { routine: placingRefusals(scope, chosen.routine(types)), types };
}

function refuseOperator(name: string, types: readonly SqlType[]): never {
  const titles = types.map(({ title }) => title);
  return fail(
    'undefinedFunction',
    `operator does not exist or is not supported: ${titles.toSpliced(-1, 0, name).join(' ')}`,
  );
}

/** Text takes anything beside it but an array. A literal is text unless the other side has a `||` of its own. */
function concatenatesAsText(args: readonly Expr[]): boolean {
  const has = (...families: string[]): boolean => args.some(({ type }) => families.includes(type.family));
  return !has('array') && (has('text') || (has('unknown') && !has('json', 'bytes')));
}

function single(operand: Operand): Expr {
  return operand.length === 1 ? operand[0] : unsupported('a row in this place');
}

function operateOnRows(scope: Scope, name: string, left: Operand, right: Operand): Expr {
  const field = (operator: string, at: number): Expr => operate(scope, operator, [left[at], right[at]]);
  if (left.length === 1) return field(name, 0);
  if (name === '=' || name === '<>')
    return negatedIf(
      name === '<>',
      junction(
        'and',
        left.map((_, at) => field('=', at)),
      ),
    );
  if (!isComparison(name)) unsupported(`the operator ${name} on rows`);
  let test = field(name, left.length - 1);
  for (let at = left.length - 2; at >= 0; at--) {
    test = junction('or', [field(name[0], at), junction('and', [field('=', at), test])]);
  }
  return test;
}

function isAmong(scope: Scope, left: Operand, items: readonly Operand[]): Expr {
  const isList = left.length === 1 && items.length > 1 && items.every(([item]) => item.isConstant);
  const type = items.reduce<SqlType | undefined>(
    (shared, [item]) => shared && commonType(shared, item.type),
    left[0].type,
  );
  if (!isList || type === undefined || type === UNKNOWN || type.family === 'array') {
    return junction(
      'or',
      items.map((item) => operateOnRows(scope, '=', left, item)),
    );
  }
  return quantify(
    scope,
    '=',
    left[0],
    list(
      arrayOf(type),
      items.map(([item]) => cast(scope, item, type)),
    ),
    false,
  );
}
