import { compileChecks } from '../engine/checks.ts';
import { type Cell, pickCells } from '../schema/cell.ts';
import type { ColumnModel, SchemaModel } from '../schema/model.ts';
import { cellWriter, describeKey, ValueError } from '../schema/values.ts';
import { Rows } from '../storage/rows.ts';
import { fileError } from '../transfer/file-error.ts';
import { sourcesIn } from '../transfer/folder.ts';
import { type FileFormat, type FileRow, TableFile } from '../transfer/table-file.ts';
import { hashCells } from '../wire/hash.ts';
import { type DataSet, linkRows } from './data-set.ts';
import { plainCell } from './made-up-cells.ts';
import { UniqueValues } from './unique-values.ts';

export interface FolderOptions extends FileFormat {
  /** Told what the user should know of how the files were read. */
  readonly note?: (message: string) => void;
}

/** Reads a folder as `firngrid import` does, and refuses the rows that a cluster would. */
export async function readDataSet(model: SchemaModel, folder: string, options: FolderOptions = {}): Promise<DataSet> {
  const tables = model.tables.map((table) => new Rows(table));
  const origins = new Map<number, { path: string; lines: number[] }>();
  for (const { table, path } of await sourcesIn(model, folder)) {
    const file = await TableFile.open(table, path, options);
    for (const note of file.notes()) options.note?.(note);
    origins.set(table.index, { path, lines: await readFile(file, tables[table.index]) });
  }
  const absent = model.tables.filter(({ index }) => !origins.has(index)).map(({ name }) => name);
  if (absent.length > 0) options.note?.(`${folder} has no CSV file for ${absent.join(', ')}`);
  return linkRows(model, tables, ({ from, to, name }, position, key) => {
    const { path, lines } = origins.get(from.index)!;
    const cause = `${from.name}.${name} refers to ${to.name} ${key}, which is in no file`;
    return fileError({ path, line: lines[position] }, cause, 'MISSING_REFERENCE');
  });
}

/** Resolves to the line of each row. */
async function readFile(file: TableFile, rows: Rows): Promise<number[]> {
  const { table, path } = file;
  const lines: number[] = [];
  const brokenCheck = compileChecks(table);
  const uniqueValues = new UniqueValues(table);
  const readers = table.columns.map((column) => cellReader(path, column));
  for await (const batch of file.rows()) {
    for (const row of batch) {
      const { line } = row;
      const cells = readers.map((read) => read(row));
      const check = brokenCheck?.(cells);
      if (check !== undefined)
        throw fileError({ path, line }, `the row fails ${table.name}'s check ${check}`, 'CHECK_FAILED');
      const hash = hashCells(cells, table.key);
      const rival = rows.findHashed(hash, cells, table.key);
      if (rival !== 0) {
        const key = describeKey(table, pickCells(cells, table.key));
        throw fileError({ path, line }, `${table.name} ${key} is also on line ${lines[rival - 1]}`, 'DUPLICATE_KEY');
      }
      const clash = uniqueValues.claim(cells, rows.size);
      if (clash !== undefined) {
        const cause = `${table.name}'s unique ${clash.unique.name} has the same value on line ${lines[clash.rival]}`;
        throw fileError({ path, line }, cause, 'DUPLICATE_KEY');
      }
      rows.insert(hash, cells, 0);
      lines.push(line);
    }
  }
  return lines;
}

function cellReader(path: string, column: ColumnModel): (row: FileRow) => Cell {
  const write = cellWriter(column);
  const { name, fallback } = column;
  return ({ line, values }) => {
    const value = Object.hasOwn(values, name) ? values[name] : undefined;
    // A stand-in for a new id or the time takes the same room, and is the same on every run.
    if (value === undefined && fallback) return fallback.kind === 'cell' ? fallback.cell : plainCell(column, line);
    try {
      return write(value ?? null);
    } catch (error) {
      throw error instanceof ValueError ? fileError({ path, line, column: name }, error.message) : error;
    }
  };
}
