import { GridError, messageOf } from '../base/errors.ts';
import type { Grid } from '../client/api.ts';
import { tableGroups } from '../schema/table-groups.ts';
import { readBatches, type ReadProgress } from './batches.ts';
import type { Source } from './folder.ts';
import { Loader } from './loader.ts';
import { orderRows } from './row-order.ts';
import { TableFile, type FileFormat } from './table-file.ts';

export interface ImportOptions extends FileFormat {
  /** Replace a row whose key is taken, instead of refusing it. */
  readonly replace?: boolean;
  readonly progress?: ImportProgress;
}

export interface ImportProgress extends ReadProgress {
  note(message: string): void;
  stored(table: string, rows: number): void;
}

/** Resolves to the rows stored in each table. An error's message says what was stored. */
export async function importFiles(
  grid: Grid,
  sources: readonly Source[],
  options: ImportOptions = {},
): Promise<ReadonlyMap<string, number>> {
  const { progress, replace = false } = options;
  const loader = new Loader(grid, replace);
  try {
    const files: TableFile[] = [];
    for (const { table, path } of sources) files.push(await TableFile.open(table, path, options));
    for (const note of files.flatMap((file) => file.notes())) progress?.note(note);
    for (const tables of tableGroups(files.map(({ table }) => table))) {
      const group = files.filter(({ table }) => tables.includes(table));
      await loader.load(group, readBatches(group, await orderRows(group), progress));
      for (const { table } of group) progress?.stored(table.name, loader.stored.get(table.name)!);
    }
  } catch (error) {
    const message = `${messageOf(error).replace(/\.$/, '')}. ${loader.describeStored()}`;
    throw error instanceof GridError ? new GridError(error.code, message) : new Error(message, { cause: error });
  }
  return loader.stored;
}
