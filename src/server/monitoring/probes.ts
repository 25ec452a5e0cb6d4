import type { GridNode } from '../../node/grid-node.ts';

/** It has joined, has a lease and is not leaving. What becomes of other nodes does not matter. */
export function isReady({ serving, isDraining }: GridNode): boolean {
  return serving !== undefined && !isDraining && serving.hasLease();
}

/** It is ready, and in sync for every served partition that the ring gives it, so another node may be stopped. */
export function hasItsShare(node: GridNode): boolean {
  if (!isReady(node)) return false;
  const { map, placement, self } = node.serving!.view;
  return map.partitions.every(
    ({ leader, inSync }, partition) =>
      leader === null || inSync.includes(self.id) || !placement[partition].includes(self.id),
  );
}
