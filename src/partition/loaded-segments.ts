import { decodeSegment } from '../storage/segment-format.ts';
import type { Segment } from '../storage/segment.ts';
import type { Store } from '../storage/store.ts';
import type { Load } from '../wire/loads.ts';
import type { TableChange } from '../wire/transactions.ts';
import type { Ledger } from './ledger.ts';
import type { Entry } from './messages.ts';

/** By their bytes. The leader that staged a load has decoded its segments already. */
export const decodedSegments: WeakMap<Uint8Array, Segment> = new WeakMap();

/** Stores a committed load's whole segments, at a leader or a backup. */
export function installSegments(store: Store, { segments, isRestore }: Load, stamp: number): Segment[] {
  return segments.map(([table, bytes]) => {
    const segment = decodedSegments.get(bytes) ?? decodeSegment(store.schema, bytes);
    decodedSegments.delete(bytes);
    // A dataset's rows have no stamps, also when it is opened by restoring it.
    if (!isRestore || segment.lastStamp === 0) {
      segment.stamps.values.fill(stamp, 1, segment.end);
      segment.lastStamp = stamp;
    }
    return store.tables[table].install(segment, stamp);
  });
}

/** At a backup, for the entry that commits a load. Returns the changes that are left to apply. */
export function followLoad(store: Store, { prepared }: Ledger, [, , stamp, changes, , mark]: Entry): TableChange[] {
  const segments = installSegments(store, prepared.get(mark![1] as string)!.part[4]!, stamp);
  return changes.filter(([index]) => !segments.some(({ table }) => table.index === index));
}
