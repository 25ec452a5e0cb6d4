import type { GridError } from '../base/errors.ts';
import type { Waiter } from '../connected/held.ts';
import type { Holder } from '../connected/holder.ts';
import { rowName } from '../partition/locks.ts';
import { type Cells, pickCells, sameCell } from '../schema/cell.ts';
import type { ReferenceModel } from '../schema/model.ts';
import { describeKey } from '../schema/values.ts';
import type { Store } from '../storage/store.ts';
import { hashCells } from '../wire/hash.ts';
import { rowError } from '../wire/key-failure.ts';
import { type Staged, stagedIn, type StagedTable } from './staged.ts';

/**
 * Finds the target of every staged row's references. Returns false if the write has to wait for some. The targets
 * hold only until the present task ends, so a write that waited for anything resolves them again. Dimension
 * rows that are `provided` need not exist yet. With no `waiter` the write has been checked before, and none need.
 */
export function resolveReferences(
  store: Store,
  holder: Holder,
  partition: number,
  { tables }: Staged,
  waiter: Waiter | undefined,
  provided?: ReadonlySet<string>,
): boolean {
  let resolved = true;
  for (const staged of tables) {
    const { rows } = staged;
    const { references } = staged.table;
    // It is filled out of order, one reference at a time.
    // oxlint-disable-next-line unicorn/no-new-array
    const targets = (staged.targets = new Array<number>(rows.length * references.length));
    for (const reference of references) {
      const { to, columns } = reference;
      const parents = stagedIn(tables, to);
      // A part that was prepared before a migration need not suit it. The migration then finds the row, and fails.
      const mayBeOrphan = waiter === undefined && reference.standing === 'pending';
      let target: number | undefined;
      for (let at = 0; at < rows.length; at++) {
        const row = rows[at];
        // Children mostly follow each other, and then share a target. Under a locator more than its key is compared.
        if (at === 0 || to.locator !== undefined || !sameIn(columns, row, rows[at - 1])) {
          if (reference.nullable && columns.some((column) => row[column] === null)) target = 0;
          else if (mayBeOrphan && isOrphan(store, partition, reference, row, parents)) target = 0;
          else if (parents?.isDeleting(row, columns)) throw missing(reference, row);
          else if (to.kind === 'fact') target = parentFact(store, partition, reference, row, parents);
          else target = heldEntry(holder, reference, row, parents, waiter, provided);
        }
        if (target === undefined) resolved = false;
        targets[at * references.length + reference.index] = target ?? 0;
      }
    }
  }
  return resolved;
}

function sameIn(columns: readonly number[], row: Cells, other: Cells): boolean {
  for (let at = 0; at < columns.length; at++) if (row[columns[at]] !== other[columns[at]]) return false;
  return true;
}

function isOrphan(
  store: Store,
  partition: number,
  reference: ReferenceModel,
  row: Cells,
  staged: StagedTable | undefined,
): boolean {
  if (staged?.isDeleting(row, reference.columns)) return true;
  try {
    return reference.to.kind === 'fact' && parentFact(store, partition, reference, row, staged) === 0;
  } catch {
    return true;
  }
}

function parentFact(
  store: Store,
  partition: number,
  reference: ReferenceModel,
  row: Cells,
  staged: StagedTable | undefined,
): number {
  const { columns, to } = reference;
  const hash = hashCells(row, columns);
  const position = staged === undefined ? -1 : staged.find(hash, row, columns);
  const segment = store.tables[to.index].segments[partition];
  const slot = position >= 0 ? staged!.slots[position] || ~position : (segment?.findHashed(hash, row, columns) ?? 0);
  if (slot === 0) throw missing(reference, row);
  if (to.locator === undefined) return slot;
  // Its key does not tell a parent's partition, so one with other partition columns could be here by chance.
  const parent = position >= 0 ? staged!.rows[position] : segment!.read(slot);
  if (to.partitionBy.every((column, at) => sameCell(parent[column], row[reference.from.partitionBy[at]]))) return slot;
  throw missing(reference, row);
}

function heldEntry(
  holder: Holder,
  reference: ReferenceModel,
  row: Cells,
  staged: StagedTable | undefined,
  waiter: Waiter | undefined,
  provided: ReadonlySet<string> | undefined,
): number | undefined {
  const { columns } = reference;
  const held = holder.heldFor(reference);
  const slot = holder.entryFor(held, row, columns, true);
  if (held.mayBeReferredTo(slot) || waiter === undefined) return slot;
  if (provided?.has(rowName(reference.to.index, pickCells(row, columns)))) return slot;
  if (staged !== undefined && staged.find(hashCells(row, columns), row, columns) >= 0) return slot;
  if (held.isMissingSince(slot, waiter.began)) throw missing(reference, row);
  holder.waitFor(held, slot, waiter);
  return undefined;
}

function missing({ from, to, name, columns }: ReferenceModel, row: Cells): GridError {
  const target = `${to.name} ${describeKey(to, pickCells(row, columns))}`;
  return rowError('MISSING_REFERENCE', from, row, `its reference ${name} points at ${target}, which does not exist`);
}
