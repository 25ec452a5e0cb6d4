import type { Cell } from '../../schema/cell.ts';
import { HASH_SEED, mixCell } from '../../wire/hash.ts';

/**
 * Stands for some cells in an idempotency key. It has 64 bits: one key may serve a million rows, and of two with the
 * same digest, the second's write would pass for a repeat.
 */
export function keyDigest(cells: Iterable<Cell>): string {
  let [low, high] = [HASH_SEED, ~HASH_SEED];
  const mix = (word: Cell): void => {
    low = mixCell(low, word);
    high = mixCell(high + low, word);
  };
  for (const cell of cells) {
    // Text that collides in `mixCell` under one seed often does under another.
    if (typeof cell === 'string') for (let at = 0; at < cell.length; at++) mix(cell.charCodeAt(at));
    else if (cell instanceof Uint8Array) cell.forEach(mix);
    mix(cell);
  }
  return `${(low >>> 0).toString(36)}.${(high >>> 0).toString(36)}`;
}
