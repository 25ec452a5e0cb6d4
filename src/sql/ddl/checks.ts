import type { A_Expr, Node } from 'libpg-query';
import type { JsonValue } from '../../schema/json-value.ts';
import type { ColumnType } from '../../schema/model.ts';
import { operandType } from '../../schema/operands.ts';
import { SCHEMA_LIMITS } from '../../schema/reading.ts';
import { lastName } from '../parse-tree.ts';
import type { Enums } from './column-types.ts';
import { constantOf, isIdleCast } from './constants.ts';

export interface CheckScope {
  readonly types: ReadonlyMap<string, ColumnType>;
  readonly enums: Enums;
  /** The column that `VALUE` stands for, in a domain's check. */
  readonly value: string | undefined;
}

interface Operand {
  readonly name: string;
  readonly type: ColumnType;
}

/** Each operator, and what it becomes when the column is on its right. */
const COMPARISONS = new Map([
  ['=', ['eq', 'eq']],
  ['<>', ['ne', 'ne']],
  ['<', ['lt', 'gt']],
  ['<=', ['lte', 'gte']],
  ['>', ['gt', 'lt']],
  ['>=', ['gte', 'lte']],
]);
const PATTERN_MATCH = /^(!?)~~(\*?)$/;

/** A CHECK that compares columns with constants, as a filter. Undefined for any other. */
export function checkFilter(node: Node, scope: CheckScope, depth: number = 1): JsonValue | undefined {
  if (depth >= SCHEMA_LIMITS.checkDepth) return undefined;
  if ('A_Expr' in node) return operatorFilter(node.A_Expr, scope);
  if ('BoolExpr' in node) {
    const parts = allKept(node.BoolExpr.args!.map((part) => checkFilter(part, scope, depth + 1)));
    const { boolop } = node.BoolExpr;
    return parts && (boolop === 'NOT_EXPR' ? { not: parts[0] } : { [boolop === 'AND_EXPR' ? 'and' : 'or']: parts });
  }
  if ('NullTest' in node) {
    const column = columnOf(node.NullTest.arg, scope);
    return column && { [column.name]: { isNull: node.NullTest.nulltesttype === 'IS_NULL' } };
  }
  const flag = columnOf(node, scope);
  return flag?.type.kind === 'boolean' ? { [flag.name]: { eq: true } } : undefined;
}

function operatorFilter({ kind, name, lexpr, rexpr }: A_Expr, scope: CheckScope): JsonValue | undefined {
  const symbol = lastName(name);
  const left = columnOf(lexpr, scope);
  const column = left ?? (kind === 'AEXPR_OP' && lexpr ? columnOf(rexpr, scope) : undefined);
  if (column === undefined || column.type.kind === 'json') return undefined;
  const values = constantsOf((left ? rexpr : lexpr)!, column.type, scope.enums, kind);
  if (values === undefined) return undefined;
  const test = (operators: JsonValue, negated: boolean = false): JsonValue =>
    negated ? { not: { [column.name]: operators } } : { [column.name]: operators };
  switch (kind) {
    case 'AEXPR_OP':
    case 'AEXPR_LIKE':
    case 'AEXPR_ILIKE': {
      const match = left?.type.kind === 'text' ? PATTERN_MATCH.exec(symbol) : null;
      if (match) return test({ [match[2] ? 'ilike' : 'like']: values[0] }, match[1] === '!');
      const operator = COMPARISONS.get(symbol)?.[left ? 0 : 1];
      return operator && test({ [operator]: values[0] });
    }
    case 'AEXPR_IN':
      return test(symbol === '=' ? { in: values } : { notIn: values });
    case 'AEXPR_OP_ANY':
      return symbol === '=' ? test({ in: values }) : undefined;
    case 'AEXPR_OP_ALL':
      return symbol === '<>' ? test({ notIn: values }) : undefined;
    case 'AEXPR_BETWEEN':
    case 'AEXPR_NOT_BETWEEN':
      return test({ gte: values[0], lte: values[1] }, kind === 'AEXPR_NOT_BETWEEN');
    default:
      return undefined;
  }
}

function columnOf(node: Node | undefined, scope: CheckScope): Operand | undefined {
  if (node === undefined) return undefined;
  if ('TypeCast' in node) {
    const column = columnOf(node.TypeCast.arg, scope);
    // pg_dump casts every varchar to text. Other casts, even within a kind, can round or shift a value.
    return column?.type.kind === 'text' && isIdleCast(node.TypeCast.typeName!, column.type, scope.enums)
      ? column
      : undefined;
  }
  if (!('ColumnRef' in node)) return undefined;
  const name = scope.value ?? lastName(node.ColumnRef.fields);
  const type = scope.types.get(name);
  return type && { name, type };
}

/** The one or several constants that a column is compared with. SQL's NULL is unlike a filter's, so it is not kept. */
function constantsOf(node: Node, type: ColumnType, enums: Enums, kind: A_Expr['kind']): JsonValue[] | undefined {
  const takesArray = kind === 'AEXPR_OP_ANY' || kind === 'AEXPR_OP_ALL';
  const items = takesArray ? arrayItems(node, type, enums) : 'List' in node ? node.List.items : [node];
  return items && allKept(items.map((item) => constantOf(item, operandType(type), enums) ?? undefined));
}

function arrayItems(node: Node, type: ColumnType, enums: Enums): Node[] | undefined {
  if ('A_ArrayExpr' in node) return node.A_ArrayExpr.elements;
  const isIdle = 'TypeCast' in node && isIdleCast(node.TypeCast.typeName!, type, enums);
  return isIdle ? arrayItems(node.TypeCast.arg!, type, enums) : undefined;
}

function allKept(parts: (JsonValue | undefined)[]): JsonValue[] | undefined {
  return parts.every((part) => part !== undefined) ? parts : undefined;
}
