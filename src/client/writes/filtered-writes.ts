import type { Step as PlanStep } from '../../plan/step.ts';
import { isInEntries } from '../../schema/entries.ts';
import type { TableModel } from '../../schema/model.ts';
import { liesOnCycle } from '../../schema/table-groups.ts';
import { MUTATE } from '../../wire/requests.ts';
import type { WriteOptions } from '../api.ts';
import type { Budget } from '../cluster-link.ts';
import { hasCode } from '../link/call-error.ts';
import type { Link } from '../link/link.ts';
import { mutationBytes, paramsBytes } from '../link/sizes.ts';
import { countRows } from '../transactions/listing.ts';
import { mutateWhere } from '../transactions/mutations.ts';
import type { Transactor } from '../transactions/transactor.ts';
import { BulkRun, JOINT_ROWS, type Step } from './bulk-run.ts';
import type { WhereMutation } from './channel.ts';
import { type Method, scopedKey } from './options.ts';
import { occupiedPartitions, type Selection, type Targets, targetsOf } from './selection.ts';

/** Each partition's leader changes all of its rows that pass the filter, or none. `done` counts those that have. */
export async function writeWhere(
  { link }: Transactor,
  table: TableModel,
  mutation: WhereMutation,
  selection: Selection,
  options: WriteOptions,
  done?: ReadonlyMap<number, number>,
): Promise<number> {
  const run = new BulkRun(link, table, methodOf(mutation), options);
  const key = keyOfFiltered(table, mutation, options);
  const ownBytes = mutationBytes(mutation);
  try {
    const steps = Array.from(await targetsFor(link, table, selection, options), ([partition, filter]): Step => ({
      bytes: ownBytes + paramsBytes(filter.params),
      partitions: 1,
      send: async (budget) => done?.get(partition) ?? link.write<number>(partition, mutation, budget, key, filter),
    }));
    await run.send(steps);
  } catch (error) {
    run.fail(error);
  }
  return run.result();
}

/** The same in transactions: in one if it must be or is small, and otherwise in one for each run of partitions. */
export async function writeWhereJointly(
  transactor: Transactor,
  table: TableModel,
  mutation: WhereMutation,
  selection: Selection,
  options: WriteOptions,
): Promise<number> {
  const { link } = transactor;
  const run = new BulkRun(link, table, methodOf(mutation), options);
  const key = keyOfFiltered(table, mutation, options);
  // A repeat would count other rows, and so split otherwise and miss its receipts.
  const maySplit = key === undefined && !rowsInteract(table, mutation);
  const all = selection.partitions ?? [...link.map.partitions.keys()];
  try {
    const count = maySplit && all.length > 1 ? await countRows(link, table, selection, link.budget(options)) : 0;
    const pending = split(all, Math.ceil(count / JOINT_ROWS));
    for (let next = pending.pop(); next !== undefined && !run.failed; next = pending.pop()) {
      const partitions = next;
      const send = (budget: Budget): Promise<number> =>
        transactor.write(budget, key, (attempt) =>
          mutateWhere(attempt, mutation, { ...selection, partitions }, budget),
        );
      // How far a delete cascades is found out only by trying.
      await run.send([{ bytes: 0, partitions: partitions.length, send }], (error) => {
        const isDivisible = maySplit && partitions.length > 1 && hasCode(error, 'LIMIT_EXCEEDED');
        if (isDivisible) pending.push(...split(partitions, 2));
        return isDivisible;
      });
    }
  } catch (error) {
    run.fail(error);
  }
  return run.result();
}

export function keyOfFiltered(table: TableModel, mutation: WhereMutation, options: WriteOptions): string | undefined {
  return scopedKey(options.idempotencyKey, table, methodOf(mutation), []);
}

function methodOf([kind]: WhereMutation): Method {
  return kind === MUTATE.delete ? 'deleteMany' : 'updateMany';
}

/** Whether what becomes of one row can depend on another, or a row can move to a partition whose turn is yet to come. */
function rowsInteract(table: TableModel, mutation: WhereMutation): boolean {
  if (mutation[0] === MUTATE.delete) return table.kind === 'dimension' && liesOnCycle(table);
  return mutation[3].some(([column]) => isInEntries(table, column));
}

function split(partitions: readonly number[], wanted: number): (readonly number[])[] {
  const count = Math.max(1, Math.min(wanted, partitions.length));
  return Array.from({ length: count }, (_, part) => partitions.filter((__, at) => at % count === part));
}

/**
 * Under an idempotency key no read may narrow the partitions, not even a second step of the filter: a repeat would find
 * other rows than the first call did, and so miss its receipts and write where it left none.
 */
async function targetsFor(
  link: Link,
  table: TableModel,
  { filter, partitions }: Selection,
  options: WriteOptions,
): Promise<Targets> {
  const isRepeatable = options.idempotencyKey !== undefined;
  if (isRepeatable && (filter.statement as PlanStep).semiJoins.length > 0) {
    return new Map(link.map.partitions.map((_, partition) => [partition, filter]));
  }
  if (!isRepeatable) partitions ??= await occupiedPartitions(link, table, filter, link.budget(options));
  return targetsOf(link, table, { filter, partitions });
}
