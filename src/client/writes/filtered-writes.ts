import { ownColumn, whereOf } from '../../plan/filters.ts';
import type { GroupsPlan } from '../../plan/plan.ts';
import { pickCells, type Cell, type Cells } from '../../schema/cell.ts';
import type { TableModel } from '../../schema/model.ts';
import { decode } from '../../wire/codec.ts';
import { partitionOf } from '../../wire/hash.ts';
import { MUTATE, type Edit, type Mutation } from '../../wire/requests.ts';
import type { WriteOptions } from '../api.ts';
import type { WriteFilter } from '../cluster-link.ts';
import { hasCode } from '../link/call-error.ts';
import type { Link } from '../link/link.ts';
import { mutationBytes, paramsBytes } from '../link/sizes.ts';
import { BulkRun, type Step } from './bulk-run.ts';
import { scopedKey } from './options.ts';
import { needsWaves, parentsFirst } from './waves.ts';

/** The rows that a `where` selects, and the partitions that can have any; null for all. */
export interface Selection {
  readonly filter: WriteFilter;
  readonly partitions: readonly number[] | null;
}

export async function updateWhere(
  link: Link,
  table: TableModel,
  selection: Selection,
  edits: readonly Edit[],
  options: WriteOptions,
): Promise<number> {
  const run = new BulkRun(link, table, 'updateMany', options);
  const key = scopedKey(options.idempotencyKey, table, 'updateMany', []);
  await run.send(stepsOver(link, selection, [MUTATE.update, table.index, {}, edits, false], key));
  return run.result();
}

/**
 * Each partition deletes all of its rows or none. Where rows of a dimension hold each other up across partitions, they
 * then go in waves, children first, and the partitions that refused are tried once more.
 */
export async function deleteWhere(
  link: Link,
  table: TableModel,
  selection: Selection,
  options: WriteOptions,
): Promise<number> {
  const run = new BulkRun(link, table, 'deleteMany', options);
  const key = scopedKey(options.idempotencyKey, table, 'deleteMany', []);
  const mutation: Mutation = [MUTATE.delete, table.index, {}];
  const refused: number[] = [];
  await run.send(stepsOver(link, selection, mutation, key), ({ partition }, error) => {
    const heldUp = needsWaves(table) && hasCode(error, 'STILL_REFERENCED');
    if (heldUp) refused.push(partition);
    return heldUp;
  });
  if (refused.length === 0 || run.failed) return run.result();

  const rest = { filter: selection.filter, partitions: refused };
  try {
    const rows = await readLinks(link, table, rest, options);
    for (const wave of parentsFirst(table, rows, link.map.partitions.length).reverse()) {
      const members = wave.map((at) => rows[at]);
      await run.send(stepsOfWave(link, table, rest.filter, members, mutation));
    }
  } catch (error) {
    run.fail(error);
  }
  await run.send(stepsOver(link, rest, mutation, key));
  return run.result();
}

function stepsOver(link: Link, selection: Selection, mutation: Mutation, idempotencyKey: string | undefined): Step[] {
  const { filter, partitions } = selection;
  const bytes = mutationBytes(mutation) + paramsBytes(filter.params);
  const each = new Set(partitions ?? link.map.partitions.keys());
  return Array.from(each, (partition) => ({ partition, mutation, bytes, idempotencyKey, filter }));
}

/** The selected rows, with only their keys and references filled in. */
async function readLinks(link: Link, table: TableModel, selection: Selection, options: WriteOptions): Promise<Cells[]> {
  const { filter, partitions } = selection;
  const selfReferences = table.references.filter(({ to }) => to === table);
  const columns = [...new Set([...table.key, ...selfReferences.flatMap((reference) => reference.columns)])];
  const { where } = filter.statement.plan;
  const plan: GroupsPlan = { kind: 'groups', table: table.index, where, groupBy: columns.map(ownColumn), measures: [] };
  const answers = await link.read({ plan }, partitions, filter.params, decode, link.budget(options));
  return (answers as Cells[][]).flat().map((group) => {
    const row: Cell[] = [];
    columns.forEach((column, at) => (row[column] = group[at]));
    return row;
  });
}

/** The filter still applies, in case a row has changed since it was read. */
function stepsOfWave(
  link: Link,
  table: TableModel,
  { statement, params }: WriteFilter,
  rows: readonly Cells[],
  mutation: Mutation,
): Step[] {
  const keysByPartition = new Map<number, Cell[]>();
  for (const row of rows) {
    const partition = partitionOf(row, table.partitionBy, link.map.partitions.length);
    const keys = keysByPartition.get(partition) ?? [];
    keys.push(...pickCells(row, table.key));
    keysByPartition.set(partition, keys);
  }
  const where = whereOf([{ kind: 'in', of: table.key.map(ownColumn), param: params.length }, statement.plan.where]);
  const narrowed = { plan: { ...statement.plan, where } };
  return [...keysByPartition].flatMap(([partition, keys]) => {
    const filter = { statement: narrowed, params: [...params, keys] };
    return stepsOver(link, { filter, partitions: [partition] }, mutation, undefined);
  });
}
