import { compareRows } from '../../storage/compare-rows.ts';
import { encodeSegment } from '../../storage/segment-format.ts';
import { Segment } from '../../storage/segment.ts';

/** With rows in key order and no stamps, equal rows give equal bytes, however they came together. */
export function encodeInKeyOrder(segment: Segment): Uint8Array {
  const key = segment.table.key.map((position) => segment.columns[position]);
  const slots = segment.liveSlots().sort((left, right) => compareRows(key, left, right));
  const ordered = new Segment(segment.table, segment.partition);
  ordered.expect(slots.length);
  for (const slot of slots) ordered.insertCopy(segment.hashAt(slot), segment, slot);
  ordered.stamps.values.fill(0);
  return encodeSegment(ordered);
}
