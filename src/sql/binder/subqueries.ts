import type { SubLink } from 'libpg-query';
import { fail, unsupported } from '../errors.ts';
import { call, expr, type Expr, list } from '../expression.ts';
import { membership } from '../functions/comparisons.ts';
import type { Select } from '../select.ts';
import { arrayOf, recordOf } from '../values/arrays.ts';
import { comparatorFor } from '../values/compare.ts';
import { BOOL } from '../values/types.ts';
import { settledQuery } from './coercion.ts';
import { builtInName, expectNode, handled } from './nodes.ts';
import { bindOperand, comparable, comparedAs, negatedIf, quantify } from './operators.ts';
import { newColumn, type Scope } from './scope.ts';

export function bindSubquery(scope: Scope, node: SubLink): Expr {
  const {
    subLinkType: kind,
    testexpr,
    operName,
    subselect,
    location,
  } = handled(node, 'subLinkType', 'testexpr', 'operName', 'subselect');
  const left = testexpr && bindOperand(scope, testexpr);
  const { query: unsettled, args } = scope.nested(expectNode(subselect!, 'SelectStmt'));
  const query = settledQuery(scope, unsettled);
  const giving = (outputs: readonly Expr[]): Select => {
    const changed = { ...query, outputs, columns: outputs.map(({ type }) => newColumn('', type)) };
    // A test needs neither the order of the rows nor their repeats.
    const isSet = kind !== 'ARRAY_SUBLINK' && query.limit === undefined && query.offset === undefined;
    const canDrop = query.distinct === undefined || outputs.length === 0;
    return isSet && canDrop
      ? { ...changed, order: [], distinct: kind === 'EXISTS_SUBLINK' ? [] : query.outputs }
      : changed;
  };
  const arrayOfAll = (output: Expr): Expr =>
    expr({ kind: 'subquery', gives: 'array', query: giving([output]) }, arrayOf(output.type), args);
  if (kind === 'EXISTS_SUBLINK') return expr({ kind: 'subquery', gives: 'exists', query: giving([]) }, BOOL, args);
  const width = left?.length ?? 1;
  if (query.outputs.length !== width)
    fail('syntaxError', `subquery must return ${width === 1 ? 'only one column' : `${width} columns`}`);
  const [output] = query.outputs;
  if (kind === 'EXPR_SUBLINK') return expr({ kind: 'subquery', gives: 'value', query }, output.type, args);
  if (kind === 'ARRAY_SUBLINK') return arrayOfAll(output);
  if (kind !== 'ANY_SUBLINK' && kind !== 'ALL_SUBLINK') unsupported('this kind of subquery');
  const name = operName === undefined ? '=' : builtInName(operName, location);
  const isAll = kind === 'ALL_SUBLINK';
  if (width === 1) return quantify(scope, name, left![0], arrayOfAll(output), isAll);

  if (name !== (isAll ? '<>' : '=')) unsupported(`comparing a row with a subquery by ${name}`);
  const record = recordOf(left!.map(({ type }, at) => comparedAs(type, query.outputs[at].type, '=')));
  for (const type of record.fields!) comparatorFor(type);
  const rowOf = (fields: readonly Expr[]): Expr =>
    list(
      record,
      fields.map((field, at) => comparable(scope, field, record.fields![at])),
    );
  return negatedIf(isAll, call(membership(record), [rowOf(left!), arrayOfAll(rowOf(query.outputs))]));
}
