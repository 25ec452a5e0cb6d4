import type { Replication } from '../../connected/replication.ts';
import type { Leadership } from '../../partition/leadership.ts';
import type { Mark } from '../../partition/ledger.ts';
import { installSegments } from '../../partition/loaded-segments.ts';
import type { Receipt } from '../../partition/messages.ts';
import type { Segment } from '../../storage/segment.ts';
import type { Store } from '../../storage/store.ts';
import type { Load } from '../../wire/loads.ts';
import { apply } from '../apply.ts';
import { record, type Recorder } from '../record.ts';
import type { Staged } from '../staged.ts';

/** At the leader, before the part's other changes, which may refer to these rows. They are linked in steps. */
export function takeUpLoad(store: Store, replication: Replication, load: Load, stamp: number): Segment[] {
  const segments = installSegments(store, load, stamp);
  replication.linker.takeUpSegments(segments, !load.isRestore);
  replication.forgetWhoIsResolved();
  return segments;
}

/** As `record`, for a load's part. Its entry names the segments, which backups have from the prepare. */
export function recordLoad(
  node: Recorder,
  leadership: Leadership,
  stamp: number,
  staged: Staged,
  segments: readonly Segment[],
  receipt: Receipt | null,
  mark: Mark,
): void {
  const { store, replication } = node;
  const { partition, term, replica } = leadership;
  store.keeper.isLoading = true;
  if (segments.length === 0) {
    record(node, leadership, stamp, staged, receipt, mark);
  } else {
    const changes = apply(store, replication.linker, partition, staged, stamp);
    for (const segment of segments) {
      // Only a change feed needs their rows.
      const slots = replica.kept.wantedAt === 0 ? [] : segment.liveSlots();
      changes.push([segment.table.index, slots.map((slot) => segment.read(slot)), []]);
    }
    leadership.append([partition, term, stamp, changes, receipt, mark, true]);
    node.watcher?.restart();
  }
  store.keeper.isLoading = false;
}
