import type { GridNode } from '../../node/grid-node.ts';
import { analyticsEntryOf } from '../../wire/analytics.ts';

/** It has joined, has a lease, and is neither leaving nor an analytics node that is loading. What becomes of other nodes does not matter. */
export function isReady({ serving, isDraining }: GridNode): boolean {
  if (serving === undefined || isDraining || !serving.hasLease()) return false;
  return analyticsEntryOf(serving.view.forClients, serving.view.self.id)?.state !== 'loading';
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
