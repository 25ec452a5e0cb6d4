import type { ClusterMap } from '../src/wire/cluster-map.ts';
import { readReplyFrame, type ReplyReader } from '../src/wire/reply-frame.ts';
import { OUTCOME } from '../src/wire/requests.ts';
import { type Call, isRead } from './workload/calls.ts';
import type { Row } from './workload/tables.ts';
import type { SimCluster } from './world/cluster.ts';
import { sendsReplies } from './world/describe-frame.ts';
import type { World } from './world/world.ts';

/** Counts the rare things that the cluster is seen to do, so that a batch of seeds can show what it has tested. */
export function watchSituations(cluster: SimCluster): void {
  const { world } = cluster;
  world.coordinator.watchers.add(({ timedOut }) => timedOut && world.reach('a swap lands after it timed out'));
  cluster.mapWatchers.add((map, previous) => previous && compareMaps(cluster, map, previous));
  const reader: ReplyReader = {
    header(): void {},
    reply(_id, outcome): void {
      if (outcome === OUTCOME.refused) world.reach('a node refuses a request');
      if (outcome === OUTCOME.interrupted) world.reach('a leader loses a partition with a write open');
    },
  };
  world.network.watchers.add((from, frame) => sendsReplies(from) && readReplyFrame(frame, reader));
}

export function countOutcomes(world: World, calls: readonly Call[]): void {
  const seenTags = new Set<unknown>();
  for (const { action, outcome } of calls) {
    if (outcome.code !== 'OK') world.reach(`a ${isRead(action) ? 'read' : 'write'} fails with ${outcome.code}`);
    else if (isRead(action)) for (const row of [outcome.value].flat()) seenTags.add((row as Row | undefined)?.tag);
    else if (action.kind === 'delete' && outcome.value === true) {
      if (action.table.kind === 'dimension') world.reach('a dimension row is deleted');
      if (action.table.referrers.some(({ cascades }) => cascades)) world.reach('a delete cascades');
    }
  }
  for (const { action, outcome } of calls) {
    if (outcome.code === 'OUTCOME_UNKNOWN' && 'patch' in action && seenTags.has(action.patch.set.tag)) {
      world.reach('a write of unknown outcome has applied');
    }
  }
}

function compareMaps(cluster: SimCluster, map: ClusterMap, previous: ClusterMap): void {
  const { world } = cluster;
  const seen = new Set<string>();
  const stateBefore = (id: string | null): string | undefined =>
    previous.members.find((member) => member.id === id)?.state;
  for (const { id, state } of map.members) {
    if (state === 'dropped' && stateBefore(id) !== 'dropped' && cluster.nodeById(id))
      seen.add('a live node is dropped');
    if (stateBefore(id) === undefined && cluster.nodeById(id)?.phase === 'serving') seen.add('a dropped node rejoins');
  }
  for (const { id, state } of previous.members) {
    if (state === 'draining' && map.members.every((member) => member.id !== id)) seen.add('a node drains');
  }
  map.partitions.forEach(({ leader, inSync }, partition) => {
    const before = previous.partitions[partition];
    if (inSync.some((id) => !before.inSync.includes(id))) seen.add('a backup is added');
    if (leader === before.leader) return;
    if (leader === null) seen.add('a partition has no leader');
    else if (before.leader === null) seen.add('a partition without a leader gets one back');
    else seen.add(stateBefore(before.leader) === 'dropped' ? 'a backup is promoted' : 'a partition is handed over');
  });
  for (const situation of seen) world.reach(situation);
}
