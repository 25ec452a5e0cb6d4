import type { FailureDetector } from '../cluster/failure-detector.ts';
import { withRemoved, withState, withUnseated } from '../cluster/map-edits.ts';
import type { MapView } from '../cluster/map-view.ts';
import type { Mover } from '../partition/mover.ts';
import type { SchemaJSON } from '../schema/json.ts';
import { layoutVersion } from '../schema/layout.ts';
import { type ClusterMap, diskOf, holdsData } from '../wire/cluster-map.ts';

/** What a member wants that no observation of the cluster tells. */
export interface Wishes {
  readonly isDraining: boolean;
  /** It drains, but expects to be back soon with its disk. */
  readonly isRestarting: boolean;
  /** The cluster's first schema, or the next version of the one that it has. */
  readonly schema: SchemaJSON | undefined;
}

/** The next map as this member would have it, or undefined if it would change nothing. */
export function nextMap(
  view: MapView,
  detector: FailureDetector,
  mover: Mover,
  wishes: Wishes,
): ClusterMap | undefined {
  const { map, self } = view;
  const unchanged: ClusterMap = { ...map, epoch: map.epoch + 1 };
  let draft = unchanged;

  const edits = mover.edits(draft.epoch);
  if (edits.size > 0) draft = { ...draft, partitions: draft.partitions.map((entry, at) => edits.get(at) ?? entry) };
  const suspects = detector.suspects();
  if (suspects.length > 0) draft = withState(draft, suspects, 'dropped');
  const expired = detector.expired();
  if (expired.length > 0) draft = withRemoved(draft, expired);
  const overdue = detector.overdue();
  if (overdue.length > 0) draft = withUnseated(draft, overdue);
  const { schema } = wishes;
  if (schema !== undefined && (map.schema === null || layoutVersion(schema) === layoutVersion(map.schema) + 1))
    draft = { ...draft, schema };

  if (wishes.isDraining) {
    if (!wishes.isRestarting && diskOf(draft, self.id)?.isSeated) draft = withUnseated(draft, [self.id]);
    // A member that has no partition serves nothing, so nobody need wait for its lease.
    if (!holdsData(draft, self.id)) draft = withRemoved(draft, [self.id]);
    else if (view.members.get(self.id)?.state === 'active') draft = withState(draft, [self.id], 'draining');
  }
  return draft === unchanged ? undefined : draft;
}
