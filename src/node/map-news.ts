import { membersOf } from '../cluster/map-view.ts';
import type { ClusterMap } from '../wire/cluster-map.ts';

export type News = readonly [level: 'info' | 'warn', message: string];

/** What an operator would want to know of a change of map. */
export function newsOf(before: ClusterMap | undefined, after: ClusterMap): News[] {
  const news: News[] = [];
  for (const { id, since, url, state } of before === undefined ? [] : after.members) {
    const earlier = membersOf(before!).get(id);
    if (earlier?.since === since && earlier.state === state) continue;
    if (state === 'dropped') news.push(['warn', `node ${id} at ${url} stopped answering and was dropped`]);
    else news.push(['info', `node ${id} at ${url} ${state === 'active' ? 'joined' : 'is draining'}`]);
  }
  const lost = lostCount(after);
  if (lost > 0 && after.schema !== null && (before === undefined || lost !== lostCount(before))) {
    const remedy =
      'until a node that has their data returns; if none can, restore a backup into a new cluster, on a new coordinator folder or name';
    news.push(['warn', `${lost} of ${after.partitions.length} partitions are unavailable ${remedy}`]);
  }
  return news;
}

function lostCount({ partitions }: ClusterMap): number {
  return partitions.filter(({ leader }) => leader === null).length;
}
