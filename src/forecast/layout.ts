import { placementOf } from '../cluster/placement.ts';
import type { Member } from '../wire/cluster-map.ts';

export interface ClusterShape {
  /** Addresses decide the ring, so a forecast is exact only for the real ones. */
  readonly nodes: readonly { readonly url: string; readonly zone: string | null }[];
  readonly backups: number;
  readonly partitions: number;
}

export interface Layout {
  readonly nodes: number;
  /** For each partition, the positions of the nodes that have it, the leader first. */
  readonly seats: readonly (readonly number[])[];
}

/** Where a settled cluster keeps each partition. */
export function planLayout({ nodes, backups, partitions }: ClusterShape): Layout {
  const members = nodes.map(({ url, zone }, position): Member => ({
    id: String(position),
    since: 1,
    url,
    zone,
    pid: 0,
    state: 'active',
  }));
  const placement = placementOf({
    cluster: '',
    epoch: 1,
    backups,
    schema: null,
    members,
    partitions: Array.from({ length: partitions }, () => ({ leader: null, term: 1, inSync: [] })),
  });
  return { nodes: nodes.length, seats: placement.map((ids) => ids.map(Number)) };
}
