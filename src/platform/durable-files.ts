import { mkdir, open, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { codeOf } from './system-error.ts';

/** Rows are nobody else's business on a shared host. */
const FILE_MODE = 0o600;
const FOLDER_MODE = 0o700;

/** No space, no quota, or a limit on the size of files. */
export function isOutOfRoom(error: unknown): boolean {
  return ['ENOSPC', 'EDQUOT', 'EFBIG'].includes(codeOf(error) ?? '');
}

/** The file's contents survive a power loss. Its name does only after `syncFolder`. */
export function writeSynced(path: string, contents: Uint8Array | string): Promise<void> {
  return writeFile(path, contents, { mode: FILE_MODE, flush: true });
}

/** Makes the names in a folder survive a power loss. Windows cannot sync a folder. */
export async function syncFolder(path: string): Promise<void> {
  if (process.platform === 'win32') return;
  const folder = await open(path, 'r');
  try {
    await folder.sync();
  } finally {
    await folder.close();
  }
}

/** Makes a folder, given by its absolute path, and any that it lies in, so that they survive a power loss. */
export async function makeFolder(path: string): Promise<void> {
  const outermost = await mkdir(path, { recursive: true, mode: FOLDER_MODE });
  if (outermost === undefined) return;
  for (let made = path; made.length >= outermost.length; made = dirname(made)) await syncFolder(dirname(made));
}
