import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

const MIB = 1024 * 1024;
const YOUNG_BYTES = 8 * MIB;
const OLD_BYTES = 20 * MIB;
/** Keeps the cost of full collections in proportion where much is alive, as with a large row group. */
const OLD_GROWTH = 1.25;
const LOOK_EVERY_MS = 5;

/**
 * For a process that does nothing but work on files. V8 lets more garbage lie the longer that such work goes on, and
 * hardly counts dead buffers, so a long import would take half as much memory again as a short one with no more alive.
 */
export function keepGarbageLow(): void {
  setFlagsFromString('--semi-space-growth-factor=1');
  // So that what a collection frees is no longer counted once it returns.
  setFlagsFromString('--no-concurrent-array-buffer-sweeping');
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc') as (options?: { type: 'minor' }) => void;
  const allowed = heldBytes() + OLD_BYTES;
  let [kept, alive] = [0, 0];
  setInterval(() => {
    if (heldBytes() < kept + YOUNG_BYTES) return;
    collect({ type: 'minor' });
    kept = heldBytes();
    if (kept < Math.max(allowed, OLD_GROWTH * alive)) return;
    // It then compacts, and gives back the pages that it empties. Left on, the flag would slow all other work.
    setFlagsFromString('--optimize-for-size');
    collect();
    setFlagsFromString('--no-optimize-for-size');
    kept = alive = heldBytes();
  }, LOOK_EVERY_MS).unref();
}

function heldBytes(): number {
  const { used_heap_size: heap, external_memory: buffers } = getHeapStatistics();
  return heap + buffers;
}
