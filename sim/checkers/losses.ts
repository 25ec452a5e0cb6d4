import type { ClusterMap } from '../../src/wire/cluster-map.ts';
import type { SimCluster, SimNode } from '../world/cluster.ts';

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
