import type { ClusterMap } from '../../src/wire/cluster-map.ts';
import type { SimCluster, SimNode } from '../world/cluster.ts';
import { Violation } from '../world/violation.ts';

/**
 * The partitions that a crash of `victim` may rightly leave with no copy: by the map as it is, or as a swap that is
 * on its way would make it.
 */
export function endangeredBy(cluster: SimCluster, victim: SimNode): number[] {
  const { proposals, stored } = cluster.world.coordinator;
  const pending = [...proposals].filter(({ expected }) => expected === stored.version);
  const maps = [cluster.map, ...pending.map(({ text }) => JSON.parse(text) as ClusterMap)];
  const survives = (id: string): boolean => id !== victim.node.id && cluster.nodeById(id) !== undefined;
  return [...cluster.map.partitions.keys()].filter((partition) =>
    maps.some(({ partitions }) => !partitions[partition].inSync.some(survives)),
  );
}

/** The partitions whose every in-sync node has ended. */
export function orphaned(cluster: SimCluster): number[] {
  const { partitions } = cluster.map;
  return [...partitions.keys()].filter((partition) => !partitions[partition].inSync.some((id) => cluster.nodeById(id)));
}

/** A partition may be lost only if some crash took what could have been its last copy. */
export function checkLosses(cluster: SimCluster, endangered: ReadonlySet<number>): void {
  const unexcused = orphaned(cluster).find((partition) => !endangered.has(partition));
  if (unexcused === undefined) return;
  const problem = `partition ${unexcused} has no copy, though each crash left it one`;
  throw new Violation('no-lost-write', `${problem}\n  The map is at ${cluster.describeMap()}`);
}
