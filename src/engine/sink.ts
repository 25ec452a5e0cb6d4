import type { Segment } from '../storage/segment.ts';
import { ByteWriter } from '../wire/byte-writer.ts';
import type { Context } from './context.ts';
import type { Pause } from './contract.ts';

export type Steps<T = void> = Generator<Pause, T, void>;

/** Gathers a run's answer from the rows that are admitted and pass its filter. */
export interface Sink {
  /** No further row can change the answer. */
  readonly isFull: boolean;
  /** Drops from the batch the rows that it can tell, by their own cells, that it would not keep. */
  prune?(segment: Segment, count: number): number;
  /** Returns how many of the batch's rows it took, which is fewer than all only when it is time to rest. */
  take(segment: Segment, count: number): number;
  /** Called before every pause and at the end: it must not look at the rows that it has taken again. */
  settle(): void;
  /** Writes the answer to an empty writer. */
  finish(out: ByteWriter): Steps;
}

const MOST_SPARE_WRITERS = 8;
const LARGEST_SPARE_WRITER = 256 * 1024;
const spareWriters: ByteWriter[] = [];

/** Allocating a buffer would cost a small read more than its rows do. */
export function borrowWriter(): ByteWriter {
  return spareWriters.pop() ?? new ByteWriter();
}

export function returnWriter(writer: ByteWriter): void {
  writer.length = 0;
  if (spareWriters.length < MOST_SPARE_WRITERS && writer.bytes.length <= LARGEST_SPARE_WRITER)
    spareWriters.push(writer);
}

export function* rest(context: Context): Steps {
  yield 'rest';
  context.work = 0;
}
