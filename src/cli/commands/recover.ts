import { access } from 'node:fs/promises';
import { counted } from '../../base/format.ts';
import { recoverMap } from '../../node/recover-map.ts';
import { type DataFolderLock, lockDataFolder } from '../../platform/folder-lock.ts';
import { coordinatorFrom, type CoordinatorOptions } from '../coordinator-options.ts';
import { print } from '../terminal.ts';

export async function runRecover(folders: readonly string[], options: CoordinatorOptions): Promise<void> {
  const coordinator = await coordinatorFrom(options);
  const locks: DataFolderLock[] = [];
  try {
    for (const folder of folders) {
      // Locking would make a mistyped folder.
      await access(folder);
      locks.push(await lockDataFolder(folder));
    }
    const { epoch } = await recoverMap(
      coordinator,
      locks.map(({ disk }) => disk),
    );
    print(`rebuilt the map at epoch ${epoch} from ${counted(folders.length, 'folder')}; start the nodes in any order`);
  } finally {
    await Promise.all(locks.map((lock) => lock.release()));
  }
}
