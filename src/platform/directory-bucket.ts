import { randomUUID } from 'node:crypto';
import type { Dirent } from 'node:fs';
import { link, readdir, readFile, rename, rm, stat } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import type { Bucket, ListedObject } from '../base/bucket.ts';
import { GridError, messageOf } from '../base/errors.ts';
import { mapParallel } from '../base/parallel.ts';
import { makeFolder, syncFolder, writeSynced } from './durable-files.ts';
import { codeOf, unlessAbsent } from './system-error.ts';

const STATS_AT_ONCE = 16;

/**
 * A bucket in a folder. An object is written and synced under another name, then given its own. What a crash leaves
 * under such a name is listed like any object, so that it is collected with the other garbage.
 */
export class DirectoryBucket implements Bucket {
  private readonly root: string;

  constructor(root: string) {
    this.root = resolve(root);
  }

  get(key: string): Promise<Uint8Array | undefined> {
    return this.at(key, 'read', (path) => unlessAbsent(readFile(path)));
  }

  async put(key: string, bytes: Uint8Array): Promise<void> {
    await this.store(key, bytes, rename);
  }

  create(key: string, bytes: Uint8Array): Promise<boolean> {
    return this.store(key, bytes, async (unfinished, path) => {
      await link(unfinished, path);
      await rm(unfinished, { force: true });
    });
  }

  list(folder: string): Promise<ListedObject[]> {
    return this.at(folder, 'list', async (path) => {
      const files = (await entriesOf(path)).filter((entry) => !entry.isDirectory());
      const stats = await mapParallel(files, STATS_AT_ONCE, ({ name }) => unlessAbsent(stat(join(path, name))));
      return stats.flatMap((found, at) => (found ? { key: folder + files[at].name, storedAt: found.mtimeMs } : []));
    });
  }

  folders(folder: string): Promise<string[]> {
    return this.at(folder, 'list', async (path) =>
      (await entriesOf(path)).filter((entry) => entry.isDirectory()).map(({ name }) => name),
    );
  }

  remove(key: string): Promise<void> {
    return this.at(key, 'remove', (path) => rm(path, { force: true }));
  }

  /** False if `place` found the name taken. */
  private store(key: string, bytes: Uint8Array, place: (from: string, to: string) => Promise<void>): Promise<boolean> {
    return this.at(key, 'write', async (path) => {
      await makeFolder(dirname(path));
      const unfinished = `${path}.${randomUUID()}.part`;
      let isPlaced = true;
      try {
        await writeSynced(unfinished, bytes);
        await place(unfinished, path);
      } catch (error) {
        await rm(unfinished, { force: true });
        if (codeOf(error) !== 'EEXIST') throw error;
        isPlaced = false;
      }
      await syncFolder(dirname(path));
      return isPlaced;
    });
  }

  private async at<Result>(key: string, verb: string, act: (path: string) => Promise<Result>): Promise<Result> {
    try {
      return await act(join(this.root, key));
    } catch (cause) {
      throw new GridError('UNAVAILABLE', `cannot ${verb} ${key} in the bucket: ${messageOf(cause)}`, { cause });
    }
  }
}

async function entriesOf(folder: string): Promise<Dirent[]> {
  return (await unlessAbsent(readdir(folder, { withFileTypes: true }))) ?? [];
}
