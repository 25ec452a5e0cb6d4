import { GridError, type ErrorCode } from '../../base/errors.ts';
import { pickCells, type Cells } from '../../schema/cell.ts';
import type { TableModel } from '../../schema/model.ts';
import { describeKey } from '../../schema/values.ts';
import type { JobStep, ProcedureCall } from '../../wire/code.ts';
import { KeyFailure } from '../../wire/key-failure.ts';
import { ASK, MUTATE, type Failure, type Mutation, type RowBatch } from '../../wire/requests.ts';
import { isTransactionStep, type TransactionStep } from '../../wire/transactions.ts';
import { type Call, type HomeKeys, isWrite } from './call.ts';

/** What messages need in order to name things. */
export interface Subjects {
  /** The cluster's stored tables, once the client has its schema. */
  tables: readonly TableModel[];
}

/** A node's refusal of a mutation because of one of its rows. */
export class RowFailure extends GridError {
  /** The row's position in the mutation's first batch. */
  readonly offender: number;

  constructor(code: ErrorCode, message: string, offender: number) {
    super(code, message);
    this.offender = offender;
  }
}

export function failureError([code, message, row]: Failure): GridError {
  if (typeof row === 'object' && row !== null) return new KeyFailure(code, message, ...row);
  return typeof row === 'number' ? new RowFailure(code, message, row) : new GridError(code, message);
}

/** The error of a call that the client gave up on. A write that may have been applied says so, whatever `code` is. */
export function callError(
  call: Call,
  { tables }: Subjects,
  code: ErrorCode,
  cause: string,
  options?: ErrorOptions,
): GridError {
  if (!isWrite(call)) return new GridError(code, `${readSubject(call, tables)}: ${cause}`, options);
  const subject =
    call.ask === ASK.call
      ? `procedure ${(call.body as ProcedureCall)[0]}`
      : writeSubject(call.body as Mutation | TransactionStep, tables);
  return call.inDoubt
    ? new GridError('OUTCOME_UNKNOWN', `${subject} may or may not have been applied: ${cause}`, options)
    : new GridError(code, `${subject} was not applied: ${cause}`, options);
}

export function hasCode(error: unknown, code: ErrorCode): error is GridError {
  return error instanceof GridError && error.code === code;
}

/** A table and one of its keys, as messages show them. */
export function describeRow(table: TableModel, key: Cells): string {
  return `${table.name} ${describeKey(table, key)}`;
}

function readSubject({ ask, statement, body }: Call, tables: readonly TableModel[]): string {
  if (ask === ASK.holders) return `cannot read ${tables[(body as HomeKeys).table].name}`;
  if (ask === ASK.job) return `cannot run job ${(body as JobStep).name}`;
  if (ask === ASK.changes) return 'cannot read the changes';
  if (!statement) return typeof body === 'string' ? body : 'cannot reach the cluster';
  const table = tables[statement.plan.table];
  if (table.origin !== undefined) return `cannot read ${table.origin.table.name}`;
  const single = ask === ASK.get && (body as Cells).length === table.key.length;
  return `cannot read ${single ? describeRow(table, body as Cells) : table.name}`;
}

function writeSubject(mutation: Mutation | TransactionStep, tables: readonly TableModel[]): string {
  if (isTransactionStep(mutation)) return 'the transaction';
  switch (mutation[0]) {
    case MUTATE.insert:
      return `the insert of ${describeBatch(mutation[1][0], tables)}`;
    case MUTATE.put:
      return `the put of ${describeBatch(mutation[1], tables)}`;
    case MUTATE.upsert:
      return `the upsert of ${describeBatch([mutation[1], [mutation[2]]], tables)}`;
    default: {
      const [kind, table, { key }] = mutation;
      const rows = key ? describeRow(tables[table], key) : `rows of ${tables[table].name}`;
      return `the ${kind === MUTATE.update ? 'update' : 'delete'} of ${rows}`;
    }
  }
}

function describeBatch([index, rows]: RowBatch, tables: readonly TableModel[]): string {
  const first = describeRow(tables[index], pickCells(rows[0], tables[index].key));
  return rows.length === 1 ? first : `${first} and ${rows.length - 1} more`;
}
