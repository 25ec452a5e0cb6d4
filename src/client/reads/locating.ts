import { Bindings } from '../../plan/bindings.ts';
import { ownColumn } from '../../plan/filters.ts';
import type { GroupsPlan } from '../../plan/plan.ts';
import { buildStep, type Step } from '../../plan/step.ts';
import { tupleKey } from '../../plan/tuple-key.ts';
import type { Cells } from '../../schema/cell.ts';
import type { TableModel } from '../../schema/model.ts';
import { decode } from '../../wire/codec.ts';
import type { AnswerReader, Budget, Reads } from '../cluster-link.ts';
import { findPartitions, partitionOfEntry } from './entries.ts';

/** Where a row is, if it is anywhere. */
export type Address = readonly [partition: number, key: Cells] | undefined;

const searches = new WeakMap<TableModel, Step<GroupsPlan>>();

/** For a table that is partitioned by columns outside its key. */
export async function locateRows(
  reads: Reads,
  table: TableModel,
  keys: readonly Cells[],
  budget: Budget,
): Promise<Address[]> {
  if (!reads.isHistoric)
    return (await findPartitions(reads, table, keys, budget)).map((partition, at) => [partition, keys[at]]);
  const entries = await search(reads, table, keys, budget);
  return entries.map((entry, at) => entry && [partitionOfEntry(reads, table.locator!, entry), keys[at]]);
}

/** A locator keeps no history, so what its entries were is asked of every partition. */
async function search(
  reads: Reads,
  table: TableModel,
  keys: readonly Cells[],
  budget: Budget,
): Promise<(Cells | undefined)[]> {
  let step = searches.get(table);
  if (step === undefined) {
    const where = { kind: 'in', of: table.key.map(ownColumn), param: 0 } as const;
    const groupBy = table.locator!.origin!.columns.map(ownColumn);
    const plan: GroupsPlan = { kind: 'groups', table: table.index, where, groupBy, measures: [] };
    searches.set(table, (step = buildStep(table, plan, new Bindings())));
  }
  const found = await reads.read(step, null, [keys.flat()], decode as AnswerReader<Cells[]>, budget);
  const byKey = new Map(found.flat().map((entry) => [tupleKey(entry, 0, table.key.length), entry]));
  return keys.map((key) => byKey.get(tupleKey(key, 0, key.length)));
}
