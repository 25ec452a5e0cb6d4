import { readFile } from 'node:fs/promises';
import { secretLines } from '../platform/keyring.ts';

/** A secret given outright, or a file's text less its final line break. */
export async function readSecret(text: string | undefined, file: string | undefined): Promise<string | undefined> {
  return file === undefined ? text : (await readFile(file, 'utf8')).replace(/\r?\n$/, '');
}

/** A node's file may list several, of which the first is in use. */
export async function firstSecretIn(file: string): Promise<string> {
  const [first] = secretLines(await readFile(file, 'utf8'));
  if (first === undefined) throw new Error(`${file} is empty`);
  return first;
}
