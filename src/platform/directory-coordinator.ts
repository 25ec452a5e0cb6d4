import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import type { Coordinator, Versioned } from '../base/coordinator.ts';
import { GridError, messageOf } from '../base/errors.ts';
import { invalidOption } from './options.ts';
import { codeOf } from './system-error.ts';

const REGISTER = 'firngrid-map';
const UNFINISHED = `${REGISTER}.new-`;
const HEAD = '.head';
const TEXT = '.text';
const READ_ATTEMPTS = 100;

function versionOf(name: string): number {
  return Number.parseInt(name, 10);
}

/**
 * For the processes of one host. The register is a folder with exactly one empty file `VERSION-ID.head`, which names
 * the file `VERSION-ID.text`. A swap writes its text under a new name, then renames the head to match. No name is
 * ever used twice, so one rename of a head succeeds, however long its rivals were stopped; and since that rename is
 * the whole commit, nobody holds a lock or leaves a half-made state.
 */
export class DirectoryCoordinator implements Coordinator {
  private readonly directory: string;
  private readonly register: string;
  private created: boolean = false;
  /** The last text read, which spares reading it again while the head stands still. */
  private known: { readonly name: string; readonly stored: Versioned } | undefined;

  constructor(directory: string) {
    this.directory = resolve(directory);
    this.register = join(this.directory, REGISTER);
  }

  async read(): Promise<Versioned> {
    return (await this.current()).stored;
  }

  async swap(expected: number, text: string): Promise<boolean> {
    const { name, stored } = await this.current();
    if (stored.version !== expected) return false;
    const next = `${expected + 1}-${randomUUID()}`;
    await writeFile(this.path(next + TEXT), text);
    try {
      await rename(this.path(name + HEAD), this.path(next + HEAD));
    } catch (error) {
      if (codeOf(error) !== 'ENOENT') throw error;
      await rm(this.path(next + TEXT), { force: true });
      return false;
    }
    await this.sweep(next);
    return true;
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
      const first = join(unfinished, `0-${randomUUID()}`);
      try {
        await mkdir(unfinished, { recursive: true });
        await writeFile(first + TEXT, '');
        await writeFile(first + HEAD, '');
        await rename(unfinished, this.register);
      } catch (error) {
        if (!existsSync(this.register)) {
          throw invalidOption(`cannot use ${this.directory} as the coordinator: ${messageOf(error)}`);
        }
      }
    }
    this.created = true;
    const leftovers = (await readdir(this.directory)).filter((file) => file.startsWith(UNFINISHED));
    await removeAll(this.directory, leftovers);
  }

  /** Removes earlier texts, and those of swaps that lost or were killed. A text for a later version may yet win. */
  private async sweep(winner: string): Promise<void> {
    const spent = (file: string): boolean =>
      file.endsWith(TEXT) && file !== winner + TEXT && versionOf(file) <= versionOf(winner);
    await removeAll(this.register, (await readdir(this.register)).filter(spent));
  }
}

/** Failures are harmless: what stays is never read, and the next sweep tries again. */
async function removeAll(folder: string, files: readonly string[]): Promise<void> {
  await Promise.allSettled(files.map((file) => rm(join(folder, file), { recursive: true })));
}
