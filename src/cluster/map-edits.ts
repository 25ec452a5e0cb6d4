import {
  type ClusterMap,
  diskOf,
  holdsData,
  type Member,
  memberById,
  type PartitionEntry,
} from '../wire/cluster-map.ts';

// Each edit takes and returns a draft of the next map, whose epoch is already the next one.

export type Applicant = Omit<Member, 'since' | 'state'>;

export function firstMap(cluster: string, founder: Applicant, partitionCount: number, backups: number): ClusterMap {
  const entry: PartitionEntry = { leader: founder.id, term: 1, inSync: [founder.id] };
  const members: Member[] = [{ ...founder, since: 1, state: 'active' }];
  const partitions = Array.from({ length: partitionCount }, () => entry);
  return { cluster, epoch: 1, backups, schema: null, members, partitions };
}

/** A founder with a disk joins afterwards, as others do: its folder must name the cluster before it is counted on. */
export function firstDurableMap(cluster: string, partitionCount: number, backups: number): ClusterMap {
  const partitions = Array.from({ length: partitionCount }, () => ({ leader: null, term: 1, inSync: [] }));
  return { cluster, epoch: 1, backups, schema: null, members: [], partitions, isDurable: true };
}

/**
 * As `withJoined`, for a node with a disk. If nobody noticed that it was gone, the whole cluster is likely restarting,
 * so it keeps its partitions. Their terms are new, since it may have lost entries that it had sent.
 */
export function withDiskJoined(draft: ClusterMap, applicant: Applicant, run: number): ClusterMap {
  const { id, url, zone } = applicant;
  const known = diskOf(draft, id);
  const joined = withJoined(draft, applicant);
  const wasMissed = memberById(draft, id)?.state === 'dropped';
  const partitions = joined.partitions.map((entry, at) =>
    draft.partitions[at].leader === id && !wasMissed ? { ...entry, leader: id, term: draft.epoch } : entry,
  );
  const others = (joined.disks ?? []).filter((disk) => disk.id !== id);
  const disks = [...others, { id, run, place: known?.place ?? url, zone, isSeated: true }];
  // A new folder at the address of a node that has gone stands in for it.
  const replaced = others.filter(
    (disk) => !known && disk.place === url && memberById(joined, disk.id)?.state !== 'active',
  );
  return withUnseated(
    { ...joined, partitions, disks },
    replaced.map((disk) => disk.id),
  );
}

/** The ring gives these nodes' partitions to others. Disks that no longer matter are forgotten. */
export function withUnseated(draft: ClusterMap, ids: readonly string[]): ClusterMap {
  const disks = draft.disks!.map((disk) => (ids.includes(disk.id) ? { ...disk, isSeated: false } : disk));
  return {
    ...draft,
    disks: disks.filter(({ id, isSeated }) => isSeated || memberById(draft, id) || holdsData(draft, id)),
  };
}

/** An earlier incarnation of the applicant has stopped serving, so it goes without a wait. */
export function withJoined(draft: ClusterMap, applicant: Applicant): ClusterMap {
  const others = withRemoved(draft, [applicant.id]);
  const displaced = others.members.filter(({ url }) => url === applicant.url).map(({ id }) => id);
  const { members } = withState(others, displaced, 'dropped');
  return withLeaders({ ...others, members: [...members, { ...applicant, since: draft.epoch, state: 'active' }] });
}

export function withState(draft: ClusterMap, ids: readonly string[], state: Member['state']): ClusterMap {
  return {
    ...draft,
    members: draft.members.map((member) => (ids.includes(member.id) ? { ...member, state } : member)),
  };
}

/** In-sync sets keep the removed nodes: if a promoted backup turns out dead too, one of them may still come back. */
export function withRemoved(draft: ClusterMap, ids: readonly string[]): ClusterMap {
  const members = draft.members.filter(({ id }) => !ids.includes(id));
  const partitions = draft.partitions.map((entry) =>
    entry.leader !== null && ids.includes(entry.leader) ? { ...entry, leader: null, term: draft.epoch } : entry,
  );
  return withLeaders({ ...draft, members, partitions });
}

function withLeaders(draft: ClusterMap): ClusterMap {
  const usable = draft.members.filter(({ state }) => state !== 'dropped').map(({ id }) => id);
  const partitions = draft.partitions.map((entry): PartitionEntry => {
    if (entry.leader !== null) return entry;
    const leader = entry.inSync.find((id) => usable.includes(id));
    if (leader !== undefined) return { ...entry, leader, term: draft.epoch };
    // With no schema there has been no write, so there is nothing to lose.
    if (draft.schema === null && usable.length > 0)
      return { leader: usable[0], term: draft.epoch, inSync: [usable[0]] };
    return entry;
  });
  return { ...draft, partitions };
}
