import type { Disk } from '../../base/disk.ts';
import { hashOf } from './manifest.ts';

const FILE_NAME = /^([0-9a-f]{64})-(\d+)$/;

/**
 * Segments on a node's own disk, in files named `HASH-SIZE`. The least recently used go first; after a restart, those
 * not used since. Nothing here is the only copy, so a failure of the disk only costs a download.
 */
export class SegmentCache {
  private readonly disk: Disk;
  private readonly capacityBytes: number;
  /** By hash, in the order of their last use. */
  private readonly sizes: Map<string, number> = new Map();
  private usedBytes: number = 0;
  private scanned: Promise<void> | undefined = undefined;

  constructor(disk: Disk, capacityBytes: number) {
    this.disk = disk;
    this.capacityBytes = capacityBytes;
  }

  /** The bytes with this hash, from the disk or else from `download`, which has checked them. */
  async through(hash: string, download: () => Promise<Uint8Array | undefined>): Promise<Uint8Array | undefined> {
    await (this.scanned ??= this.scan());
    const cached = await this.read(hash);
    if (cached !== undefined) return cached;
    const bytes = await download();
    if (bytes !== undefined && bytes.length <= this.capacityBytes) await this.keep(hash, bytes);
    return bytes;
  }

  private async scan(): Promise<void> {
    for (const name of await this.disk.list().catch(() => [])) {
      const [, hash, size] = FILE_NAME.exec(name) ?? [];
      if (hash !== undefined) this.note(hash, Number(size));
    }
    await this.shrinkTo(this.capacityBytes);
  }

  private async read(hash: string): Promise<Uint8Array | undefined> {
    const size = this.sizes.get(hash);
    if (size === undefined) return undefined;
    this.note(hash, size);
    const bytes = await this.disk.read(`${hash}-${size}`).catch(() => undefined);
    if (bytes !== undefined && hashOf(bytes) === hash) return bytes;
    await this.evict(hash);
    return undefined;
  }

  private async keep(hash: string, bytes: Uint8Array): Promise<void> {
    this.note(hash, bytes.length);
    await this.shrinkTo(this.capacityBytes);
    try {
      await this.disk.write(`${hash}-${bytes.length}`, bytes);
      // Others may have pushed it out while it was being written.
      if (!this.sizes.has(hash)) await this.disk.remove(`${hash}-${bytes.length}`);
    } catch {
      // The disk is probably full, and the log needs the room more.
      await this.shrinkTo(0);
    }
  }

  private note(hash: string, size: number): void {
    if (!this.sizes.delete(hash)) this.usedBytes += size;
    this.sizes.set(hash, size);
  }

  private async shrinkTo(bytes: number): Promise<void> {
    while (this.usedBytes > bytes) await this.evict(this.sizes.keys().next().value!);
  }

  private async evict(hash: string): Promise<void> {
    const size = this.sizes.get(hash);
    if (size === undefined) return;
    this.sizes.delete(hash);
    this.usedBytes -= size;
    await this.disk.remove(`${hash}-${size}`).catch(() => {});
  }
}
