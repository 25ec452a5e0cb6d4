import type { GroupOrdering } from '../../plan/plan.ts';
import type { Scratch } from './scratch.ts';

/** Values that gather beyond those wanted before the worst are dropped. */
const LEAST_SPARE = 256;
/** Each is a pass over all the groups. */
const MOST_ORDERINGS = 4;

/** Only the first `count` groups are wanted. */
export interface Best {
  readonly orderBy: readonly GroupOrdering[];
  readonly count: number;
}

/**
 * Has a 1 for each of the groups from 1 to below `end` that may be among the best. Each ordering settles all but the
 * ties for the last place. `valuesAt` gives a column by group, or undefined if it is not of plain numbers.
 */
export function markBest(
  end: number,
  { orderBy, count }: Best,
  scratch: Scratch,
  valuesAt: (position: number) => Float64Array | undefined,
): Uint8Array {
  const isKept = scratch.array(Uint8Array, end).fill(1, 1);
  const isTied = scratch.array(Uint8Array, end).fill(1, 1);
  let [tied, wanted] = [end - 1, count];
  for (const { position, descending } of orderBy.slice(0, MOST_ORDERINGS)) {
    const values = wanted > 0 && tied > 2 * wanted ? valuesAt(position) : undefined;
    if (values === undefined) break;
    const sign = descending ? -1 : 1;
    const bar = nthLeast(values, sign, isTied, wanted);
    for (let group = 1; group < end; group++) {
      if (isTied[group] === 0) continue;
      const value = sign * values[group];
      if (value === bar) continue;
      isTied[group] = 0;
      tied--;
      if (value < bar) wanted--;
      else isKept[group] = 0;
    }
  }
  return isKept;
}

/** Of the values, each times `sign`, that have a 1. There must be `rank` of them. */
function nthLeast(values: Float64Array, sign: number, isCounted: Uint8Array, rank: number): number {
  const least = new Float64Array(2 * rank + LEAST_SPARE);
  let length = 0;
  let bar = Infinity;
  for (let at = 0; at < values.length; at++) {
    const value = sign * values[at];
    if (isCounted[at] === 0 || value >= bar) continue;
    least[length++] = value;
    if (length < least.length) continue;
    least.sort();
    length = rank;
    bar = least[rank - 1];
  }
  return least.subarray(0, length).toSorted()[rank - 1];
}
