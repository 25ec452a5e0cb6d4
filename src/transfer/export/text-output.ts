import type { IntegerCell } from '../../schema/cell.ts';
import { formatDecimal } from '../../schema/decimal.ts';
import { ByteWriter } from '../../wire/byte-writer.ts';

const encoder = new TextEncoder();
const LARGEST_INT32 = 0x7fffffff;
/** Up to here, a loop copies faster than a call to the encoder. */
const SHORT_TEXT = 48;
const [ZERO, POINT] = [0x30, 0x2e];

/** UTF-8, written straight into a buffer: joining a string for each value costs several times as much. */
export class TextOutput extends ByteWriter {
  text(text: string): void {
    this.reserve(3 * text.length);
    const { bytes, length } = this;
    let at = 0;
    if (text.length <= SHORT_TEXT)
      for (let code; at < text.length && (code = text.charCodeAt(at)) < 0x80; at++) bytes[length + at] = code;
    this.length += at === text.length ? at : encoder.encodeInto(text, bytes.subarray(length)).written;
  }

  /** With exactly `scale` decimal places. */
  decimal(cell: IntegerCell, scale: number): void {
    if (typeof cell === 'bigint' || cell < 0 || cell > LARGEST_INT32) return this.text(formatDecimal(cell, scale));
    let rest = cell | 0;
    let digits = 1;
    for (let bound = 10; bound <= rest || digits <= scale; bound *= 10) digits++;
    const start = this.skip(scale === 0 ? digits : digits + 1);
    const { bytes } = this;
    for (let at = this.length - 1, point = scale === 0 ? -1 : at - scale; at >= start; at--) {
      if (at === point) bytes[at--] = POINT;
      const higher = (rest / 10) | 0;
      bytes[at] = ZERO + rest - higher * 10;
      rest = higher;
    }
  }
}
