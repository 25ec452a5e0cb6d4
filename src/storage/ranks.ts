import { ArenaColumn, OFFSET_MASK, PAGE_BITS } from './arena-column.ts';
import type { Column } from './column.ts';
import { bodyStart, valueEnd } from './packed-value.ts';

/** An integer nearer to zero than this is its own rank. */
export const EXACT_RANKS = 2 ** 30;
const LAST_RANK = 2 ** 31 - 1;
const RANK_BYTES = 4;

const single = new Float32Array(1);
const singleBits = new Int32Array(single.buffer);

/** 32 bits that never order two cells wrongly, though they may tie. Most comparisons need no more. */
export function rankOf(column: Column, slot: number, isFloat: boolean): number {
  if (column instanceof ArenaColumn) return rankOfStored(column, slot, 0);
  if (column.nulls !== undefined && column.nulls[slot] === 1) return LAST_RANK;
  const value = Number(column.values[slot]);
  if (Number.isNaN(value)) return LAST_RANK;
  const size = Math.abs(value);
  if (!isFloat && size < EXACT_RANKS) return value | 0;
  const rank = isFloat ? bitsOf(size) : EXACT_RANKS + bitsOf(size) - bitsOf(EXACT_RANKS);
  return (value < 0 ? -rank : rank) | 0;
}

/** Likewise, among cells whose ranks tie: the next bytes of a text, or what rounding took off a number. */
export function finerRankOf(column: Column, slot: number): number {
  if (column instanceof ArenaColumn) return rankOfStored(column, slot, RANK_BYTES);
  const value = Number(column.values[slot]);
  return Math.max(-LAST_RANK, Math.min(value - Math.fround(value), LAST_RANK)) | 0;
}

function bitsOf(size: number): number {
  single[0] = size;
  return singleBits[0];
}

function rankOfStored({ addresses, pages }: ArenaColumn, slot: number, skipped: number): number {
  const address = addresses[slot];
  if (address === 0) return LAST_RANK;
  const page = pages[address >>> PAGE_BITS];
  const first = bodyStart(page, address & OFFSET_MASK) + skipped;
  const end = valueEnd(page, address & OFFSET_MASK);
  let rank = 0;
  for (let at = first; at < first + RANK_BYTES; at++) rank = (rank << 8) | (at < end ? page[at] : 0);
  return rank ^ (1 << 31);
}
