import { Bindings } from '../../plan/bindings.ts';
import { ownColumn } from '../../plan/filters.ts';
import type { GroupsPlan } from '../../plan/plan.ts';
import { buildStep, type Step } from '../../plan/step.ts';
import { tupleKey } from '../../plan/tuple-key.ts';
import type { Cells } from '../../schema/cell.ts';
import { cellsFromEntry } from '../../schema/entries.ts';
import type { TableModel } from '../../schema/model.ts';
import { readGroups } from '../../wire/groups/columns.ts';
import { partitionOf } from '../../wire/hash.ts';
import type { Budget, Reads } from '../cluster-link.ts';
import { partitionsOfKeys, rawRows } from './raw-rows.ts';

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
  const locator = table.locator!;
  const entries = reads.isHistoric
    ? await search(reads, table, keys, budget)
    : (await rawRows(reads, locator, partitionsOfKeys(reads, locator, keys), keys, budget)).map((row) => row?.cells);
  return entries.map((entry, at) => entry && [partitionOfEntry(reads, locator, entry), keys[at]]);
}

/** The partition of the row that an entry stands for. */
export function partitionOfEntry({ map }: Pick<Reads, 'map'>, entries: TableModel, entry: Cells): number {
  const cells = cellsFromEntry(entries, entry, entries.origin!.table.partitionBy);
  return partitionOf(cells, [...cells.keys()], map.partitions.length);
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
  const found = await reads.read(step, null, [keys.flat()], readGroups, budget);
  const byKey = new Map(found.flat().map((entry) => [tupleKey(entry, 0, table.key.length), entry]));
  return keys.map((key) => byKey.get(tupleKey(key, 0, key.length)));
}
