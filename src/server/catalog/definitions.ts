import type { ColumnModel, TableModel } from '../../schema/model.ts';
import { splitStatements } from '../../sql/statement.ts';
import { cellReader, MODIFIER_BASE, typeOfColumn } from '../../sql/values/cells.ts';
import { NUMERIC } from '../../sql/values/types.ts';
import type { SqlType } from '../../sql/values/value.ts';

// How the catalog spells the parts of a schema in SQL.

const OPERATORS: Readonly<Record<string, string>> = {
  eq: '=',
  ne: '<>',
  gt: '>',
  gte: '>=',
  lt: '<',
  lte: '<=',
  like: 'LIKE',
  ilike: 'ILIKE',
};

export function identifier(name: string): string {
  return /^[a-z_][a-z0-9_]*$/.test(name) && !isReserved(name) ? name : `"${name.replaceAll('"', '""')}"`;
}

export function columnList({ columns }: TableModel, positions: readonly number[]): string {
  return `(${positions.map((position) => identifier(columns[position].name)).join(', ')})`;
}

export function typeName(type: SqlType, modifier: number | null): string {
  if (type !== NUMERIC || modifier === null || modifier < MODIFIER_BASE) return type.title;
  return `${type.title}(${(modifier - MODIFIER_BASE) >> 16},${(modifier - MODIFIER_BASE) & 0xffff})`;
}

export function defaultOf(column: ColumnModel): string | null {
  const { fallback } = column;
  if (fallback?.kind !== 'cell') return fallback === undefined ? null : fallback.kind === 'now' ? 'now()' : 'nanoid()';
  if (fallback.cell === null) return null;
  const type = typeOfColumn(column);
  const value = cellReader(column.type)?.(fallback.cell) ?? fallback.cell;
  if (type.family === 'boolean') return value ? 'true' : 'false';
  const text = type.format(value);
  return ['integer', 'numeric', 'float'].includes(type.family) ? text : literal(text);
}

/** A check's filter, which the schema has validated. */
export function conditionOf(where: unknown): string {
  const terms = Object.entries(where as object).flatMap(([name, operand]: [string, unknown]) => {
    if (name === 'not') return [`NOT (${conditionOf(operand)})`];
    if (name !== 'and' && name !== 'or') return testsOf(identifier(name), operand);
    const parts = (operand as unknown[]).map(conditionOf);
    return [`(${parts.join(` ${name.toUpperCase()} `) || String(name === 'and')})`];
  });
  return terms.join(' AND ') || 'true';
}

function testsOf(column: string, operand: unknown): string[] {
  if (operand === null) return [`${column} IS NULL`];
  if (typeof operand !== 'object') return [`${column} = ${literal(operand)}`];
  return Object.entries(operand).map(([operator, value]: [string, unknown]) => {
    if (operator === 'isNull' || value === null)
      return `${column} IS ${value === false || operator === 'ne' ? 'NOT ' : ''}NULL`;
    if (!Array.isArray(value)) return `${column} ${OPERATORS[operator]} ${literal(value)}`;
    return `${column} ${operator === 'in' ? 'IN' : 'NOT IN'} (${value.map(literal).join(', ')})`;
  });
}

function literal(value: unknown): string {
  return typeof value === 'string' ? `'${value.replaceAll("'", "''")}'` : JSON.stringify(value);
}

function isReserved(word: string): boolean {
  try {
    return splitStatements(`table ${word}`).length === 0;
  } catch {
    return true;
  }
}
