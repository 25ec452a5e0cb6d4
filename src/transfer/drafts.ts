import { randomUUID } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';

type Content = AsyncIterable<string | Uint8Array> | Iterable<string>;

/** So that the next content is made while the last is written. */
const BUFFERED_BYTES = 1024 * 1024;

/** Files that stay hidden until all are whole and on disk. The last, which may describe the others, is named first. */
export class Drafts {
  private readonly drafts: Map<string, string> = new Map();

  static async during<Result>(write: (drafts: Drafts) => Promise<Result>): Promise<Result> {
    const files = new Drafts();
    const { drafts } = files;
    try {
      const result = await write(files);
      for (const [path, draft] of [...drafts].reverse()) await rename(draft, path);
      return result;
    } finally {
      for (const draft of drafts.values()) await rm(draft, { force: true });
    }
  }

  async write(path: string, content: Content, isGzipped: boolean = false): Promise<void> {
    const draft = join(dirname(path), `.firngrid-${randomUUID()}`);
    this.drafts.set(path, draft);
    const file = createWriteStream(draft, { flags: 'wx', flush: true, highWaterMark: BUFFERED_BYTES });
    await (isGzipped ? pipeline(content, createGzip(), file) : pipeline(content, file));
  }
}
