import type { Disk } from '../../base/disk.ts';
import { GridError } from '../../base/errors.ts';
import { sumBy } from '../../base/sum.ts';
import { hashOf } from '../../persistence/objects/manifest.ts';
import type { StoredSegment } from '../../wire/archive.ts';

const DEFAULT_MEMORY_BYTES = 128 * 2 ** 20;

export interface Encoded {
  readonly segment: StoredSegment;
  readonly bytes: Uint8Array;
}

/** Segments that wait to be uploaded. Each parcel must be discarded, once. */
export interface Parcel {
  open(): Promise<readonly Encoded[]>;
  discard(): Promise<void>;
}

/**
 * Holds encoded segments until the bucket has taken them: in memory up to a bound, then on the node's disk. So a backup
 * needs its pin only while it encodes, however slow the bucket is. With no disk, or a full one, it waits for room.
 */
export class Spool {
  private readonly disk: Disk | undefined;
  private readonly memoryBytes: number;
  private readonly waiters: (() => void)[] = [];
  private heldBytes: number = 0;
  private filesMade: number = 0;
  private cleared: Promise<void> | undefined = undefined;

  constructor(disk: Disk | undefined, memoryBytes: number = DEFAULT_MEMORY_BYTES) {
    this.disk = disk;
    this.memoryBytes = memoryBytes;
  }

  /** Removes what an earlier process left. */
  clear(): Promise<void> {
    return (this.cleared ??= this.removeFiles().catch(() => {}));
  }

  async hold(batch: readonly Encoded[]): Promise<Parcel> {
    const size = sumBy(batch, ({ bytes }) => bytes.length);
    const hasRoom = (): boolean => this.heldBytes === 0 || this.heldBytes + size <= this.memoryBytes;
    const spilled = hasRoom() ? undefined : await this.spill(batch).catch(() => undefined);
    if (spilled !== undefined) return spilled;
    while (!hasRoom()) await new Promise<void>((resolve) => this.waiters.push(resolve));
    return this.inMemory(batch, size);
  }

  private inMemory(batch: readonly Encoded[], size: number): Parcel {
    this.heldBytes += size;
    return {
      open: async () => batch,
      discard: async () => {
        this.heldBytes -= size;
        for (const wake of this.waiters.splice(0)) wake();
      },
    };
  }

  private async spill(batch: readonly Encoded[]): Promise<Parcel | undefined> {
    if (this.disk === undefined) return undefined;
    await this.clear();
    const name = String(++this.filesMade);
    await this.disk.write(name, Buffer.concat(batch.map(({ bytes }) => bytes)));
    return onDisk(
      this.disk,
      name,
      batch.map(({ segment }) => segment),
    );
  }

  private async removeFiles(): Promise<void> {
    for (const name of (await this.disk?.list()) ?? []) await this.disk!.remove(name);
  }
}

function onDisk(disk: Disk, name: string, segments: readonly StoredSegment[]): Parcel {
  return {
    async open() {
      const file = (await disk.read(name)) ?? new Uint8Array();
      let end = 0;
      return segments.map((segment) => {
        const bytes = file.subarray(end, (end += segment.bytes));
        if (hashOf(bytes) === segment.hash) return { segment, bytes };
        throw new GridError('DATA_DAMAGED', `the file ${name} in ${disk.location} changed before it was uploaded`);
      });
    },
    discard: () => disk.remove(name).catch(() => {}),
  };
}
