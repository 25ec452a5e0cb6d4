import type { CompiledPlan, Reach } from '../../engine/contract.ts';
import type { PlanTables } from '../../engine/plan-tables.ts';
import type { Cells } from '../../schema/cell.ts';
import type { Rows } from '../../storage/rows.ts';
import type { Segment } from '../../storage/segment.ts';
import type { Store } from '../../storage/store.ts';

/** With more partitions than this, some has changed nearly as lately as the whole table. */
const FEW_PARTITIONS = 8;

/** The stamp of the last write to anything that a plan can read, in these partitions or in all. */
export function lastChangeIn(
  { tables }: Store,
  { stored, copied }: PlanTables,
  partitions?: readonly number[],
): number {
  let last = 0;
  for (const table of copied) last = Math.max(last, tables[table].copies.lastStamp);
  for (const table of stored) {
    const { segments, lastStamp } = tables[table];
    if (partitions === undefined || partitions.length > FEW_PARTITIONS) last = Math.max(last, lastStamp);
    else for (const partition of partitions) last = Math.max(last, segments[partition]?.lastStamp ?? 0);
  }
  return last;
}

/** The same for one key, whose row has been admitted if it is there. */
export function lastChangeAround(store: Store, { table, reach }: CompiledPlan, partition: number, key: Cells): number {
  const segment = store.tables[table.index].segments[partition];
  if (segment === undefined) return 0;
  const slot = segment.find(key, segment.keyPositions);
  return Math.max(segment.installedAt, slot === 0 ? segment.lastRemoval : walk(store, segment, slot, reach, partition));
}

function walk(store: Store, rows: Rows, slot: number, { parents, children }: Reach, partition: number): number {
  let last = rows.stamps.values[slot];
  for (const { reference, next } of parents) {
    const { table, copies, segments } = store.tables[reference.to.index];
    const target = rows.links[reference.index].values[slot];
    const targets = table.kind === 'dimension' ? copies : segments[partition]!;
    if (target !== 0) last = Math.max(last, walk(store, targets, target, next, partition));
  }
  for (const { reference, next } of children) {
    const segment = store.tables[reference.from.index].segments[partition];
    if (segment === undefined) continue;
    // Nothing records which parent a child has left.
    last = Math.max(last, segment.lastStamp);
    let child = (rows as Segment).firstChild[reference.referrerIndex].values[slot];
    for (; child !== 0; child = segment.siblings[reference.index]!.next.values[child]) {
      last = Math.max(last, walk(store, segment, child, next, partition));
    }
  }
  return last;
}
