import type { Node } from 'libpg-query';
import { fail, SqlError } from '../errors.ts';
import { call, constant, expr, type Expr } from '../expression.ts';
import { ASSIGNMENT, castBetween, type CastContext, commonType, EXPLICIT, modifierCast } from '../functions/casts.ts';
import type { Select } from '../select.ts';
import { NO_MODIFIER } from '../values/cells.ts';
import { BOOL, TEXT, UNKNOWN } from '../values/types.ts';
import type { SqlType, Value } from '../values/value.ts';
import { newColumn, type Scope } from './scope.ts';

/** The name of a cast that leaves its value as it is. */
export const RELABEL = 'relabel';
export const CAST = 'cast';

/** Undefined if the context allows no such cast. A literal or parameter whose type is unknown takes any. */
export function tryCast(scope: Scope, of: Expr, to: SqlType, context: CastContext): Expr | undefined {
  if (of.type === to) return of;
  if (of.type === UNKNOWN && of.kind === 'constant') return constant(parseLiteral(of, to), to);
  if (of.type === UNKNOWN && of.kind === 'parameter') {
    return tryCast(scope, expr(of, (scope.binding.parameters[of.index] ??= to)), to, context);
  }
  const found = castBetween(of.type, to);
  if (found === undefined || found.context > context) return undefined;
  return call(
    { name: found.run === undefined ? RELABEL : CAST, returns: to, run: found.run ?? ((value: Value) => value) },
    [of],
  );
}

export function cast(scope: Scope, of: Expr, to: SqlType): Expr {
  return tryCast(scope, of, to, EXPLICIT) ?? fail('cannotCoerce', `cannot cast type ${of.type.title} to ${to.title}`);
}

export function withModifier(of: Expr, modifier: number): Expr {
  if (modifier === NO_MODIFIER) return of;
  return call({ name: `modifier ${modifier}`, returns: of.type, run: modifierCast(of.type, modifier) }, [of]);
}

/** What a clause needs to be of one type. */
export function bindAs(scope: Scope, node: Node, type: SqlType, clause: string): Expr {
  return scope.within(node, () => {
    const of = scope.expression(node);
    const refusal = `argument of ${clause} must be type ${type.title}, not type ${of.type.title}`;
    return tryCast(scope, of, type, ASSIGNMENT) ?? fail('datatypeMismatch', refusal);
  });
}

export function bindTest(scope: Scope, node: Node, clause: string): Expr {
  return bindAs(scope, node, BOOL, clause);
}

export function sharedType(types: readonly SqlType[], clause: string): SqlType {
  const type = types.reduce(
    (left, right) =>
      commonType(left, right) ??
      fail('datatypeMismatch', `${clause} types ${left.title} and ${right.title} cannot be matched`),
    UNKNOWN,
  );
  return type === UNKNOWN ? TEXT : type;
}

/** Converts them all to one type. */
export function unify(scope: Scope, all: readonly Expr[], clause: string): Expr[] {
  const type = sharedType(
    all.map((one) => one.type),
    clause,
  );
  return all.map((one) => cast(scope, one, type));
}

/** A value whose type nothing has shown is text. */
export function settled(scope: Scope, of: Expr): Expr {
  if (of.type !== UNKNOWN) return of;
  return cast(scope, of, (of.kind === 'parameter' ? scope.binding.parameters[of.index] : undefined) ?? TEXT);
}

export function convertOutputs(query: Select, convert: (output: Expr, at: number) => Expr): Select {
  const outputs = query.outputs.map((output, at) => convert(output, at));
  const columns = query.columns.map((column, at) =>
    outputs[at] === query.outputs[at] ? column : newColumn(column.name, outputs[at].type),
  );
  return { ...query, outputs, columns };
}

export function settledQuery(scope: Scope, query: Select): Select {
  return convertOutputs(query, (output) => settled(scope, output));
}

function parseLiteral({ value, location }: { value: Value; location?: number }, type: SqlType): Value {
  try {
    return value === null ? null : type.parse(value as string);
  } catch (error) {
    if (error instanceof SqlError) error.location ??= location;
    throw error;
  }
}
