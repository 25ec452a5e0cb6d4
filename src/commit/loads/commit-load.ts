import type { Replication } from '../../connected/replication.ts';
import type { Leadership } from '../../partition/leadership.ts';
import { installSegments } from '../../partition/loaded-segments.ts';
import type { Segment } from '../../storage/segment.ts';
import type { Store } from '../../storage/store.ts';
import type { Load } from '../../wire/loads.ts';
import type { TableChange } from '../../wire/transactions.ts';

/** At the leader, before the part's other changes, which may refer to these rows. They are linked in steps. */
export function takeUpLoad(store: Store, replication: Replication, load: Load, stamp: number): Segment[] {
  const segments = installSegments(store, load, stamp);
  replication.linker.takeUpSegments(segments, !load.isRestore);
  replication.forgetWhoIsResolved();
  return segments;
}

/** The log entry names the segments, which backups have from the prepare. Only a change feed needs their rows. */
export function loadedChanges({ replica }: Leadership, segments: readonly Segment[]): TableChange[] {
  return segments.map((segment) => {
    const slots = replica.kept.wantedAt === 0 ? [] : segment.liveSlots();
    return [segment.table.index, slots.map((slot) => segment.read(slot)), []];
  });
}
