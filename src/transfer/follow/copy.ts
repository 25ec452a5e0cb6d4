import { mapParallel } from '../../base/parallel.ts';
import { parentsFirst, runsOf } from '../../base/parents-first.ts';
import { sum } from '../../base/sum.ts';
import { mutate } from '../../client/transactions/mutations.ts';
import { tupleKey } from '../../plan/tuple-key.ts';
import { type Cells, pickCells } from '../../schema/cell.ts';
import type { TableModel } from '../../schema/model.ts';
import { liesOnCycle, tableGroups } from '../../schema/table-groups.ts';
import { partitionOf } from '../../wire/hash.ts';
import { MUTATE, type RowBatch } from '../../wire/requests.ts';
import { halving } from './halving.ts';
import type { WithRoom } from './room.ts';
import type { Snapshot } from './source.ts';
import type { Tenure } from './tenure.ts';

export const TRANSACTION_ROWS = 20_000;
const WRITES_AT_ONCE = 256;

type TableRow = readonly [table: TableModel, row: Cells];

/** Stores a snapshot's rows in empty tables, parents first. */
export async function copyTables(
  tenure: Tenure<unknown>,
  tables: readonly TableModel[],
  snapshot: Snapshot,
  onCopied: (rows: number) => void,
  withRoom: WithRoom,
): Promise<void> {
  for (const group of tableGroups(tables)) {
    const held: TableRow[] = [];
    for (const table of group) {
      const store = async (rows: readonly Cells[]): Promise<void> => {
        if (liesOnCycle(table))
          for (const row of await storeRooted(tenure, group, table, rows, withRoom)) held.push(row);
        else await storeRows(tenure, table, rows, withRoom);
        onCopied(rows.length);
      };
      let storing: Promise<void> | undefined;
      // The next rows are read while the nodes store the last.
      for await (const rows of snapshot.rows(table)) {
        await storing;
        storing = store(rows);
        storing.catch(() => {});
      }
      await storing;
    }
    const parentsOf = linksAmong(held, group);
    const order = parentsFirst(held.length, (at) => parentsOf(at).flatMap(({ found }) => found ?? []));
    for (const run of runsOf(order, TRANSACTION_ROWS)) {
      await storeTogether(
        tenure,
        run.map((at) => held[at]),
        withRoom,
      );
    }
  }
}

async function storeRows(
  tenure: Tenure<unknown>,
  table: TableModel,
  rows: readonly Cells[],
  withRoom: WithRoom,
): Promise<void> {
  if (table.entryTables.length > 0)
    return halving(rows, (some) => withRoom(() => insertAtOnce(tenure, [[table.index, some]])));
  const { link } = tenure;
  const shares = new Map<number, Cells[]>();
  for (const row of rows) {
    const partition = partitionOf(row, table.partitionBy, link.map.partitions.length);
    if (!shares.get(partition)?.push(row)) shares.set(partition, [row]);
  }
  await mapParallel([...shares], WRITES_AT_ONCE, ([partition, share]) =>
    halving(share, (some) =>
      withRoom(() => link.write(partition, [MUTATE.insert, [[table.index, some]], false], tenure.budget(rows.length))),
    ),
  );
}

/** Stores the rows that refer only to each other and to stored ones. Returns the rest, which must wait. */
async function storeRooted(
  tenure: Tenure<unknown>,
  group: readonly TableModel[],
  table: TableModel,
  rows: readonly Cells[],
  withRoom: WithRoom,
): Promise<TableRow[]> {
  const all = rows.map((row): TableRow => [table, row]);
  const parentsOf = linksAmong(all, group);
  const parents = all.map((_, at) => parentsOf(at));
  const outside = parents.flat().filter(({ found }) => found === undefined);
  const cache = await tenure.transact(rows.length, async ({ reads, cache: read, budget }) => {
    const keysIn = (target: TableModel): Cells[] => outside.filter(({ to }) => to === target).map(({ key }) => key);
    await Promise.all(group.map(async (target) => reads.load(target, keysIn(target), budget)));
    return read;
  });
  const waits = new Uint8Array(all.length);
  const isMissing = ({ to, key, found }: Parent): boolean =>
    found === undefined ? cache.find(to, key)!.stored === undefined : waits[found] === 1;
  for (const cycle of parentsFirst(all.length, (at) => parents[at].flatMap(({ found }) => found ?? []))) {
    if (cycle.some((at) => parents[at].some(isMissing))) for (const at of cycle) waits[at] = 1;
  }
  await storeTogether(
    tenure,
    all.filter((_, at) => waits[at] === 0),
    withRoom,
  );
  return all.filter((_, at) => waits[at] === 1);
}

interface Parent {
  readonly to: TableModel;
  readonly key: Cells;
  /** Its place among the rows, if it is one of them. */
  readonly found: number | undefined;
}

function linksAmong(rows: readonly TableRow[], group: readonly TableModel[]): (at: number) => Parent[] {
  const nameOf = (key: Cells): unknown => tupleKey(key, 0, key.length);
  const places = new Map(group.map((table) => [table, new Map<unknown, number>()]));
  rows.forEach(([table, row], at) => places.get(table)!.set(nameOf(pickCells(row, table.key)), at));
  return (at) =>
    rows[at][0].references.flatMap(({ to, columns }) => {
      const key = pickCells(rows[at][1], columns);
      return places.has(to) && !key.includes(null) ? { to, key, found: places.get(to)!.get(nameOf(key)) } : [];
    });
}

async function storeTogether(tenure: Tenure<unknown>, rows: readonly TableRow[], withRoom: WithRoom): Promise<void> {
  const batches = new Map<number, Cells[]>();
  for (const [{ index }, row] of rows) if (!batches.get(index)?.push(row)) batches.set(index, [row]);
  if (batches.size > 0) await withRoom(() => insertAtOnce(tenure, [...batches]));
}

async function insertAtOnce(tenure: Tenure<unknown>, batches: readonly RowBatch[]): Promise<void> {
  await tenure.transact(sum(batches.map(([, rows]) => rows.length)), async (attempt) => {
    const mutation = [MUTATE.insert, batches, false] as const;
    return mutate(attempt, { mutation, budget: attempt.budget, idempotencyKey: undefined, filter: undefined });
  });
}
