import { GridError, messageOf } from '../base/errors.ts';
import type { Grid } from '../client/api.ts';
import type { Source } from './folder.ts';
import { planLoad } from './load-plan.ts';
import { Loader } from './loader.ts';
import { TableFile, type FileFormat } from './table-file.ts';

export interface ImportOptions extends FileFormat {
  /** Replace a row whose key is taken, instead of refusing it. */
  readonly replace?: boolean;
  readonly progress?: ImportProgress;
}

export interface ImportProgress {
  note(message: string): void;
  began(table: string, bytes: number): void;
  read(bytes: number): void;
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
    for (const step of await planLoad(files)) {
      const { name } = step.file.table;
      progress?.began(name, step.file.bytes);
      await loader.load(step, (bytes) => progress?.read(bytes));
      progress?.stored(name, loader.stored.get(name)!);
    }
    await loader.fillIn();
  } catch (error) {
    const message = `${messageOf(error).replace(/\.$/, '')}. ${loader.describeStored()}`;
    throw error instanceof GridError ? new GridError(error.code, message) : new Error(message, { cause: error });
  }
  return loader.stored;
}
