import { type IntegerCell, NEGATIVE_ZERO } from '../../schema/cell.ts';
import { formatDecimal } from '../../schema/decimal.ts';
import type { ColumnType } from '../../schema/model.ts';
import { formatDate, millisOfTimestamp } from '../../schema/time.ts';
import { OFFSET_MASK, PAGE_BITS } from '../../storage/arena-column.ts';
import type { Pages } from '../../storage/arena-compare.ts';
import { copyValue, NIL, valueEnd } from '../../storage/packed-value.ts';
import type { ByteWriter } from '../../wire/byte-writer.ts';
import { encode } from '../../wire/codec.ts';
import type { Kept } from './stored.ts';

// Writers of single msgpack values. The numbers in hexadecimal are the format's own tags.

/** From here on, a one-byte integer would be read as a record's id. */
const FIXINT_END = 0x40;
const LARGEST_INT32 = 0x7fffffff;
const LONGEST_SHORT_SCALE = 24;

const CACHED_DATES = 4096;

const cachedDays = new Int32Array(CACHED_DATES);
const cachedDates = Array.from({ length: CACHED_DATES }, () => formatDate(0));

export function writeByte(out: ByteWriter, byte: number): void {
  const at = out.skip(1);
  out.bytes[at] = byte;
}

export function writeBoolean(out: ByteWriter, cell: number): void {
  writeByte(out, 0xc2 + cell);
}

/** In a form that decodes as a number, which msgpack's 64-bit integers do not. */
export function writeInteger(out: ByteWriter, value: number): void {
  if ((value | 0) !== value) return writeFloat(out, value);
  if (value < FIXINT_END && value >= -32) return writeByte(out, value);
  const at = out.skip(5);
  out.bytes[at] = 0xd2;
  out.view.setInt32(at + 1, value);
}

export function writeFloat(out: ByteWriter, value: number): void {
  const at = out.skip(9);
  out.bytes[at] = 0xcb;
  out.view.setFloat64(at + 1, value);
}

export function writeFloatCell(out: ByteWriter, value: number): void {
  if (Object.is(value, -0)) writeByteString(out, NEGATIVE_ZERO, true);
  else writeFloat(out, value);
}

export function writeInt64(out: ByteWriter, cell: IntegerCell): void {
  const at = out.skip(9);
  out.bytes[at] = 0xd3;
  if (typeof cell === 'bigint') return out.view.setBigInt64(at + 1, cell);
  out.view.setInt32(at + 1, Math.floor(cell / 2 ** 32));
  out.view.setUint32(at + 5, cell);
}

export function writeDecimal(out: ByteWriter, cell: IntegerCell, scale: number): void {
  if (typeof cell === 'bigint' || Math.abs(cell) > LARGEST_INT32 || scale > LONGEST_SHORT_SCALE) {
    return writeByteString(out, formatDecimal(cell, scale), true);
  }
  let rest = Math.abs(cell) | 0;
  let digits = 1;
  for (let bound = 10; bound <= rest; bound *= 10) digits++;
  digits = Math.max(digits, scale + 1);
  const length = digits + (scale > 0 ? 1 : 0) + (cell < 0 ? 1 : 0);
  const start = out.skip(1 + length);
  const { bytes } = out;
  bytes[start] = 0xa0 | length;
  bytes[start + 1] = 0x2d;
  for (let place = 1, at = start + length; place <= digits; place++) {
    const higher = (rest / 10) | 0;
    bytes[at--] = 0x30 + rest - higher * 10;
    if (place === scale) bytes[at--] = 0x2e;
    rest = higher;
  }
}

export function writeDate(out: ByteWriter, day: number): void {
  const at = day & (CACHED_DATES - 1);
  if (cachedDays[at] !== day) {
    cachedDays[at] = day;
    cachedDates[at] = formatDate(day);
  }
  writeByteString(out, cachedDates[at], true);
}

export function writeTimestamp(out: ByteWriter, cell: IntegerCell): void {
  const millis = millisOfTimestamp(cell);
  const seconds = Math.floor(millis / 1000);
  const nanos = (millis - seconds * 1000) * 1e6;
  const highSeconds = Math.floor(seconds / 2 ** 32);
  const isShort = highSeconds >= 0 && highSeconds < 4;
  const at = out.skip(isShort ? 10 : 15);
  const { view } = out;
  if (isShort) {
    view.setUint16(at, 0xd7ff);
    view.setUint32(at + 2, (nanos << 2) | highSeconds);
  } else {
    view.setUint32(at, 0xc70cff00);
    view.setUint32(at + 3, nanos);
    view.setInt32(at + 7, highSeconds);
  }
  view.setUint32(out.length - 4, seconds);
}

/** Null too, since address 0 holds nil. */
export function writeStored(out: ByteWriter, pages: Pages, address: number): void {
  const page = pages[address >>> PAGE_BITS];
  copyBytes(out, page, address & OFFSET_MASK, valueEnd(page, address & OFFSET_MASK));
}

export function writePacked(out: ByteWriter, packed: Uint8Array): void {
  copyBytes(out, packed, 0, packed.length);
}

/** A value encoded once, for `writePacked`. */
export function packed(value: unknown): Uint8Array {
  return Buffer.from(encode(value));
}

export function copyBytes(out: ByteWriter, source: Uint8Array, start: number, end: number): void {
  const to = out.skip(end - start);
  copyValue(source, start, end, out.bytes, to);
}

export function writeArrayHeader(out: ByteWriter, length: number): void {
  if (length < 16) writeByte(out, 0x90 | length);
  else writeLongHeader(out, 0xdd, length);
}

export function writeMapHeader(out: ByteWriter, size: number): void {
  writeLongHeader(out, 0xdf, size);
}

/** Leaves room for the bytes, and returns where they start. */
export function writeBytesHeader(out: ByteWriter, length: number): number {
  writeLongHeader(out, 0xc6, length);
  return out.skip(length);
}

/** As a raw cell, except that -0 is 0. */
export function writeKept(out: ByteWriter, kept: Kept, { kind }: ColumnType): void {
  if (kept === null) writeByte(out, NIL);
  else if (typeof kept === 'number') writeInteger(out, kept);
  else if (typeof kept === 'string') writeByteString(out, kept, kind !== 'bytes');
  else out.append(encode(kept));
}

function writeByteString(out: ByteWriter, characters: string, isText: boolean): void {
  if (isText && characters.length < 32) writeByte(out, 0xa0 | characters.length);
  else writeLongHeader(out, isText ? 0xdb : 0xc6, characters.length);
  const start = out.skip(characters.length);
  const { bytes } = out;
  for (let at = 0; at < characters.length; at++) bytes[start + at] = characters.charCodeAt(at);
}

function writeLongHeader(out: ByteWriter, tag: number, length: number): void {
  const at = out.skip(5);
  out.bytes[at] = tag;
  out.view.setUint32(at + 1, length);
}
