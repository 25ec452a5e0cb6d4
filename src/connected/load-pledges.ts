import type { Leadership } from '../partition/leadership.ts';
import type { Prepared } from '../partition/ledger.ts';
import { rowName } from '../partition/locks.ts';
import type { Cells } from '../schema/cell.ts';
import type { Store } from '../storage/store.ts';
import type { Doom } from './messages.ts';
import { addPledges, type Pledge } from './pledges.ts';

/** The pledges to one table of some of a load's parts. */
interface Tally {
  readonly parts: Set<Prepared>;
  readonly pledges: Map<string, Pledge>;
}

/** By table, and kept with one of the parts so that they go when it does. */
const tallies = new WeakMap<Prepared, Tally[]>();

/**
 * How many references to a doomed key the doom's own load adds at this node, less those that it removes. A load has a
 * large part in every partition, so they are added up once, one in each call: until that is done this gives undefined.
 */
export function referencesLoaded(
  store: Store,
  leaderships: readonly Leadership[],
  { table, transaction }: Doom,
): ((key: Cells) => number) | undefined {
  const parts = new Map<Prepared, number>();
  for (const { partition, replica } of leaderships) {
    const { load } = replica.ledger;
    if (load?.id === transaction) parts.set(load, partition);
  }
  const [first] = parts.keys();
  if (first === undefined) return () => 0;
  const byTable = tallies.get(first) ?? [];
  tallies.set(first, byTable);
  if (byTable[table] === undefined || [...byTable[table].parts].some((part) => !parts.has(part)))
    byTable[table] = { parts: new Set(), pledges: new Map() };
  const tally = byTable[table];
  for (const [part, partition] of parts) {
    if (tally.parts.has(part)) continue;
    tally.parts.add(part);
    addPledges(store, partition, part, tally.pledges, table);
    return undefined;
  }
  return (key) => {
    const pledge = tally.pledges.get(rowName(table, key));
    return pledge === undefined ? 0 : pledge.added - pledge.removed;
  };
}
