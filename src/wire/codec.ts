import { Packr } from 'msgpackr';
import { unpackWhole } from './leading-marks.ts';

// Bytes are copied out so that a small stored value never keeps a whole frame alive.
// With shared values, which msgpackr reads unless told not to, a few hundred bytes could stand for a trillion.
const packr = new Packr({
  useRecords: false,
  useBigIntExtension: true,
  copyBuffers: true,
  variableMapSize: true,
  structuredClone: false,
});

export function encode(value: unknown): Uint8Array {
  return packr.pack(value);
}

/** Throws on bytes that are not exactly one msgpack value. */
export function decode(bytes: Uint8Array, start: number = 0, end: number = bytes.length): unknown {
  return unpackWhole(packr, bytes, start, end);
}
