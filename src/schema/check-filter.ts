import type { Cell } from './cell.ts';
import type { JsonValue } from './json-value.ts';
import type { ColumnModel, ColumnType, TableModel } from './model.ts';
import { checkedPattern, operandType, OPERATORS } from './operands.ts';
import { fromPortable, toPortable } from './portable.ts';
import { mistaken, readColumn, readFlag, readList, readObject, readValue, refuse, SCHEMA_LIMITS } from './reading.ts';
import { isPlainObject } from './value-error.ts';
import { cellWriter } from './values.ts';

const { checkDepth, checkTerms, enumValues: longestList } = SCHEMA_LIMITS;

interface Walk {
  readonly table: TableModel;
  readonly write: (type: ColumnType, cell: Cell) => unknown;
  terms: number;
}

/** Validates a check's filter, and copies it with values as queries take them. */
export function readCheckFilter(place: string, table: TableModel, where: unknown): unknown {
  const write: Walk['write'] = (type, cell) => fromPortable(type, toPortable(type, cell));
  return copyFilter(place, where, { table, write, terms: 0 }, 1);
}

export function checkFilterToJSON(table: TableModel, where: unknown): JsonValue {
  return copyFilter(table.name, where, { table, write: toPortable, terms: 0 }, 1) as JsonValue;
}

function copyFilter(place: string, input: unknown, walk: Walk, depth: number): unknown {
  if (depth > checkDepth) refuse(place, `the filter is nested more than ${checkDepth} deep`);
  const filter = readObject(place, input);
  walk.terms += Math.max(1, Object.keys(filter).length);
  if (walk.terms > checkTerms) refuse(place, `the filter has more than ${checkTerms} terms`);
  const copyInner = (inner: unknown): unknown => copyFilter(place, inner, walk, depth + 1);
  return mapValues(filter, (name, value) => {
    if (name === 'not') return copyInner(value);
    if (name === 'and' || name === 'or') return readList(`${place}.${name}`, value, checkTerms).map(copyInner);
    const column = walk.table.columns[readColumn(place, walk.table, name)];
    return copyCondition(`${place}.${name}`, column, value, walk);
  });
}

function copyCondition(place: string, column: ColumnModel, input: unknown, walk: Walk): unknown {
  const { type } = column;
  const toCell = cellWriter({ type: operandType(type), nullable: false, identifying: false });
  const copyValue = (value: unknown): unknown => {
    if (type.kind === 'json') refuse(place, 'a json column can only be tested with isNull');
    return walk.write(
      type,
      readValue(place, () => toCell(fromPortable(type, value))),
    );
  };
  const copyOrNull = (value: unknown): unknown => (value === null ? null : copyValue(value));
  if (!isPlainObject(input)) return copyOrNull(input);
  if (Object.keys(input).length === 0) refuse(place, `give an operator: ${OPERATORS.join(', ')}`);
  return mapValues(input, (operator, operand) => {
    if (!OPERATORS.includes(operator)) refuse(place, `unknown operator ${mistaken(operator, OPERATORS)}`);
    switch (operator) {
      case 'isNull':
        return readFlag(`${place}.isNull`, operand ?? null);
      case 'eq':
      case 'ne':
        return copyOrNull(operand);
      case 'in':
      case 'notIn':
        return readList(`${place}.${operator}`, operand, longestList).map(copyOrNull);
      case 'like':
      case 'ilike':
        if (type.kind !== 'text' && type.kind !== 'id') refuse(place, `${operator} takes a text column`);
        return readValue(place, () => checkedPattern(copyValue(operand) as string));
      default:
        return copyValue(operand);
    }
  });
}

function mapValues(object: Record<string, unknown>, map: (name: string, value: unknown) => unknown): unknown {
  return Object.fromEntries(Object.entries(object).map(([name, value]) => [name, map(name, value)]));
}

/** Equal for two checks that say the same of the same positions, whatever the columns are called. */
export function checkMeaning(table: TableModel, where: unknown): string {
  const termsOf = (filter: unknown): unknown[] =>
    Object.entries(filter as object).map(([name, value]: [string, unknown]) => {
      if (name === 'not') return [name, termsOf(value)];
      if (name === 'and' || name === 'or') return [name, (value as unknown[]).map(termsOf)];
      return [table.columnByName.get(name)!.index, value];
    });
  return JSON.stringify(termsOf(checkFilterToJSON(table, where)));
}
