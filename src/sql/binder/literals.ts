import type { A_Const, Node, ParamRef, TypeCast, TypeName } from 'libpg-query';
import { MAX_PRECISION } from '../../schema/decimal.ts';
import { fail, quoted, unsupported } from '../errors.ts';
import { constant, expr, type Expr, list } from '../expression.ts';
import { SQL_LIMITS } from '../limits.ts';
import { arrayOf } from '../values/arrays.ts';
import { MODIFIER_BASE, NO_MODIFIER, numericModifier } from '../values/cells.ts';
import { Numeric } from '../values/numeric.ts';
import { BOOL, holds, INT4, INTERVAL, NUMERIC, readInteger, TALLY, UNKNOWN, VARCHAR } from '../values/types.ts';
import type { SqlType } from '../values/value.ts';
import { cast, withModifier } from './coercion.ts';
import { builtInName, handled } from './nodes.ts';
import type { Scope } from './scope.ts';

/** By the parser's mask for the field in `interval '1' day`. */
const INTERVAL_FIELDS = new Map([
  [2, 'month'],
  [4, 'year'],
  [8, 'day'],
  [1024, 'hour'],
  [2048, 'minute'],
  [4096, 'second'],
]);
const LONGEST_VARCHAR = 10_485_760;

export function bindLiteral(node: A_Const): Expr {
  const { ival, fval, boolval, sval, location } = handled(node, 'ival', 'fval', 'boolval', 'sval', 'isnull');
  if (ival !== undefined) return constant(ival.ival ?? 0, INT4);
  if (boolval !== undefined) return constant(boolval.boolval ?? false, BOOL);
  if (fval === undefined)
    return expr({ kind: 'constant', value: sval === undefined ? null : (sval.sval ?? ''), location }, UNKNOWN);
  const integer = readInteger(fval.fval!);
  if (integer === undefined) return constant(Numeric.parse(fval.fval!), NUMERIC);
  const type = [INT4, TALLY].find((candidate) => holds(candidate, integer));
  return type === undefined ? constant(new Numeric(integer, 0), NUMERIC) : constant(integer, type);
}

export function bindParameter({ binding: { parameters, values } }: Scope, { number = 0 }: ParamRef): Expr {
  if (number < 1 || number > SQL_LIMITS.parameters) fail('undefinedParameter', `there is no parameter $${number}`);
  while (parameters.length < number) parameters.push(undefined);
  if (values !== undefined) return constant(values[number - 1], parameters[number - 1]!);
  return expr({ kind: 'parameter', index: number - 1 }, parameters[number - 1] ?? UNKNOWN);
}

export function bindCast(scope: Scope, node: TypeCast): Expr {
  const { arg, typeName } = handled(node, 'arg', 'typeName');
  const type = typeNamed(scope, typeName!);
  if (type === INTERVAL && typeName!.typmods !== undefined) return intervalOfField(arg!, typeName!);
  const { element } = type;
  const of =
    element !== undefined && 'A_ArrayExpr' in arg!
      ? list(
          type,
          (arg.A_ArrayExpr.elements ?? []).map((item) => cast(scope, scope.expression(item), element)),
        )
      : scope.expression(arg!);
  return withModifier(cast(scope, of, type), modifierOf(type, typeName!));
}

export function modifierOf(type: SqlType, typeName: TypeName): number {
  const sizes = sizesOf(typeName);
  const { location } = typeName;
  const sized = type.element ?? type;
  if (sizes.length === 0 || type === INTERVAL) return NO_MODIFIER;
  const [size, scale = 0] = sizes;
  if (sized === VARCHAR && sizes.length === 1 && size >= 1 && size <= LONGEST_VARCHAR) return size + MODIFIER_BASE;
  if (sized === NUMERIC && sizes.length <= 2 && size >= 1 && scale >= 0 && Math.max(size, scale) <= MAX_PRECISION) {
    return numericModifier(size, scale);
  }
  return unsupported(`the type ${sized.name}(${sizes.join(', ')})`, location);
}

function typeNamed(scope: Scope, typeName: TypeName): SqlType {
  const { names, arrayBounds, location } = handled(typeName, 'names', 'typmods', 'typemod', 'arrayBounds');
  const name = builtInName(names, location);
  const type =
    scope.binding.names.types.get(name) ??
    fail('undefinedObject', `type ${quoted(name)} does not exist or is not supported`, location);
  return arrayBounds === undefined ? type : arrayOf(type);
}

function sizesOf({ typmods = [] }: TypeName): number[] {
  return typmods.map((size) =>
    'A_Const' in size && size.A_Const.ival !== undefined ? (size.A_Const.ival.ival ?? 0) : NaN,
  );
}

function intervalOfField(arg: Node, typeName: TypeName): Expr {
  const [mask, ...more] = sizesOf(typeName);
  const count = 'A_Const' in arg ? (arg.A_Const.sval?.sval ?? '') : '';
  const field = more.length === 0 && /^[+-]?\d+$/.test(count.trim()) ? INTERVAL_FIELDS.get(mask) : undefined;
  if (field === undefined)
    unsupported("this form of interval, unlike interval '3' day or interval '3 days',", typeName.location);
  return constant(INTERVAL.parse(`${count} ${field}`), INTERVAL);
}
