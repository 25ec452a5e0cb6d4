import type { Sorting } from '../select.ts';
import { comparatorFor } from '../values/compare.ts';
import type { Row, Value } from '../values/value.ts';
import type { Run } from './run.ts';

/** Fewer rows than this are simply sorted. */
const LEAST_SPARE = 256;

export type RowOrder = (left: Row, right: Row) => number;

/** Compares lists that hold the sortings' values from `first` on. */
export function rowOrder(order: readonly Sorting[], first: number): RowOrder {
  const comparators = order.map(({ by, descending, nullsFirst }) => {
    const compare = comparatorFor(by.type);
    const [sign, nullSign] = [descending ? -1 : 1, nullsFirst ? -1 : 1];
    return (left: Value, right: Value): number =>
      compare(left, right) * (left === null || right === null ? nullSign : sign);
  });
  return (left, right) => {
    for (let at = 0; at < comparators.length; at++) {
      const difference = comparators[at](left[first + at], right[first + at]);
      if (difference !== 0) return difference;
    }
    return 0;
  };
}

/** At least the first `count` rows, in order. A row that cannot be among them costs one comparison. */
export async function firstInOrder(rows: Row[], count: number, compare: RowOrder, run: Run): Promise<Row[]> {
  const most = 2 * count + LEAST_SPARE;
  if (rows.length <= most || count === 0) return run.sort(rows, compare);
  let kept: Row[] = [];
  let bar: Row | undefined;
  for (const row of rows) {
    if ((bar === undefined || compare(row, bar) < 0) && kept.push(row) === most) {
      kept = (await run.sort(kept, compare)).slice(0, count);
      bar = kept.at(-1);
    }
    if (run.isRestDue()) await run.rest();
  }
  return run.sort(kept, compare);
}
