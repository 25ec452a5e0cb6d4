import { type Cell, type IntegerCell, NEGATIVE_ZERO } from '../../schema/cell.ts';
import type { ColumnModel, ColumnType } from '../../schema/model.ts';
import { Numeric } from './numeric.ts';
import {
  BOOL,
  BYTEA,
  DATE,
  enumType,
  FLOAT8,
  INT,
  INT8,
  JSON_TEXT,
  NUMERIC,
  TEXT,
  TIMESTAMPTZ,
  UUID,
} from './types.ts';
import type { SqlType, Value } from './value.ts';

export const NO_MODIFIER = -1;
/** PostgreSQL adds the size of a value's header to the modifiers of `numeric` and `varchar`. */
export const MODIFIER_BASE = 4;

const TYPES_OF_KINDS = {
  int: INT,
  bigint: INT8,
  float: FLOAT8,
  decimal: NUMERIC,
  boolean: BOOL,
  date: DATE,
  timestamp: TIMESTAMPTZ,
  text: TEXT,
  id: TEXT,
  uuid: UUID,
  json: JSON_TEXT,
  bytes: BYTEA,
} as const;

const enumTypes = new Map<string, SqlType>();

/** Enums with the same labels are one type, as they are where one refers to the other. */
export function typeOfColumn({ name, type }: ColumnModel): SqlType {
  if (type.kind !== 'enum') return TYPES_OF_KINDS[type.kind];
  const labels = JSON.stringify(type.values);
  if (!enumTypes.has(labels)) enumTypes.set(labels, enumType(name, type.values));
  return enumTypes.get(labels)!;
}

export function modifierOfColumn({ type }: ColumnModel): number {
  return type.kind === 'decimal' ? numericModifier(type.precision, type.scale) : NO_MODIFIER;
}

export function numericModifier(precision: number, scale: number): number {
  return ((precision << 16) | scale) + MODIFIER_BASE;
}

/** Undefined where a cell is its own value. */
export function cellReader(type: ColumnType): ((cell: Cell) => Value) | undefined {
  switch (type.kind) {
    case 'decimal':
      return (cell) => (cell === null ? null : new Numeric(cell as IntegerCell, type.scale));
    case 'boolean':
      return (cell) => (cell === null ? null : cell === 1);
    case 'float':
      return (cell) => (cell === NEGATIVE_ZERO ? -0 : cell);
    default:
      return undefined;
  }
}

/** The cell that equals a value, to compare with; undefined if the value is null or has too many decimal places. */
export function cellOf(value: Value, type: ColumnType): Cell | undefined {
  if (value === null) return undefined;
  if (typeof value === 'boolean') return Number(value);
  if (typeof value === 'number' && type.kind !== 'decimal') return value + 0;
  if (type.kind !== 'decimal' && !(value instanceof Numeric)) return value as Cell;
  const exact = value instanceof Numeric ? value : new Numeric(value as IntegerCell, 0);
  const scale = type.kind === 'decimal' ? type.scale : 0;
  const units = exact.unitsAt(scale, 'down');
  return exact.scale <= scale || units === exact.unitsAt(scale, 'up') ? units : undefined;
}
