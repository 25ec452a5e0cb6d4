import { describeRow } from '../../client/link/call-error.ts';
import { compileChecks } from '../../engine/checks.ts';
import { partitionPositions } from '../../plan/keys.ts';
import { type Cells, pickCells } from '../../schema/cell.ts';
import { entryOf } from '../../schema/entries.ts';
import { blankTable } from '../../schema/hidden-tables.ts';
import type { SchemaModel, TableModel } from '../../schema/model.ts';
import { isLive, takesNull } from '../../schema/standing.ts';
import { ValueError } from '../../schema/value-error.ts';
import { partitionOf } from '../../wire/hash.ts';
import type { Input } from '../folder.ts';
import { Ambiguity } from '../read/convention.ts';
import type { FileFormat, Records } from '../read/records.ts';
import { blankRow, placedError, TableFile } from '../table-file.ts';
import { type Piece, type PieceSummary, RECORDS_A_PIECE, type Supervision } from './job.ts';
import { LIST } from './lists.ts';
import type { Workshop } from './workshop.ts';

type Router = (cells: Cells, origin: number) => void;

export function openInput(model: SchemaModel, input: Input & Partial<Piece>, format: FileFormat): Promise<TableFile> {
  const owner = model.tableByName.get(input.table)!;
  return TableFile.open(input.deletes ? keysOf(owner) : writable(owner), input.path, format, input.provenance);
}

/** Turns a piece's records into cells, runs the checks, and sends each row to its partition. */
export async function readPiece(shop: Workshop, piece: Piece, supervision: Supervision): Promise<PieceSummary> {
  const file = await openInput(shop.model, piece, shop.job.format);
  const table = shop.model.tableByName.get(piece.table)!;
  const route = piece.deletes ? deleteRouter(shop, table) : putRouter(shop, table);
  const { length: width } = piece.deletes ? table.key : table.columns;
  const spellings = file.spellings();
  const onBytes = (count: number): void => supervision.advance(count);
  const first = piece.number * RECORDS_A_PIECE;
  let origin = first;
  for await (const records of file.records({ stretch: piece.stretch, spellings, onBytes })) {
    supervision.signal?.throwIfAborted();
    shop.out.hold(records.heldCharacters);
    origin = readRecords(shop, records, width, route, origin);
  }
  return { records: origin - first, conventions: [spellings.numbers.mark.choice, spellings.dates.order.choice] };
}

/** Numbers the records from after `origin`, and returns the last one's. */
function readRecords(shop: Workshop, records: Records, width: number, route: Router, origin: number): number {
  const row = blankRow(width);
  while (records.next()) {
    origin++;
    try {
      records.fill(row);
    } catch (error) {
      if (!shop.job.rejects || !(error instanceof ValueError) || error instanceof Ambiguity)
        throw placedError(records, error);
      shop.report({ code: 'INVALID_ROW', origin, cause: error.message, column: records.place().column });
      continue;
    }
    route(row, origin);
  }
  return origin;
}

function putRouter(shop: Workshop, table: TableModel): Router {
  const { partitions, base, rejects } = shop.job;
  const brokenCheck = compileChecks(table);
  const locator = base && table.locator;
  return (row, origin) => {
    const check = brokenCheck?.(row);
    if (check !== undefined) {
      const cause = `${describeRow(table, pickCells(row, table.key))} breaks the check ${check}`;
      shop.report({ code: 'CHECK_FAILED', origin, cause });
      if (rejects) return;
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

/** A column that only keeps its position stays null in every row. */
function writable(table: TableModel): TableModel {
  const columns = table.columns.filter(isLive).map((column) => ({ ...column, nullable: takesNull(column) }));
  return { ...table, columns };
}

/** A key that a file leaves out is an error, never a default. */
function keysOf({ name, index, kind, columns, key }: TableModel): TableModel {
  const keyColumns = key.map((position, at) => ({ ...columns[position], index: at, fallback: undefined }));
  return { ...blankTable(`the key of ${name}`, index, kind, keyColumns), key: [...key.keys()] };
}
