import { describeRow } from '../../client/link/call-error.ts';
import { type Cells, sameCell } from '../../schema/cell.ts';
import type { ReferenceModel } from '../../schema/model.ts';
import { Segment } from '../../storage/segment.ts';
import { hashCells, partitionOf } from '../../wire/hash.ts';
import { LIST, needsOf, type Workshop } from './workshop.ts';

// A need is the target's key; then, if that key does not tell the partition, the row's partition columns; then, for
// a row of the base, its own key.

/** Whether rows that the inputs leave alone could be orphaned. */
export function mayLoseTargets(shop: Workshop, { to }: ReferenceModel): boolean {
  if (shop.job.base === undefined) return false;
  return shop.anywhere(LIST.deletes, to) || (to.locator !== undefined && shop.anywhere(LIST.puts, to));
}

/** Sends each reference that needs checking to its target's partition. The rows' stamps are their origins. */
export function askForTargets(shop: Workshop, segment: Segment): void {
  const { table } = segment;
  const slots = segment.liveSlots();
  for (const reference of table.references) {
    const { to, columns } = reference;
    const keyPositions = [...columns.keys()];
    const asked = to.locator === undefined ? columns : [...columns, ...table.partitionBy];
    const askedOfBase = mayLoseTargets(shop, reference) ? [...asked, ...table.key] : undefined;
    for (const slot of slots) {
      const origin = segment.stamps.values[slot];
      if (origin === 0 && askedOfBase === undefined) continue;
      const need = segment.readColumns(slot, origin === 0 ? askedOfBase! : asked);
      if (columns.some((_, at) => need[at] === null)) continue;
      const partition = to.kind === 'fact' ? segment.partition : partitionOf(need, keyPositions, shop.job.partitions);
      shop.add(needsOf(reference), table, partition, need, origin);
    }
  }
}

export async function checkTargets(shop: Workshop, partition: number): Promise<void> {
  for (const table of shop.model.tables) {
    const asking = table.referrers.filter((reference) => shop.has(needsOf(reference), reference.from, partition));
    if (asking.length === 0) continue;
    const targets = await shop.finalSegment(table, partition);
    let changes: Segment | undefined;
    for (const reference of asking) {
      shop.each(needsOf(reference), reference.from, partition, (need, origin) => {
        if (isMet(targets, need)) return;
        if (origin !== 0) return reportMissing(shop, reference, need, origin);
        changes ??= changedKeys(shop, targets);
        reportOrphan(shop, reference, need, changes.stamps.values[changes.find(need, changes.keyPositions)]);
      });
    }
  }
}

function isMet(targets: Segment, need: Cells): boolean {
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

function reportMissing(shop: Workshop, { from, to, name }: ReferenceModel, need: Cells, origin: number): void {
  const where = to.locator === undefined ? '' : ' with the same partition columns';
  const cause = `${from.name}.${name} refers to ${describeRow(to, need)}, which does not exist${where}`;
  shop.report({ code: 'MISSING_REFERENCE', origin, cause });
}

function reportOrphan(shop: Workshop, { from, to, name }: ReferenceModel, need: Cells, origin: number): void {
  const orphan = describeRow(from, need.slice(-from.key.length));
  const cause = `${describeRow(to, need)} cannot go, since ${orphan} refers to it as ${name}; change or delete that too`;
  shop.report({ code: 'STILL_REFERENCED', origin, cause });
}
