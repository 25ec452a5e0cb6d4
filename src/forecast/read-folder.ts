import { compileChecks } from '../engine/checks.ts';
import { type Cell, pickCells } from '../schema/cell.ts';
import type { ColumnModel, SchemaModel } from '../schema/model.ts';
import { describeKey } from '../schema/values.ts';
import { Rows } from '../storage/rows.ts';
import { describeRecord, fileError, type Place } from '../transfer/file-error.ts';
import { absenceNotes, inputsIn } from '../transfer/folder.ts';
import { blankRow, type FileFormat, placedError, TableFile } from '../transfer/table-file.ts';
import { hashCells } from '../wire/hash.ts';
import { type DataSet, linkRows } from './data-set.ts';
import { plainCell } from './made-up-cells.ts';
import { UniqueValues } from './unique-values.ts';

export interface FolderOptions extends FileFormat {
  /** Told what the user should know of how the files were read. */
  readonly note?: (message: string) => void;
}

type PlaceOf = (position: number) => Place;

/** Reads a folder as `firngrid import` does, and refuses the rows that a cluster would. */
export async function readDataSet(model: SchemaModel, folder: string, options: FolderOptions = {}): Promise<DataSet> {
  const tables = model.tables.map((table) => new Rows(table));
  const places = new Map<number, PlaceOf>();
  const inputs = await inputsIn(model, folder);
  for (const { table: name, path } of inputs) {
    const table = model.tableByName.get(name)!;
    const file = await TableFile.open(table, path, options);
    for (const note of file.notes()) options.note?.(note);
    places.set(table.index, await readFile(file, tables[table.index]));
  }
  for (const note of absenceNotes(model, folder, inputs)) options.note?.(note);
  return linkRows(model, tables, ({ from, to, name }, position, key) => {
    const cause = `${from.name}.${name} refers to ${to.name} ${key}, which is in no file`;
    return fileError(places.get(from.index)!(position), cause, 'MISSING_REFERENCE');
  });
}

async function readFile(file: TableFile, rows: Rows): Promise<PlaceOf> {
  const { table } = file;
  const lines: (number | undefined)[] = [];
  const placeOf: PlaceOf = (position) => {
    const line = lines[position];
    return { path: file.data.path, line, row: line === undefined ? position + 1 : undefined };
  };
  const brokenCheck = compileChecks(table);
  const uniqueValues = new UniqueValues(table);
  // A stand-in for a new id or the time takes the same room, and is the same on every run.
  const standIn = (column: ColumnModel): Cell => plainCell(column, lines.length);
  for await (const records of file.records({ generated: { id: standIn, now: standIn } })) {
    while (records.next()) {
      const place = records.place();
      const cells = blankRow(table.columns.length);
      lines.push(place.line);
      try {
        records.fill(cells);
      } catch (error) {
        throw placedError(records, error);
      }
      const check = brokenCheck?.(cells);
      if (check !== undefined) throw fileError(place, `the row fails ${table.name}'s check ${check}`, 'CHECK_FAILED');
      const hash = hashCells(cells, table.key);
      const rival = rows.findHashed(hash, cells, table.key);
      if (rival !== 0) {
        const key = describeKey(table, pickCells(cells, table.key));
        throw fileError(
          place,
          `${table.name} ${key} is also on ${describeRecord(placeOf(rival - 1))}`,
          'DUPLICATE_KEY',
        );
      }
      const clash = uniqueValues.claim(cells, rows.size);
      if (clash !== undefined) {
        const where = describeRecord(placeOf(clash.rival));
        throw fileError(
          place,
          `${table.name}'s unique ${clash.unique.name} has the same value on ${where}`,
          'DUPLICATE_KEY',
        );
      }
      rows.insert(hash, cells, 0);
    }
  }
  return placeOf;
}
