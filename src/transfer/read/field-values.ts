import { messageOf } from '../../base/errors.ts';
import { LIMITS } from '../../base/limits.ts';
import type { Cell } from '../../schema/cell.ts';
import type { ColumnModel, ColumnType } from '../../schema/model.ts';
import { cellWriter, ValueError } from '../../schema/values.ts';
import { excerpt } from '../file-error.ts';
import { Ambiguity } from './convention.ts';
import { DateText, usualTimestamp } from './date-text.ts';
import { NumberText } from './number-text.ts';
import type { FileFormat } from './records.ts';

export interface Spellings {
  readonly numbers: NumberText;
  readonly dates: DateText;
  readonly emptyAsNull: boolean;
}

const TRUE = /^(?:t|true|y|yes|on|1)$/i;
const FALSE = /^(?:f|false|n|no|off|0)$/i;
const NULL_WORD = /^(?:null|none|nil|#?n\/?a|\\N|-)$/i;
/** A character takes three bytes at most. */
const SURELY_SHORT = Math.floor(LIMITS.valueBytes / 3);

/** Fresh ones, which the values that are read with them settle. */
export function spellingsOf({ decimal, dates, emptyAsNull = false }: FileFormat, separator?: string): Spellings {
  return { numbers: new NumberText(decimal, separator), dates: new DateText(dates), emptyAsNull };
}

export function isText({ type }: ColumnModel): boolean {
  return type.kind === 'text' || type.kind === 'id';
}

export function missingCell(column: ColumnModel): null {
  if (column.nullable) return null;
  const hint = isText(column) ? '; empty text is written ""' : '';
  throw new ValueError(`the value is missing, and the column is not nullable${hint}`);
}

/** Turns text into a column's cell, or throws a `ValueError`. */
export class FieldReader {
  readonly index: number;
  private readonly column: ColumnModel;
  private readonly numbers: NumberText;
  private readonly parse: (text: string) => unknown;
  private readonly write: (value: unknown) => Cell;
  private readonly isText: boolean;
  private readonly takesAnyMoment: boolean;
  /** For a column whose cells count units: its decimal places, and what its units stay below. Otherwise -1 and 0. */
  private readonly scale: number;
  private readonly bound: number;
  private readonly labels: ReadonlySet<string> | undefined;
  private readonly emptyIsNull: boolean;

  constructor(column: ColumnModel, spellings: Spellings) {
    const { type } = column;
    const isWhole = type.kind === 'int' || type.kind === 'bigint';
    this.index = column.index;
    this.column = column;
    this.numbers = spellings.numbers;
    this.parse = textReader(type, spellings);
    this.write = cellWriter(column);
    this.isText = isText(column);
    this.takesAnyMoment = type.kind === 'timestamp' && !column.identifying;
    this.scale = type.kind === 'decimal' ? type.scale : isWhole ? 0 : -1;
    this.bound = type.kind === 'decimal' ? Number(`1e${type.precision}`) : isWhole ? Infinity : 0;
    this.labels = type.kind === 'enum' ? new Set(type.values) : undefined;
    this.emptyIsNull = spellings.emptyAsNull && column.nullable;
  }

  /** For a part of text that was decoded from UTF-8, and so has no lone surrogate. */
  read(source: string, start: number, end: number): Cell {
    if (start === end) return this.spelled('');
    if (this.scale >= 0) {
      const units = this.numbers.units(source, start, end, this.scale);
      if (Math.abs(units) < this.bound) return units;
    } else if (this.isText && end - start <= SURELY_SHORT) return source.slice(start, end);
    const text = source.slice(start, end);
    return (this.takesAnyMoment ? usualTimestamp(text) : undefined) ?? this.spelled(text);
  }

  spelled(field: string): Cell {
    if (field === '' && this.emptyIsNull) return null;
    const text = this.isText || this.labels?.has(field) ? field : field.trim() || null;
    if (text === null) return this.missing();
    try {
      return this.write(this.parse(text));
    } catch (error) {
      if (!this.column.nullable || error instanceof Ambiguity || !NULL_WORD.test(text)) throw error;
      throw new ValueError(`${messageOf(error)}; if it stands for null, pass --null '${text}'`);
    }
  }

  /** For a format with a null of its own, in which an empty string is never one unless the user says so. */
  spelledOrNull(field: string, nullText: string | undefined): Cell {
    return nullText && field === nullText ? this.missing() : this.spelled(field);
  }

  missing(): null {
    return missingCell(this.column);
  }
}

function textReader(type: ColumnType, { numbers, dates }: Spellings): (text: string) => unknown {
  switch (type.kind) {
    case 'int':
      return (text) => safeInteger(numbers.integer(text));
    case 'bigint':
      return (text) => BigInt(numbers.integer(text));
    case 'float':
      return (text) => numbers.float(text);
    case 'decimal':
      return (text) => numbers.decimal(text);
    case 'date':
      return (text) => dates.date(text);
    case 'timestamp':
      return (text) => dates.timestamp(text);
    case 'boolean':
      return readBoolean;
    case 'json':
      return readJson;
    case 'bytes':
      return readBytes;
    default:
      return (text) => text;
  }
}

function safeInteger(digits: string): number {
  const value = Number(digits);
  if (!Number.isSafeInteger(value)) throw new ValueError(`${excerpt(digits)} is too large for an int`);
  return value;
}

function readBoolean(text: string): boolean {
  if (TRUE.test(text)) return true;
  if (FALSE.test(text)) return false;
  throw new ValueError(`${excerpt(text)} is not a boolean: write true or false`);
}

function readBytes(text: string): Uint8Array {
  const bytes = Buffer.from(text.slice(2), 'hex');
  // Decoding stops silently at the first digit that is not hexadecimal.
  if (!text.startsWith('\\x') || 2 + 2 * bytes.length !== text.length) {
    throw new ValueError(`${excerpt(text)} is not bytes: write \\x and two hexadecimal digits for each`);
  }
  return bytes;
}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new ValueError(`${excerpt(text)} is not JSON: ${messageOf(error)}`);
  }
}

function readJson(text: string): unknown {
  const value = parseJson(text);
  // A float holds fifteen digits, unless an exponent takes it out of range.
  if (!/[\d.]{16}|\de/i.test(text)) return value;
  const outsideStrings = text.replace(/\\./g, '').replace(/"[^"]*"/g, '');
  for (const [number] of outsideStrings.matchAll(/\d[\d.e+-]*/gi)) {
    if (significantDigits(number) !== significantDigits(String(Number(number)))) {
      throw new ValueError(`the JSON number ${excerpt(number)} would be rounded; write it as a string`);
    }
  }
  return value;
}

function significantDigits(number: string): string {
  return /[1-9](?:\d*[1-9])?/.exec(number.replace(/e.*|\./gi, ''))?.[0] ?? '';
}
