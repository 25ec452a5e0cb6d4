import { access, readFile } from 'node:fs/promises';
import { extname } from 'node:path';
import { pathToFileURL } from 'node:url';
import { messageOf } from '../base/errors.ts';
import { schemaFromJSON, type Schema } from '../schema/index.ts';
import { printError } from './terminal.ts';

type Module = { readonly default?: Module };

export interface SqlOptions {
  readonly facts?: readonly string[];
  readonly allowUnenforced?: boolean;
}

export async function readSchemaFile(path: string, options: SqlOptions): Promise<Schema> {
  await access(path);
  try {
    return await read(path, options);
  } catch (error) {
    throw new Error(`${path}: ${messageOf(error)}`, { cause: error });
  }
}

async function read(path: string, { facts, allowUnenforced }: SqlOptions): Promise<Schema> {
  const extension = extname(path).toLowerCase();
  if (extension === '.sql') {
    const { schemaFromSql } = await import('../sql/index.ts');
    const schema = await schemaFromSql(await readUtf8(path), { facts, allowUnenforced });
    for (const warning of schema.warnings) printError(`note: ${warning}`);
    return schema;
  }
  if (facts !== undefined) throw new Error('--facts is for SQL; other schemas name their facts themselves');
  if (extension === '.json') return schemaFromJSON(JSON.parse(await readUtf8(path)));
  if (!/^\.[cm]?[jt]s$/.test(extension)) throw new Error('a schema file must end in .ts, .js, .json or .sql');

  const schema = (await importDefault(path)) as Partial<Schema> | undefined;
  if (typeof schema?.toJSON !== 'function') throw new Error('its default export must be what defineSchema() returns');
  // The module may have loaded another copy of this package.
  return schemaFromJSON(schema.toJSON());
}

/** The default export of a user's TypeScript or JavaScript module. */
export async function importDefault(path: string): Promise<unknown> {
  const { tsImport } = await import('tsx/esm/api');
  const { default: exported } = (await tsImport(pathToFileURL(path).href, import.meta.url)) as Module;
  // Outside an ES module package, the file is compiled to CommonJS, which nests its default export.
  return exported?.default ?? exported;
}

async function readUtf8(path: string): Promise<string> {
  return new TextDecoder('utf-8', { fatal: true }).decode(await readFile(path));
}
