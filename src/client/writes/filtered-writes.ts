import { ownColumn, whereOf } from '../../plan/filters.ts';
import type { Filter, GroupsPlan } from '../../plan/plan.ts';
import type { Step as PlanStep } from '../../plan/step.ts';
import { pickCells, type Cell, type Cells } from '../../schema/cell.ts';
import type { TableModel } from '../../schema/model.ts';
import { decode } from '../../wire/codec.ts';
import { partitionOf } from '../../wire/hash.ts';
import { MUTATE, type Edit, type Mutation } from '../../wire/requests.ts';
import type { WriteOptions } from '../api.ts';
import type { Statement, WriteFilter } from '../cluster-link.ts';
import { hasCode } from '../link/call-error.ts';
import type { Link } from '../link/link.ts';
import { mutationBytes, paramsBytes } from '../link/sizes.ts';
import { BulkRun, type Step } from './bulk-run.ts';
import { scopedKey } from './options.ts';
import { occupiedPartitions, targetsOf, type Selection, type Targets } from './selection.ts';
import { needsWaves, parentsFirst } from './waves.ts';

export async function updateWhere(
  link: Link,
  table: TableModel,
  selection: Selection,
  edits: readonly Edit[],
  options: WriteOptions,
): Promise<number> {
  const run = new BulkRun(link, table, 'updateMany', options);
  const key = scopedKey(options.idempotencyKey, table, 'updateMany', []);
  const targets = await firstTargets(link, table, selection, options, run);
  await run.send(stepsOver(targets, [MUTATE.update, table.index, {}, edits, false], key));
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
  const targets = await firstTargets(link, table, selection, options, run);
  await run.send(stepsOver(targets, mutation, key), ({ partition }, error) => {
    const heldUp = needsWaves(table) && hasCode(error, 'STILL_REFERENCED');
    if (heldUp) refused.push(partition);
    return heldUp;
  });
  if (refused.length === 0 || run.failed) return run.result();

  const { statement, params } = selection.filter;
  const isListed: Filter = { kind: 'in', of: table.key.map(ownColumn), param: params.length };
  // The user's filter still applies, in case a row has changed since it was read.
  const [listed, unlisted] = [isListed, { kind: 'not', filter: isListed } as const].map((further): Statement => ({
    plan: { ...statement.plan, where: whereOf([further, statement.plan.where]) },
  }));
  const withKeys = (narrowed: Statement, rows: readonly Cells[]): WriteFilter => ({
    statement: narrowed,
    params: [...params, rows.flatMap((row) => pickCells(row, table.key))],
  });
  const { length: partitionCount } = link.map.partitions;
  const tried = new Map(refused.map((partition): [number, Cells[]] => [partition, []]));
  try {
    const rows = await readLinks(link, table, { filter: selection.filter, partitions: refused }, options);
    for (const row of rows) tried.get(partitionOf(row, table.partitionBy, partitionCount))!.push(row);
    for (const wave of parentsFirst(table, rows, partitionCount).reverse()) {
      const filter = withKeys(
        listed,
        wave.map((at) => rows[at]),
      );
      await run.send(stepsOver(targetsOf(link, table, { filter, partitions: refused }), mutation, undefined));
    }
  } catch (error) {
    run.fail(error);
  }
  // A row that a wave deleted may be back by now, and one call must not delete it twice.
  const rest: Targets = new Map(Array.from(tried, ([partition, rows]) => [partition, withKeys(unlisted, rows)]));
  const last = stepsOver(rest, mutation, key).map((step): Step => {
    const counted = run.countIn(step.partition);
    return { ...step, counted, mutation: [MUTATE.delete, table.index, { counted }] };
  });
  await run.send(last);
  return run.result();
}

/**
 * Under an idempotency key no read may narrow the partitions, not even a second step of the filter: a repeat would find
 * other rows than the first call did, and so miss its receipts and write where it left none.
 */
async function firstTargets(
  link: Link,
  table: TableModel,
  { filter, partitions }: Selection,
  options: WriteOptions,
  run: BulkRun,
): Promise<Targets> {
  const isRepeatable = options.idempotencyKey !== undefined;
  if (isRepeatable && (filter.statement as PlanStep).semiJoins.length > 0) {
    return new Map(link.map.partitions.map((_, partition) => [partition, filter]));
  }
  try {
    if (!isRepeatable) partitions ??= await occupiedPartitions(link, table, filter, link.budget(options));
    return targetsOf(link, table, { filter, partitions });
  } catch (error) {
    run.fail(error);
    return new Map();
  }
}

function stepsOver(targets: Targets, mutation: Mutation, idempotencyKey: string | undefined): Step[] {
  const ownBytes = mutationBytes(mutation);
  return Array.from(targets, ([partition, filter]) => {
    return { partition, mutation, bytes: ownBytes + paramsBytes(filter.params), idempotencyKey, filter };
  });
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
