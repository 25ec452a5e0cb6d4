import { type ErrorCode, GridError } from '../base/errors.ts';
import { type Cells, pickCells, sameCell } from '../schema/cell.ts';
import type { TableModel } from '../schema/model.ts';
import { describeKey } from '../schema/values.ts';
import { type Failure, MUTATE, type Mutation } from '../wire/requests.ts';

class KeyError extends GridError {
  readonly table: TableModel;
  readonly key: Cells;

  constructor(code: ErrorCode, table: TableModel, key: Cells, cause: string) {
    super(code, `${table.name} ${describeKey(table, key)}: ${cause}`);
    this.table = table;
    this.key = key;
  }
}

export function keyError(code: ErrorCode, table: TableModel, key: Cells, cause: string): GridError {
  return new KeyError(code, table, key, cause);
}

export function rowError(code: ErrorCode, table: TableModel, row: Cells, cause: string): GridError {
  return new KeyError(code, table, pickCells(row, table.key), cause);
}

export function failureOf(error: GridError, mutation: Mutation): Failure {
  const batch = mutation[0] === MUTATE.insert ? mutation[1][0] : mutation[0] === MUTATE.put ? mutation[1] : undefined;
  if (!(error instanceof KeyError) || batch?.[0] !== error.table.index) return [error.code, error.message];
  const row = batch[1].findLastIndex((cells) =>
    error.table.key.every((column, at) => sameCell(cells[column], error.key[at])),
  );
  return row < 0 ? [error.code, error.message] : [error.code, error.message, row];
}

export function keyedFailureOf(error: GridError): Failure {
  return error instanceof KeyError
    ? [error.code, error.message, [error.table.index, error.key]]
    : [error.code, error.message];
}

export function lostPartitionMessage(partition: number): string {
  return `it needs partition ${partition}, of which no running node has a copy`;
}
