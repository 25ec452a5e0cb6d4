import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { GridError } from '../base/errors.ts';
import type { SchemaModel } from '../schema/model.ts';
import { fileError } from '../transfer/file-error.ts';
import { sourceFor, TABLE_FILE } from '../transfer/folder.ts';
import type { Input } from './check/job.ts';

const DELETES = /\.deletes?$/i;

/** `TABLE.csv` holds rows, and `TABLE.deletes.csv` keys. A file that names no table is an error, as in an import. */
export async function inputsIn(model: SchemaModel, folder: string): Promise<Input[]> {
  const inputs: Input[] = [];
  for (const file of (await readdir(folder)).sort()) {
    const name = TABLE_FILE.exec(file)?.[1];
    if (name === undefined) continue;
    const { table, path } = sourceFor(model, name.replace(DELETES, ''), join(folder, file));
    const deletes = DELETES.test(name);
    const rival = inputs.find((input) => input.table === table.name && input.deletes === deletes);
    if (rival !== undefined) throw fileError({ path }, `${rival.path} is also named after ${table.name}`);
    inputs.push({ table: table.name, path, deletes });
  }
  if (inputs.length === 0) throw new GridError('NOT_FOUND', `${folder} holds no .csv or .tsv file`);
  return inputs;
}
