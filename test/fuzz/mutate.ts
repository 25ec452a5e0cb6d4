import { crc32 } from 'node:zlib';
import { Packr } from 'msgpackr';
import type { Dice } from '../../sim/world/dice.ts';
import { decode, encode } from '../../src/wire/codec.ts';

const SEGMENT_HEADER = 8;
const EDGE_BYTES = [0, 1, 0x7f, 0x80, 0x90, 0x9f, 0xc0, 0xc1, 0xc6, 0xc7, 0xcb, 0xd4, 0xdb, 0xdc, 0xdd, 0xdf, 0xff];
const EDGE_WORDS = [0, 1, 4, 0xffff, 0x10000, 0x7fffffff, 0x80000000, 0xffffffff];
/** The starts of msgpack arrays, maps, big integers and records that claim far more than follows. */
const CLAIMS = ['dd01ffffff', 'dcffff', 'df01ffffff', 'c901ffffff42', 'd47240dd00ffffff', 'd662ffffffff'];
const NUMBERS = [0, 1, 2, -1, 0.5, 255, 65_536, 2 ** 31, 2 ** 32, 2 ** 53 - 1, -(2 ** 53), 1e308, NaN, Infinity];

/** Writes what our own encoder never does: shared and cyclic values, records, sets and typed arrays. */
const exotic = new Packr({ structuredClone: true, useBigIntExtension: true });

const nested = (depth: number, wrap: (inner: unknown) => unknown) =>
  Array.from({ length: depth }).reduce<unknown>((inner) => wrap(inner), []);

const ODD_VALUES: (() => unknown)[] = [
  ...[null, undefined, true, false, 2n ** 63n, -(2n ** 200n)].map((value) => () => value),
  ...['', 'a', '__proto__', 'constructor', 'length', '0', '\0', '\ud800', '%_\\', '\uFEFF'].map((text) => () => text),
  ...NUMBERS.map((value) => () => value),
  () => 'x'.repeat(70_000),
  () => [],
  () => [[]],
  () => [null],
  () => ({}),
  () => ({ length: 2 ** 32 - 1 }),
  () => ({ toString: 1, valueOf: 1, toJSON: 1 }),
  () => new Uint8Array(3),
  () => new Date(NaN),
  () => nested(300, (inner) => [inner]),
];

const EXOTIC_VALUES: (() => unknown)[] = [
  () => new Set([1]),
  () => new Map([[1, 2]]),
  () => new Float64Array(2),
  () => /(a+)+$/,
  () => new Error('e'),
  // A few hundred bytes that stand for a trillion values.
  () => nested(40, (inner) => [inner, inner]),
  () => nested(40, (inner) => ({ kind: 'and', filters: [inner, inner] })),
  () => {
    const cycle: unknown[] = [];
    cycle.push(cycle);
    return cycle;
  },
];

export function mutateBytes(dice: Dice, original: Uint8Array): Buffer {
  let bytes = Buffer.from(original);
  for (let edits = dice.pick([1, 1, 1, 2, 8]); edits > 0; edits--) {
    // Headers are short, and decide the most.
    const at = dice.int(0, Math.max(0, Math.min(bytes.length - 1, dice.pick([32, Infinity, Infinity]))));
    const span = Math.ceil(dice.spread(1, 64));
    const spliced = (cut: number, added: Uint8Array) =>
      Buffer.concat([bytes.subarray(0, at), added, bytes.subarray(at + cut)]);
    const word = Buffer.alloc(4);
    word.writeUInt32BE(dice.pick(EDGE_WORDS));
    bytes = dice.pick([
      () => spliced(1, Uint8Array.of(bytes[at] ^ (1 << dice.int(0, 7)))),
      () => spliced(1, Uint8Array.of(bytes[at] + dice.pick([-1, 1]))),
      () => spliced(1, Uint8Array.of(dice.pick(EDGE_BYTES))),
      () => spliced(4, word),
      () => spliced(dice.pick([0, span]), dice.bytes(span)),
      () => spliced(span, new Uint8Array(0)),
      () => spliced(0, bytes.subarray(dice.int(0, bytes.length)).subarray(0, span)),
      () => bytes.subarray(0, at),
      () => spliced(0, Buffer.from(dice.pick(CLAIMS).repeat(dice.pick([1, 50])), 'hex')),
    ])();
  }
  return bytes;
}

type Place = [holder: Record<string, unknown>, key: string];

function placesByDepth(value: unknown, depth = 0, places: Place[][] = []): Place[][] {
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return places;
  for (const [key, inner] of Object.entries(value)) {
    (places[depth] ??= []).push([value as never, key]);
    placesByDepth(inner, depth + 1, places);
  }
  return places;
}

/** Changes one place within the value. Each depth is as likely as another, however many rows there are. */
function mutateInPlace(dice: Dice, value: object, oddValues = ODD_VALUES) {
  const places = placesByDepth(value);
  const [holder, key] = dice.pick(dice.pick(places));
  const old = holder[key];
  const edits: Record<string, (() => unknown) | false> = {
    replace: () => (holder[key] = dice.pick(oddValues)()),
    replaceAgain: () => (holder[key] = dice.pick(oddValues)()),
    remove: () => (Array.isArray(holder) ? holder.splice(Number(key), 1) : delete holder[key]),
    borrow: () => {
      const [other, otherKey] = dice.pick(dice.pick(places));
      holder[key] = structuredClone(other[otherKey]);
    },
    repeat: Array.isArray(holder) && (() => holder.push(structuredClone(old))),
    nudge: typeof old === 'number' && (() => (holder[key] = old + dice.pick([-1, 1, 2, 100]))),
    number: typeof old === 'number' && (() => (holder[key] = dice.pick(NUMBERS))),
    bytes: old instanceof Uint8Array && (() => (holder[key] = mutateBytes(dice, old))),
  };
  dice.pick(Object.values(edits).filter((edit) => edit !== false))();
}

/** Puts a value of another type, or a number that counts nothing, in one place within the value. */
export function illFormed(dice: Dice, value: object) {
  const [holder, key] = dice.pick(dice.pick(placesByDepth(value)));
  const typeOf = (each: unknown) =>
    Number.isSafeInteger(each) && Number(each) >= 0 ? 'count' : Object.prototype.toString.call(each);
  holder[key] = dice.pick(ODD_VALUES.map((odd) => odd()).filter((odd) => typeOf(odd) !== typeOf(holder[key])));
}

/** The value as msgpack, changed in its structure or in its bytes. `part` picks what may change. */
export function mutated<T extends object>(
  dice: Dice,
  value: T,
  part: (copy: T) => object = (copy) => copy,
): Uint8Array {
  const copy = structuredClone(value);
  if (dice.chance(0.15)) return mutateBytes(dice, dice.chance(0.2) ? exotic.pack(copy) : encode(copy));
  if (dice.chance(0.1)) {
    mutateInPlace(dice, part(copy), EXOTIC_VALUES);
    return Buffer.from(exotic.pack(copy));
  }
  mutateInPlace(dice, part(copy));
  return Buffer.from(encode(copy));
}

/** A segment that is changed within, under a checksum that fits. */
export function mendedSegment(dice: Dice, bytes: Uint8Array): Buffer {
  const body = dice.chance(0.3)
    ? mutateBytes(dice, bytes.subarray(SEGMENT_HEADER))
    : mutated(dice, decode(bytes, SEGMENT_HEADER) as object);
  const mended = Buffer.concat([bytes.subarray(0, SEGMENT_HEADER), body]);
  mended.writeUInt32BE(crc32(body), 4);
  return mended;
}
