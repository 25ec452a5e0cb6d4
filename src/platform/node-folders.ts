import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf } from '../base/errors.ts';
import { checkedFolder, type DataFolderLock, FolderInUse, lockDataFolder } from './folder-lock.ts';
import { invalidOption } from '../base/options.ts';
import { unlessAbsent } from './system-error.ts';

// Where nodes keep their data when nobody names a folder for each.

export const DEFAULT_FOLDER = 'firngrid-data';
const NODE_FOLDER = /^node-(\d+)$/;

/** Every node's folder in a cluster's, since any may hold rows, and new ones up to `least`. */
export async function nodeFoldersIn(path: string, least: number): Promise<string[]> {
  const folder = checkedFolder(path);
  const names = await unlessAbsent(readdir(folder)).catch((error: unknown) => {
    throw invalidOption(`cannot use ${folder} as a data folder: ${messageOf(error)}`);
  });
  if (names?.includes('identity')) throw invalidOption(`${folder} is one node's data folder, not a whole cluster's`);
  const numbers = new Set(names?.flatMap((name) => NODE_FOLDER.exec(name)?.[1] ?? []).map(Number));
  for (let number = 1; numbers.size < least; number++) numbers.add(number);
  return [...numbers].sort((left, right) => left - right).map((number) => join(folder, `node-${number}`));
}

/** Beside a directory coordinator's map, and named after the port; with none, the first that is not in use. */
export async function lockDefaultFolder(coordinator: string, port: number): Promise<DataFolderLock> {
  const home = coordinator.includes('://')
    ? join(DEFAULT_FOLDER, `etcd-${coordinator.split('/').at(-1)!}`)
    : coordinator;
  if (port !== 0) return lockDataFolder(join(home, `node-${port}`));
  for (let number = 1; ; number++) {
    try {
      return await lockDataFolder(join(home, `node-${number}`));
    } catch (error) {
      if (!(error instanceof FolderInUse)) throw error;
    }
  }
}
