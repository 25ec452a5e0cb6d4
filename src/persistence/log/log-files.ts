import { type Disk, type DiskFile, DiskFull } from '../../base/disk.ts';
import { sum } from '../../base/sum.ts';
import { logFileName, logFileNumbers, readSynced, SYNCED_FILE, syncedLine } from './folder.ts';
import type { LogEnd } from './read-log.ts';

/**
 * The files of a log. Each is filled with zeros before it is needed: a sync then changes no size, which halves its
 * cost, and a full disk shows while there is still a file's room for the writes under way.
 */
export class LogFiles {
  /** The number of the file being written. */
  current: number;
  /** The next file could not be made. */
  isFull: boolean = false;
  private readonly disk: Disk;
  private readonly fileBytes: number;
  /** Of the files up to the current one. */
  private readonly sizes: number[];
  private file!: DiskFile;
  private synced!: DiskFile;
  private offset: number;
  /** The size of the next file, or 0 while there is none. */
  private spareBytes: number = 0;
  private wantedBytes: number;
  private reserving: Promise<void> | undefined = undefined;

  /** The log counts as full until it can take a batch of `owedBytes`. */
  constructor(disk: Disk, { last, sizes }: LogEnd, fileBytes: number, owedBytes: number) {
    this.disk = disk;
    this.fileBytes = fileBytes;
    this.wantedBytes = Math.max(fileBytes, owedBytes);
    this.sizes = [...sizes];
    this.current = last.firstFile + sizes.length - 1;
    this.offset = last.offset + last.bytes.length;
  }

  get first(): number {
    return this.current - this.sizes.length + 1;
  }

  get lacksSpare(): boolean {
    return this.spareBytes < this.wantedBytes && this.reserving === undefined;
  }

  bytesFrom(file: number): number {
    return sum(this.sizes.slice(file - this.first));
  }

  /** The last batch is written again: if its process died or its sync failed, only the page cache may have it. */
  async open({ last }: LogEnd): Promise<void> {
    const { disk } = this;
    this.file = await disk.open(logFileName(this.current));
    await this.file.write(last.offset, last.bytes);
    await this.file.sync();
    if ((await readSynced(disk)) === undefined) await disk.write(SYNCED_FILE, syncedLine(last.serial));
    this.synced = await disk.open(SYNCED_FILE);
    for (const file of await logFileNumbers(disk)) {
      if (file < this.first) await disk.remove(logFileName(file));
      else if (file === this.current + 1) this.spareBytes = this.fileBytes;
    }
  }

  /** One call at a time. Resolves once the batch is durable. */
  async write(batch: Uint8Array, serial: number): Promise<void> {
    if (this.offset + batch.length > this.sizes.at(-1)!) await this.turnOver();
    await this.file.write(this.offset, batch);
    await this.file.sync();
    this.offset += batch.length;
    if (this.offset > this.sizes.at(-1)!) this.sizes[this.sizes.length - 1] = this.offset;
    await this.synced.write(0, syncedLine(serial));
  }

  /** The note of how far the log is synced only tells damage from a torn tail, so no write waits for this. */
  syncNote(): Promise<void> {
    return this.synced.sync();
  }

  /** Makes the next file, or finds the disk full. */
  reserve(): Promise<void> {
    return (this.reserving ??= this.makeSpare().finally(() => (this.reserving = undefined)));
  }

  async removeBefore(first: number): Promise<void> {
    const from = this.first;
    this.sizes.splice(0, first - from);
    for (let file = from; file < first; file++) await this.disk.remove(logFileName(file));
  }

  async close(): Promise<void> {
    await Promise.allSettled([this.file?.close(), this.synced?.close()]);
  }

  private async makeSpare(): Promise<void> {
    try {
      await this.disk.write(logFileName(this.current + 1), new Uint8Array(this.wantedBytes));
      this.spareBytes = this.wantedBytes;
      this.isFull = false;
    } catch (error) {
      if (!(error instanceof DiskFull)) throw error;
      this.isFull = true;
    }
  }

  /** With no next file, the current one has to grow. */
  private async turnOver(): Promise<void> {
    while (this.reserving !== undefined) await this.reserving;
    const size = this.spareBytes;
    if (size === 0) return;
    if (size >= this.wantedBytes) this.wantedBytes = this.fileBytes;
    this.spareBytes = this.offset = 0;
    this.sizes.push(size);
    const finished = this.file;
    this.file = await this.disk.open(logFileName(++this.current));
    await finished.close();
  }
}
