import { compareSlots } from '../storage/ordered-index-order.ts';
import { encodeSegment } from '../storage/segment-format.ts';
import { Segment } from '../storage/segment.ts';
import { finishHash, HASH_SEED } from '../wire/hash.ts';

/** With rows in key order and no stamps, equal rows give equal bytes, however they came together. */
export function encodeInKeyOrder(segment: Segment): Uint8Array {
  const key = segment.table.key.map((position) => segment.columns[position]);
  const slots = segment.liveSlots().sort((left, right) => {
    let order = 0;
    for (let at = 0; at < key.length && order === 0; at++) order = compareSlots(key[at], left, key[at], right);
    return order;
  });
  const ordered = new Segment(segment.table, segment.partition);
  ordered.expect(slots.length);
  for (const slot of slots) {
    const hash = finishHash(key.reduce((mixed, column) => column.mixInto(mixed, slot), HASH_SEED));
    ordered.insertCopy(hash, segment, slot);
  }
  ordered.stamps.values.fill(0);
  return encodeSegment(ordered);
}
