import { addExactly, subtractExactly } from '../engine/values/exact.ts';
import { cellKey } from '../plan/tuple-key.ts';
import { type Cell, compareCells, type IntegerCell } from '../schema/cell.ts';

/** One measure of one group, from which inputs can be taken out again. No input is null. */
export interface Tally {
  add(input: Cell, sign: 1 | -1): void;
  readonly result: Cell;
}

export class Count implements Tally {
  result: number = 0;

  add(_: Cell, sign: 1 | -1): void {
    this.result += sign;
  }
}

export class ExactSum implements Tally {
  result: IntegerCell = 0;

  add(input: Cell, sign: 1 | -1): void {
    const { result } = this;
    const near = typeof result === 'number' && typeof input === 'number' ? result + sign * input : NaN;
    if (Number.isSafeInteger(near)) this.result = near;
    else this.result = (sign > 0 ? addExactly : subtractExactly)(result, input as IntegerCell);
  }
}

/** Every finite float is a whole number of these powers of two. */
const LEAST_EXPONENT = -1074;
const FRACTION_BITS = 52n;
const KEPT_HEX_DIGITS = 32;
const bits = new DataView(new ArrayBuffer(8));

/** Adds without rounding, so that a large input leaves no trace once it is taken out. */
export class FloatSum implements Tally {
  private units: bigint = 0n;
  /** How many there are of NaN and of each infinity. */
  private others: Map<number, number> | undefined = undefined;

  add(input: Cell, sign: 1 | -1): void {
    const value = input as number;
    if (!Number.isFinite(value)) {
      this.others ??= new Map();
      this.others.set(value, (this.others.get(value) ?? 0) + sign);
      return;
    }
    bits.setFloat64(0, Math.abs(value));
    const exponent = bits.getBigUint64(0) >> FRACTION_BITS;
    const fraction = BigInt.asUintN(Number(FRACTION_BITS), bits.getBigUint64(0));
    const units = exponent === 0n ? fraction : (fraction | (1n << FRACTION_BITS)) << (exponent - 1n);
    this.units += sign * value < 0 ? -units : units;
  }

  get result(): number {
    const others = [...(this.others ?? [])].filter(([, count]) => count > 0);
    if (others.length > 0) return others.reduce((total, [value]) => total + value, 0);
    const shift = 4 * Math.max(0, this.units.toString(16).length - KEPT_HEX_DIGITS);
    return Number(this.units >> BigInt(shift)) * 2 ** (shift + LEAST_EXPONENT);
  }
}

/** The least or the greatest input. A heap holds each value once, and lets go of dead ones as they come to the top. */
export class Extreme implements Tally {
  private readonly direction: 1 | -1;
  private readonly counts: Map<unknown, number> = new Map();
  private heap: Cell[] = [];
  private dead: number = 0;

  constructor(kind: 'min' | 'max') {
    this.direction = kind === 'min' ? 1 : -1;
  }

  add(input: Cell, sign: 1 | -1): void {
    const key = cellKey(input);
    const before = this.counts.get(key);
    this.counts.set(key, (before ?? 0) + sign);
    if (before === undefined) this.push(input);
    else if (before === 0) this.dead--;
    else if (before + sign === 0 && ++this.dead > this.heap.length / 2) this.rebuild();
  }

  get result(): Cell {
    while (this.heap.length > 0 && this.forgetIfDead(this.heap[0])) this.pop();
    return this.heap[0] ?? null;
  }

  private forgetIfDead(value: Cell): boolean {
    if (this.counts.get(cellKey(value)) !== 0) return false;
    this.dead--;
    return this.counts.delete(cellKey(value));
  }

  private rebuild(): void {
    const values = this.heap;
    this.heap = [];
    for (const value of values) if (!this.forgetIfDead(value)) this.push(value);
  }

  private push(value: Cell): void {
    const { heap } = this;
    let at = heap.length;
    for (; at > 0 && this.beats(value, heap[(at - 1) >> 1]); at = (at - 1) >> 1) heap[at] = heap[(at - 1) >> 1];
    heap[at] = value;
  }

  private pop(): void {
    const { heap } = this;
    const value = heap.pop()!;
    if (heap.length === 0) return;
    let at = 0;
    for (let child = 1; child < heap.length; at = child, child = 2 * at + 1) {
      if (child + 1 < heap.length && this.beats(heap[child + 1], heap[child])) child++;
      if (!this.beats(heap[child], value)) break;
      heap[at] = heap[child];
    }
    heap[at] = value;
  }

  private beats(value: Cell, other: Cell): boolean {
    return this.direction * compareCells(value, other) < 0;
  }
}
