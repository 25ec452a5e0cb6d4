import type { Dice } from './dice.ts';
import type { Column } from './world.ts';

const MOST = Number.MAX_SAFE_INTEGER;
const WILD_INTS = [MOST, -MOST, 2 ** 31, -(2 ** 31) - 1, 2 ** 32, 2 ** 52, 64, 95, 127, 128, 255, 65_536, -33, -129];
const WILD_BIGINTS = [2n ** 63n - 1n, -(2n ** 63n), 2n ** 53n, 2n ** 53n + 1n, -(2n ** 53n), 2n ** 53n - 1n, 2n ** 32n];
const WILD_FLOATS = [Infinity, -Infinity, Number.MAX_VALUE, 5e-324, 0.1, -1e21, 2 ** 53, 70];
const TEXTS = ['', 'a', 'A', 'ab', 'aB', 'b', 'é', 'É', 'ß', 'Ж', 'ж', '日本', '😀', '\uffee', '\ufeffa', '-0', "it's"];
const AWKWARD_TEXTS = [
  '%',
  'a_b',
  'a\\b',
  '__proto__',
  '"); x("',
  ' a',
  'x'.repeat(40),
  'é'.repeat(150),
  '\ufeff'.repeat(30),
];
const WILD_DATES = ['0001-01-01', '9999-12-31', '1969-12-31', '1970-01-01', '2000-02-29', '1582-10-10'];
const WILD_TIMES = [
  '0001-01-09T00:00:00Z',
  '9999-12-30T23:59:59.999Z',
  '1969-12-31T23:59:59.999Z',
  '2300-06-01T12:00:00Z',
];
const MICROS = [
  '1969-12-31T23:59:59.999999Z',
  '2024-03-31T00:59:59.999999Z',
  '2024-03-31T00:59:59.999001Z',
  '9000-01-01T00:00:00.000001Z',
];
/** Clocks change near these in Europe, America and Lord Howe Island. */
const CHANGES = [
  '2024-03-31T01:00Z',
  '2024-10-27T01:00Z',
  '2024-11-03T06:00Z',
  '2024-04-06T15:00Z',
  '2023-12-31T23:00Z',
];
const JSONS = [0, 'text', true, [], {}, [1, null, 'é'], { a: { b: [1.5] } }, { increment: 1 }, ''];

/** A value other than null. There are about `spread` ordinary ones, so that rows often agree. */
export function drawValue(dice: Dice, column: Column, spread: number): unknown {
  const wild = column.wild && dice.chance(0.35);
  const n = dice.between(0, spread);
  switch (column.type) {
    case 'int':
      return wild ? dice.pick(WILD_INTS) : n - 2;
    case 'bigint':
      return wild ? dice.pick(WILD_BIGINTS) : BigInt(n - 2);
    case 'float':
      return wild ? dice.pick(column.identifying ? WILD_FLOATS : [...WILD_FLOATS, NaN, NaN, -0, -0]) : (n - 2) / 4;
    case 'decimal':
      return drawDecimal(dice, column, wild, n);
    case 'boolean':
      return dice.chance(0.5);
    case 'enum':
      return dice.pick(column.values!);
    case 'date':
      return wild ? dice.pick(WILD_DATES) : new Date(Date.UTC(2023, 11, 20 + n * 11)).toISOString().slice(0, 10);
    case 'timestamp':
      if (wild) return column.identifying || dice.chance(0.5) ? new Date(dice.pick(WILD_TIMES)) : dice.pick(MICROS);
      return new Date(Date.parse(CHANGES[n % CHANGES.length]) + (Math.floor(n / CHANGES.length) - 1) * 1_700_123);
    case 'uuid':
      return `${(Math.imul(n, 0x9e3779b1) >>> 0).toString(16).padStart(8, '0')}-0000-4000-8000-00000000000a`;
    case 'json':
      return structuredClone(dice.pick(JSONS));
    case 'bytes':
      return Uint8Array.from([[], [0], [0, 0], [255], [1, 2], [12], [128, 1]][n] ?? [n % 256, n >> 8]);
    default:
      return wild ? dice.pick(AWKWARD_TEXTS) : (TEXTS[n] ?? `${TEXTS[n % TEXTS.length]}${n}`);
  }
}

function drawDecimal(dice: Dice, { precision, scale }: Column, wild: boolean, n: number): string {
  const extreme = dice.pick([
    '9'.repeat(precision!),
    '1',
    dice.times(1, precision!, () => dice.between(0, 9)).join(''),
  ]);
  const units = wild ? BigInt(extreme) * dice.pick([1n, -1n]) : BigInt((n - 2) * 25) % 10n ** BigInt(precision!);
  const digits = String(units < 0n ? -units : units).padStart(scale! + 1, '0');
  const point = digits.length - scale!;
  return `${units < 0n ? '-' : ''}${digits.slice(0, point)}${scale === 0 ? '' : '.'}${digits.slice(point)}`;
}

export function drawPattern(dice: Dice): string {
  const parts = ['%', '%', '%', '_', 'a', 'A', 'b', 'é', 'É', 'ж', '😀', '1', '\\%', '\\_', '\\\\', 'x', '.'];
  return dice.times(0, 4, () => dice.pick(parts)).join('');
}
