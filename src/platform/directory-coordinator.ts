import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readdir, readFile, rename, rm, statfs, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { crc32 } from 'node:zlib';
import type { Coordinator, Versioned } from '../base/coordinator.ts';
import { GridError, messageOf } from '../base/errors.ts';
import { isOutOfRoom, makeFolder, syncFolder, writeSynced } from './durable-files.ts';
import { invalidOption } from '../base/options.ts';
import { codeOf } from './system-error.ts';

const REGISTER = 'firngrid-map';
const UNFINISHED = `${REGISTER}.new-`;
const HEAD = '.head';
const TEXT = '.text';
const READ_ATTEMPTS = 100;
/** Given up when the disk is full, so that nodes can still restart and fail over. */
const RESERVE = 'reserve';
const RESERVE_BYTES = 256 * 1024;

function nameFor(version: number, text: string): string {
  return `${version}-${randomUUID()}-${checksumOf(text)}`;
}

function checksumOf(text: string): string {
  return crc32(text).toString(16).padStart(8, '0');
}

function versionOf(name: string): number {
  return Number.parseInt(name, 10);
}

/**
 * For the processes of one host. The register is a folder with exactly one empty file `VERSION-ID-CRC.head`, which
 * names the file `VERSION-ID-CRC.text`. A swap writes its text under a new name, then renames the head to match. No
 * name is ever used twice, so one rename of a head succeeds, however long its rivals were stopped; and since that
 * rename is the whole commit, nobody holds a lock or leaves a half-made state. No map is given out before it is synced.
 */
export class DirectoryCoordinator implements Coordinator {
  private readonly directory: string;
  private readonly register: string;
  private created: boolean = false;
  private swaps: Promise<void> = Promise.resolve();
  /** The last text read, which spares reading it again while the head stands still. */
  private known: { readonly name: string; readonly stored: Versioned } | undefined;

  constructor(directory: string) {
    this.directory = resolve(directory);
    this.register = join(this.directory, REGISTER);
  }

  async read(): Promise<Versioned> {
    return (await this.current()).stored;
  }

  swap(expected: number, text: string): Promise<boolean> {
    const swapping = this.trySwap(expected, text);
    this.swaps = Promise.allSettled([this.swaps, swapping]).then(() => {});
    return swapping;
  }

  /** Resolves once no swap that has begun can still change the folder. */
  idle(): Promise<void> {
    return this.swaps;
  }

  private async trySwap(expected: number, text: string): Promise<boolean> {
    const { name, stored } = await this.current();
    if (stored.version !== expected) return false;
    const next = nameFor(expected + 1, text);
    await this.writeText(this.path(next + TEXT), text);
    await syncFolder(this.register);
    try {
      await rename(this.path(name + HEAD), this.path(next + HEAD));
    } catch (error) {
      if (codeOf(error) !== 'ENOENT') throw error;
      await rm(this.path(next + TEXT), { force: true });
      return false;
    }
    await syncFolder(this.register);
    this.known = { name: next, stored: { version: expected + 1, text } };
    await this.sweep(next);
    return true;
  }

  private async writeText(path: string, text: string): Promise<void> {
    try {
      await writeSynced(path, text);
    } catch (error) {
      await rm(path, { force: true });
      if (!isOutOfRoom(error)) throw error;
      await rm(this.path(RESERVE), { force: true });
      await writeSynced(path, text);
    }
  }

  private path(file: string): string {
    return join(this.register, file);
  }

  private async current(): Promise<{ name: string; stored: Versioned }> {
    if (!this.created) await this.create();
    // A listing that overlaps a swap may miss the head, or name a text that is swept before it is read.
    for (let attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
      const name = (await readdir(this.register)).find((file) => file.endsWith(HEAD))?.slice(0, -HEAD.length);
      if (name === undefined) continue;
      if (name === this.known?.name) return this.known;
      try {
        const text = await readFile(this.path(name + TEXT), 'utf8');
        if (!name.endsWith(checksumOf(text)))
          throw new GridError('SCHEMA_MISMATCH', `the map ${this.path(name + TEXT)} fails its checksum`);
        await syncFolder(this.register);
        return (this.known = { name, stored: { version: versionOf(name), text } });
      } catch (error) {
        if (codeOf(error) !== 'ENOENT') throw error;
      }
    }
    throw new GridError('UNAVAILABLE', `${this.register} holds no readable map: its files were removed or changed`);
  }

  /** The register appears whole, by a rename that fails if it is already there. */
  private async create(): Promise<void> {
    if (!existsSync(this.register)) {
      const unfinished = join(this.directory, UNFINISHED + randomUUID());
      const first = join(unfinished, nameFor(0, ''));
      try {
        await makeFolder(this.directory);
        await mkdir(unfinished);
        await writeFile(first + TEXT, '');
        await writeFile(first + HEAD, '');
        await syncFolder(unfinished);
        await rename(unfinished, this.register);
      } catch (error) {
        if (!existsSync(this.register)) {
          throw invalidOption(`cannot use ${this.directory} as the coordinator: ${messageOf(error)}`);
        }
      }
    }
    await syncFolder(this.directory);
    this.created = true;
    const leftovers = (await readdir(this.directory)).filter((file) => file.startsWith(UNFINISHED));
    await removeAll(this.directory, leftovers);
  }

  /** Removes earlier texts, and those of swaps that lost or were killed. A text for a later version may yet win. */
  private async sweep(winner: string): Promise<void> {
    const spent = (file: string): boolean =>
      file.endsWith(TEXT) && file !== winner + TEXT && versionOf(file) <= versionOf(winner);
    const files = await readdir(this.register);
    await removeAll(this.register, files.filter(spent));
    if (!files.includes(RESERVE)) await this.makeReserve();
  }

  /** Only where there is room to spare, since the next swap needs what the last one freed. */
  private async makeReserve(): Promise<void> {
    const { bavail, bsize } = await statfs(this.register);
    if (bavail * bsize > 4 * RESERVE_BYTES)
      await Promise.allSettled([writeFile(this.path(RESERVE), new Uint8Array(RESERVE_BYTES))]);
  }
}

/** Failures are harmless: what stays is never read, and the next sweep tries again. */
async function removeAll(folder: string, files: readonly string[]): Promise<void> {
  await Promise.allSettled(files.map((file) => rm(join(folder, file), { recursive: true })));
}
