import type { GridError } from '../base/errors.ts';
import type { ReferenceModel, TableModel } from '../schema/model.ts';
import { describeKey } from '../schema/values.ts';
import type { Segment } from '../storage/segment.ts';
import type { Store } from '../storage/store.ts';
import { keyError } from '../wire/key-failure.ts';
import { checkRowCount } from './room.ts';
import { stagedIn, StagedTable } from './staged.ts';

/** Stages the deletes of these rows and of the facts that cascade from them, and refuses to orphan any other fact. */
export function stageCascades(store: Store, partition: number, index: number, slots: readonly number[]): StagedTable[] {
  const root = store.tables[index].table;
  if (root.kind === 'dimension' || root.referrers.length === 0)
    return [new StagedTable(store.tables[index], partition, [], slots)];

  const doomed = new Map([[root, new Set(slots)]]);
  const levels: (readonly [TableModel, readonly number[]])[] = [[root, slots]];
  for (const [table, parents] of levels) {
    const segment = store.tables[table.index].segments[partition]!;
    for (const reference of table.referrers) {
      if (reference.onDelete !== 'cascade') continue;
      const known = doomed.get(reference.from) ?? new Set<number>();
      const children: number[] = [];
      for (const parent of parents) {
        for (const child of childrenOf(store, segment, parent, reference)) {
          if (known.has(child)) continue;
          known.add(child);
          children.push(child);
        }
        checkRowCount(reference.from, known.size);
      }
      if (children.length === 0) continue;
      doomed.set(reference.from, known);
      levels.push([reference.from, children]);
    }
  }
  const tables = Array.from(
    doomed,
    ([table, all]) => new StagedTable(store.tables[table.index], partition, [], [...all]),
  );
  refuseOrphans(store, partition, tables, true);
  return tables;
}

/** A write must change every child of a fact that it deletes. With `haveCascaded`, only those that restrict it are in doubt. */
export function refuseOrphans(
  store: Store,
  partition: number,
  tables: readonly StagedTable[],
  haveCascaded: boolean = false,
): void {
  for (const parents of tables) {
    if (parents.table.kind === 'dimension' || parents.deletes.length === 0) continue;
    for (const reference of parents.table.referrers) {
      if (haveCascaded && reference.onDelete === 'cascade') continue;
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
