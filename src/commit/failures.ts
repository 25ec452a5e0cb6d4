import { GridError } from '../base/errors.ts';
import { sameCell } from '../schema/cell.ts';
import type { SchemaModel } from '../schema/model.ts';
import { KeyFailure } from '../wire/key-failure.ts';
import { type Failure, MUTATE, type Mutation } from '../wire/requests.ts';

export function failureOf(schema: SchemaModel, error: GridError, mutation: Mutation): Failure {
  const batch = mutation[0] === MUTATE.insert ? mutation[1][0] : mutation[0] === MUTATE.put ? mutation[1] : undefined;
  if (!(error instanceof KeyFailure) || batch?.[0] !== error.table) return [error.code, error.message];
  const { key } = schema.stored[error.table];
  const row = batch[1].findLastIndex((cells) => key.every((column, at) => sameCell(cells[column], error.key[at])));
  return row < 0 ? [error.code, error.message] : [error.code, error.message, row];
}

export function keyedFailureOf(error: GridError): Failure {
  const { code, message } = error;
  return error instanceof KeyFailure ? [code, message, [error.table, error.key]] : [code, message];
}

export function lostPartitionMessage(partition: number): string {
  return `it needs partition ${partition}, of which no running node has a copy`;
}

export function conflict(cause: string): GridError {
  return new GridError('CONFLICT', `the transaction was not applied: ${cause}`);
}
