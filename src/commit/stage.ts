import type { CompiledPlan, Gate } from '../engine/contract.ts';
import type { Params } from '../plan/plan.ts';
import { type Cells, pickCells } from '../schema/cell.ts';
import type { Store } from '../storage/store.ts';
import { hashCells } from '../wire/hash.ts';
import { type Edit, MUTATE, type Mutation, type RowBatch, type Target } from '../wire/requests.ts';
import { stageCascades } from './cascade.ts';
import { applyEdits } from '../wire/edits.ts';
import { putRow, refusal } from '../wire/row-rules.ts';
import { checkBytes, checkRowCount, leastBytes } from './room.ts';
import { type Staged, stagedIn, StagedTable } from './staged.ts';

export interface Condition {
  readonly plan: CompiledPlan;
  readonly params: Params;
  readonly gate: Gate;
}

/** Works out the rows that a mutation stores and deletes. Undefined if its condition has to wait for a copy. */
export function stage(
  store: Store,
  partition: number,
  mutation: Mutation,
  condition: Condition | undefined,
): Staged | undefined {
  switch (mutation[0]) {
    case MUTATE.insert:
      return stageInsert(store, partition, mutation[1], mutation[2]);
    case MUTATE.put:
      return stagePut(store, partition, mutation[1], mutation[2], mutation[3]);
    case MUTATE.upsert:
      return stageUpsert(new StagedTable(store.tables[mutation[1]], partition, 1), mutation[2], mutation[3]);
    case MUTATE.update: {
      const [, table, target, edits, returning] = mutation;
      const slots = targetSlots(store, table, partition, target, condition);
      if (slots === undefined) return undefined;
      const staged = new StagedTable(store.tables[table], partition, slots.length);
      if (slots.length === 0 && target.key !== undefined) throw refusal('absent', staged.table, target.key);
      checkRowCount(staged.table, slots.length);
      let bytes = 0;
      for (const slot of slots) checkBytes(staged.table, (bytes += leastBytes(stageEdited(staged, slot, edits))));
      return { tables: [staged], count: slots.length, returned: returning ? [[table, staged.rows]] : undefined };
    }
    case MUTATE.delete: {
      const slots = targetSlots(store, mutation[1], partition, mutation[2], condition);
      if (slots === undefined) return undefined;

      return { tables: stageCascades(store, partition, mutation[1], slots), count: slots.length, returned: undefined };
    }
  }
}

function stageInsert(store: Store, partition: number, batches: readonly RowBatch[], returning: boolean): Staged {
  const tables: StagedTable[] = [];
  for (const batch of batches) {
    const index = batch[0];
    const rows = batch[1];
    let staged = stagedIn(tables, store.tables[index].table);
    if (staged === undefined) {
      let mostRows = 0;
      for (const each of batches) if (each[0] === index) mostRows += each[1].length;
      tables.push((staged = new StagedTable(store.tables[index], partition, mostRows)));
    }
    const { table } = staged;
    for (const row of rows) {
      const hash = hashCells(row, table.key);
      if (staged.findStored(hash, row, table.key) !== 0) throw refusal('exists', table, pickCells(row, table.key));
      if (staged.find(hash, row, table.key) >= 0) throw refusal('givenTwice', table, pickCells(row, table.key));
      staged.add(row, hash, 0);
    }
  }
  return { tables, count: batches[0][1].length, returned: returning ? batches : undefined };
}

function stagePut(
  store: Store,
  partition: number,
  [index, rows]: RowBatch,
  keep: readonly number[],
  returning: boolean,
): Staged {
  const staged = new StagedTable(store.tables[index], partition, rows.length);
  const { table, segment } = staged;
  const stored = rows.map((given) => {
    const hash = hashCells(given, table.key);
    const slot = staged.findStored(hash, given, table.key);
    const row = keep.length === 0 ? given : putRow(table, given, slot === 0 ? undefined : segment!.read(slot), keep);
    const earlier = staged.find(hash, row, table.key);
    if (earlier >= 0) staged.rows[earlier] = row;
    else staged.add(row, hash, slot);
    return row;
  });
  return { tables: [staged], count: rows.length, returned: returning ? [[index, stored]] : undefined };
}

function stageUpsert(staged: StagedTable, row: Cells, edits: readonly Edit[]): Staged {
  const { key, index } = staged.table;
  const hash = hashCells(row, key);
  const slot = staged.findStored(hash, row, key);
  if (slot === 0) staged.add(row, hash, 0);
  else stageEdited(staged, slot, edits);
  return { tables: [staged], count: 1, returned: [[index, staged.rows]] };
}

function stageEdited(staged: StagedTable, slot: number, edits: readonly Edit[]): Cells {
  const row = applyEdits(staged.table, staged.segment!.read(slot), edits);
  staged.add(row, hashCells(row, staged.table.key), slot);
  return row;
}

function targetSlots(
  store: Store,
  index: number,
  partition: number,
  { key, stamp }: Target,
  condition: Condition | undefined,
): number[] | undefined {
  const { table, segments } = store.tables[index];
  const segment = segments[partition];
  if (segment === undefined) return [];
  if (key === undefined) {
    const { gate, plan, params } = condition!;
    return gate.admitsSegment(segment) ? plan.passingSlots(segment, params) : undefined;
  }
  const slot = segment.find(key, segment.keyPositions);
  if (slot === 0) return [];
  if (stamp !== undefined && segment.stamps.values[slot] !== stamp) {
    throw refusal('changed', table, key);
  }
  if (condition === undefined) return [slot];
  if (!condition.gate.admitsRow(segment, slot)) return undefined;
  if (condition.plan.passes(segment, slot, condition.params)) return [slot];
  throw refusal('unmet', table, key);
}
