import type { SchemaJSON } from '../schema/json.ts';

/** The cluster's one shared document. It changes only by compare-and-swap on the coordinator. */
export interface ClusterMap {
  /** Tells this cluster from an earlier one at the same addresses. */
  readonly cluster: string;
  /** The coordinator's version of this document. */
  readonly epoch: number;
  /** Backups wanted for each partition. */
  readonly backups: number;
  readonly schema: SchemaJSON | null;
  readonly members: readonly Member[];
  readonly partitions: readonly PartitionEntry[];
}

/** One incarnation of a node. A node that is dropped while alive comes back with its `id` and a new `since`. */
export interface Member {
  /** Names the node's data, so a restarted in-memory node has a new one. */
  readonly id: string;
  /** The epoch at which it joined. */
  readonly since: number;
  readonly url: string;
  readonly zone: string | null;
  readonly pid: number;
  /** A dropped member stays listed until its lease has certainly run out. */
  readonly state: 'active' | 'draining' | 'dropped';
}

export interface PartitionEntry {
  /** Null while no member has the partition's data. */
  readonly leader: string | null;
  /** The epoch at which this leadership began. */
  readonly term: number;
  /** The nodes that have every acknowledged write, the leader among them. Never empty. */
  readonly inSync: readonly string[];
}

export function memberById(map: ClusterMap, id: string | null): Member | undefined {
  return map.members.find((member) => member.id === id);
}

export function backupsOf({ leader, inSync }: PartitionEntry): string[] {
  return inSync.filter((id) => id !== leader);
}
