import type { Cell, Cells } from '../schema/cell.ts';

// These functions decide where rows live: changing one changes the stored format.

export const HASH_SEED = 0x2f6b1c35;

const utf8 = new TextEncoder();
const float = new DataView(new ArrayBuffer(8));

/** Hashes the cells at `positions`, in that order. */
export function hashCells(cells: Cells, positions: readonly number[]): number {
  let hash = HASH_SEED;
  for (let at = 0; at < positions.length; at++) hash = mixCell(hash, cells[positions[at]]);
  return finishHash(hash);
}

export function partitionOfHash(hash: number, partitionCount: number): number {
  return (hash >>> 1) % partitionCount;
}

export function partitionOf(cells: Cells, positions: readonly number[], partitionCount: number): number {
  return partitionOfHash(hashCells(cells, positions), partitionCount);
}

export function mixCell(hash: number, cell: Cell): number {
  if (typeof cell === 'number') {
    if ((cell | 0) === cell) return mixWord(hash, cell);
    float.setFloat64(0, cell);
    return mixWord(mixWord(hash, float.getInt32(0)), float.getInt32(4));
  }
  if (typeof cell === 'string') return mixText(hash, cell);
  if (typeof cell === 'bigint') {
    return mixWord(mixWord(hash, Number(BigInt.asIntN(32, cell))), Number(BigInt.asIntN(32, cell >> 32n)));
  }
  return cell === null ? mixWord(hash, -1) : mixBytes(hash, cell, 0, cell.length);
}

/** Text hashes as its UTF-8 bytes do, so stored text need not be decoded. */
export function mixBytes(hash: number, bytes: Uint8Array, start: number, end: number): number {
  let mixed = hash;
  for (let at = start; at < end; at++) mixed = mixByte(mixed, bytes[at]);
  return mixWord(mixed, end - start);
}

export function finishHash(hash: number): number {
  const mixed = Math.imul(hash ^ (hash >>> 15), 0x735a2d97);
  return mixed ^ (mixed >>> 15);
}

function mixText(hash: number, text: string): number {
  let mixed = hash;
  for (let at = 0; at < text.length; at++) {
    const unit = text.charCodeAt(at);
    if (unit > 0x7f) return mixCell(hash, utf8.encode(text));
    mixed = mixByte(mixed, unit);
  }
  return mixWord(mixed, text.length);
}

function mixByte(hash: number, byte: number): number {
  return Math.imul(hash ^ byte, 0x01000193);
}

function mixWord(hash: number, word: number): number {
  const mixed = Math.imul(hash ^ word ^ ((hash ^ word) >>> 16), 0x21f0aaad);
  return mixed ^ (mixed >>> 13);
}
