import type { Applicant } from '../../cluster/map-edits.ts';
import { type AnalyticsEntry, analyticsEntryOf } from '../../wire/analytics.ts';
import type { ClusterMap } from '../../wire/cluster-map.ts';

export interface Standing {
  readonly isLeaving: boolean;
  /** It has all that the map means it to. */
  readonly isWhole: boolean;
  readonly isCurrent: boolean;
}

/** The next map as an analytics node would have it, or undefined if its entry is as it should be. */
export function nextListing(map: ClusterMap, self: Applicant, standing: Standing): ClusterMap | undefined {
  const epoch = map.epoch + 1;
  const listed = analyticsEntryOf(map, self.id);
  // Whoever had this address before is gone.
  const others = (map.analytics ?? []).filter(({ id, url }) => id !== self.id && url !== self.url);
  const entry: AnalyticsEntry | undefined = standing.isLeaving
    ? listed && leaving(listed, others, epoch)
    : listed === undefined
      ? { ...self, since: epoch, state: 'loading' }
      : staying(listed, others, standing, map.epoch);
  return entry === listed ? undefined : { ...map, epoch, analytics: entry === undefined ? others : [...others, entry] };
}

function leaving(listed: AnalyticsEntry, others: readonly AnalyticsEntry[], epoch: number): AnalyticsEntry | undefined {
  const { state, leavingSince = epoch } = listed;
  const heirs = others.filter((other) => other.state === 'ready' && other.leavingSince === undefined);
  if (state !== 'ready' || heirs.every(({ inheritedAt = 0 }) => inheritedAt >= leavingSince)) return undefined;
  return listed.leavingSince === undefined ? { ...listed, leavingSince } : listed;
}

function staying(
  listed: AnalyticsEntry,
  others: readonly AnalyticsEntry[],
  { isWhole, isCurrent }: Standing,
  epoch: number,
): AnalyticsEntry {
  const { state, inheritedAt = 0 } = listed;
  const hasNews = state === 'loading' ? isCurrent : others.some(({ leavingSince = 0 }) => leavingSince > inheritedAt);
  return isWhole && hasNews ? { ...listed, state: 'ready', inheritedAt: epoch } : listed;
}
