import type { Random } from '../../base/host.ts';

export interface Backoff {
  readonly firstMs: number;
  readonly longestMs: number;
}

/** Doubles with each failure, and is jittered so that those who failed together do not return together. */
export function backoffMs({ firstMs, longestMs }: Backoff, failures: number, random: Random): number {
  return Math.min(firstMs * 2 ** (failures - 1), longestMs) * (0.5 + random.fraction() / 2);
}
