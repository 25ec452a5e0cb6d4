import type { A_Indirection, BooleanTest, CaseExpr, CollateClause, ColumnRef, MinMaxExpr, Node } from 'libpg-query';
import { fail, quoted, unsupported } from '../errors.ts';
import { call, constant, expr, type Expr, isNull, junction, list, not } from '../expression.ts';
import { extreme } from '../functions/comparisons.ts';
import { stringsOf } from '../parse-tree.ts';
import { arrayOf } from '../values/arrays.ts';
import { BOOL, INT4, UNKNOWN } from '../values/types.ts';
import { bindCall, bindValueFunction, callNamed, MOST_ARGUMENTS } from './calls.ts';
import { bindAs, bindTest, settled, unify } from './coercion.ts';
import { bindCast, bindLiteral, bindParameter } from './literals.ts';
import { builtInName, handled, refuseNode } from './nodes.ts';
import { bindOperand, bindOperation, negatedIf, operate } from './operators.ts';
import type { Scope } from './scope.ts';
import { bindSubquery } from './subqueries.ts';

/** These all order text by code point. */
const COLLATIONS = ['default', 'C', 'POSIX', 'ucs_basic', 'pg_c_utf8'];

export function bindExpression(scope: Scope, node: Node): Expr {
  const all = (nodes: readonly Node[] = []): Expr[] => nodes.map((part) => scope.expression(part));
  if ('A_Const' in node) return bindLiteral(node.A_Const);
  if ('ColumnRef' in node) return bindColumn(scope, node.ColumnRef);
  if ('ParamRef' in node) return bindParameter(scope, node.ParamRef);
  if ('A_Expr' in node) return bindOperation(scope, node.A_Expr);
  if ('FuncCall' in node) return bindCall(scope, node.FuncCall);
  if ('TypeCast' in node) return bindCast(scope, node.TypeCast);
  if ('SubLink' in node) return bindSubquery(scope, node.SubLink);
  if ('CaseExpr' in node) return bindCase(scope, node.CaseExpr);
  if ('BooleanTest' in node) return bindTruthTest(scope, node.BooleanTest);
  if ('MinMaxExpr' in node) return bindExtreme(scope, node.MinMaxExpr);
  if ('SQLValueFunction' in node) return bindValueFunction(scope, node.SQLValueFunction);
  if ('A_Indirection' in node) return bindSubscript(scope, node.A_Indirection);
  if ('CollateClause' in node) return bindCollated(scope, node.CollateClause);
  if ('BoolExpr' in node) {
    const { boolop, args } = handled(node.BoolExpr, 'boolop', 'args');
    const tests = args!.map((arg) => bindTest(scope, arg, boolop!.replace('_EXPR', '')));
    return boolop === 'NOT_EXPR' ? not(tests[0]) : junction(boolop === 'AND_EXPR' ? 'and' : 'or', tests);
  }
  if ('NullTest' in node) {
    const { arg, nulltesttype } = handled(node.NullTest, 'arg', 'nulltesttype');
    return junction(
      'and',
      bindOperand(scope, arg!).map((field) => negatedIf(nulltesttype === 'IS_NOT_NULL', isNull(field))),
    );
  }
  if ('CoalesceExpr' in node) {
    const args = unify(scope, all(handled(node.CoalesceExpr, 'args').args), 'COALESCE');
    return expr({ kind: 'coalesce' }, args[0].type, args);
  }
  if ('A_ArrayExpr' in node) {
    const items = unify(scope, all(handled(node.A_ArrayExpr, 'elements').elements), 'ARRAY');
    if (items.length === 0) fail('indeterminateDatatype', 'cannot determine type of empty array');
    return list(arrayOf(items[0].type), items);
  }
  return refuseNode(node);
}

function bindColumn(scope: Scope, { fields }: ColumnRef): Expr {
  if ('A_Star' in fields!.at(-1)!) unsupported('* in this place');
  const names = stringsOf(fields);
  return scope.column(names.slice(0, -1), names.at(-1)!);
}

function bindCase(scope: Scope, node: CaseExpr): Expr {
  const { arg, args, defresult } = handled(node, 'arg', 'args', 'defresult');
  const subject = arg && settled(scope, scope.expression(arg));
  const arms = args!.map((arm) => ('CaseWhen' in arm ? handled(arm.CaseWhen, 'expr', 'result') : refuseNode(arm)));
  const tests = arms.map(({ expr: test }) =>
    subject === undefined
      ? bindTest(scope, test!, 'CASE/WHEN')
      : operate(scope, '=', [subject, scope.expression(test!)]),
  );
  const given = arms.map(({ result }) => scope.expression(result!));
  const otherwise = defresult === undefined ? constant(null, UNKNOWN) : scope.expression(defresult);
  const results = unify(scope, [...given, otherwise], 'CASE');
  return expr({ kind: 'case' }, results[0].type, [
    ...tests.flatMap((test, at) => [test, results[at]]),
    results.at(-1)!,
  ]);
}

function bindTruthTest(scope: Scope, node: BooleanTest): Expr {
  const { arg, booltesttype } = handled(node, 'arg', 'booltesttype');
  const of = bindTest(scope, arg!, booltesttype!.replaceAll('_', ' '));
  const test = booltesttype!.endsWith('UNKNOWN')
    ? isNull(of)
    : expr({ kind: 'coalesce' }, BOOL, [negatedIf(booltesttype!.endsWith('FALSE'), of), constant(false, BOOL)]);
  return negatedIf(booltesttype!.includes('NOT'), test);
}

function bindExtreme(scope: Scope, node: MinMaxExpr): Expr {
  const { op, args } = handled(node, 'op', 'args');
  const name = op === 'IS_LEAST' ? 'least' : 'greatest';
  if (args!.length > MOST_ARGUMENTS) fail('programLimitExceeded', `${name} may have ${MOST_ARGUMENTS} arguments`);
  const values = unify(
    scope,
    args!.map((arg) => scope.expression(arg)),
    name.toUpperCase(),
  );
  return call(extreme(name, values[0].type), values);
}

function bindSubscript(scope: Scope, node: A_Indirection): Expr {
  const { arg, indirection } = handled(node, 'arg', 'indirection');
  const [step, ...more] = indirection!;
  const array = scope.expression(arg!);
  if (!('A_Indices' in step) || more.length > 0 || array.type.family !== 'array') {
    unsupported('taking a part of a value, other than one item of an array,');
  }
  return callNamed(scope, '[]', [array, bindAs(scope, handled(step.A_Indices, 'uidx').uidx!, INT4, 'a subscript')]);
}

function bindCollated(scope: Scope, node: CollateClause): Expr {
  const { arg, collname, location } = handled(node, 'arg', 'collname');
  const name = builtInName(collname, location);
  if (!COLLATIONS.includes(name)) unsupported(`the collation ${quoted(name)}`);
  const of = scope.expression(arg!);
  if (['text', 'unknown'].includes((of.type.element ?? of.type).family)) return of;
  return fail('datatypeMismatch', `collations are not supported by type ${of.type.title}`);
}
