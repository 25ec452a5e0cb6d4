import type { MapView } from '../cluster/map-view.ts';
import type { Stamps } from '../cluster/stamps.ts';
import type { WorkQueue } from '../cluster/work-queue.ts';
import type { Writes } from '../commit/writes.ts';
import type { Replication } from '../connected/replication.ts';
import type { Leaderships } from '../partition/leaderships.ts';
import type { Store } from '../storage/store.ts';

/** What live queries and the change feed need of an incarnation. */
export interface Surroundings {
  readonly view: MapView;
  readonly work: WorkQueue;
  readonly stamps: Stamps;
  readonly store: Store;
  readonly leaderships: Leaderships;
  readonly replication: Replication;
  readonly writes: Writes;
  hasLease(): boolean;
}

/** Long work stops after this many rows, to let other work run. */
export const ROWS_PER_STEP = 1024;

/** A row's place names it among a node's rows of its table. Copies count as partition 0. */
export function placeOf(partition: number, slot: number, partitionCount: number): number {
  return slot * partitionCount + partition;
}

export function slotAt(place: number, partitionCount: number): number {
  return Math.floor(place / partitionCount);
}
