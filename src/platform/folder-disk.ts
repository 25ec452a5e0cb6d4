import { fdatasync, writeSync } from 'node:fs';
import { type FileHandle, open, readdir, readFile, rename, rm, statfs, unlink } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { type Disk, type DiskFile, DiskFull } from '../base/disk.ts';
import { isOutOfRoom, makeFolder, syncFolder, writeSynced } from './durable-files.ts';
import { unlessAbsent } from './system-error.ts';

const UNFINISHED = /\.unfinished-\d+$/;
/** Copying this much to the page cache takes less time than a trip through the thread pool. */
const LARGEST_DIRECT_WRITE = 128 * 1024;

const LARGE_FILE = 1024 * 1024;

let writesBegun = 0;

/** A real folder. The caller has locked it. */
export class FolderDisk implements Disk {
  readonly location: string;
  private readonly inner: Map<string, FolderDisk> = new Map();
  private prepared: Promise<void> | undefined = undefined;

  constructor(path: string) {
    this.location = resolve(path);
  }

  async list(): Promise<string[]> {
    const entries = (await unlessAbsent(readdir(this.location, { withFileTypes: true }))) ?? [];
    return entries.filter((entry) => !entry.isDirectory() && !UNFINISHED.test(entry.name)).map(({ name }) => name);
  }

  read(name: string): Promise<Uint8Array | undefined> {
    return unlessAbsent(readFile(join(this.location, name)));
  }

  async write(name: string, bytes: Uint8Array): Promise<void> {
    const path = join(this.location, name);
    const unfinished = `${path}.unfinished-${++writesBegun}`;
    try {
      await (this.prepared ??= this.prepare());
      if (bytes.length >= LARGE_FILE) await this.checkRoom(bytes.length);
      await writeSynced(unfinished, bytes);
      await rename(unfinished, path);
      await syncFolder(this.location);
    } catch (error) {
      await rm(unfinished, { force: true });
      throw translated(error, this.location);
    }
  }

  async remove(name: string): Promise<void> {
    await unlessAbsent(unlink(join(this.location, name)).then(() => syncFolder(this.location)));
  }

  /** A killed process may have made the file without syncing its name. */
  async open(name: string): Promise<DiskFile> {
    await syncFolder(this.location);
    return new OpenFile(await open(join(this.location, name), 'r+'), this.location);
  }

  within(folder: string): Disk {
    if (!this.inner.has(folder)) this.inner.set(folder, new FolderDisk(join(this.location, folder)));
    return this.inner.get(folder)!;
  }

  /** A write that is bound to fail would take the last free bytes from every other program for a moment. */
  private async checkRoom(bytes: number): Promise<void> {
    const { blocks, bavail, bsize } = await statfs(this.location);
    if (blocks > 0 && bavail * bsize < bytes) throw new DiskFull(this.location);
  }

  /** Makes the folder, and clears away the writes that an earlier process did not finish. */
  private async prepare(): Promise<void> {
    try {
      await makeFolder(this.location);
      for (const name of await readdir(this.location)) if (UNFINISHED.test(name)) await rm(join(this.location, name));
    } catch (error) {
      this.prepared = undefined;
      throw error;
    }
  }
}

class OpenFile implements DiskFile {
  private readonly handle: FileHandle;
  private readonly location: string;

  constructor(handle: FileHandle, location: string) {
    this.handle = handle;
    this.location = location;
  }

  async write(position: number, bytes: Uint8Array): Promise<void> {
    try {
      for (let done = 0; done < bytes.length;) {
        const rest = bytes.length - done;
        done +=
          rest <= LARGEST_DIRECT_WRITE
            ? writeSync(this.handle.fd, bytes, done, rest, position + done)
            : (await this.handle.write(bytes, done, rest, position + done)).bytesWritten;
      }
    } catch (error) {
      throw translated(error, this.location);
    }
  }

  sync(): Promise<void> {
    return new Promise((done, fail) => {
      fdatasync(this.handle.fd, (error) => (error === null ? done() : fail(translated(error, this.location))));
    });
  }

  close(): Promise<void> {
    return this.handle.close();
  }
}

function translated(error: unknown, location: string): unknown {
  return isOutOfRoom(error) ? new DiskFull(location, { cause: error }) : error;
}
