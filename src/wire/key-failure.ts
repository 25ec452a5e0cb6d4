import { type ErrorCode, GridError } from '../base/errors.ts';
import { type Cells, pickCells } from '../schema/cell.ts';
import type { TableModel } from '../schema/model.ts';
import { describeKey } from '../schema/values.ts';

/** A write's failure because of one row. `table` is a position in `SchemaModel.stored`. */
export class KeyFailure extends GridError {
  readonly table: number;
  readonly key: Cells;

  constructor(code: ErrorCode, message: string, table: number, key: Cells) {
    super(code, message);
    this.table = table;
    this.key = key;
  }
}

export function keyError(code: ErrorCode, table: TableModel, key: Cells, cause: string): KeyFailure {
  return new KeyFailure(code, `${table.name} ${describeKey(table, key)}: ${cause}`, table.index, key);
}

export function rowError(code: ErrorCode, table: TableModel, row: Cells, cause: string): KeyFailure {
  return keyError(code, table, pickCells(row, table.key), cause);
}
