import type { Cell, Cells } from '../../schema/cell.ts';
import type { ColumnModel, TableModel } from '../../schema/model.ts';
import { DROPPED, droppedError } from '../../schema/standing.ts';
import { encode } from '../../wire/codec.ts';
import { needsTransaction } from '../../wire/needs-transaction.ts';
import { MUTATE, type Mutation, type RowBatch, type WriteResult } from '../../wire/requests.ts';
import { refusal } from '../../wire/row-rules.ts';
import { isTransactionStep, type TransactionStep } from '../../wire/transactions.ts';
import type { WriteFilter } from '../cluster-link.ts';
import type { Call } from '../link/call.ts';
import type { Attempt } from '../transactions/attempt.ts';
import { mutate, mutateWhere } from '../transactions/mutations.ts';
import type { Transactor } from '../transactions/transactor.ts';
import type { Write } from './channel.ts';
import { partitionKey } from './earlier-steps.ts';
import type { Generated } from './generated.ts';

/** Throws if the client's own schema has something of this table that has been dropped. */
export function refuseDropped(table: TableModel): void {
  if (table.standing === 'dropped') throw droppedError('table', table);
  const column = droppedColumn(table);
  if (column !== undefined) throw droppedError('column', { name: `${table.name}.${column.name}` });
}

/**
 * A write that is under way must not answer with a null for a column that has been dropped. Only its node knows whether
 * an earlier attempt has applied, so it is made to name the column, for which the node refuses it unless one has.
 */
export function nameDropped(tables: readonly TableModel[], write: Mutation | TransactionStep): typeof write {
  if (write[0] !== MUTATE.update && write[0] !== MUTATE.upsert) return write;
  const column = droppedColumn(tables[write[1]]) ?? droppedReturned(tables, write);
  if (column === undefined) return write;
  const edits = [[column.index, 'set', null]] as const;
  return write[0] === MUTATE.update
    ? [write[0], write[1], write[2], edits, write[4]]
    : [write[0], write[1], write[2], edits];
}

/** Treats the columns that were added since a mutation was made as any that its client does not know. */
export function fitMutation(tables: readonly TableModel[], mutation: Mutation, generated: Generated): Mutation {
  const fitBatch = ([index, rows]: RowBatch): RowBatch => {
    const table = tables[index];
    refuseDropped(table);
    return [index, rows.map((row) => completed(table, row, generated))];
  };
  switch (mutation[0]) {
    case MUTATE.insert:
      return [MUTATE.insert, mutation[1].map(fitBatch), mutation[2]];
    case MUTATE.put: {
      const [, batch, keep, returning] = mutation;
      const added = [...tables[batch[0]].columns.keys()].slice(batch[1].at(0)?.length);
      return [MUTATE.put, fitBatch(batch), [...new Set([...keep, ...added])], returning];
    }
    case MUTATE.upsert:
      return [MUTATE.upsert, mutation[1], fitBatch([mutation[1], [mutation[2]]])[1][0], mutation[3]];
    default: {
      refuseDropped(tables[mutation[1]]);
      const returned = droppedReturned(tables, mutation);
      if (returned !== undefined) throw droppedError('column', returned);
      return mutation;
    }
  }
}

/** Sends a plain write again, as a transaction if it now needs one. It resolves to what the call would have. */
export async function redoWrite(transactor: Transactor, call: Call): Promise<unknown> {
  const { link } = transactor;
  const { budget, idempotencyKey, statement, params, read } = call;
  const body = call.body as Mutation | TransactionStep;
  // A transaction is of the node's version, so what does not fit is a value for a dropped column.
  if (isTransactionStep(body)) throw droppedError('column', { name: DROPPED });
  const mutation = link.schema!.fit(body);
  const filter: WriteFilter | undefined = statement && { statement, params };
  const partition = call.to as number;
  if (!needsTransaction(link.tables, mutation))
    return link.write(partition, mutation, budget, idempotencyKey, filter, read);
  const write = { mutation, budget, idempotencyKey, filter };
  const isFiltered = (mutation[0] === MUTATE.update || mutation[0] === MUTATE.delete) && mutation[2].key === undefined;
  const key = isFiltered ? idempotencyKey && partitionKey(idempotencyKey, partition) : idempotencyKey;
  const bytes = encode(await transactor.write(budget, key, (attempt) => redoIn(attempt, partition, write)));
  return read(bytes, 0, bytes.length);
}

async function redoIn(attempt: Attempt, partition: number, write: Write): Promise<WriteResult> {
  const { mutation, filter, budget } = write;
  if (mutation[0] !== MUTATE.update && mutation[0] !== MUTATE.delete) return mutate(attempt, write);
  const { key, stamp } = mutation[2];
  if (key === undefined) return mutateWhere(attempt, mutation, { filter: filter!, partitions: [partition] }, budget);
  if (stamp !== undefined) {
    const table = attempt.link.tables[mutation[1]];
    await attempt.reads.load(table, [key], budget);
    if (attempt.cache.find(table, key)!.stamp !== stamp) throw refusal('changed', table, key);
  }
  return mutate(attempt, write);
}

function droppedColumn({ columnByName }: TableModel): ColumnModel | undefined {
  for (const column of columnByName.values()) if (column.standing === 'dropped') return column;
  return undefined;
}

/** A client that follows the cluster's schema forgets a dropped column, but an update under way may still read it. */
function droppedReturned(tables: readonly TableModel[], mutation: Mutation): ColumnModel | undefined {
  if (mutation[0] !== MUTATE.update || typeof mutation[4] === 'boolean') return undefined;
  return mutation[4].map((at) => tables[mutation[1]].columns[at]).find(({ standing }) => standing === 'dropped');
}

function completed({ columns }: TableModel, row: Cells, generated: Generated): Cells {
  return columns.map((column): Cell => {
    const { index, standing, fallback } = column;
    if (index < row.length) return standing === 'dropped' ? null : row[index];
    if (fallback === undefined) return null;
    return fallback.kind === 'cell' ? fallback.cell : generated[fallback.kind](column);
  });
}
