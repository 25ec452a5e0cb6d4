import { GridError } from '../../base/errors.ts';
import { freshValues } from '../../client/writes/generated.ts';
import { rowEncoder } from '../../client/writes/row-encoder.ts';
import { compileChecks } from '../../engine/checks.ts';
import { partitionPositions } from '../../plan/keys.ts';
import { columnsView } from '../../plan/view.ts';
import { realHost } from '../../platform/host.ts';
import { type Cells, pickCells } from '../../schema/cell.ts';
import { entryOf } from '../../schema/entries.ts';
import { blankTable } from '../../schema/hidden-tables.ts';
import type { SchemaModel, TableModel } from '../../schema/model.ts';
import { describeRow } from '../../client/link/call-error.ts';
import { fileError } from '../../transfer/file-error.ts';
import { type FileFormat, TableFile } from '../../transfer/table-file.ts';
import { partitionOf } from '../../wire/hash.ts';
import { type Input, LINES_A_PIECE, type Piece } from './job.ts';
import { LIST, type Workshop } from './workshop.ts';

type Router = (cells: Cells, origin: number) => void;

export function openInput(model: SchemaModel, { table, path, deletes }: Input, format: FileFormat): Promise<TableFile> {
  const owner = model.tableByName.get(table)!;
  return TableFile.open(deletes ? keysOf(owner) : owner, path, format);
}

/** Turns a piece's lines into cells, runs the checks, and sends each row to its partition. Returns its conventions. */
export async function readPiece(
  shop: Workshop,
  piece: Piece,
  signal: AbortSignal | undefined,
): Promise<(string | undefined)[]> {
  const file = await openInput(shop.model, piece, shop.job.format);
  const table = shop.model.tableByName.get(piece.table)!;
  const encode = rowEncoder(columnsView(file.table, file.table.columns), {});
  const generated = freshValues(realHost);
  const route = piece.deletes ? deleteRouter(shop, table) : putRouter(shop, table);
  const spellings = file.spellings();
  for await (const batch of file.rows(undefined, piece.stretch, spellings)) {
    signal?.throwIfAborted();
    for (const { line, values } of batch) {
      let cells: Cells;
      try {
        cells = encode(values, generated);
      } catch (error) {
        throw error instanceof GridError ? fileError({ path: piece.path, line }, error.message, error.code) : error;
      }
      route(cells, piece.number * LINES_A_PIECE + line);
    }
  }
  return [spellings.numbers.mark.choice, spellings.dates.order.choice];
}

function putRouter(shop: Workshop, table: TableModel): Router {
  const { partitions, base } = shop.job;
  const brokenCheck = compileChecks(table);
  const locator = base && table.locator;
  return (row, origin) => {
    const check = brokenCheck?.(row);
    if (check !== undefined) {
      const cause = `${describeRow(table, pickCells(row, table.key))} breaks the check ${check}`;
      shop.report({ code: 'CHECK_FAILED', origin, cause });
    }
    shop.add(LIST.puts, table, partitionOf(row, table.partitionBy, partitions), row, origin);
    if (locator === undefined) return;
    const entry = entryOf(locator, row)!;
    shop.add(LIST.locatePuts, locator, partitionOf(entry, locator.partitionBy, partitions), entry, origin);
  };
}

function deleteRouter(shop: Workshop, table: TableModel): Router {
  const { locator } = table;
  const [kind, owner] = locator === undefined ? [LIST.deletes, table] : [LIST.locateDeletes, locator];
  const positions = partitionPositions(owner);
  return (key, origin) => shop.add(kind, owner, partitionOf(key, positions, shop.job.partitions), key, origin);
}

/** A key that a file leaves out is an error, never a default. */
function keysOf({ name, index, kind, columns, key }: TableModel): TableModel {
  const keyColumns = key.map((position, at) => ({ ...columns[position], index: at, fallback: undefined }));
  return { ...blankTable(`the key of ${name}`, index, kind, keyColumns), key: [...key.keys()] };
}
