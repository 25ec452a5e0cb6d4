import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { GridError } from '../base/errors.ts';
import type { SchemaModel, TableModel } from '../schema/model.ts';
import { RECORD_NAME } from './export-record.ts';
import { excerpt, fileError } from './file-error.ts';
import { KNOWN_ENDINGS, parseFileName, tableNameOf } from './file-names.ts';
import { nameFinder } from './names.ts';

/** A file of rows to store, or of keys to delete. */
export interface Input {
  readonly table: string;
  readonly path: string;
  readonly deletes: boolean;
}

const DELETES = /\.deletes?$/i;
const SCHEMA_FILE = 'schema.json';

export function tableNamed(model: SchemaModel, name: string, path: string): TableModel {
  const table = nameFinder(model.tables)(name);
  if (table !== undefined) return table;
  const known = model.tables.map((each) => each.name).join(', ');
  throw fileError({ path }, `the schema has no table ${excerpt(name)}; it has ${known}`, 'SCHEMA_MISMATCH');
}

/**
 * `TABLE.csv` holds rows and, where deletes are taken, `TABLE.deletes.csv` keys; so in any format. A file that names
 * no table is an error, since passing over a misspelt name would lose its rows.
 */
export async function inputsIn(model: SchemaModel, folder: string, takesDeletes: boolean = false): Promise<Input[]> {
  const inputs: Input[] = [];
  for (const file of (await readdir(folder)).sort()) {
    const stem = parseFileName(file)?.stem;
    if (stem === undefined || file.startsWith('.') || file === RECORD_NAME) continue;
    if (file === SCHEMA_FILE && nameFinder(model.tables)(stem) === undefined) continue;
    const [path, deletes] = [join(folder, file), takesDeletes && DELETES.test(stem)];
    const table = tableNamed(model, tableNameOf(deletes ? stem.replace(DELETES, '') : stem), path).name;
    const rival = inputs.find((input) => input.table === table && input.deletes === deletes);
    if (rival !== undefined) throw fileError({ path }, `${rival.path} is also named after ${table}`);
    inputs.push({ table, path, deletes });
  }
  if (inputs.length === 0) throw new GridError('NOT_FOUND', `${folder} holds no file that ends in ${KNOWN_ENDINGS}`);
  return inputs;
}

/** What to tell the user if some tables have no file. */
export function absenceNotes({ tables }: SchemaModel, folder: string, inputs: readonly Input[]): string[] {
  const absent = tables.filter(({ name }) => !inputs.some(({ table }) => table === name));
  return absent.length === 0 ? [] : [`${folder} has no file for ${absent.map(({ name }) => name).join(', ')}`];
}
