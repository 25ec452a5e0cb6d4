import { type Cell, type IntegerCell, integerCell } from '../../schema/cell.ts';
import { formatDecimal } from '../../schema/decimal.ts';
import type { ColumnModel } from '../../schema/model.ts';
import { FIRST_DAY, formatDate, formatTimestamp, isTimestampInRange, LAST_DAY } from '../../schema/time.ts';
import { isPlainObject } from '../../schema/value-error.ts';
import { cellValidator, cellWriter, describeType, hexOf, ValueError } from '../../schema/values.ts';
import { FieldReader, type Spellings, spellingsOf } from './field-values.ts';

/** What a column of Parquet or Arrow holds. Its values are as stored: a decimal is its units, a time its ticks. */
export type ValueType =
  | { readonly kind: 'integer' | 'float' | 'boolean' | 'text' | 'bytes' | 'nested' }
  | { readonly kind: 'decimal'; readonly scale: number }
  | { readonly kind: 'date'; readonly ticksADay: number }
  | { readonly kind: 'timestamp'; readonly ticksASecond: number };

export type Converter = (value: unknown) => Cell;

type Whole = number | bigint | Uint8Array;

const MICROS_A_SECOND = 1_000_000n;
const UUID_BYTES = 16;
export const utf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

/** Turns a value that is not null into the column's cell, exactly, or throws a `ValueError`. */
export function converter(type: ValueType, column: ColumnModel, spellings: Spellings, nullText?: string): Converter {
  const target = column.type;
  const write = cellWriter(column);
  const accepts = cellValidator(column);
  const strings = new FieldReader(column, spellings);
  // A value of another type goes through its text, so it is held to the same rules as in any other file.
  const exact = new FieldReader(column, spellingsOf({ decimal: 'point' }));
  const byText = (value: unknown): Cell => exact.spelled(textOf(type, value));
  const direct = (toCell: (value: never) => Cell): Converter => {
    return (value) => {
      const cell = toCell(value as never);
      return accepts(cell) ? cell : byText(value);
    };
  };
  switch (type.kind) {
    case 'integer':
      return target.kind === 'int' || target.kind === 'bigint' ? direct(wholeOf) : byText;
    case 'decimal':
      return target.kind === 'decimal' && target.scale === type.scale ? direct(wholeOf) : byText;
    case 'date':
      return target.kind === 'date' ? direct((ticks: number) => ticks / type.ticksADay) : byText;
    case 'timestamp':
      return target.kind === 'timestamp' ? direct((ticks: bigint) => microsOf(ticks, type.ticksASecond)) : byText;
    case 'float':
    case 'boolean':
      return target.kind === type.kind ? write : byText;
    case 'text':
      return (value) => strings.spelledOrNull(value as string, nullText);
    case 'bytes':
      if (target.kind === 'bytes') return write;
      return (value) => {
        const bytes = value as Uint8Array;
        return strings.spelled(target.kind === 'uuid' && bytes.length === UUID_BYTES ? uuidOf(bytes) : decoded(bytes));
      };
    case 'nested':
      if (target.kind === 'json') return (value) => write(plainJson(value));
      return () => {
        throw new ValueError(`the value is nested, which a json column can hold and ${describeType(target)} cannot`);
      };
  }
}

/** Whether JSON can hold such a value as it is. */
export function fitsJson(type: ValueType | undefined): boolean {
  return type !== undefined && ['integer', 'float', 'boolean', 'text', 'nested'].includes(type.kind);
}

/** For showing a row that was refused. It never throws. */
export function shownValue(type: ValueType, value: unknown): unknown {
  if (value === null || value === undefined) return null;
  if (type.kind === 'bytes') return `\\x${hexOf(value as Uint8Array)}`;
  try {
    return type.kind === 'nested' ? plainJson(value) : textOf(type, value);
  } catch {
    return JSON.stringify(value, (_, part: unknown) => (typeof part === 'bigint' ? String(part) : part));
  }
}

function textOf(type: ValueType, value: unknown): string {
  if (type.kind === 'decimal') {
    const units = wholeOf(value as Whole);
    return type.scale < 0 ? `${units}${'0'.repeat(-type.scale)}` : formatDecimal(units, type.scale);
  }
  if (type.kind === 'date') {
    const days = (value as number) / type.ticksADay;
    if (Number.isInteger(days) && days >= FIRST_DAY && days <= LAST_DAY) return formatDate(days);
    throw new ValueError('the value is no day of the years 1 to 9999');
  }
  if (type.kind !== 'timestamp') return String(value);
  const micros = microsOf(value as bigint, type.ticksASecond);
  if (isTimestampInRange(micros)) return formatTimestamp(micros);
  throw new ValueError('the value is no moment of the years 1 to 9999');
}

/** Bytes are a big-endian two's complement. */
function wholeOf(value: Whole): IntegerCell {
  if (typeof value === 'number') return value;
  if (typeof value === 'bigint') return integerCell(value);
  return integerCell(BigInt.asIntN(8 * value.length, BigInt(`0x0${Buffer.from(value).toString('hex')}`)));
}

function microsOf(ticks: bigint, ticksASecond: number): IntegerCell {
  if (ticksASecond === Number(MICROS_A_SECOND)) return integerCell(ticks);
  const [scaled, divisor] = [ticks * MICROS_A_SECOND, BigInt(ticksASecond)];
  if (scaled % divisor !== 0n) throw new ValueError('the value is finer than a microsecond');
  return integerCell(scaled / divisor);
}

export function uuidOf(bytes: Uint8Array): string {
  return Buffer.from(bytes)
    .toString('hex')
    .replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

function decoded(bytes: Uint8Array): string {
  try {
    return utf8.decode(bytes);
  } catch {
    throw new ValueError('the value is bytes that are not UTF-8 text');
  }
}

/** Lists, structs and maps as the libraries give them. */
function plainJson(value: unknown): unknown {
  if (typeof value === 'bigint') {
    if (Number.isSafeInteger(Number(value))) return Number(value);
    throw new ValueError(`the JSON number ${value} would be rounded; write it as a string`);
  }
  if (typeof value !== 'object' || value === null) return value ?? null;
  if (!isPlainObject(value) && !(value instanceof Map)) return Array.from(value as ArrayLike<unknown>, plainJson);
  const entries = value instanceof Map ? [...value] : Object.entries(value);
  return Object.fromEntries(entries.map(([name, part]) => [name, plainJson(part)]));
}
