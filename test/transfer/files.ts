import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { exactRowReader } from '../../src/transfer/store/exact-values.ts';
import { placedError, type TableFile } from '../../src/transfer/table-file.ts';
import { scratchFolder } from '../support/processes.ts';

/** Writes files, by name, into a new folder. */
export function folderOf(files: Record<string, string | Uint8Array>): string {
  const folder = scratchFolder();
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
  return folder;
}

/** A file's rows as values, each with its line. */
export async function rowsIn(file: TableFile) {
  const [rows, cells, read] = [[], [], exactRowReader(file.table)];
  for await (const records of file.records()) {
    while (records.next()) {
      try {
        records.fill(cells);
      } catch (error) {
        throw placedError(records, error);
      }
      rows.push({ line: records.place().line, values: read(cells) });
    }
  }
  return rows;
}
