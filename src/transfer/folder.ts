import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { GridError } from '../base/errors.ts';
import type { SchemaModel, TableModel } from '../schema/model.ts';
import { excerpt, fileError } from './file-error.ts';
import { nameFinder } from './names.ts';

export interface Source {
  readonly table: TableModel;
  readonly path: string;
}

export const TABLE_FILE = /^([^.].*)\.[ct]sv$/is;

export function sourceFor(model: SchemaModel, name: string, path: string): Source {
  const table = nameFinder(model.tables)(name);
  if (table !== undefined) return { table, path };
  const known = model.tables.map((each) => each.name).join(', ');
  throw fileError({ path }, `the schema has no table ${excerpt(name)}; it has ${known}`, 'SCHEMA_MISMATCH');
}

/** A file that names no table is an error, since passing over a misspelt name would lose its rows. */
export async function sourcesIn(model: SchemaModel, folder: string): Promise<Source[]> {
  const sources = new Map<TableModel, Source>();
  for (const file of (await readdir(folder)).sort()) {
    const name = TABLE_FILE.exec(file)?.[1];
    if (name === undefined) continue;
    const source = sourceFor(model, name, join(folder, file));
    const rival = sources.get(source.table);
    if (rival !== undefined) throw fileError(source, `${rival.path} is also named after ${source.table.name}`);
    sources.set(source.table, source);
  }
  if (sources.size === 0) throw new GridError('NOT_FOUND', `${folder} holds no .csv or .tsv file`);
  return [...sources.values()];
}
