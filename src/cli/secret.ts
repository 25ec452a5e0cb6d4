import { readFile } from 'node:fs/promises';

/** A secret given outright, or a file's text less its final line break. */
export async function readSecret(text: string | undefined, file: string | undefined): Promise<string | undefined> {
  return file === undefined ? text : (await readFile(file, 'utf8')).replace(/\r?\n$/, '');
}
