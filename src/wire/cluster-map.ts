import type { SchemaJSON } from '../schema/json.ts';
import type { AnalyticsEntry } from './analytics.ts';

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
  /** The cluster was made by a node with a disk, and takes none without. */
  readonly isDurable?: true;
  /** The nodes with disks that are members, are expected back, or are in sync for some partition. */
  readonly disks?: readonly DiskEntry[];
  readonly analytics?: readonly AnalyticsEntry[];
}

/** What outlasts the membership of a node with a disk. */
export interface DiskEntry {
  readonly id: string;
  /** The process that last joined with this data. */
  readonly run: number;
  /** Its name on the ring: the address at which it first joined. */
  readonly place: string;
  readonly zone: string | null;
  /** The ring keeps its partitions for it, even while it is no member. */
  readonly isSeated: boolean;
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

export function diskOf(map: ClusterMap, id: string): DiskEntry | undefined {
  return map.disks?.find((disk) => disk.id === id);
}

/** The ids of the nodes that are no members, but are expected back. */
export function awayFrom(map: ClusterMap): string[] {
  return (map.disks ?? []).filter(({ id, isSeated }) => isSeated && !memberById(map, id)).map(({ id }) => id);
}

export function holdsData({ partitions }: ClusterMap, id: string): boolean {
  return partitions.some(({ inSync }) => inSync.includes(id));
}

export function backupsOf({ leader, inSync }: PartitionEntry): string[] {
  return inSync.filter((id) => id !== leader);
}
