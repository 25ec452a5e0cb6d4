import { closeSync, openSync, readSync, writeFileSync } from 'node:fs';
import type { Cell, Cells } from '../../schema/cell.ts';
import { decode, encode } from '../../wire/codec.ts';
import { blankRow } from '../table-file.ts';

const BUFFERED_BYTES = 8 * 1024 * 1024;
const WORD = Float64Array.BYTES_PER_ELEMENT;
const FIRST_WORDS = 256;
/** What a cell that is no number costs in memory, besides its length. */
const OTHER_BYTES = 32;
/** A block opens with these words. Then come its rows, each an origin and its cells, and last what is no number. */
const HEAD = { previous: 0, bytes: 1, rows: 2, width: 3, words: 4 } as const;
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

/** Numbers, which most cells are, cost a store and a load. NaN stands for the next of the `others`. */
class Block {
  readonly width: number;
  readonly others: Cell[] = [];
  words: Float64Array = new Float64Array(FIRST_WORDS);
  length: number = HEAD.words;

  constructor(width: number) {
    this.width = width;
  }

  /** Returns about how many bytes the row takes. */
  add(row: Cells, origin: number): number {
    const { width } = this;
    if (this.length + width >= this.words.length) this.grow();
    const { words } = this;
    let { length } = this;
    let bytes = WORD * (width + 1);
    words[length++] = origin;
    for (let at = 0; at < width; at++) {
      const cell = row[at];
      if (typeof cell === 'number' && !Number.isNaN(cell)) {
        words[length++] = cell;
        continue;
      }
      words[length++] = NaN;
      this.others.push(cell);
      if (cell !== null)
        bytes += OTHER_BYTES + (typeof cell === 'string' || typeof cell === 'object' ? cell.length : 0);
    }
    this.length = length;
    return bytes;
  }

  /** Its words, and what follows them. */
  sealed(previous: number): Uint8Array[] {
    const { words, length, width, others } = this;
    const tail = others.length === 0 ? new Uint8Array() : encode(others);
    words[HEAD.previous] = previous;
    words[HEAD.bytes] = length * WORD + tail.length;
    words[HEAD.rows] = (length - HEAD.words) / (width + 1);
    words[HEAD.width] = width;
    return [new Uint8Array(words.buffer, 0, length * WORD), tail];
  }

  private grow(): void {
    const words = new Float64Array(4 * (this.length + this.width));
    words.set(this.words);
    this.words = words;
  }
}

export class SpillWriter {
  private readonly path: string;
  private readonly file: number;
  private readonly tails: Map<number, number> = new Map();
  private readonly blocks: Map<number, Block> = new Map();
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
    if (block === undefined) this.blocks.set(list, (block = new Block(row.length)));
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
      const [words, tail] = block.sealed(this.tails.get(list) ?? NO_BLOCK);
      pieces.push(words, tail);
      this.tails.set(list, start);
      start += words.length + tail.length;
    }
    this.append(Buffer.concat(pieces));
    this.blocks.clear();
    this.buffered = 0;
  }
}

export type Visitor = (row: Cells, origin: number) => void;

/** Reads lists from some spills, whose files stay open until it is closed. */
export class SpillReader {
  private readonly spills: readonly Spill[];
  private readonly files: Map<string, number> = new Map();
  private readonly head: Float64Array = new Float64Array(HEAD.words);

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
  blocksOf(list: number): (Extent & { readonly rows: number })[] {
    const { head } = this;
    return this.spills.flatMap(({ path, tails }) => {
      const blocks = [];
      for (let start = tails.get(list) ?? NO_BLOCK; start !== NO_BLOCK; start = head[HEAD.previous]) {
        this.readInto(head, path, start);
        blocks.push({ path, start, bytes: head[HEAD.bytes], rows: head[HEAD.rows] });
      }
      return blocks.reverse();
    });
  }

  /** The row that `visit` gets is overwritten by the next. */
  visit(block: Extent, visit: Visitor): void {
    const bytes = this.read(block);
    const words = new Float64Array(bytes.buffer, 0, Math.floor(bytes.length / WORD));
    const width = words[HEAD.width];
    const end = HEAD.words + words[HEAD.rows] * (width + 1);
    const others = end * WORD === bytes.length ? [] : (decode(bytes, end * WORD) as Cells);
    const row = blankRow(width);
    for (let word: number = HEAD.words, other = 0; word < end;) {
      const origin = words[word++];
      for (let at = 0; at < width; at++) {
        const value = words[word++];
        row[at] = Number.isNaN(value) ? others[other++] : value;
      }
      visit(row, origin);
    }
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
