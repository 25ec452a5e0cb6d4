import { GRANTED } from '../connected/held.ts';
import type { Leadership } from '../partition/leadership.ts';
import type { Prepared } from '../partition/ledger.ts';
import type { Holder } from '../connected/holder.ts';

/** Of the transactions prepared in these partitions, the one that may commit at the lowest stamp. */
export function earliestPrepared(leaderships: readonly Leadership[]): Prepared | undefined {
  let earliest: Prepared | undefined;
  for (let at = 0; at < leaderships.length; at++) {
    const { prepared } = leaderships[at].replica.ledger;
    if (prepared.size === 0) continue;
    for (const each of prepared.values()) if (earliest === undefined || each.stamp < earliest.stamp) earliest = each;
  }
  return earliest;
}

/** No copy here will be replaced by a version with a stamp up to this, if the node's clock has reached it. */
export function copiesGoodThrough({ copyDoubts, copies }: Holder): number {
  let through = Infinity;
  if (copyDoubts === 0) return through;
  for (const { doubts, state } of copies) {
    // Doubts are in the order in which they arose.
    for (const { slot, stamp } of doubts.values()) {
      if ((state.values[slot] & GRANTED) === 0) continue;
      through = Math.min(through, stamp);
      break;
    }
  }
  return through;
}
