import { GridError } from '../base/errors.ts';
import { LIMITS } from '../base/limits.ts';
import type { Cells } from '../schema/cell.ts';
import type { TableModel } from '../schema/model.ts';
import { ArenaColumn } from '../storage/arena-column.ts';
import type { Segment } from '../storage/segment.ts';
import type { Store } from '../storage/store.ts';
import { sizeOfCells } from '../wire/cell-sizes.ts';
import { rowError } from '../wire/key-failure.ts';
import type { Staged } from './staged.ts';

// A write is one step for its node and one entry for its backups, however small the request that caused it.

export function checkRowCount(table: TableModel, rows: number): void {
  if (rows > LIMITS.writeRows) throw tooLarge(table, `changes more than ${LIMITS.writeRows} rows`);
}

export function checkBytes(table: TableModel, bytes: number): void {
  if (bytes > LIMITS.writeBytes) throw tooLarge(table, `stores more than ${LIMITS.writeBytes} bytes`);
}

/** At most what the cells take in a log entry. */
export function leastBytes(cells: Cells): number {
  return sizeOfCells(cells, 1);
}

export function checkRoom(store: Store, { tables }: Staged): void {
  let count = 0;
  let bytes = 0;
  for (const { table, segment, rows, deletes } of tables) {
    checkRowCount(table, (count += rows.length + deletes.length));
    for (let at = 0; at < rows.length; at++) bytes += checkedRowBytes(table, rows[at]);
    checkBytes(table, bytes);
    if (segment === undefined || rows.length === 0) continue;
    checkColumns(segment);
    const history = table.history && store.tables[table.history.table.index].segments[segment.partition];
    if (history !== undefined) checkColumns(history);
  }
}

function checkedRowBytes(table: TableModel, row: Cells): number {
  const bytes = leastBytes(row);
  if (bytes > LIMITS.rowBytes)
    throw rowError('LIMIT_EXCEEDED', table, row, `a row may take ${LIMITS.rowBytes} bytes at most`);
  return bytes;
}

function checkColumns(segment: Segment): void {
  const { table } = segment;
  for (let at = 0; at < segment.columns.length; at++) {
    const column = segment.columns[at];
    if (!(column instanceof ArenaColumn) || column.liveBytes < LIMITS.partitionColumnBytes) continue;
    const cause = `holds ${LIMITS.partitionColumnBytes} bytes in partition ${segment.partition}, which is all that it can`;
    throw new GridError('LIMIT_EXCEEDED', `${table.name}.${table.columns[at].name} ${cause}; use more partitions`);
  }
}

function tooLarge({ name }: TableModel, cause: string): GridError {
  return new GridError('LIMIT_EXCEEDED', `${name}: the write ${cause} in one partition; split it into smaller ones`);
}
