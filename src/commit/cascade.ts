import type { GridError } from '../base/errors.ts';
import type { ReferenceModel } from '../schema/model.ts';
import { describeKey } from '../schema/values.ts';
import type { Segment } from '../storage/segment.ts';
import type { Store } from '../storage/store.ts';
import { keyError } from '../wire/key-failure.ts';
import { checkRowCount } from './room.ts';
import { type Staged, stagedIn, StagedTable } from './staged.ts';

interface Doomed {
  readonly staged: StagedTable;
  readonly slots: Set<number>;
}

/** Stages the deletes of these rows and of the facts that cascade from them, and refuses to orphan any other fact. */
export function stageCascades(store: Store, partition: number, table: number, slots: readonly number[]): StagedTable[] {
  const doomed = new Map<number, Doomed>();
  const doomedIn = (index: number): Doomed => {
    if (!doomed.has(index))
      doomed.set(index, { staged: new StagedTable(store.tables[index], partition, 0), slots: new Set() });
    return doomed.get(index)!;
  };
  const root = doomedIn(table);
  const pending = slots.map((slot): readonly [Doomed, number] => [root, slot]);
  const restricting: (readonly [ReferenceModel, parent: number, child: number])[] = [];

  for (let next = pending.pop(); next !== undefined; next = pending.pop()) {
    const [{ staged, slots: known }, slot] = next;
    if (known.has(slot)) continue;
    known.add(slot);
    checkRowCount(staged.table, known.size);
    staged.deletes.push(slot);
    if (staged.table.kind === 'dimension') continue;
    for (const reference of staged.table.referrers) {
      for (const child of childrenOf(store, staged.segment!, slot, reference)) {
        if (reference.onDelete === 'cascade') pending.push([doomedIn(reference.from.index), child]);
        else restricting.push([reference, slot, child]);
      }
    }
  }

  for (const [reference, parent, child] of restricting) {
    if (!doomed.get(reference.from.index)?.slots.has(child)) throw orphaned(store, partition, reference, parent, child);
  }
  return Array.from(doomed.values(), ({ staged }) => staged);
}

/** For a transaction's part, whose client has worked out the cascades: it must change every child of a fact that it deletes. */
export function refuseOrphans(store: Store, partition: number, { tables }: Staged): void {
  for (const parents of tables) {
    if (parents.table.kind === 'dimension' || parents.deletes.length === 0) continue;
    for (const reference of parents.table.referrers) {
      const children = stagedIn(tables, reference.from);
      const changed = new Set(children && [...children.slots, ...children.deletes]);
      for (const parent of parents.deletes) {
        for (const child of childrenOf(store, parents.segment!, parent, reference)) {
          if (!changed.has(child)) throw orphaned(store, partition, reference, parent, child);
        }
      }
    }
  }
}

function childrenOf(store: Store, parents: Segment, parent: number, reference: ReferenceModel): number[] {
  const segment = store.tables[reference.from.index].segments[parents.partition];
  const children: number[] = [];
  let child = parents.firstChild[reference.referrerIndex].values[parent];
  for (; child !== 0; child = segment!.siblings[reference.index]!.next.values[child]) children.push(child);
  return children;
}

function orphaned(
  store: Store,
  partition: number,
  { from, to }: ReferenceModel,
  parent: number,
  child: number,
): GridError {
  const childKey = store.tables[from.index].segments[partition]!.readColumns(child, from.key);
  const parentKey = store.tables[to.index].segments[partition]!.readColumns(parent, to.key);
  return keyError('STILL_REFERENCED', to, parentKey, `${from.name} ${describeKey(from, childKey)} still refers to it`);
}
