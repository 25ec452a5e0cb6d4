import { closeSync, openSync, readSync, writeFileSync } from 'node:fs';
import { leastBytes } from '../../commit/room.ts';
import type { Cells } from '../../schema/cell.ts';
import { decode, encode } from '../../wire/codec.ts';

const BUFFERED_ROWS = 32_768;
const BUFFERED_BYTES = 4 * 1024 * 1024;
/** A block opens with where its list's previous block starts, and with its own length. */
const BLOCK_HEADER = 12;
const NO_BLOCK = -1;

/** Many lists of rows in one file. Each list's blocks are chained there, so this does not grow with the data. */
export interface Spill {
  readonly path: string;
  /** Where the last block of each list starts. */
  readonly tails: ReadonlyMap<number, number>;
}

type Block = readonly [rows: Cells[], origins: number[]];

export class SpillWriter {
  private readonly path: string;
  private readonly file: number;
  private readonly tails: Map<number, number> = new Map();
  private readonly blocks: Map<number, Block> = new Map();
  private rows: number = 0;
  private bytes: number = 0;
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

  add(list: number, row: Cells, origin: number): void {
    let block = this.blocks.get(list);
    if (block === undefined) this.blocks.set(list, (block = [[], []]));
    block[0].push(row);
    block[1].push(origin);
    if (++this.rows >= BUFFERED_ROWS || (this.bytes += leastBytes(row)) >= BUFFERED_BYTES) this.flush();
  }

  private flush(): void {
    const pieces: Uint8Array[] = [];
    for (const [list, block] of this.blocks) {
      const body = encode(block);
      const header = Buffer.allocUnsafe(BLOCK_HEADER);
      header.writeDoubleLE(this.tails.get(list) ?? NO_BLOCK, 0);
      header.writeUInt32LE(body.length, 8);
      pieces.push(header, body);
      this.tails.set(list, this.end);
      this.end += BLOCK_HEADER + body.length;
    }
    writeFileSync(this.file, Buffer.concat(pieces));
    this.blocks.clear();
    this.rows = this.bytes = 0;
  }
}

export function hasList(spills: readonly Spill[], list: number): boolean {
  return spills.some(({ tails }) => tails.has(list));
}

/** Visits a list's rows in the order of the spills, and within each as they were added. */
export function readList(spills: readonly Spill[], list: number, visit: (row: Cells, origin: number) => void): void {
  for (const { path, tails } of spills) {
    if (!tails.has(list)) continue;
    const file = openSync(path, 'r');
    try {
      const places: (readonly [start: number, length: number])[] = [];
      for (let start = tails.get(list)!; start !== NO_BLOCK;) {
        const header = readAt(file, start, BLOCK_HEADER);
        places.push([start + BLOCK_HEADER, header.readUInt32LE(8)]);
        start = header.readDoubleLE(0);
      }
      for (const [start, length] of places.reverse()) {
        const [rows, origins] = decode(readAt(file, start, length)) as Block;
        for (let at = 0; at < rows.length; at++) visit(rows[at], origins[at]);
      }
    } finally {
      closeSync(file);
    }
  }
}

function readAt(file: number, start: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  if (readSync(file, bytes, 0, length, start) < length) throw new Error('a scratch file was cut short');
  return bytes;
}
