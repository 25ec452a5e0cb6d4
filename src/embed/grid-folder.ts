import type { Coordinator } from '../base/coordinator.ts';
import type { Disk } from '../base/disk.ts';
import { DirectoryCoordinator } from '../platform/directory-coordinator.ts';
import { checkedFolder, type DataFolderLock, lockDataFolder } from '../platform/folder-lock.ts';
import { nodeFoldersIn } from '../platform/node-folders.ts';

/** A whole cluster's folder, locked: the map, and a disk for each node. `firngrid dev` lays one out the same way. */
export interface GridFolder {
  readonly path: string;
  readonly coordinator: Coordinator;
  readonly disks: readonly Disk[];
  release(): Promise<void>;
}

export async function openGridFolder(dir: string, leastNodes: number): Promise<GridFolder> {
  const path = checkedFolder(dir);
  const coordinator = new DirectoryCoordinator(path);
  const locks: DataFolderLock[] = [];
  const release = async (): Promise<void> => {
    await coordinator.idle();
    await Promise.all(locks.splice(0).map((lock) => lock.release()));
  };
  try {
    for (const folder of await nodeFoldersIn(path, leastNodes)) locks.push(await lockDataFolder(folder));
    // Nodes wait for ever for a coordinator that they cannot read.
    await coordinator.read();
  } catch (error) {
    await release();
    throw error;
  }
  return { path, coordinator, disks: locks.map(({ disk }) => disk), release };
}
