import { type IntegerCell, integerCell } from '../../schema/cell.ts';
import { formatDate } from '../../schema/time.ts';
import { hexOf } from '../../schema/values.ts';
import { fail, quoted } from '../errors.ts';
import { formatMoment, midnightOf, parseMoment, timestampInRange } from './calendar.ts';
import { add } from './integers.ts';
import { Interval } from './interval.ts';
import { canonicalJson, validJson } from './json.ts';
import { Numeric } from './numeric.ts';
import type { Family, SqlType, Value } from './value.ts';

const INTEGER = /^([+-]?)(\d+|0x[\da-f]+|0o[0-7]+|0b[01]+)$/i;
/** Most are of this form, which a float holds exactly. */
const SHORT_INTEGER = /^-?\d{1,15}$/;
const FLOAT = /^[+-]?(\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i;
const LONGEST_INTEGER = 256;
const BOOLEANS = new Map([
  ...'t tr tru true y ye yes on 1'.split(' ').map((word) => [word, true] as const),
  ...'f fa fal fals false n no of off 0'.split(' ').map((word) => [word, false] as const),
]);
const utf8 = new TextEncoder();

export const UNKNOWN = define('unknown', 'unknown', 'unknown', 705, 0, -2, validText);
export const BOOL = define('boolean', 'bool', 'boolean', 16, 1000, 1, parseBoolean, (value) => (value ? 't' : 'f'));
export const INT2 = integerType('int2', 'smallint', 21, 1005, 2);
export const INT4 = integerType('int4', 'integer', 23, 1007, 4);
/**
 * A `t.int()` column. It is a `bigint` in range and to clients, but it stands in for `integer` too: functions take it,
 * its sum is a `bigint`, and `grid.sql` gives it as a number.
 */
export const INT = integerType('int8', 'bigint', 20, 1016, 8);
/** A count, a sum of integers or a long literal: a true `bigint`, whose sum is a `numeric`, but a number in `grid.sql`. */
export const TALLY = integerType('int8', 'bigint', 20, 1016, 8);
export const INT8 = integerType('int8', 'bigint', 20, 1016, 8);
export const OID = integerType('oid', 'oid', 26, 1028, 4);
export const NUMERIC = define('numeric', 'numeric', 'numeric', 1700, 1231, -1, (text) => Numeric.parse(text));
export const FLOAT8 = define('float', 'float8', 'double precision', 701, 1022, 8, parseDouble, formatDouble);
export const TEXT = define('text', 'text', 'text', 25, 1009, -1, validText);
export const VARCHAR = define('text', 'varchar', 'character varying', 1043, 1015, -1, validText);
export const NAME = define('text', 'name', 'name', 19, 1003, 64, validText);
export const CHAR = define('text', 'char', '"char"', 18, 1002, 1, (text) => validText(text).slice(0, 1).toWellFormed());
export const UUID = define('uuid', 'uuid', 'uuid', 2950, 2951, 16, parseUuid);
export const JSON_TEXT = define('json', 'json', 'json', 114, 199, -1, validJson);
export const JSONB = define('json', 'jsonb', 'jsonb', 3802, 3807, -1, (text) => canonicalJson(validJson(text)));
export const BYTEA = define(
  'bytes',
  'bytea',
  'bytea',
  17,
  1001,
  -1,
  parseBytes,
  (bytes: Uint8Array) => `\\x${hexOf(bytes)}`,
);
export const DATE = define('date', 'date', 'date', 1082, 1182, 4, (text) => parseMoment(text, 'date').days, formatDate);
export const TIMESTAMP = timestampType('timestamp', 'timestamp without time zone', 1114, 1115, false);
/** The session's time zone is always UTC. */
export const TIMESTAMPTZ = timestampType('timestamptz', 'timestamp with time zone', 1184, 1185, true);
export const INTERVAL = define('interval', 'interval', 'interval', 1186, 1187, 16, (text) => Interval.parse(text));

/** Those that a statement can name. */
export const TYPES: readonly SqlType[] = [
  [BOOL, INT2, INT4, INT8, OID, NUMERIC, FLOAT8, TEXT, VARCHAR, NAME, CHAR],
  [UUID, JSON_TEXT, JSONB, BYTEA, DATE, TIMESTAMP, TIMESTAMPTZ, INTERVAL],
].flat();

/** Clients are told that it is text, which they all can read. */
export function enumType(name: string, labels: readonly string[]): SqlType {
  const positions = new Map(labels.map((label, position) => [label, position]));
  const parse = (text: string): number =>
    positions.get(text) ?? fail('invalidTextRepresentation', `invalid input value for enum ${name}: ${quoted(text)}`);
  return define('enum', name, name, TEXT.oid, TEXT.arrayOid, -1, parse, (position: number) => labels[position]);
}

/** The integer, if the type can hold it. */
export function integerIn(type: SqlType, value: IntegerCell): IntegerCell {
  if (holds(type, value)) return value;
  return fail('numericValueOutOfRange', `${type.title} out of range`);
}

export function holds({ length, oid }: SqlType, value: IntegerCell): boolean {
  if (length === 8) return typeof value === 'number' || BigInt.asIntN(64, value) === value;
  const bound = length === 2 ? 2 ** 15 : 2 ** 31;
  return oid === INT4.oid || length === 2 ? value >= -bound && value < bound : value >= 0 && value < 2 * bound;
}

/** Undefined for text that is not an integer. */
export function readInteger(text: string): IntegerCell | undefined {
  if (SHORT_INTEGER.test(text)) return Number(text) + 0;
  const match =
    text.length > LONGEST_INTEGER ? null : INTEGER.exec(text.trim().replace(/(?<=[\da-fox])_(?=[\da-f])/gi, ''));
  return match === null ? undefined : integerCell(match[1] === '-' ? -BigInt(match[2]) : BigInt(match[2]));
}

function define<V extends Value>(
  family: Family,
  name: string,
  title: string,
  oid: number,
  arrayOid: number,
  length: number,
  parse: (text: string) => V,
  format: (value: V) => string = String,
): SqlType {
  return { name, title, oid, arrayOid, length, family, parse, format };
}

function integerType(name: string, title: string, oid: number, arrayOid: number, length: number): SqlType {
  const type: SqlType = define('integer', name, title, oid, arrayOid, length, (text) => {
    const value = readInteger(text) ?? refuseText(title, text);
    if (holds(type, value)) return value;
    return fail('numericValueOutOfRange', `value ${quoted(text)} is out of range for type ${title}`);
  });
  return type;
}

function timestampType(name: string, title: string, oid: number, arrayOid: number, isZoned: boolean): SqlType {
  const parse = (text: string): IntegerCell => {
    const { days, time, offset } = parseMoment(text, title);
    return timestampInRange(add(midnightOf(days), isZoned ? time - offset : time));
  };
  return define('timestamp', name, title, oid, arrayOid, 8, parse, (at) => formatMoment(at) + (isZoned ? '+00' : ''));
}

function refuseText(title: string, text: string): never {
  return fail('invalidTextRepresentation', `invalid input syntax for type ${title}: ${quoted(text)}`);
}

function validText(text: string): string {
  return text.isWellFormed() ? text : fail('characterNotInRepertoire', `${quoted(text)} has a lone surrogate`);
}

function parseBoolean(text: string): boolean {
  return BOOLEANS.get(text.trim().toLowerCase()) ?? refuseText('boolean', text);
}

function parseDouble(text: string): number {
  const trimmed = text.trim();
  if (/^[+-]?nan$/i.test(trimmed)) return NaN;
  if (/^[+-]?inf(inity)?$/i.test(trimmed)) return trimmed.startsWith('-') ? -Infinity : Infinity;
  const [, digits] = FLOAT.exec(trimmed) ?? refuseText('double precision', text);
  const value = Number(trimmed);
  if (Number.isFinite(value) && (value !== 0 || !/[1-9]/.test(digits))) return value;
  return fail('numericValueOutOfRange', `${quoted(text)} is out of range for type double precision`);
}

function formatDouble(value: number): string {
  if (Object.is(value, -0)) return '-0';
  const size = Math.abs(value);
  if (size === 0 || !Number.isFinite(size) || (size >= 1e-4 && size < 1e15)) return String(value);
  return value.toExponential().replace(/e([+-])(\d)$/, 'e$10$2');
}

function parseUuid(text: string): string {
  const digits = text.replace(/^\{(.*)\}$/, '$1').toLowerCase();
  if (!/^(?:[\da-f]{4}-?){7}[\da-f]{4}$/.test(digits)) refuseText('uuid', text);
  return digits.replaceAll('-', '').replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

function parseBytes(text: string): Uint8Array {
  if (text.startsWith('\\x')) {
    const digits = text.slice(2).replace(/\s/g, '');
    if (digits.length % 2 === 1 || /[^\da-f]/i.test(digits)) fail('invalidParameterValue', 'invalid hexadecimal data');
    return new Uint8Array(digits.length / 2).map((_, at) => parseInt(digits.slice(2 * at, 2 * at + 2), 16));
  }
  const bytes = text.split(/(\\\\|\\[0-3][0-7]{2})/).flatMap((part, at) => {
    if (at % 2 === 1) return [part === '\\\\' ? 0x5c : parseInt(part.slice(1), 8)];
    return part.includes('\\') ? refuseText('bytea', text) : [...utf8.encode(part)];
  });
  return Uint8Array.from(bytes);
}
