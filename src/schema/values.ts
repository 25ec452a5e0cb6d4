import { LIMITS } from '../base/limits.ts';
import { type Cell, type Cells, type IntegerCell, integerCell, NEGATIVE_ZERO } from './cell.ts';
import { formatDecimal, parseDecimal } from './decimal.ts';
import { jsonText, tooLarge } from './json-value.ts';
import type { ColumnModel, ColumnType, TableModel } from './model.ts';
import {
  FIRST_DAY,
  formatDate,
  formatTimestamp,
  isTimestampInRange,
  LAST_DAY,
  microsPastMillis,
  millisOfTimestamp,
  parseDate,
  parseTimestamp,
  timestampOfDate,
} from './time.ts';
import { describeValue, unexpected, ValueError } from './value-error.ts';

export { describeValue, ValueError };

/** What decides which values a column takes. */
export type ColumnRules = Pick<ColumnModel, 'type' | 'nullable' | 'identifying'>;

type Writer = (value: unknown) => Cell;
type Reader = (cell: Cell) => unknown;
type Validator = (cell: unknown) => boolean;

const UUID = /^[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}$/;
const utf8 = new TextEncoder();

/** Turns a user's value into the column's cell, or throws `ValueError`. */
export function cellWriter(column: ColumnRules): Writer {
  const write = presentWriter(column);
  return column.nullable ? (value) => (value === null ? null : write(value)) : write;
}

/** Turns a cell, null too, into the value that users see. The value shares nothing with the cell. */
export function valueReader(type: ColumnType): Reader {
  switch (type.kind) {
    case 'bigint':
      return (cell) => (cell === null ? null : BigInt(cell as IntegerCell));
    case 'float':
      return (cell) => (cell === NEGATIVE_ZERO ? -0 : cell);
    case 'decimal':
      return (cell) => (cell === null ? null : formatDecimal(cell as IntegerCell, type.scale));
    case 'boolean':
      return (cell) => (cell === null ? null : cell === 1);
    case 'enum':
      return (cell) => (cell === null ? null : type.values[cell as number]);
    case 'date':
      return (cell) => (cell === null ? null : formatDate(cell as number));
    case 'timestamp':
      return (cell) => (cell === null ? null : new Date(millisOfTimestamp(cell as IntegerCell)));
    case 'json':
      return (cell) => (cell === null ? null : JSON.parse(cell as string));
    case 'bytes':
      return (cell) => (cell === null ? null : new Uint8Array(cell as Uint8Array));
    default:
      return (cell) => cell;
  }
}

/** Tells whether something off the wire is a canonical cell that the column takes. */
export function cellValidator(column: ColumnRules): Validator {
  const accepts = presentValidator(column);
  return column.nullable ? (cell) => cell === null || accepts(cell) : accepts;
}

/** A key as a user would write it: `7`, or `{ orderId: 1, no: 2 }`. */
export function describeKey(table: TableModel, keyCells: Cells): string {
  const columns = table.key.map((position) => table.columns[position]);
  const values = columns.map(({ type }, at) => describeCell(type, keyCells[at]));
  return values.length === 1 ? values[0] : `{ ${columns.map(({ name }, at) => `${name}: ${values[at]}`).join(', ')} }`;
}

/** A type as it is declared: `int`, `decimal(12, 2)`. */
export function describeType(type: ColumnType): string {
  if (type.kind === 'decimal') return `decimal(${type.precision}, ${type.scale})`;
  return type.kind === 'enum' ? `enum(${describeChoices(type.values)})` : type.kind;
}

export function hexOf(bytes: Uint8Array): string {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, '0')).join('');
}

function describeCell(type: ColumnType, cell: Cell): string {
  if (cell instanceof Uint8Array) return `0x${hexOf(cell.subarray(0, 32))}${cell.length > 32 ? '…' : ''}`;
  if (type.kind === 'timestamp' && cell !== null) return formatTimestamp(cell as IntegerCell);
  return describeValue(valueReader(type)(cell));
}

function describeChoices(values: readonly string[]): string {
  return values.slice(0, 12).map(describeValue).join(', ') + (values.length > 12 ? ', …' : '');
}

function presentWriter({ type, identifying }: ColumnRules): Writer {
  switch (type.kind) {
    case 'int':
      return writeInt;
    case 'bigint':
      return writeBigint;
    case 'float':
      return identifying ? writeIdentifyingFloat : writeFloat;
    case 'decimal':
      return decimalWriter(type);
    case 'boolean':
      return writeBoolean;
    case 'enum':
      return enumWriter(type.values);
    case 'date':
      return writeDate;
    case 'timestamp':
      return identifying ? writeIdentifyingTimestamp : writeTimestamp;
    case 'text':
    case 'id':
      return writeText;
    case 'uuid':
      return writeUuid;
    case 'json':
      return writeJson;
    case 'bytes':
      return writeBytes;
  }
}

function writeInt(value: unknown): Cell {
  // Adding zero turns -0 into 0.
  if (Number.isSafeInteger(value)) return (value as number) + 0;
  throw unexpected('a safe integer', value);
}

function writeBigint(value: unknown): Cell {
  if (typeof value === 'bigint' && BigInt.asIntN(64, value) === value) return integerCell(value);
  if (Number.isSafeInteger(value)) return (value as number) + 0;
  throw unexpected('a bigint that fits 64 bits', value);
}

function writeFloat(value: unknown): Cell {
  if (typeof value !== 'number') throw unexpected('a number', value);
  return Object.is(value, -0) ? NEGATIVE_ZERO : value;
}

function writeIdentifyingFloat(value: unknown): Cell {
  if (typeof value !== 'number' || Number.isNaN(value)) throw unexpected('a number that can be a key', value);
  return value + 0;
}

function decimalWriter(type: ColumnType & { kind: 'decimal' }): Writer {
  const { precision, scale } = type;
  const fits = precisionTest(precision);
  return (value) => {
    if (typeof value !== 'string' && typeof value !== 'number') throw unexpected("a decimal such as '12.50'", value);
    const cell = parseDecimal(value, scale);
    if (fits(cell)) return cell;
    throw new ValueError(`${describeValue(value)} is too large for ${describeType(type)}`);
  };
}

function precisionTest(precision: number): (cell: IntegerCell) => boolean {
  const bound = 10n ** BigInt(precision);
  const nearBound = Number(bound);
  return (cell) => (typeof cell === 'number' ? Math.abs(cell) < nearBound : cell < bound && -cell < bound);
}

function writeBoolean(value: unknown): Cell {
  if (typeof value !== 'boolean') throw unexpected('true or false', value);
  return value ? 1 : 0;
}

function enumWriter(values: readonly string[]): Writer {
  const positions = new Map<unknown, number>(values.map((value, position) => [value, position]));
  return (value) => {
    const position = positions.get(value);
    if (position === undefined) throw unexpected(`one of ${describeChoices(values)}`, value);
    return position;
  };
}

function writeDate(value: unknown): Cell {
  if (typeof value !== 'string') throw unexpected("a date as 'YYYY-MM-DD'", value);
  return parseDate(value);
}

function writeTimestamp(value: unknown): IntegerCell {
  if (value instanceof Date) return timestampOfDate(value);
  if (typeof value === 'string') return parseTimestamp(value);
  throw unexpected('a Date or ISO 8601 text', value);
}

function writeIdentifyingTimestamp(value: unknown): Cell {
  const cell = writeTimestamp(value);
  if (microsPastMillis(cell) === 0) return cell;
  throw new ValueError(`${describeValue(value)} is finer than a millisecond, so no Date could name it as a key`);
}

function writeText(value: unknown): Cell {
  if (typeof value !== 'string') throw unexpected('a string', value);
  if (!fitsLimit(value)) throw tooLarge();
  if (!value.isWellFormed()) throw new ValueError(`${describeValue(value)} has a lone surrogate`);
  return value;
}

function fitsLimit(text: string): boolean {
  // A UTF-16 unit takes one to three bytes, so only a long text needs measuring.
  if (text.length * 3 <= LIMITS.valueBytes) return true;
  return text.length <= LIMITS.valueBytes && utf8.encode(text).length <= LIMITS.valueBytes;
}

function writeUuid(value: unknown): Cell {
  const lower = typeof value === 'string' ? value.toLowerCase() : '';
  if (!UUID.test(lower)) throw unexpected('a UUID with hyphens', value);
  return lower;
}

function writeJson(value: unknown): Cell {
  if (value === null) throw unexpected('a JSON value other than null', value);
  const text = jsonText(value);
  if (!fitsLimit(text)) throw tooLarge();
  return text;
}

function writeBytes(value: unknown): Cell {
  if (!(value instanceof Uint8Array)) throw unexpected('a Uint8Array', value);
  if (value.length > LIMITS.valueBytes) throw tooLarge();
  return new Uint8Array(value);
}

function presentValidator({ type, identifying }: ColumnRules): Validator {
  switch (type.kind) {
    case 'int':
      return isSmallInteger;
    case 'bigint':
      return (cell) => isSmallInteger(cell) || (isLargeInteger(cell) && BigInt.asIntN(64, cell) === cell);
    case 'float':
      if (identifying) return (cell) => isPlainFloat(cell) && !Number.isNaN(cell);
      return (cell) => isPlainFloat(cell) || cell === NEGATIVE_ZERO;
    case 'decimal': {
      const fits = precisionTest(type.precision);
      return (cell) => isInteger(cell) && fits(cell);
    }
    case 'boolean':
      return rangeValidator(0, 1);
    case 'enum':
      return rangeValidator(0, type.values.length - 1);
    case 'date':
      return rangeValidator(FIRST_DAY, LAST_DAY);
    case 'timestamp':
      return (cell) => isInteger(cell) && isTimestampInRange(cell) && (!identifying || microsPastMillis(cell) === 0);
    case 'text':
    case 'id':
      return isText;
    case 'uuid':
      return (cell) => typeof cell === 'string' && UUID.test(cell);
    case 'json':
      return (cell) => isText(cell) && isJson(cell);
    case 'bytes':
      return (cell) => cell instanceof Uint8Array && cell.length <= LIMITS.valueBytes;
  }
}

function rangeValidator(first: number, last: number): Validator {
  return (cell) => isSmallInteger(cell) && cell >= first && cell <= last;
}

function isSmallInteger(cell: unknown): cell is number {
  return Number.isSafeInteger(cell) && !Object.is(cell, -0);
}

function isLargeInteger(cell: unknown): cell is bigint {
  return typeof cell === 'bigint' && !Number.isSafeInteger(Number(cell));
}

function isInteger(cell: unknown): cell is IntegerCell {
  return isSmallInteger(cell) || isLargeInteger(cell);
}

function isPlainFloat(cell: unknown): boolean {
  return typeof cell === 'number' && !Object.is(cell, -0);
}

function isText(cell: unknown): cell is string {
  return typeof cell === 'string' && fitsLimit(cell) && cell.isWellFormed();
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
