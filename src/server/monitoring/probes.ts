import { AnalyticsNode } from '../../node/analytics/analytics-node.ts';
import type { GridNode } from '../../node/grid-node.ts';

/** It has joined, has a lease, and is not leaving. An analytics node must also be answering reads. */
export function isReady(node: GridNode): boolean {
  if (node.serving === undefined || node.isDraining || !node.serving.hasLease()) return false;
  return !(node instanceof AnalyticsNode) || node.isReadable;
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
