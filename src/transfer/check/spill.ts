import { closeSync, openSync, readSync, writeFileSync } from 'node:fs';
import { sum } from '../../base/sum.ts';
import type { Cells } from '../../schema/cell.ts';
import { type BlockShape, BlockWriter, visitBlock, type Visitor } from './block.ts';

const BUFFERED_BYTES = 3 * 1024 * 1024;
/** Before each block stand where its list's previous one does, its length, and its shape. */
const HEAD_NUMBERS = 5;
const HEAD_BYTES = HEAD_NUMBERS * Float64Array.BYTES_PER_ELEMENT;
const NO_BLOCK = -1;
const MOST_OPEN_FILES = 128;

/** Many lists of rows in one file. Each list's blocks are chained there, so this does not grow with the data. */
export interface Spill {
  readonly path: string;
  /** Where the last block of each list starts. */
  readonly tails: ReadonlyMap<number, number>;
}

/** Some bytes of a scratch file. */
export interface Extent {
  readonly path: string;
  readonly start: number;
  readonly bytes: number;
}

export interface Block extends Extent, BlockShape {}

export class SpillWriter {
  private readonly path: string;
  private readonly file: number;
  private readonly tails: Map<number, number> = new Map();
  private readonly blocks: Map<number, BlockWriter> = new Map();
  private buffered: number = 0;
  private end: number = 0;

  private constructor(path: string) {
    this.path = path;
    this.file = openSync(path, 'w');
  }

  static async fill(path: string, write: (writer: SpillWriter) => Promise<void>): Promise<Spill> {
    const writer = new SpillWriter(path);
    try {
      await write(writer);
      writer.flush();
      return { path: writer.path, tails: writer.tails };
    } finally {
      closeSync(writer.file);
    }
  }

  /** The row is copied. All rows of a list have one length. */
  add(list: number, row: Cells, origin: number): void {
    let block = this.blocks.get(list);
    if (block === undefined) this.blocks.set(list, (block = new BlockWriter(row.length)));
    this.hold(block.add(row, origin));
  }

  /** Counts memory that the buffered rows keep alive. */
  hold(bytes: number): void {
    if ((this.buffered += bytes) >= BUFFERED_BYTES) this.flush();
  }

  /** Writes bytes that belong to no list. */
  append(bytes: Uint8Array): Extent {
    writeFileSync(this.file, bytes);
    this.end += bytes.length;
    return { path: this.path, start: this.end - bytes.length, bytes: bytes.length };
  }

  private flush(): void {
    const pieces: Uint8Array[] = [];
    let start = this.end;
    for (const [list, block] of this.blocks) {
      if (block.rows === 0) continue;
      const parts = block.parts();
      const bytes = sum(parts.map(({ length }) => length));
      const head = Float64Array.of(this.tails.get(list) ?? NO_BLOCK, bytes, block.rows, block.width, block.wordBytes);
      pieces.push(new Uint8Array(head.buffer), ...parts);
      this.tails.set(list, start);
      start += HEAD_BYTES + bytes;
    }
    this.append(Buffer.concat(pieces));
    // New blocks would live just long enough to be garbage that only a full collection frees.
    for (const [list, block] of this.blocks) if (!block.clear()) this.blocks.delete(list);
    this.buffered = 0;
  }
}

/** Reads lists from some spills, whose files stay open until it is closed. */
export class SpillReader {
  private readonly spills: readonly Spill[];
  private readonly files: Map<string, number> = new Map();
  private readonly head: Float64Array = new Float64Array(HEAD_NUMBERS);
  private buffer: Buffer = Buffer.alloc(0);

  constructor(spills: readonly Spill[]) {
    this.spills = spills;
  }

  has(list: number): boolean {
    return this.spills.some(({ tails }) => tails.has(list));
  }

  lists(): number[] {
    return this.spills.flatMap(({ tails }) => [...tails.keys()]);
  }

  /** The list's blocks in the order of the spills, and within each as they were written. */
  blocksOf(list: number): Block[] {
    const { head } = this;
    return this.spills.flatMap(({ path, tails }) => {
      const blocks: Block[] = [];
      for (let start = tails.get(list) ?? NO_BLOCK; start !== NO_BLOCK; start = head[0]) {
        this.readInto(head, path, start);
        blocks.push({
          path,
          start: start + HEAD_BYTES,
          bytes: head[1],
          rows: head[2],
          width: head[3],
          wordBytes: head[4],
        });
      }
      return blocks.reverse();
    });
  }

  /** One at a time, since they share a buffer. */
  visit(block: Block, visit: Visitor): void {
    if (this.buffer.length < block.bytes) this.buffer = Buffer.allocUnsafeSlow(2 * block.bytes);
    const bytes = this.buffer.subarray(0, block.bytes);
    this.readInto(bytes, block.path, block.start);
    visitBlock(bytes, block, visit);
  }

  read({ path, start, bytes }: Extent): Buffer {
    const buffer = Buffer.allocUnsafeSlow(bytes);
    this.readInto(buffer, path, start);
    return buffer;
  }

  close(): void {
    for (const file of this.files.values()) closeSync(file);
    this.files.clear();
  }

  private readInto(target: NodeJS.TypedArray, path: string, start: number): void {
    if (!this.files.has(path)) {
      if (this.files.size === MOST_OPEN_FILES) this.close();
      this.files.set(path, openSync(path, 'r'));
    }
    const count = readSync(this.files.get(path)!, target, 0, target.byteLength, start);
    if (count < target.byteLength) throw new Error('a scratch file was cut short');
  }
}
