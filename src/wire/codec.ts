import { Packr, Unpackr } from 'msgpackr';
import { unpackWhole } from './byte-order-marks.ts';

// With shared values, which msgpackr reads unless told not to, a few hundred bytes could stand for a trillion.
const OPTIONS = { useRecords: false, useBigIntExtension: true, variableMapSize: true, structuredClone: false };
// Bytes are copied out so that a small stored value never keeps a whole frame alive.
const packr = new Packr({ ...OPTIONS, copyBuffers: true });
const viewer = new Unpackr(OPTIONS);

export function encode(value: unknown): Uint8Array {
  return packr.pack(value);
}

/** As `decode`, but the bytes in the value are views of those given. */
export function decodeInPlace(bytes: Uint8Array, start: number): unknown {
  return unpackWhole(viewer, bytes, start, bytes.length);
}

/** Throws on bytes that are not exactly one msgpack value. */
export function decode(bytes: Uint8Array, start: number = 0, end: number = bytes.length): unknown {
  return unpackWhole(packr, bytes, start, end);
}
