import type { ClusterMap, Member, PartitionEntry } from '../wire/cluster-map.ts';

// Each edit takes and returns a draft of the next map, whose epoch is already the next one.

export type Applicant = Omit<Member, 'since' | 'state'>;

export function firstMap(cluster: string, founder: Applicant, partitionCount: number, backups: number): ClusterMap {
  const entry: PartitionEntry = { leader: founder.id, term: 1, inSync: [founder.id] };
  const members: Member[] = [{ ...founder, since: 1, state: 'active' }];
  const partitions = Array.from({ length: partitionCount }, () => entry);
  return { cluster, epoch: 1, backups, schema: null, members, partitions };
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
