/** Anything with one entry for each slot. */
export interface Growable {
  /** Makes room for `capacity` slots. New entries are zero. */
  reserve(capacity: number): void;
  /** Gives back the room for slots from `capacity` on, which are free. */
  shrink(capacity: number): void;
  /** Moves an entry to a free slot. */
  move(from: number, to: number): void;
  readonly byteLength: number;
}

export type NumberArray = Uint8Array | Uint16Array | Int32Array | Uint32Array | Float64Array;

export function grown<T extends NumberArray>(values: T, capacity: number): T {
  if (values.length >= capacity) return values;
  const larger = new (values.constructor as new (length: number) => T)(capacity);
  larger.set(values);
  return larger;
}

export function shrunk<T extends NumberArray>(values: T, capacity: number): T {
  return values.length <= capacity ? values : (values.slice(0, capacity) as T);
}

export function moveEntry(values: { [slot: number]: number | bigint }, from: number, to: number): void {
  values[to] = values[from];
  values[from] = 0;
}

/** Or 0, if that is more. */
export function highest(values: Float64Array): number {
  let most = 0;
  for (let at = 0; at < values.length; at++) if (values[at] > most) most = values[at];
  return most;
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

  shrink(capacity: number): void {
    this.values = shrunk(this.values, capacity);
  }

  move(from: number, to: number): void {
    moveEntry(this.values, from, to);
  }

  get byteLength(): number {
    return this.values.byteLength;
  }
}

/**
 * Slots that are usually low, as those of a segment are. They take 16 bits each until `setSlot` is given a higher one,
 * and replaces `values`. So adopting or disowning a child may replace it too.
 */
export type Slots = Vector<Uint16Array | Int32Array>;

export function setSlot(slots: Slots, at: number, slot: number): void {
  if (slot > 0xffff && slots.values instanceof Uint16Array) slots.values = new Int32Array(slots.values);
  slots.values[at] = slot;
}

export const NO_SHORTS: Uint16Array = new Uint16Array(0);
export const NO_BYTES: Uint8Array = new Uint8Array(0);
export const NO_INTS: Int32Array = new Int32Array(0);
export const NO_FLOATS: Float64Array = new Float64Array(0);
