import type { Disk } from '../../base/disk.ts';
import type { Clock } from '../../base/host.ts';
import { ByteWriter } from '../../wire/byte-writer.ts';
import { BATCH_HEADER, sealBatch, writeRecord } from './batch.ts';
import { logFileName, logFileNumbers, SYNCED_FILE } from './folder.ts';
import { LogFiles } from './log-files.ts';
import type { LogEnd } from './read-log.ts';

const ROOM_RETRY_TICKS = 5;

type Task = () => void;

export interface JournalOwner {
  readonly disk: Disk;
  readonly clock: Clock;
  readonly salt: number;
  readonly run: number;
  readonly fileBytes: number;
  /** At or above every stamp that has been appended. */
  stamp(): number;
  /** A batch is on its way to the disk. */
  sealed(batch: Uint8Array): void;
  /** The tasks that waited for a batch, in order. */
  synced(tasks: readonly Task[]): void;
  roomChanged(): void;
  /** The journal has stopped for good, with this many bytes unwritten. */
  failed(error: unknown, unwrittenBytes: number): void;
}

/** Replaces whatever log the folder has with an empty one. */
export async function createLog({ disk, salt, run, fileBytes }: JournalOwner): Promise<LogEnd> {
  await disk.remove(SYNCED_FILE);
  for (const file of await logFileNumbers(disk)) await disk.remove(logFileName(file));
  const file = new Uint8Array(fileBytes);
  const last = { serial: 1, run, stamp: 0, firstFile: 1, offset: 0, bytes: file.subarray(0, BATCH_HEADER) };
  sealBatch(last.bytes, salt, last);
  await disk.write(logFileName(1), file);
  return { last, sizes: [fileBytes] };
}

/** A node's write-ahead log. All that is appended during one event, or one sync, shares the next sync. */
export class Journal {
  /** Of the batch that takes records now. */
  serial: number;
  /** The clock in the last durable batch. A restart begins above it. */
  syncedStamp: number = 0;
  private readonly owner: JournalOwner;
  private readonly files: LogFiles;
  private readonly out: ByteWriter = new ByteWriter();
  private firstFile: number;
  private waiting: Task[] = [];
  /** Those of the batch that is being synced. */
  private syncing: Task[] | undefined = undefined;
  private syncingBytes: number = 0;
  private notedSerial: number = 0;
  private readonly calls: Set<Promise<void>> = new Set();
  private ticks: number = 0;
  private isStopped: boolean = false;

  constructor(owner: JournalOwner, end: LogEnd, owedBytes: number) {
    this.owner = owner;
    this.files = new LogFiles(owner.disk, end, owner.fileBytes, owedBytes);
    this.serial = end.last.serial + 1;
    this.firstFile = end.last.firstFile;
  }

  get isSynced(): boolean {
    return this.out.length === 0 && this.syncing === undefined;
  }

  get isFull(): boolean {
    return this.files.isFull;
  }

  /** What is appended now goes to this file or a later one. */
  get file(): number {
    return this.files.current;
  }

  get bytes(): number {
    return this.files.bytesFrom(this.firstFile);
  }

  /** The batch that takes records now, valid until the next is appended. */
  get unsealed(): Uint8Array {
    return this.out.bytes.subarray(0, this.out.length);
  }

  /** Resolves once all that was read is durable, and so is this run's name. */
  async open(end: LogEnd): Promise<void> {
    try {
      await this.files.open(end);
      if (this.files.lacksSpare) await this.files.reserve();
      this.out.skip(BATCH_HEADER);
      const stamp = this.owner.stamp();
      await this.files.write(this.seal(), this.serial - 1);
      this.syncedStamp = stamp;
    } catch (error) {
      await this.files.close();
      throw error;
    }
  }

  append(kind: number, partition: number, term: number, index: number, body: Uint8Array): void {
    this.touch();
    writeRecord(this.out, kind, partition, term, index, body);
  }

  /** Has a batch written, for its header's sake, even if nothing is appended. */
  touch(): void {
    if (this.out.length === 0) this.beginBatch();
  }

  /** Has the task run once all that has been appended is durable. Call only while it is not. */
  afterSync(task: Task): void {
    (this.out.length > 0 ? this.waiting : this.syncing!).push(task);
  }

  /** What has been appended makes the files before this one needless. */
  keepFrom(file: number): void {
    if (file <= this.firstFile) return;
    this.firstFile = file;
    this.touch();
  }

  tick(): void {
    if (this.isStopped) return;
    if (++this.ticks % ROOM_RETRY_TICKS === 0) this.reserve();
    const syncedSerial = this.serial - (this.syncing === undefined ? 1 : 2);
    if (this.notedSerial === syncedSerial) return;
    this.notedSerial = syncedSerial;
    this.track(this.files.syncNote());
  }

  /** Drops what is not on its way to the disk, which nobody has been told of. Resolves once no call is under way. */
  async close(): Promise<void> {
    const wasRunning = !this.isStopped;
    this.isStopped = true;
    await Promise.all(this.calls);
    if (wasRunning) await Promise.allSettled([this.files.syncNote()]);
    await this.files.close();
  }

  private beginBatch(): void {
    this.out.skip(BATCH_HEADER);
    if (this.syncing === undefined) this.owner.clock.defer(() => this.flushSoon());
  }

  private flushSoon(): void {
    if (!this.isStopped && this.syncing === undefined && this.out.length > 0) this.track(this.flush());
  }

  private seal(): Uint8Array {
    const { owner, firstFile } = this;
    const batch = this.out.take();
    sealBatch(batch, owner.salt, { serial: this.serial++, run: owner.run, stamp: owner.stamp(), firstFile });
    return batch;
  }

  private async flush(): Promise<void> {
    const { files, firstFile, serial } = this;
    const stamp = this.owner.stamp();
    const batch = this.seal();
    const tasks = (this.syncing = this.waiting);
    this.waiting = [];
    this.syncingBytes = batch.length;
    this.owner.sealed(batch);
    await files.write(batch, serial);
    if (this.isStopped) return;
    this.syncedStamp = stamp;
    this.syncing = undefined;
    this.syncingBytes = 0;
    if (firstFile > files.first) this.track(files.removeBefore(firstFile));
    if (!files.isFull) this.reserve();
    this.flushSoon();
    this.owner.synced(tasks);
  }

  private reserve(): void {
    const { files } = this;
    if (!files.lacksSpare) return;
    const wasFull = files.isFull;
    this.track(
      files.reserve().then(() => {
        if (files.isFull !== wasFull && !this.isStopped) this.owner.roomChanged();
      }),
    );
  }

  /** A call that failed is never tried again: after a failed sync, the next can succeed without the data. */
  private track(call: Promise<void>): void {
    const ended = (): void => void this.calls.delete(tracked);
    const tracked: Promise<void> = call.then(ended, (error: unknown) => {
      ended();
      if (this.isStopped) return;
      this.isStopped = true;
      this.owner.failed(error, this.syncingBytes + this.out.length);
    });
    this.calls.add(tracked);
  }
}
