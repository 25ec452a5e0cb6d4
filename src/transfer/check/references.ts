import { describeRow } from '../../client/link/call-error.ts';
import { type Cells, sameCell } from '../../schema/cell.ts';
import type { ReferenceModel, TableModel } from '../../schema/model.ts';
import { isLive } from '../../schema/standing.ts';
import type { Rows } from '../../storage/rows.ts';
import { Segment } from '../../storage/segment.ts';
import { hashCells, partitionOf } from '../../wire/hash.ts';
import { blankRow } from '../table-file.ts';
import type { Problem } from './job.ts';
import { LIST, needsOf, unmetOf } from './lists.ts';
import type { Workshop } from './workshop.ts';

// A need is the target's key; then, if that key does not tell the partition, the row's partition columns; then,
// where a row of the base could be orphaned, its own key.

/** Whether rows that the inputs leave alone could be orphaned. */
export function mayLoseTargets(shop: Workshop, { to }: ReferenceModel): boolean {
  if (shop.job.base === undefined) return false;
  return shop.anywhere(LIST.deletes, to) || (to.locator !== undefined && shop.anywhere(LIST.puts, to));
}

/**
 * Sends each reference that needs checking to its target's partition, unless that is among these `parents` of the same
 * partition. The rows' stamps are their origins.
 */
export function askForTargets(shop: Workshop, segment: Segment, parents: ReadonlyMap<TableModel, Segment>): void {
  for (const reference of segment.table.references.filter(isLive))
    ask(shop, segment, reference, parents.get(reference.to));
}

function ask(shop: Workshop, segment: Segment, reference: ReferenceModel, parents: Segment | undefined): void {
  const { table, end, live, stamps } = segment;
  const { to, columns, nullable } = reference;
  const asksForBase = mayLoseTargets(shop, reference);
  const positions = [
    ...columns,
    ...(to.locator === undefined ? [] : table.partitionBy),
    ...(asksForBase ? table.key : []),
  ];
  const asked = positions.map((position) => segment.columns[position]);
  const keyPositions = [...columns.keys()];
  const need = blankRow(asked.length);
  for (let slot = 1; slot < end; slot++) {
    const origin = stamps.values[slot];
    if (live.values[slot] === 0 || (origin === 0 && !asksForBase)) continue;
    for (let at = 0; at < asked.length; at++) need[at] = asked[at].get(slot);
    if (nullable && hasNull(need, columns.length)) continue;
    if (parents !== undefined && isMet(parents, need)) continue;
    const partition = to.kind === 'fact' ? segment.partition : partitionOf(need, keyPositions, shop.partitions);
    shop.add(needsOf(reference), table, partition, need, origin);
  }
}

function hasNull(need: Cells, keyLength: number): boolean {
  const first = need.indexOf(null);
  return first >= 0 && first < keyLength;
}

export async function checkTargets(shop: Workshop, partition: number): Promise<void> {
  for (const table of shop.model.tables) {
    const asking = table.referrers.filter((reference) => shop.has(needsOf(reference), reference.from, partition));
    if (asking.length === 0) continue;
    const targets = await shop.finalSegment(table, partition);
    const mayBeInCluster = shop.job.live.includes(table.name);
    const orphans: [ReferenceModel, need: Cells][] = [];
    for (const reference of asking) {
      shop.each(needsOf(reference), reference.from, partition, (need, origin) => {
        if (isMet(targets, need)) return;
        if (mayBeInCluster) return shop.add(unmetOf(reference), reference.from, partition, need, origin);
        if (origin !== 0) return shop.report(missingTarget(reference, need, origin, shop.job.rejects));
        orphans.push([reference, [...need]]);
      });
    }
    if (orphans.length === 0) continue;
    const changes = changedKeys(shop, targets);
    for (const [reference, need] of orphans)
      reportOrphan(shop, reference, need, changes.stamps.values[changes.find(need, changes.keyPositions)]);
  }
}

export function isMet(targets: Rows, need: Cells): boolean {
  const { table, keyPositions, columns } = targets;
  const slot = targets.find(need, keyPositions);
  if (slot === 0 || table.locator === undefined) return slot !== 0;
  return table.partitionBy.every((column, at) => sameCell(columns[column].get(slot), need[keyPositions.length + at]));
}

/** The keys that the inputs change here, with their origins as stamps. */
function changedKeys(shop: Workshop, { table, partition, keyPositions }: Segment): Segment {
  const keys = new Segment(table, partition);
  for (const kind of [LIST.deletes, LIST.retired, LIST.puts]) {
    const positions = kind === LIST.puts ? table.key : keyPositions;
    shop.each(kind, table, partition, (cells, origin) => {
      const hash = hashCells(cells, positions);
      if (keys.findHashed(hash, cells, positions) !== 0) return;
      const slot = keys.insertKey(hash, cells, positions);
      keys.stamps.values[slot] = origin;
    });
  }
  return keys;
}

export function missingTarget(
  { from, to, name }: ReferenceModel,
  need: Cells,
  origin: number,
  rejects: boolean,
): Problem {
  const where = to.locator === undefined ? '' : ' with the same partition columns';
  const cause = `${from.name}.${name} refers to ${describeRow(to, need)}, which does not exist${where}`;
  return { code: 'MISSING_REFERENCE', origin, cause: rejects ? `${cause}, or was rejected` : cause };
}

function reportOrphan(shop: Workshop, { from, to, name }: ReferenceModel, need: Cells, origin: number): void {
  const orphan = describeRow(from, need.slice(-from.key.length));
  const cause = `${describeRow(to, need)} cannot go, since ${orphan} refers to it as ${name}; change or delete that too`;
  shop.report({ code: 'STILL_REFERENCED', origin, cause });
}
