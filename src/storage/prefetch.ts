import type { Rows } from './rows.ts';

// A search for a key waits for memory several times as long as it works. Reading the places of many keys first, in a
// loop so short that the processor overlaps the waits, makes the searches that follow cheap.

/** More would push the first out of the cache again. */
const MOST_PREFETCHED = 1024;

const owners = Array.from<Rows | undefined>({ length: MOST_PREFETCHED });
/** The last entry keeps the compiler from leaving the reads out. */
const hashes = new Int32Array(MOST_PREFETCHED + 1);
let count = 0;

/** Notes a key for `prefetchKeys`, which must follow in the same task. Returns false, and does not, if it has enough. */
export function expectKey(rows: Rows, hash: number): boolean {
  if (count === MOST_PREFETCHED) return false;
  owners[count] = rows;
  hashes[count++] = hash;
  return true;
}

export function prefetchKeys(): void {
  let touched = 0;
  for (let at = 0; at < count; at++) {
    touched |= owners[at]!.touchKey(hashes[at]);
    owners[at] = undefined;
  }
  hashes[MOST_PREFETCHED] = touched;
  count = 0;
}
