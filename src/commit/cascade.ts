import type { ReferenceModel } from '../schema/model.ts';
import { describeKey } from '../schema/values.ts';
import type { Store } from '../storage/store.ts';
import { keyError } from './failures.ts';
import { checkRowCount } from './room.ts';
import { StagedTable } from './staged.ts';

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
      const children = store.tables[reference.from.index].segments[partition];
      let child = staged.segment!.firstChild[reference.referrerIndex].values[slot];
      for (; child !== 0; child = children!.siblings[reference.index]!.next.values[child]) {
        if (reference.onDelete === 'cascade') pending.push([doomedIn(reference.from.index), child]);
        else restricting.push([reference, slot, child]);
      }
    }
  }

  for (const [{ from, to }, parent, child] of restricting) {
    if (doomed.get(from.index)?.slots.has(child)) continue;
    const childKey = store.tables[from.index].segments[partition]!.readColumns(child, from.key);
    const parentKey = store.tables[to.index].segments[partition]!.readColumns(parent, to.key);
    throw keyError('STILL_REFERENCED', to, parentKey, `${from.name} ${describeKey(from, childKey)} still refers to it`);
  }
  return Array.from(doomed.values(), ({ staged }) => staged);
}
