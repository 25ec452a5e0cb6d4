import { Packr, type Unpackr } from 'msgpackr';
import { ByteWriter } from './byte-writer.ts';

// Without its native part, as in a browser, msgpackr reads long texts with a TextDecoder that it does not let callers
// configure, and that drops a leading U+FEFF. Such texts are given a second one to lose.

const MARK = Uint8Array.of(0xef, 0xbb, 0xbf);
const LONGEST_UNHARMED = 64;
const STR_8 = 0xd9;
const STR_32 = 0xdb;
/** From 0xc0 on, for each msgpack tag: the bytes that hold a length, and the bytes that follow besides that length. */
const LENGTH_BYTES = [0, 0, 0, 0, 1, 2, 4, 1, 2, 4, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 4, 0, 0, 0, 0];
const FIXED_BYTES = [0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 4, 8, 1, 2, 4, 8, 1, 2, 4, 8, 2, 3, 5, 9, 17, 0, 0, 0, 2, 4, 2, 4];

const isMarkDropped = ((): boolean => {
  const [packr, text] = [new Packr(), '\uFEFF'.repeat(LONGEST_UNHARMED)];
  return packr.unpack(packr.pack(text)) !== text;
})();

/** As `unpackr.unpack`, but every text arrives whole. */
export function unpackWhole(unpackr: Unpackr, bytes: Uint8Array, start: number, end: number): unknown {
  const mended = isMarkDropped ? withMarksDoubled(bytes.subarray(start, end)) : undefined;
  return mended === undefined ? unpackr.unpack(bytes, { start, end }) : unpackr.unpack(mended);
}

/** Undefined if there is nothing to mend. */
function withMarksDoubled(bytes: Uint8Array): Uint8Array | undefined {
  let first = bytes.indexOf(MARK[0]);
  while (first >= 0 && !hasMarkAt(bytes, first)) first = bytes.indexOf(MARK[0], first + 1);
  if (first < 0) return undefined;
  const out = new ByteWriter();
  let copied = 0;
  for (let at = 0; at < bytes.length;) {
    const tag = bytes[at];
    if (tag < 0xc0 || tag >= 0xe0) {
      at += tag >= 0xa0 && tag < 0xc0 ? 1 + (tag & 0x1f) : 1;
      continue;
    }
    const body = at + 1 + LENGTH_BYTES[tag - 0xc0];
    const length = bytes.subarray(at + 1, body).reduce((sum, byte) => sum * 256 + byte, 0);
    if (tag >= STR_8 && tag <= STR_32 && length > LONGEST_UNHARMED && hasMarkAt(bytes, body)) {
      out.append(bytes.subarray(copied, at));
      const header = out.skip(5);
      out.view.setUint8(header, STR_32);
      out.view.setUint32(header + 1, length + MARK.length);
      out.append(MARK);
      copied = body;
    }
    at = body + length + FIXED_BYTES[tag - 0xc0];
  }
  out.append(bytes.subarray(copied));
  return out.bytes.subarray(0, out.length);
}

function hasMarkAt(bytes: Uint8Array, at: number): boolean {
  return bytes[at] === MARK[0] && bytes[at + 1] === MARK[1] && bytes[at + 2] === MARK[2];
}
