import { type Cells, pickCells } from '../../schema/cell.ts';
import type { TableModel } from '../../schema/model.ts';
import { applyEdits } from '../../wire/edits.ts';
import { type Edit, MUTATE, type Mutation, type RowBatch, type WriteResult } from '../../wire/requests.ts';
import { putRow, refusal } from '../../wire/row-rules.ts';
import type { Budget } from '../cluster-link.ts';
import type { Keyed, WhereMutation, Write } from '../writes/channel.ts';
import type { Selection } from '../writes/selection.ts';
import type { Attempt } from './attempt.ts';
import { deleteWithCascades } from './children.ts';
import type { Slot } from './slot.ts';

// What a node does with a mutation, done to an attempt's cache. A call that fails may leave writes to roll back.

/** Reads the rows that a mutation names by key. Undefined if they are all at hand. */
export function loadFor(attempt: Attempt, mutation: Mutation, budget: Budget): Promise<unknown> | undefined {
  const { reads, link } = attempt;
  const keysOf = ([table, rows]: RowBatch): Cells[] => rows.map((row) => pickCells(row, link.tables[table].key));
  switch (mutation[0]) {
    case MUTATE.insert:
      return Promise.all(
        mutation[1].flatMap((batch) => attempt.loadNew(link.tables[batch[0]], keysOf(batch), budget) ?? []),
      );
    case MUTATE.put:
      return reads.load(link.tables[mutation[1][0]], keysOf(mutation[1]), budget);
    case MUTATE.upsert:
      return reads.load(link.tables[mutation[1]], keysOf([mutation[1], [mutation[2]]]), budget);
    default:
      return reads.load(link.tables[mutation[1]], [mutation[2].key!], budget);
  }
}

/** For a mutation that names its rows. If it needs nothing from the nodes it is done, or throws, at once. */
export function mutate(attempt: Attempt, given: Write): WriteResult | Promise<WriteResult> {
  const write = attempt.version === 0 ? given : { ...given, mutation: attempt.link.schema!.fit(given.mutation) };
  const loading = loadFor(attempt, write.mutation, write.budget);
  return loading === undefined ? mutateLoaded(attempt, write) : loading.then(() => mutateLoaded(attempt, write));
}

function mutateLoaded(attempt: Attempt, { mutation, filter, budget }: Write): WriteResult | Promise<WriteResult> {
  const { cache, link } = attempt;
  if (mutation[0] === MUTATE.insert) return insert(attempt, mutation[1], mutation[2]);
  if (mutation[0] === MUTATE.put) return put(attempt, mutation[1], mutation[2], mutation[3]);
  const table = link.tables[mutation[1]];
  if (mutation[0] === MUTATE.upsert) {
    const slot = slotOf(attempt, table, mutation[2]);
    if (slot.row !== undefined) return edit(attempt, slot, mutation[3]);
    cache.write(slot, mutation[2]);
    return storedRow(slot);
  }
  const slot = cache.find(table, mutation[2].key!)!;
  if (slot.row === undefined) return mutation[0] === MUTATE.delete ? 0 : refuseAbsent(slot);
  const change = (): WriteResult | Promise<WriteResult> =>
    mutation[0] === MUTATE.update
      ? edit(attempt, slot, mutation[3])
      : deleteWithCascades(attempt, [slot], budget).then(() => 1);
  if (filter === undefined) return change();
  return attempt.passes(slot, filter, budget).then((passes) => (passes ? change() : refuseUnmet(slot)));
}

/** Updates a row with the edits that `revision` makes of it. */
export async function revise(
  attempt: Attempt,
  table: TableModel,
  { key, filter, budget }: Keyed,
  revision: (row: Cells) => readonly Edit[],
): Promise<WriteResult> {
  await attempt.reads.load(table, [key], budget);
  const slot = attempt.cache.find(table, key)!;
  const edits = revision(slot.row ?? refuseAbsent(slot));
  if (filter !== undefined && !(await attempt.passes(slot, filter, budget))) refuseUnmet(slot);
  return edit(attempt, slot, edits);
}

/** Resolves to the number of rows that were selected. */
export async function mutateWhere(
  attempt: Attempt,
  mutation: WhereMutation,
  selection: Selection,
  budget: Budget,
): Promise<number> {
  const slots = await attempt.select(selection, attempt.cache.version, budget);
  if (mutation[0] === MUTATE.delete) await deleteWithCascades(attempt, slots, budget);
  else for (const slot of slots) edit(attempt, slot, mutation[3]);
  return slots.length;
}

function insert(attempt: Attempt, batches: readonly RowBatch[], returning: boolean): WriteResult {
  const { cache, link } = attempt;
  const before = cache.version;
  for (const [index, rows] of batches) {
    for (const row of rows) {
      const slot = slotOf(attempt, link.tables[index], row);
      if (slot.row !== undefined)
        throw refusal(slot.rowAt(before) === undefined ? 'givenTwice' : 'exists', slot.table, slot.key);
      cache.write(slot, row);
    }
  }
  const count = batches[0][1].length;
  return returning ? [count, batches] : count;
}

function put(attempt: Attempt, [index, rows]: RowBatch, keep: readonly number[], returning: boolean): WriteResult {
  const table = attempt.link.tables[index];
  const stored = rows.map((given) => {
    const slot = slotOf(attempt, table, given);
    const row = putRow(table, given, slot.row, keep);
    attempt.cache.write(slot, row);
    return row;
  });
  return returning ? [rows.length, [[index, stored]]] : rows.length;
}

function edit({ cache }: Attempt, slot: Slot, edits: readonly Edit[]): WriteResult {
  cache.write(slot, applyEdits(slot.table, slot.row!.slice(), edits));
  return storedRow(slot);
}

function storedRow({ table, row }: Slot): WriteResult {
  return [1, [[table.index, [row!]]]];
}

function slotOf({ cache }: Attempt, table: TableModel, row: Cells): Slot {
  return cache.find(table, pickCells(row, table.key))!;
}

function refuseAbsent({ table, key }: Slot): never {
  throw refusal('absent', table, key);
}

function refuseUnmet({ table, key }: Slot): never {
  throw refusal('unmet', table, key);
}
