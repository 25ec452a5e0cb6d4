import { type Cell, integerCell } from '../schema/cell.ts';
import type { ColumnModel, TableModel } from '../schema/model.ts';
import { operandType } from '../schema/operands.ts';
import { DAY_MS, timestampOfMillis } from '../schema/time.ts';
import { isPlainObject } from '../schema/value-error.ts';
import { cellWriter } from '../schema/values.ts';

/** Gives numbers from 0 up to 1. */
export type Draw = () => number;

/** 2024-01-01. */
const FIRST_DAY = 19_723;
const NULL_SHARE = 0.1;
const PROSE = 'amber brook cedar delta ember fjord grove heath inlet juniper knoll larch meadow north '.repeat(4);
/** Mean lengths of text, by what the column's name suggests. */
const TEXT_LENGTHS: readonly (readonly [RegExp, number])[] = [
  [/comment|description|note|body|message|summary/i, 60],
  [/address|mail|url|title|path/i, 26],
  [/code|country|status|flag|state|kind|type|zip/i, 6],
];
const USUAL_TEXT_LENGTH = 16;

/** The column's `serial`th value. They differ for as long as the type has values left. */
export function plainCell({ type, name }: ColumnModel, serial: number): Cell {
  switch (type.kind) {
    case 'boolean':
      return serial % 2;
    case 'enum':
      return serial % type.values.length;
    case 'decimal':
      return (serial + 1) % 10 ** type.precision;
    case 'date':
      return FIRST_DAY + (serial % 2_000_000);
    case 'timestamp':
      return timestampOfMillis(FIRST_DAY * DAY_MS + serial * 1000);
    case 'text':
      return `${name.slice(0, 2).toUpperCase()}${String(serial + 1).padStart(6, '0')}`;
    case 'id':
      return String(serial + 1).padStart(26, '0');
    case 'uuid':
      return `00000000-0000-4000-8000-${serial.toString(16).padStart(12, '0')}`;
    case 'json':
      return `{"serial":${serial},"tags":["amber","brook"]}`;
    case 'bytes':
      return new TextEncoder().encode(String(serial).padStart(32, '0'));
    default:
      return serial + 1;
  }
}

/** Makes values for a column that is part of no key or reference. */
export function cellMaker(table: TableModel, column: ColumnModel, draw: Draw): () => Cell {
  // Rows that expired while a study ran would look lost.
  if (column.index === table.ttlColumn) return () => timestampOfMillis(Date.UTC(2200, 0));
  const make = presentMaker(column, draw);
  return column.nullable ? () => (draw() < NULL_SHARE ? null : make()) : make;
}

function presentMaker(column: ColumnModel, draw: Draw): () => Cell {
  const { kind } = column.type;
  if (kind !== 'text') {
    const range = kind === 'int' || kind === 'date' ? 1000 : 10_000_000;
    return () => plainCell(column, Math.floor(draw() * range));
  }
  const mean = TEXT_LENGTHS.find(([pattern]) => pattern.test(column.name))?.[1] ?? USUAL_TEXT_LENGTH;
  return () => {
    const start = Math.floor((draw() * PROSE.length) / 2);
    return PROSE.slice(start, start + Math.round(mean * (0.5 + draw())));
  };
}

/** By column, values at and beside those that the table's checks name. Some may not fit the column. */
export function cellsNearChecks(table: TableModel): Map<ColumnModel, Cell[]> {
  const near = new Map<ColumnModel, Cell[]>();
  const add = (column: ColumnModel, operator: string, operand: unknown): void => {
    const cells = near.get(column) ?? [];
    near.set(column, cells);
    if (operator === 'isNull' || operand === null) return void cells.push(null);
    const value = operator.endsWith('like')
      ? (operand as string).replace(/\\(.)|[%_]/gs, (_, plain) => plain ?? 'a')
      : operand;
    const cell = cellWriter({ type: operandType(column.type), nullable: false, identifying: false })(value);
    cells.push(cell, ...neighbours(cell));
  };
  const walk = (where: unknown): void => {
    for (const [name, condition] of Object.entries(where as object)) {
      if (name === 'and' || name === 'or' || name === 'not') {
        [condition].flat().forEach(walk);
        continue;
      }
      for (const [operator, operands] of Object.entries(isPlainObject(condition) ? condition : { eq: condition })) {
        for (const operand of [operands].flat()) add(table.columnByName.get(name)!, operator, operand);
      }
    }
  };
  for (const { where } of table.checks) walk(where);
  return near;
}

function neighbours(cell: Cell): Cell[] {
  if (typeof cell === 'number') return [cell - 1, cell + 1, cell - 0.001, cell + 0.001, cell - 1000, cell + 1000];
  if (typeof cell === 'bigint') return [integerCell(cell - 1n), integerCell(cell + 1n)];
  return typeof cell === 'string' ? [`${cell}a`, cell.slice(0, -1)] : [];
}
