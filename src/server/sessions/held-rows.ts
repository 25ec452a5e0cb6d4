import { getHeapStatistics } from 'node:v8';
import { fail } from '../../sql/errors.ts';
import { SQL_LIMITS } from '../../sql/limits.ts';

/** Sizes are estimates, and the node needs the rest of the heap. Any one statement fits. */
export const MOST_HELD_BYTES = Math.max(SQL_LIMITS.memoryBytes, getHeapStatistics().heap_size_limit / 4);

let heldByAll = 0;

/** One session's share of the rows that are being gathered, or wait to be sent, in this process. */
export class HeldRows {
  bytes: number = 0;
  private isClosed: boolean = false;

  add(bytes: number): void {
    // A step of a statement that has failed may still be running.
    if (this.isClosed) return;
    this.bytes += bytes;
    heldByAll += bytes;
    if (heldByAll <= MOST_HELD_BYTES || this.bytes === heldByAll) return;
    const limit = `${Math.floor(MOST_HELD_BYTES / 2 ** 20)} MiB`;
    fail('outOfMemory', `this node's connections hold more than ${limit} of rows together; try again later`);
  }

  keepOnly(bytes: number): void {
    heldByAll += bytes - this.bytes;
    this.bytes = bytes;
  }

  close(): void {
    this.keepOnly(0);
    this.isClosed = true;
  }
}
