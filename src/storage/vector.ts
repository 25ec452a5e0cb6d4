/** Anything with one entry for each slot. */
export interface Growable {
  /** Makes room for `capacity` slots. New entries are zero. */
  reserve(capacity: number): void;
  readonly byteLength: number;
}

export type NumberArray = Uint8Array | Uint16Array | Int32Array | Uint32Array | Float64Array;

export function grown<T extends NumberArray>(values: T, capacity: number): T {
  if (values.length >= capacity) return values;
  const larger = new (values.constructor as new (length: number) => T)(capacity);
  larger.set(values);
  return larger;
}

/** A typed array that grows with its rows. `values` may be replaced whenever a row is added. */
export class Vector<T extends NumberArray> implements Growable {
  values: T;

  constructor(empty: T) {
    this.values = empty;
  }

  reserve(capacity: number): void {
    this.values = grown(this.values, capacity);
  }

  get byteLength(): number {
    return this.values.byteLength;
  }
}

export const NO_BYTES: Uint8Array = new Uint8Array(0);
export const NO_INTS: Int32Array = new Int32Array(0);
export const NO_FLOATS: Float64Array = new Float64Array(0);
