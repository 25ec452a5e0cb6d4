import { type Disk, type DiskFile, DiskFull } from '../../src/base/disk.ts';
import type { Dice } from './dice.ts';
import type { Process } from './process.ts';
import type { Scheduler } from './scheduler.ts';

/** Far smaller than a real one, so that small writes tear too. */
const SECTOR = 64;

interface StoredFile {
  /** What reads see. */
  cached: Uint8Array;
  /** What a power loss leaves. */
  lasting: Uint8Array;
  /** The sectors that the next sync takes from the one to the other. */
  readonly dirty: Set<number>;
}

/** One machine's disk and page cache. Both outlive a process; only the disk outlives a power loss. */
export class VirtualDisk {
  /** By path. */
  readonly files: Map<string, StoredFile> = new Map();
  /** The typical time that a call takes. */
  latencyMs: number = 1;
  /** While this is set, no file can be made or grown. */
  isFull: boolean = false;
  /** The next sync that has something to write fails, and forgets it, as Linux does. */
  failsNextSync: boolean = false;
  /** Called just after a file has been made or removed. */
  onNamesChange: ((change: 'made' | 'removed') => void) | undefined = undefined;
  private readonly machine: string;
  private readonly scheduler: Scheduler;
  private readonly dice: Dice;

  constructor(machine: string, scheduler: Scheduler, dice: Dice) {
    this.machine = machine;
    this.scheduler = scheduler;
    this.dice = dice;
  }

  get hasUnsyncedLog(): boolean {
    return [...this.files].some(([path, { dirty }]) => dirty.size > 0 && path.endsWith('.log'));
  }

  /** The disk as one process sees it. Calls that are under way when the process ends never finish. */
  mountedBy(process: Process, prefix: string = ''): Disk {
    const { files } = this;
    const location = `${this.machine}:/${prefix}`;
    return {
      location,
      list: () =>
        this.call(process, () =>
          [...files.keys()]
            .filter((path) => path.startsWith(prefix) && !path.includes('/', prefix.length))
            .map((path) => path.slice(prefix.length)),
        ),
      read: (name) => this.call(process, () => files.get(prefix + name)?.cached.slice()),
      write: (name, bytes) =>
        this.call(process, () => {
          if (this.isFull) throw new DiskFull(location);
          files.set(prefix + name, { cached: new Uint8Array(bytes), lasting: new Uint8Array(bytes), dirty: new Set() });
          this.onNamesChange?.('made');
        }),
      remove: (name) =>
        this.call(process, () => {
          files.delete(prefix + name);
          this.onNamesChange?.('removed');
        }),
      open: (name) => this.call(process, () => this.open(process, prefix + name, location)),
      within: (folder) => this.mountedBy(process, `${prefix}${folder}/`),
    };
  }

  /** Keeps some of what was not synced. Says whether it kept a part of one file's writes and lost the rest. */
  losePower(): { readonly lost: boolean; readonly torn: boolean } {
    const outcome = { lost: false, torn: false };
    for (const file of this.files.values()) {
      const kept = this.dice.some([...file.dirty], this.dice.pick([0, 0.5, 0.9, 1]));
      outcome.lost ||= kept.length < file.dirty.size;
      outcome.torn ||= kept.length > 0 && kept.length < file.dirty.size;
      persist(file, kept);
      file.dirty.clear();
      file.cached = file.lasting.slice();
    }
    return outcome;
  }

  /** Another disk with just what this one has synced. */
  lastingCopy(): VirtualDisk {
    const copy = new VirtualDisk(this.machine, this.scheduler, this.dice);
    copy.latencyMs = 0;
    for (const [path, { lasting }] of this.files)
      copy.files.set(path, { cached: lasting.slice(), lasting: lasting.slice(), dirty: new Set() });
    return copy;
  }

  /** Lets the page cache drain, and then changes a byte of a file, cuts it short or removes it. */
  corrupt(path: string): string {
    const { dice } = this;
    for (const each of this.files.values()) {
      persist(each, each.dirty);
      each.dirty.clear();
    }
    const file = this.files.get(path)!;
    const used = file.lasting.findLastIndex((byte) => byte !== 0);
    const at = dice.pick([dice.int(0, Math.max(used, 0)), Math.max(0, used - dice.int(0, 40))]);
    const how = dice.pick(['changed', 'changed', 'changed', 'cut', 'removed']);
    if (how === 'removed') this.files.delete(path);
    else if (how === 'cut') [file.cached, file.lasting] = [file.cached.slice(0, at), file.lasting.slice(0, at)];
    else file.cached[at] = file.lasting[at] ^= 1 << dice.int(0, 7);
    return `${path} is ${how} at byte ${at}`;
  }

  private open(process: Process, path: string, location: string): DiskFile {
    const file = this.files.get(path);
    if (file === undefined) throw new Error(`there is no file ${path}`);
    return {
      write: async (position, bytes) => {
        if (process.state === 'ended') return;
        const end = position + bytes.length;
        if (end > file.cached.length && this.isFull) throw new DiskFull(location);
        file.cached = grown(file.cached, end);
        file.cached.set(bytes, position);
        for (let sector = Math.floor(position / SECTOR); sector * SECTOR < end; sector++) file.dirty.add(sector);
      },
      sync: () =>
        this.call(process, () => {
          const fails = this.failsNextSync && file.dirty.size > 0;
          if (!fails) persist(file, file.dirty);
          file.dirty.clear();
          if (!fails) return;
          this.failsNextSync = false;
          throw new Error('EIO: i/o error, fdatasync');
        }),
      close: async () => {},
    };
  }

  /** Takes effect after a while, and tells the process a while later still. */
  private call<T>(process: Process, effect: () => T): Promise<T> {
    const delayMs = (): number => this.latencyMs * this.dice.spread(0.1, this.dice.chance(0.03) ? 20 : 2);
    return new Promise((resolve, reject) => {
      this.scheduler.after(delayMs(), () => {
        if (process.state === 'ended') return;
        try {
          const result = effect();
          this.scheduler.after(delayMs() / 4, () => process.run(() => resolve(result)));
        } catch (error) {
          process.run(() => reject(error));
        }
      });
    });
  }
}

function persist(file: StoredFile, sectors: Iterable<number>): void {
  for (const sector of sectors) {
    const bytes = file.cached.subarray(sector * SECTOR, (sector + 1) * SECTOR);
    file.lasting = grown(file.lasting, sector * SECTOR + bytes.length);
    file.lasting.set(bytes, sector * SECTOR);
  }
}

function grown(bytes: Uint8Array, length: number): Uint8Array {
  if (length <= bytes.length) return bytes;
  const longer = new Uint8Array(length);
  longer.set(bytes);
  return longer;
}
