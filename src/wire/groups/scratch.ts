import { sum } from '../../base/sum.ts';
import type { Numbers } from './columns.ts';

/** Smaller arrays come from memory that the allocator has used before. */
const LEAST_KEPT_BYTES = 64 * 1024;
/** Enough for a million groups. */
const MOST_SPARE_BYTES = 48 * 1024 * 1024;

/** Oldest first. Their sizes are powers of two. */
const spares: ArrayBuffer[] = [];

interface Kind<T> {
  readonly BYTES_PER_ELEMENT: number;
  new (length: number): T;
  new (buffer: ArrayBuffer, start: number, length: number): T;
}

/** Lends arrays of zeros for one piece of work. To touch fresh memory costs more than all else in making a group. */
export class Scratch {
  private readonly lent: ArrayBuffer[] = [];

  array<T extends Numbers>(kind: Kind<T>, length: number): T {
    const bytes = 2 ** Math.ceil(Math.log2(length * kind.BYTES_PER_ELEMENT));
    if (bytes < LEAST_KEPT_BYTES) return new kind(length);
    const at = spares.findLastIndex(({ byteLength }) => byteLength === bytes);
    const buffer = at < 0 ? new ArrayBuffer(bytes) : spares.splice(at, 1)[0];
    const array = new kind(buffer, 0, length);
    this.lent.push(buffer);
    if (at >= 0) array.fill(0);
    return array;
  }

  /** The array if it has `least` entries, or else a copy with enough that it is seldom copied again. */
  grown<T extends Numbers>(values: T, least: number): T {
    const { length } = values;
    if (length >= least) return values;
    const copy = this.array(values.constructor as Kind<T>, Math.max(least, 2 * length, Math.min(4 * length, 2 ** 19)));
    copy.set(values);
    return copy;
  }

  /** None of its arrays may be used again. Without this call they are simply garbage. */
  release(): void {
    if (this.lent.length === 0) return;
    for (const buffer of this.lent.splice(0)) spares.push(buffer);
    let bytes = sum(spares.map(({ byteLength }) => byteLength));
    while (bytes > MOST_SPARE_BYTES) bytes -= spares.shift()!.byteLength;
  }
}
