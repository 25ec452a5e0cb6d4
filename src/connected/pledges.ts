import type { Leadership } from '../partition/leadership.ts';
import type { Prepared } from '../partition/ledger.ts';
import { rowName } from '../partition/locks.ts';
import { type Cells, pickCells } from '../schema/cell.ts';
import type { Store } from '../storage/store.ts';
import type { Doom } from './messages.ts';

/** How many references to one dimension row a prepared part would add and remove. */
export interface Pledge {
  added: number;
  removed: number;
}

/** By `rowName`. A part's rows are locked, and another version of the schema makes another part of it. */
const known = new WeakMap<Prepared['part'], ReadonlyMap<string, Pledge>>();

/** Says how the rows that this node leads stand to each doomed key, counting what transactions have prepared. */
export function standings(
  store: Store,
  leaderships: readonly Leadership[],
  { table, keys, transaction, excused }: Doom,
  usesOf: (key: Cells) => number,
): ('free' | 'referenced' | 'contested')[] {
  const doomed = new Map(keys.map((key) => [rowName(table, key), { uses: usesOf(key), isContested: false }]));
  for (const key of excused) {
    const row = doomed.get(rowName(table, key));
    if (row !== undefined && !key.includes(null)) row.uses--;
  }
  for (const { partition, replica } of leaderships) {
    for (const prepared of replica.ledger.prepared.values()) {
      // A load refers only to its own tables, and `usesOf` counts it for those.
      if (prepared.part[4] !== undefined) continue;
      const pledges = pledgesOf(store, partition, prepared);
      for (const name of (pledges.size < doomed.size ? pledges : doomed).keys()) {
        const [pledge, row] = [pledges.get(name), doomed.get(name)];
        if (pledge === undefined || row === undefined) continue;
        row.uses -= pledge.removed;
        if (prepared.id === transaction) row.uses += pledge.added;
        else row.isContested = true;
      }
    }
  }
  return Array.from(doomed.values(), ({ uses, isContested }) =>
    uses > 0 ? 'referenced' : isContested ? 'contested' : 'free',
  );
}

function pledgesOf(store: Store, partition: number, prepared: Prepared): ReadonlyMap<string, Pledge> {
  if (known.has(prepared.part)) return known.get(prepared.part)!;
  const pledges = new Map<string, Pledge>();
  addPledges(store, partition, prepared, pledges);
  known.set(prepared.part, pledges);
  return pledges;
}

/** With `target`, only those to that table. */
export function addPledges(
  store: Store,
  partition: number,
  prepared: Prepared,
  pledges: Map<string, Pledge>,
  target?: number,
): void {
  const count = (table: number, key: Cells, kind: keyof Pledge): void => {
    if (key.includes(null)) return;
    const name = rowName(table, key);
    if (!pledges.has(name)) pledges.set(name, { added: 0, removed: 0 });
    pledges.get(name)![kind]++;
  };
  for (const [index, puts, deletes] of prepared.part[0]) {
    const { table, segments } = store.tables[index];
    const references = table.references.filter(
      ({ to }) => to.kind === 'dimension' && to.index === (target ?? to.index),
    );
    if (references.length === 0) continue;
    const segment = segments[partition];
    const keys = [...puts.map((row) => pickCells(row, table.key)), ...deletes];
    const stored = keys.map((key) => segment?.find(key, segment.keyPositions) ?? 0).filter((slot) => slot !== 0);
    for (const { to, columns } of references) {
      for (const row of puts) count(to.index, pickCells(row, columns), 'added');
      for (const slot of stored) count(to.index, segment!.readColumns(slot, columns), 'removed');
    }
  }
}
