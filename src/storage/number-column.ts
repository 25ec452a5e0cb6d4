import { type Cell, type IntegerCell, NEGATIVE_ZERO } from '../schema/cell.ts';
import { mixCell } from '../wire/hash.ts';
import { type Growable, grown, moveEntry, NO_BYTES, NO_FLOATS, shrunk } from './vector.ts';

/** Uint8Array, Int32Array, Float64Array, or a plain array once an integer is too large for a float to hold. */
export const WIDTH = { byte: 0, int: 1, float: 2, boxed: 3 } as const;
export type Width = (typeof WIDTH)[keyof typeof WIDTH];

export type NumberValues = Uint8Array | Int32Array | Float64Array | IntegerCell[];

/** Every column whose cells are numbers. It starts narrow and widens when a value needs more. */
export class NumberColumn implements Growable {
  width: Width;
  /** 0 where the cell is null. A float's -0 is itself here. Any write may replace the array. */
  values: NumberValues;
  /** 1 where the cell is null; undefined if the column takes none. */
  nulls: Uint8Array | undefined;
  private readonly isFloat: boolean;

  constructor(isFloat: boolean, nullable: boolean) {
    this.isFloat = isFloat;
    this.width = isFloat ? WIDTH.float : WIDTH.byte;
    this.values = isFloat ? NO_FLOATS : NO_BYTES;
    this.nulls = nullable ? NO_BYTES : undefined;
  }

  get(slot: number): Cell {
    if (this.nulls !== undefined && this.nulls[slot] === 1) return null;
    const value = this.values[slot];
    return this.isFloat && Object.is(value, -0) ? NEGATIVE_ZERO : value;
  }

  set(slot: number, cell: Cell): void {
    if (this.nulls !== undefined) this.nulls[slot] = cell === null ? 1 : 0;
    const value = cell === null ? 0 : cell === NEGATIVE_ZERO ? -0 : (cell as IntegerCell);
    if (this.width < WIDTH.float || typeof value === 'bigint') {
      const needed = widthFor(value);
      if (needed > this.width) this.widen(needed);
    }
    this.values[slot] = value;
  }

  /** For key columns, which hold no null. */
  equals(slot: number, cell: Cell): boolean {
    return this.values[slot] === cell;
  }

  /** Reads a cell, to have it in the cache. The result means nothing. */
  touch(slot: number): number {
    return this.values[slot] === 0 ? 0 : 1;
  }

  mixInto(hash: number, slot: number): number {
    return mixCell(hash, this.values[slot]);
  }

  widen(width: Width): void {
    const values = this.values as ArrayLike<number>;
    this.width = width;
    if (width === WIDTH.boxed) this.values = Array.from(values);
    else this.values = width === WIDTH.int ? new Int32Array(values) : new Float64Array(values);
  }

  reserve(capacity: number): void {
    if (Array.isArray(this.values)) while (this.values.length < capacity) this.values.push(0);
    else this.values = grown(this.values, capacity);
    if (this.nulls !== undefined) this.nulls = grown(this.nulls, capacity);
  }

  shrink(capacity: number): void {
    this.values = Array.isArray(this.values) ? this.values.slice(0, capacity) : shrunk(this.values, capacity);
    if (this.nulls !== undefined) this.nulls = shrunk(this.nulls, capacity);
  }

  move(from: number, to: number): void {
    moveEntry(this.values, from, to);
    if (this.nulls !== undefined) moveEntry(this.nulls, from, to);
  }

  get byteLength(): number {
    const boxedBigintBytes = 32;
    const values = Array.isArray(this.values) ? this.values.length * boxedBigintBytes : this.values.byteLength;
    return values + (this.nulls?.byteLength ?? 0);
  }
}

function widthFor(value: IntegerCell): Width {
  if (typeof value === 'bigint') return WIDTH.boxed;
  if ((value & 0xff) === value) return WIDTH.byte;
  return (value | 0) === value ? WIDTH.int : WIDTH.float;
}
