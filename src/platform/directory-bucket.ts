import { randomUUID } from 'node:crypto';
import type { Dirent } from 'node:fs';
import { link, readdir, readFile, rename, rm, stat } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import type { Bucket, ListedObject } from '../base/bucket.ts';
import { GridError, messageOf } from '../base/errors.ts';
import { mapParallel } from '../base/parallel.ts';
import { makeFolder, syncFolder, writeSynced } from './durable-files.ts';
import { codeOf, unlessAbsent } from './system-error.ts';

/** Node has four threads for files, and the log's syncs must not queue behind a backup's. */
const LANES = 3;

/**
 * A bucket in a folder. An object is written and synced under another name, then given its own. What a crash leaves
 * under such a name is listed like any object, so that it is collected with the other garbage.
 */
export class DirectoryBucket implements Bucket {
  private readonly root: string;
  private readonly lanes: Promise<void>[] = Array.from({ length: LANES }, () => Promise.resolve());
  private readonly dueSyncs: Map<string, Promise<void>> = new Map();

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

  keys(folder: string): Promise<string[]> {
    return this.at(folder, 'list', async (path) =>
      (await entriesOf(path)).filter((entry) => !entry.isDirectory()).map(({ name }) => folder + name),
    );
  }

  async list(folder: string): Promise<ListedObject[]> {
    const listed = await mapParallel(await this.keys(folder), LANES, async (key) => {
      const found = await this.at(key, 'read', (path) => unlessAbsent(stat(path)));
      return found === undefined ? [] : { key, bytes: found.size, storedAt: found.mtimeMs };
    });
    return listed.flat();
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
      const unfinished = `${path}.${randomUUID()}.part`;
      let isPlaced = true;
      try {
        await this.inLane(() => writeInFolder(unfinished, bytes));
        await place(unfinished, path);
      } catch (error) {
        await rm(unfinished, { force: true });
        if (codeOf(error) !== 'EEXIST') throw error;
        isPlaced = false;
      }
      await this.syncNames(dirname(path));
      return isPlaced;
    });
  }

  /** All who ask before a folder's next sync has begun share it. */
  private syncNames(folder: string): Promise<void> {
    const sync =
      this.dueSyncs.get(folder) ??
      this.inLane(() => {
        this.dueSyncs.delete(folder);
        return syncFolder(folder);
      });
    this.dueSyncs.set(folder, sync);
    return sync;
  }

  private inLane(work: () => Promise<void>): Promise<void> {
    const done = this.lanes.shift()!.then(work);
    this.lanes.push(done.catch(() => {}));
    return done;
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

async function writeInFolder(path: string, bytes: Uint8Array): Promise<void> {
  try {
    await writeSynced(path, bytes);
  } catch (error) {
    if (codeOf(error) !== 'ENOENT') throw error;
    await makeFolder(dirname(path));
    await writeSynced(path, bytes);
  }
}
