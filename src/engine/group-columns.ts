import { LIMITS } from '../base/limits.ts';
import type { ColumnType } from '../schema/model.ts';
import type { ByteWriter } from '../wire/byte-writer.ts';
import type { Numbers } from '../wire/groups/columns.ts';
import { type Context, refuseLargeResult, SLICE_WORK } from './context.ts';
import { rest, type Steps } from './sink.ts';
import { DistinctValues, FirstValues } from './tallies.ts';
import { packed, writeArrayHeader, writeBytesHeader, writeKept, writeMapHeader, writePacked } from './values/pack.ts';
import type { Kept } from './values/stored.ts';

// Writes groups' keys and measures in the forms that `wire/groups/columns.ts` reads.

export const CELL_WORK = 50;
const NUMBER_WORK = 4;
const [BOUNDS, CELLS] = ['bounds', 'cells'].map(packed);

/** A key's values by their codes, or a measure's results by group. */
export interface Results {
  /** Undefined unless all those at `picks` are numbers. */
  numbersFor(picks: Int32Array): Numbers | undefined;
  valueAt(pick: number): Kept;
}

/** Writes the values at `picks`. */
export function* writeColumn(
  out: ByteWriter,
  results: Results | DistinctValues | FirstValues,
  picks: Int32Array,
  type: ColumnType,
  context: Context,
): Steps {
  const isRestDue = (work: number): boolean => {
    if (out.length > LIMITS.resultBytes) refuseLargeResult();
    return (context.work += work) >= SLICE_WORK;
  };
  if (results instanceof FirstValues) {
    writeEncoded(out, results, picks);
  } else if (results instanceof DistinctValues) {
    writeArrayHeader(out, picks.length);
    for (let at = 0; at < picks.length; at++) {
      writeArrayHeader(out, results.counts[picks[at]]);
      for (const value of results.valuesOf(picks[at])) {
        writeKept(out, value, type);
        if (isRestDue(CELL_WORK)) yield* rest(context);
      }
    }
  } else if (!writeNumbers(out, results.numbersFor(picks), picks)) {
    writeArrayHeader(out, picks.length);
    for (let at = 0; at < picks.length; at++) {
      writeKept(out, results.valueAt(picks[at]), type);
      if (isRestDue(CELL_WORK)) yield* rest(context);
    }
  }
  if (isRestDue(picks.length * NUMBER_WORK)) yield* rest(context);
}

/** False if there are none. */
function writeNumbers(out: ByteWriter, numbers: Numbers | undefined, picks: Int32Array): boolean {
  if (numbers === undefined) return false;
  const count = picks.length;
  const width = widthOf(numbers, picks);
  const start = writeBytesHeader(out, count * width);
  const { bytes, view } = out;
  if (width === 1) for (let at = 0; at < count; at++) bytes[start + at] = numbers[picks[at]];
  else if (width === 4) for (let at = 0; at < count; at++) view.setInt32(start + 4 * at, numbers[picks[at]], true);
  // Adding 0 turns -0 into 0.
  else for (let at = 0; at < count; at++) view.setFloat64(start + 8 * at, numbers[picks[at]] + 0, true);
  return true;
}

function widthOf(numbers: Numbers, picks: Int32Array): number {
  let bits = 0;
  for (let at = 0; at < picks.length; at++) {
    const value = numbers[picks[at]];
    if ((value | 0) !== value) return 8;
    bits |= value;
  }
  return bits >>> 8 === 0 ? 1 : 4;
}

function writeEncoded(out: ByteWriter, { starts, ends, cells }: FirstValues, picks: Int32Array): void {
  writeMapHeader(out, 2);
  writePacked(out, BOUNDS);
  const start = writeBytesHeader(out, 8 * picks.length);
  for (let at = 0; at < picks.length; at++) {
    out.view.setInt32(start + 8 * at, starts[picks[at]], true);
    out.view.setInt32(start + 8 * at + 4, ends[picks[at]], true);
  }
  writePacked(out, CELLS);
  const body = writeBytesHeader(out, cells.length);
  out.bytes.set(cells.bytes.subarray(0, cells.length), body);
}
