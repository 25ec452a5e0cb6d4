import type { Node } from 'libpg-query';
import { fail } from '../errors.ts';
import type { Column, Expr } from '../expression.ts';
import { SQL_LIMITS } from '../limits.ts';
import { lastName, stringsOf } from '../parse-tree.ts';
import { NO_MODIFIER } from '../values/cells.ts';
import { valueFunctionName } from './calls.ts';
import { modifierOf } from './literals.ts';
import { expectNode, handled } from './nodes.ts';
import { newColumn, type Scope } from './scope.ts';

/** One column of a result. */
export interface Target {
  readonly value: Expr;
  readonly column: Column;
  readonly node: Node;
}

const UNNAMED = '?column?';

export function bindTargets(
  scope: Scope,
  nodes: readonly Node[] = [],
  bind: (node: Node) => Expr = (node) => scope.expression(node),
): Target[] {
  const targets: Target[] = [];
  for (const node of nodes) {
    const { name, val } = handled(expectNode(node, 'ResTarget'), 'name', 'val');
    const fields = 'ColumnRef' in val! ? val.ColumnRef.fields! : [];
    if (fields.some((field) => 'A_Star' in field)) {
      const columns = scope.within(node, () => scope.star(stringsOf(fields.slice(0, -1))));
      for (const each of columns) targets.push(targetOf(each.name, each.value, node));
    } else {
      const value = bind(val!);
      targets.push(targetOf(name ?? ownName(val!, value) ?? fallbackName(val!), value, val!));
    }
    if (targets.length > SQL_LIMITS.columns)
      fail('programLimitExceeded', `a result may have ${SQL_LIMITS.columns} columns`);
  }
  return targets;
}

function targetOf(name: string, value: Expr, node: Node): Target {
  const ofColumn = value.kind === 'column' ? value.column.modifier : NO_MODIFIER;
  const modifier = 'TypeCast' in node ? modifierOf(value.type, node.TypeCast.typeName!) : ofColumn;
  return { value, node, column: newColumn(name, value.type, modifier) };
}

/** The name that PostgreSQL gives a result column, unless a cast's or a CASE's would be the best that it has. */
function ownName(node: Node, value: Expr): string | undefined {
  if ('ColumnRef' in node) return lastName(node.ColumnRef.fields);
  if ('FuncCall' in node) return lastName(node.FuncCall.funcname);
  if ('SQLValueFunction' in node) return valueFunctionName(node.SQLValueFunction);
  if ('MinMaxExpr' in node) return node.MinMaxExpr.op === 'IS_LEAST' ? 'least' : 'greatest';
  if ('CoalesceExpr' in node) return 'coalesce';
  if ('A_ArrayExpr' in node) return 'array';
  if ('A_Expr' in node) return node.A_Expr.kind === 'AEXPR_NULLIF' ? 'nullif' : undefined;
  if ('TypeCast' in node) return ownName(node.TypeCast.arg!, value);
  if ('CollateClause' in node) return ownName(node.CollateClause.arg!, value);
  if ('A_Indirection' in node) return ownName(node.A_Indirection.arg!, value);
  if ('CaseExpr' in node)
    return node.CaseExpr.defresult && ownName(node.CaseExpr.defresult, value.args.at(-1) ?? value);
  if (!('SubLink' in node)) return undefined;
  const { subLinkType } = node.SubLink;
  if (subLinkType === 'EXPR_SUBLINK') return subqueryName(value);
  return subLinkType === 'EXISTS_SUBLINK' ? 'exists' : subLinkType === 'ARRAY_SUBLINK' ? 'array' : undefined;
}

/** It may lie under casts. */
function subqueryName(value: Expr | undefined): string | undefined {
  return value?.kind === 'subquery' ? value.query.columns.at(0)?.name : value && subqueryName(value.args.at(0));
}

function fallbackName(node: Node): string {
  if ('TypeCast' in node) return lastName(node.TypeCast.typeName!.names);
  return 'CaseExpr' in node ? 'case' : UNNAMED;
}
