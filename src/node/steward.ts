import type { FailureDetector } from '../cluster/failure-detector.ts';
import { withRemoved, withState, withUnseated } from '../cluster/map-edits.ts';
import type { MapKeeper } from '../cluster/map-keeper.ts';
import type { MapView } from '../cluster/map-view.ts';
import type { Mover } from '../partition/mover.ts';
import type { SchemaJSON } from '../schema/json.ts';
import { layoutVersion } from '../schema/layout.ts';
import { type ClusterMap, diskOf, holdsData } from '../wire/cluster-map.ts';
import type { Feeder } from './analytics/feeder.ts';
import type { Migrator } from './migrations/migrator.ts';

/** The process, which may want to leave. */
export interface Proposer {
  readonly keeper: MapKeeper;
  readonly isDraining: boolean;
  /** It drains, but expects to be back soon with its disk. */
  readonly isRestarting: boolean;
}

/** The parts of a node that may want the map changed. */
interface Petitioners {
  readonly detector: FailureDetector;
  readonly mover: Mover;
  readonly feeder: Feeder;
  readonly migrator: Migrator;
}

/** Gathers every change that one member wants into the next map, and proposes that. */
export class Steward {
  private readonly process: Proposer;
  private readonly view: MapView;
  private readonly parts: Petitioners;
  private readonly schemaWaiters: { readonly schema: SchemaJSON; readonly done: () => void }[] = [];
  private doubters: { readonly since: number; readonly done: () => void }[] = [];
  /** The epoch of the last map that this node proposed; it announces that map once it sees it. */
  private proposedEpoch: number;

  constructor(process: Proposer, view: MapView, parts: Petitioners) {
    this.process = process;
    this.view = view;
    this.parts = parts;
    this.proposedEpoch = view.map.epoch;
  }

  /** Calls `done` once the map has a schema, this one or another. */
  wishFirstSchema(schema: SchemaJSON, done: () => void): void {
    if (this.view.map.schema === null) this.schemaWaiters.push({ schema, done });
    else done();
  }

  /** Calls `done` once the map has a schema, or the coordinator has said after `now` that it has none. */
  settleSchema(now: number, done: () => void): void {
    if (this.view.map.schema !== null) return done();
    this.doubters.push({ since: now, done });
    this.process.keeper.refresh();
  }

  /** Call once the coordinator's latest answer has been adopted. */
  heard(): void {
    const { confirmedAt } = this.process.keeper;
    const answered = this.doubters.filter(({ since }) => since <= confirmedAt);
    this.doubters = this.doubters.slice(answered.length);
    for (const { done } of answered) done();
  }

  mapChanged(): void {
    const { schema, epoch } = this.view.map;
    if (schema !== null) for (const { done } of this.schemaWaiters.splice(0)) done();
    if (epoch === this.proposedEpoch) this.parts.detector.announce();
  }

  propose(): void {
    const { keeper } = this.process;
    if (!keeper.canPropose || keeper.map !== this.view.map) return;
    const next = this.parts.feeder.withoutSilent() ?? this.nextMap();
    if (next === undefined) return;
    this.proposedEpoch = next.epoch;
    keeper.propose(next);
  }

  /** Undefined if this member would change nothing. */
  private nextMap(): ClusterMap | undefined {
    const { map } = this.view;
    const { detector, mover, migrator } = this.parts;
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
    const schema = this.schemaWaiters[0]?.schema ?? migrator.wish;
    if (schema !== undefined && (map.schema === null || layoutVersion(schema) === layoutVersion(map.schema) + 1))
      draft = { ...draft, schema };
    if (this.process.isDraining) draft = this.leaving(draft);
    return draft === unchanged ? undefined : draft;
  }

  private leaving(map: ClusterMap): ClusterMap {
    const { self, members } = this.view;
    const draft = !this.process.isRestarting && diskOf(map, self.id)?.isSeated ? withUnseated(map, [self.id]) : map;
    // A member that has no partition serves nothing, so nobody need wait for its lease.
    if (!holdsData(draft, self.id)) return withRemoved(draft, [self.id]);
    return members.get(self.id)?.state === 'active' ? withState(draft, [self.id], 'draining') : draft;
  }
}
