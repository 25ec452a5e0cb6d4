// Text and bytes are stored as the msgpack values that a reply carries, so answering is a plain copy.

export const NIL = 0xc0;
const FIXSTR = 0xa0;
const STR8 = 0xd9;
const BIN8 = 0xc4;
const SHORT_TEXT = 85;
/** Up to this, a loop copies faster than a call to `set`. */
const SHORT_COPY = 96;

/** Whether a value of that kind may begin with this byte. */
export function isPacked(tag: number, isText: boolean): boolean {
  const sizeClass = tag - (isText ? STR8 : BIN8);
  return (sizeClass >= 0 && sizeClass <= 2) || (isText && tag >= FIXSTR && tag < NIL);
}

/** Where the text or bytes of the value at `start` begin. */
export function bodyStart(page: Uint8Array, start: number): number {
  const tag = page[start];
  return tag <= NIL ? start + 1 : start + 1 + (1 << (tag - (tag >= STR8 ? STR8 : BIN8)));
}

export function valueEnd(page: Uint8Array, start: number): number {
  const tag = page[start];
  if (tag <= NIL) return start + 1 + (tag & 0x1f);
  const body = bodyStart(page, start);
  let length = 0;
  for (let at = start + 1; at < body; at++) length = length * 256 + page[at];
  return body + length;
}

/** At least the length of the body. Short text is not measured, which would cost as much as writing it. */
export function bodyBound(value: string | Uint8Array): number {
  if (typeof value !== 'string') return value.length;
  return value.length <= SHORT_TEXT ? value.length * 3 : Buffer.byteLength(value);
}

export const LONGEST_HEADER = 5;

/** Writes the value and returns where it ends. Equal values give equal bytes. */
export function writeValue(page: Buffer, start: number, value: string | Uint8Array, bound: number): number {
  const isText = typeof value === 'string';
  const sizeClass = bound < 0x100 ? 0 : bound < 0x10000 ? 1 : 2;
  const body = isText && bound < 32 ? start + 1 : start + 1 + (1 << sizeClass);
  let length = bound;
  if (isText) length = page.write(value, body);
  else page.set(value, body);
  if (body === start + 1) {
    page[start] = FIXSTR | length;
  } else {
    page[start] = (isText ? STR8 : BIN8) + sizeClass;
    for (let at = body - 1, rest = length; at > start; at--, rest >>>= 8) page[at] = rest;
  }
  return body + length;
}

export function copyValue(source: Uint8Array, start: number, end: number, target: Uint8Array, to: number): void {
  if (end - start > SHORT_COPY) target.set(new Uint8Array(source.buffer, source.byteOffset + start, end - start), to);
  else for (let at = start; at < end; at++) target[to + at - start] = source[at];
}
