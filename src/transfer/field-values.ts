import { messageOf } from '../base/errors.ts';
import type { ColumnModel, ColumnType } from '../schema/model.ts';
import { cellWriter, ValueError } from '../schema/values.ts';
import type { DateText } from './date-text.ts';
import { excerpt } from './file-error.ts';
import type { NumberText } from './number-text.ts';

export interface Spellings {
  readonly numbers: NumberText;
  readonly dates: DateText;
  readonly emptyAsNull: boolean;
}

export type FieldReader = (field: string | null) => unknown;

const TRUE = /^(?:t|true|y|yes|on|1)$/i;
const FALSE = /^(?:f|false|n|no|off|0)$/i;
const NULL_WORD = /^(?:null|none|nil|#?n\/?a|\\N|-)$/i;

export function isText({ type }: ColumnModel): boolean {
  return type.kind === 'text' || type.kind === 'id';
}

/** Turns a field into a value that the column accepts, or throws a `ValueError`. */
export function fieldReader(column: ColumnModel, spellings: Spellings): FieldReader {
  const check = cellWriter(column);
  const read = textReader(column.type, spellings);
  const keepsSpaces = isText(column);
  const labels = new Set(column.type.kind === 'enum' ? column.type.values : []);
  const emptyIsNull = spellings.emptyAsNull && column.nullable;
  return (field) => {
    if (field === '' && emptyIsNull) return null;
    const text = field === null || keepsSpaces || labels.has(field) ? field : field.trim() || null;
    if (text === null) {
      if (column.nullable) return null;
      throw new ValueError(
        `the value is missing, and the column is not nullable${keepsSpaces ? '; empty text is written ""' : ''}`,
      );
    }
    try {
      const value = read(text);
      check(value);
      return value;
    } catch (error) {
      if (!column.nullable || !NULL_WORD.test(text)) throw error;
      throw new ValueError(`${messageOf(error)}; if it stands for null, pass --null '${text}'`);
    }
  };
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

function readJson(text: string): unknown {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw new ValueError(`${excerpt(text)} is not JSON: ${messageOf(error)}`);
  }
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
