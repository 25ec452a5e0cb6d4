import { Queue } from '../base/queue.ts';
import { Records } from '../persistence/log/batch.ts';
import type { Position } from './messages.ts';
import { RECORD } from './records.ts';

const MOST_BYTES = 64 * 1024 * 1024;
/** Longer than it takes to drop a node that has gone silent, or to level one that has come back. */
const KEPT_TICKS = 100;

/** The log's latest batches, kept in memory for nodes that come back having missed some entries. */
export class RecentEntries {
  private readonly batches: Queue<{ readonly tick: number; readonly bytes: Uint8Array }> = new Queue();
  private bytes: number = 0;
  private ticks: number = 0;
  private wantedAtTick: number = -Infinity;

  add(batch: Uint8Array): void {
    this.batches.push({ tick: this.ticks, bytes: batch });
    this.bytes += batch.length;
    while (this.bytes > MOST_BYTES) this.dropOldest();
  }

  /** Call for a batch that is not added: the entries before a gap would pass for all that a replica has missed. */
  clear(): void {
    while (this.batches.length > 0) this.dropOldest();
  }

  tick(isAnyoneAway: boolean): void {
    const oldest = ++this.ticks - KEPT_TICKS;
    if (isAnyoneAway) this.wantedAtTick = this.ticks;
    if (this.wantedAtTick >= oldest) return;
    while (this.batches.length > 0 && this.batches.peek()!.tick < oldest) this.dropOldest();
  }

  /** The encoded entries that follow `position` in a partition's log, or undefined if not all are here. */
  since(partition: number, [term, length]: Position, unsealed: Uint8Array): Uint8Array[] | undefined {
    let missed: Uint8Array[] | undefined;
    const search = (batch: Uint8Array): void => {
      for (const record = new Records(batch); record.next();) {
        if (record.partition !== partition) continue;
        if (record.kind === RECORD.replacement) missed = undefined;
        if (record.kind !== RECORD.entry) continue;
        if (record.index === length && record.term === term) missed = [];
        missed?.push(record.body);
      }
    };
    for (const { bytes } of this.batches) search(bytes);
    search(new Uint8Array(unsealed));
    return missed;
  }

  private dropOldest(): void {
    this.bytes -= this.batches.shift()!.bytes.length;
  }
}
