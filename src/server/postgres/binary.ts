import { type IntegerCell, integerCell } from '../../schema/cell.ts';
import { unsupported } from '../../sql/errors.ts';
import { SQL_LIMITS } from '../../sql/limits.ts';
import { Interval } from '../../sql/values/interval.ts';
import { Numeric } from '../../sql/values/numeric.ts';
import { JSONB, OID } from '../../sql/values/types.ts';
import type { SqlType, Value } from '../../sql/values/value.ts';
import { SessionError } from '../sessions/session-error.ts';
import { Fields, textOf } from './inbox.ts';

// PostgreSQL's binary formats, as its send and receive functions define them. It counts time from the year 2000.

const EPOCH_DAYS = 10_957;
const EPOCH_MICROS = BigInt(EPOCH_DAYS) * 86_400_000_000n;
const NEGATIVE = 0x4000;
const JSONB_VERSION = 1;
/** A numeric's digits are to the base 10,000. */
const GROUP = 4;

export function binaryOf(type: SqlType, value: Value): Uint8Array {
  switch (type.family) {
    case 'boolean':
      return Uint8Array.of(Number(value));
    case 'integer':
      return integer(value as IntegerCell, type.length);
    case 'float': {
      const bytes = Buffer.allocUnsafe(8);
      bytes.writeDoubleBE(value as number);
      return bytes;
    }
    case 'numeric':
      return numericBytes(value as Numeric);
    case 'date':
      return integer((value as number) - EPOCH_DAYS, 4);
    case 'timestamp':
      return integer(BigInt(value as IntegerCell) - EPOCH_MICROS, 8);
    case 'interval': {
      const { micros, days, months } = value as Interval;
      return Buffer.concat([integer(micros, 8), integer(days, 4), integer(months, 4)]);
    }
    case 'uuid':
      return Buffer.from((value as string).replaceAll('-', ''), 'hex');
    case 'bytes':
      return value as Uint8Array;
    case 'array':
      return arrayBytes(type.element!, value as readonly Value[]);
    default:
      return Buffer.from((type === JSONB ? String.fromCharCode(JSONB_VERSION) : '') + type.format(value));
  }
}

export function fromBinary(type: SqlType, bytes: Buffer): Value {
  const fields = new Fields('', bytes);
  const value = read(type, fields, bytes.length);
  if (!fields.isAtEnd) throw malformed(type);
  return value;
}

function read(type: SqlType, fields: Fields, length: number): Value {
  switch (type.family) {
    case 'boolean':
      return fields.bytes(1)[0] !== 0;
    case 'integer':
      if (type.length === 8) return integerCell(fields.int64());
      return type.length === 2 ? fields.int16() : type.oid === OID.oid ? fields.int32() >>> 0 : fields.int32();
    case 'float':
      return length === 4 ? fields.bytes(4).readFloatBE() : fields.bytes(8).readDoubleBE();
    case 'numeric':
      return readNumeric(type, fields);
    // The text form is where a type checks its range.
    case 'date':
      return type.parse(type.format(fields.int32() + EPOCH_DAYS));
    case 'timestamp':
      return type.parse(type.format(integerCell(fields.int64() + EPOCH_MICROS)));
    case 'interval': {
      const [micros, days, months] = [integerCell(fields.int64()), fields.int32(), fields.int32()];
      return new Interval(months, days, micros);
    }
    case 'uuid':
      return type.parse(fields.bytes(16).toString('hex'));
    case 'bytes':
      return new Uint8Array(fields.bytes());
    case 'array':
      return readArray(type.element!, fields);
    default:
      if (type === JSONB && fields.bytes(1)[0] !== JSONB_VERSION) throw malformed(type);
      return type.parse(textOf(fields.bytes()));
  }
}

function integer(value: IntegerCell, length: number): Uint8Array {
  const bytes = Buffer.allocUnsafe(8);
  bytes.writeBigInt64BE(BigInt(value));
  return bytes.subarray(8 - length);
}

function numericBytes({ units, scale }: Numeric): Uint8Array {
  const fractionGroups = Math.ceil(scale / GROUP);
  const text = String(units).replace('-', '') + '0'.repeat(GROUP * fractionGroups - scale);
  const all = text
    .padStart(GROUP * Math.ceil(text.length / GROUP), '0')
    .match(/.{4}/g)!
    .map(Number);
  const first = all.findIndex((digit) => digit !== 0);
  const digits = first < 0 ? [] : all.slice(first, all.findLastIndex((digit) => digit !== 0) + 1);
  const weight = first < 0 ? 0 : all.length - first - fractionGroups - 1;
  const words = [digits.length, weight, units < 0 ? NEGATIVE : 0, scale, ...digits];
  return Buffer.concat(words.map((word) => integer(word, 2)));
}

function readNumeric(type: SqlType, fields: Fields): Numeric {
  const [count, weight, sign, scale] = [fields.int16(), fields.int16(), fields.int16(), fields.int16()];
  if (sign !== 0 && sign !== NEGATIVE) unsupported('a numeric that is not finite');
  if (count < 0 || scale < 0 || scale > SQL_LIMITS.numericDigits) throw malformed(type);
  const digits = Array.from({ length: count }, () => fields.int16());
  if (digits.some((digit) => digit < 0 || digit >= 10 ** GROUP)) throw malformed(type);
  const text = digits.map((digit) => String(digit).padStart(GROUP, '0')).join('');
  const exact = Numeric.parse(`${sign === 0 ? '' : '-'}0${text}e${GROUP * (weight + 1 - count)}`);
  return new Numeric(exact.unitsAt(scale, 'towardZero'), scale);
}

function arrayBytes(element: SqlType, items: readonly Value[]): Uint8Array {
  const head = [Number(items.length > 0), Number(items.includes(null)), element.oid];
  const parts = (items.length > 0 ? [...head, items.length, 1] : head).map((word) => integer(word, 4));
  for (const item of items) {
    const bytes = item === null ? undefined : binaryOf(element, item);
    parts.push(integer(bytes?.length ?? -1, 4), bytes ?? new Uint8Array(0));
  }
  return Buffer.concat(parts);
}

function readArray(element: SqlType, fields: Fields): Value[] {
  const [dimensions, , oid] = [fields.int32(), fields.int32(), fields.int32()];
  if (oid !== element.oid) throw malformed(element);
  if (dimensions === 0) return [];
  const [count, lowerBound] = [fields.int32(), fields.int32()];
  if (dimensions !== 1 || lowerBound !== 1)
    unsupported('an array of more than one dimension, or one that does not start at 1');
  const items: Value[] = [];
  while (items.length < count) {
    const bytes = fields.value();
    items.push(bytes && fromBinary(element, bytes));
  }
  return items;
}

function malformed({ title }: SqlType): SessionError {
  return new SessionError('invalidBinaryRepresentation', `incorrect binary data format for type ${title}`);
}
