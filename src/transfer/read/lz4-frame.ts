import lz4 from 'lz4js';

// https://github.com/lz4/lz4/blob/dev/doc/lz4_Frame_format.md
const MAGIC = 0x184d2204;
const FLAG = { dictionary: 0x01, contentSize: 0x08, blockChecksums: 0x10 } as const;
const STORED = 2 ** 31;

/** The library's own reader of frames takes a block's checksum for its data, and Polars writes such checksums. */
export function inflateLz4Frame(bytes: Uint8Array, length: number): Uint8Array {
  const frame = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const flags = frame[4];
  if (frame.readUInt32LE(0) !== MAGIC || flags & FLAG.dictionary) throw new Error('a buffer is no plain LZ4 frame');
  const inflated = new Uint8Array(length);
  let filled = 0;
  for (let at = flags & FLAG.contentSize ? 15 : 7; frame.readUInt32LE(at) !== 0;) {
    const word = frame.readUInt32LE(at);
    const block = frame.subarray(at + 4, at + 4 + (word % STORED));
    if (word >= STORED) inflated.set(block, filled);
    filled = word >= STORED ? filled + block.length : lz4.decompressBlock(block, inflated, 0, block.length, filled);
    at += 4 + block.length + (flags & FLAG.blockChecksums ? 4 : 0);
  }
  if (filled !== length) throw new Error('an LZ4 buffer has not the length that it states');
  return inflated;
}
