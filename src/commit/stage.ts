import type { CompiledPlan, Gate } from '../engine/contract.ts';
import type { Params } from '../plan/plan.ts';
import { type Cells, pickCells } from '../schema/cell.ts';
import type { Store, TableStore } from '../storage/store.ts';
import { type Edit, MUTATE, type Mutation, type RowBatch, type Target } from '../wire/requests.ts';
import { stageCascades } from './cascade.ts';
import { applyEdits } from '../wire/edits.ts';
import { putRow, refusal } from '../wire/row-rules.ts';
import { checkBytes, checkRowCount, leastBytes } from './room.ts';
import { type Staged, StagedTable } from './staged.ts';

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
      return stageUpsert(store.tables[mutation[1]], partition, mutation[2], mutation[3]);
    case MUTATE.update: {
      const [, table, target, edits, returning] = mutation;
      const slots = targetSlots(store, table, partition, target, condition);
      if (slots === undefined) return undefined;
      if (slots.length === 0 && target.key !== undefined)
        throw refusal('absent', store.tables[table].table, target.key);
      const staged = stageEdits(store.tables[table], partition, slots, edits);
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
  const tables = oneForEachTable(batches).map((batch) => new StagedTable(store.tables[batch[0]], partition, batch[1]));
  for (const staged of tables) {
    const { table, rows, slots } = staged;
    for (let at = 0; at < rows.length; at++) {
      if (slots[at] !== 0 || staged.firstLike(at) !== at)
        throw refusal(slots[at] === 0 ? 'givenTwice' : 'exists', table, pickCells(rows[at], table.key));
    }
  }
  return { tables, count: batches[0][1].length, returned: returning ? batches : undefined };
}

/** Rows may be nested under several references. */
function oneForEachTable(batches: readonly RowBatch[]): readonly RowBatch[] {
  if (batches.length === 1 || (batches.length === 2 && batches[0][0] !== batches[1][0])) return batches;
  const byTable = new Map<number, Cells[]>();
  for (const [table, rows] of batches) {
    const merged = byTable.get(table) ?? [];
    for (const row of rows) merged.push(row);
    byTable.set(table, merged);
  }
  return [...byTable];
}

function stagePut(
  store: Store,
  partition: number,
  [index, rows]: RowBatch,
  keep: readonly number[],
  returning: boolean,
): Staged {
  const given = new StagedTable(store.tables[index], partition, rows);
  const { table, segment, slots } = given;
  const stored =
    keep.length === 0
      ? rows
      : rows.map((row, at) => putRow(table, row, slots[at] === 0 ? undefined : segment!.read(slots[at]), keep));
  let staged = given;
  if (stored !== rows || rows.some((_, at) => given.firstLike(at) !== at)) {
    const latest = new Map(stored.map((row, at) => [given.firstLike(at), row]));
    staged = new StagedTable(given.store, partition, [...latest.values()]);
  }
  return { tables: [staged], count: rows.length, returned: returning ? [[index, stored]] : undefined };
}

function stageUpsert(store: TableStore, partition: number, row: Cells, edits: readonly Edit[]): Staged {
  const given = new StagedTable(store, partition, [row]);
  const staged = given.slots[0] === 0 ? given : stageEdits(store, partition, given.slots, edits);
  return { tables: [staged], count: 1, returned: [[store.table.index, staged.rows]] };
}

function stageEdits(store: TableStore, partition: number, slots: number[], edits: readonly Edit[]): StagedTable {
  const { table, segments } = store;
  checkRowCount(table, slots.length);
  let bytes = 0;
  const rows = slots.map((slot) => {
    const row = applyEdits(table, segments[partition]!.read(slot), edits);
    checkBytes(table, (bytes += leastBytes(row)));
    return row;
  });
  return new StagedTable(store, partition, rows, [], slots);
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
