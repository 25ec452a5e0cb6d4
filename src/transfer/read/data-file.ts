import { createReadStream } from 'node:fs';
import { open, stat } from 'node:fs/promises';
import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { messageOf } from '../../base/errors.ts';
import { fileError } from '../file-error.ts';
import { type Stretch, WHOLE_FILE } from './records.ts';

const CHUNK_BYTES = 128 * 1024;
const GZIP_MAGIC = Buffer.from([0x1f, 0x8b]);

type OnBytes = ((count: number) => void) | undefined;

/** A regular file, whose content is what it inflates to if it is gzipped. */
export class DataFile {
  readonly path: string;
  /** On disk. */
  readonly bytes: number;
  readonly isGzipped: boolean;

  static async open(path: string): Promise<DataFile> {
    const stats = await stat(path);
    if (!stats.isFile()) throw fileError({ path }, 'this is not a regular file');
    return new DataFile(path, stats.size, GZIP_MAGIC.equals(await readAt(path, 0, GZIP_MAGIC.length)));
  }

  private constructor(path: string, bytes: number, isGzipped: boolean) {
    this.path = path;
    this.bytes = bytes;
    this.isGzipped = isGzipped;
  }

  /** A gzipped file can only be read whole. */
  async *chunks(stretch: Stretch = WHOLE_FILE, onBytes?: OnBytes): AsyncGenerator<Buffer, void> {
    const stored = this.storedChunks(stretch, onBytes);
    if (!this.isGzipped) return yield* stored;
    try {
      // A failure to read reaches the loop, since the pipeline destroys its last stream with it.
      yield* pipeline(Readable.from(stored, { objectMode: false }), createGunzip({ chunkSize: CHUNK_BYTES }), () => {});
    } catch (error) {
      if (!(error as NodeJS.ErrnoException).code?.startsWith('Z_')) throw error;
      throw fileError(this, `the gzip file is damaged or cut short: ${messageOf(error)}`);
    }
  }

  async contentBytes(): Promise<number> {
    if (!this.isGzipped) return this.bytes;
    let bytes = 0;
    for await (const chunk of this.chunks()) bytes += chunk.length;
    return bytes;
  }

  private async *storedChunks({ start, end }: Stretch, onBytes: OnBytes): AsyncGenerator<Buffer, void> {
    const stream = createReadStream(this.path, { start, end: end - 1, highWaterMark: CHUNK_BYTES });
    for await (const chunk of stream as AsyncIterable<Buffer>) {
      onBytes?.(chunk.length);
      yield chunk;
    }
  }
}

/** Reads parts of a file's content, one at a time. Going back in a gzipped file inflates it again from its top. */
export class Parts {
  private readonly file: DataFile;
  private readonly onBytes: OnBytes;
  private chunks: AsyncGenerator<Buffer, void> | undefined = undefined;
  private chunk: Buffer = Buffer.alloc(0);
  private chunkStart: number = 0;

  constructor(file: DataFile, onBytes?: OnBytes) {
    this.file = file;
    this.onBytes = onBytes;
  }

  /** Shorter than `length` where the file ends. It has its `ArrayBuffer` to itself. */
  async read(start: number, length: number): Promise<Buffer> {
    const { file, onBytes } = this;
    if (!file.isGzipped) {
      onBytes?.(length);
      return readAt(file.path, start, Math.max(0, Math.min(length, file.bytes - start)));
    }
    if (start < this.chunkStart) await this.close();
    this.chunks ??= file.chunks(WHOLE_FILE, onBytes);
    const pieces: Buffer[] = [];
    for (;;) {
      const [from, to] = [start - this.chunkStart, start + length - this.chunkStart];
      if (from < this.chunk.length) pieces.push(this.chunk.subarray(Math.max(0, from), to));
      const next = to <= this.chunk.length ? undefined : (await this.chunks.next()).value;
      if (next === undefined) return Buffer.from(new Uint8Array(Buffer.concat(pieces)).buffer);
      this.chunkStart += this.chunk.length;
      this.chunk = next;
    }
  }

  async close(): Promise<void> {
    await this.chunks?.return();
    [this.chunks, this.chunk, this.chunkStart] = [undefined, Buffer.alloc(0), 0];
  }
}

export async function withParts<Result>(file: DataFile, use: (parts: Parts) => Promise<Result>): Promise<Result> {
  const parts = new Parts(file);
  return use(parts).finally(() => parts.close());
}

async function readAt(path: string, start: number, length: number): Promise<Buffer> {
  const handle = await open(path);
  try {
    const { buffer, bytesRead } = await handle.read(Buffer.allocUnsafeSlow(length), 0, length, start);
    return buffer.subarray(0, bytesRead);
  } finally {
    await handle.close();
  }
}
