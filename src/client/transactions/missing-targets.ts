import { type Cells, hasCells, pickCells, sameCell } from '../../schema/cell.ts';
import type { ReferenceModel, TableModel } from '../../schema/model.ts';
import { matchedColumns } from '../../schema/partitioning.ts';
import { keyError } from '../../wire/key-failure.ts';
import type { Budget } from '../cluster-link.ts';
import { describeRow } from '../link/call-error.ts';
import type { Attempt } from './attempt.ts';
import { childrenOf } from './children.ts';
import { byTable, type Slot } from './slot.ts';

/** After this many of an attempt's writes, every reference is known to have had its target. */
const soundVersions: WeakMap<Attempt, number> = new WeakMap();

/**
 * Throws MISSING_REFERENCE if a reference has no target after the first `version` writes. It is for a query that was
 * planned on the promise of foreign keys, which a transaction has to keep only at its end.
 */
export async function refuseMissingTargets(attempt: Attempt, version: number, budget: Budget): Promise<void> {
  const sound = soundVersions.get(attempt) ?? 0;
  const since = sound <= version ? sound : 0;
  const checks = Array.from(byTable(attempt.cache.writtenBetween(since, version)), (slots) => {
    const [{ table }] = slots;
    return [
      ...table.references.map((reference) => checkTargets(attempt, reference, slots, version, budget)),
      ...table.referrers.map((reference) => checkReferrers(attempt, reference, slots, [since, version], budget)),
    ];
  });
  await Promise.all(checks.flat());
  soundVersions.set(attempt, Math.max(sound, version));
}

async function checkTargets(
  { cache, reads }: Attempt,
  reference: ReferenceModel,
  children: readonly Slot[],
  version: number,
  budget: Budget,
): Promise<void> {
  const { to, columns } = reference;
  const matched = matchedColumns(reference);
  const unknown: [child: Slot, row: Cells, key: Cells][] = [];
  for (const child of children) {
    const row = child.rowAt(version);
    const key = row && pickCells(row, columns);
    if (row === undefined || key === undefined || key.includes(null)) continue;
    // The target that it was stored with is there, unless the transaction has written it.
    const isAsStored = matched.every(([own]) => child.stored !== undefined && sameCell(child.stored[own], row[own]));
    if (!isAsStored || cache.find(to, key) !== undefined) unknown.push([child, row, key]);
  }
  await reads.load(
    to,
    unknown.map(([, , key]) => key),
    budget,
  );
  for (const [child, row, key] of unknown) {
    const target = cache.find(to, key)!.rowAt(version);
    if (target && matched.every(([own, theirs]) => sameCell(row[own], target[theirs]))) continue;
    const cause = `its ${reference.name} refers to ${describeRow(to, key)}, which is not there`;
    throw keyError('MISSING_REFERENCE', child.table, child.key, `${cause}; write it before a statement that joins`);
  }
}

async function checkReferrers(
  attempt: Attempt,
  reference: ReferenceModel,
  parents: readonly Slot[],
  [since, version]: readonly [number, number],
  budget: Budget,
): Promise<void> {
  const gone = parents.filter((parent) => hasLeft(reference.to, parent.rowAt(since), parent.rowAt(version)));
  await checkTargets(attempt, reference, await childrenOf(attempt, reference, gone, budget, version), version, budget);
}

function hasLeft({ partitionBy }: TableModel, before: Cells | undefined, after: Cells | undefined): boolean {
  return before !== undefined && !hasCells(after, partitionBy, pickCells(before, partitionBy));
}
