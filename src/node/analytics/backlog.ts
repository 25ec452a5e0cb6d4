import type { Position } from '../../partition/messages.ts';
import type { PartitionNews } from '../../wire/analytics.ts';

const ENTRY_BYTES = 200;

export interface Pending {
  readonly partition: number;
  readonly stamp: number;
  readonly changes: Uint8Array;
}

/** What has been received of one partition. Another takes its place when the facts come to be wanted, or no longer. */
export class Stream {
  readonly partition: number;
  readonly wantsFacts: boolean;
  position: Position | null;
  /** Nothing at or below this stamp is missing. */
  through: number = 0;

  constructor(partition: number, wantsFacts: boolean, position: Position | null) {
    this.partition = partition;
    this.wantsFacts = wantsFacts;
    this.position = position;
  }
}

/** What an analytics node has been sent, and has yet to store. */
export class Backlog {
  readonly streams: Stream[];
  /** By partition. They replace what is stored, and come before the partition's entries. */
  readonly segments: Map<number, readonly Uint8Array[]> = new Map();
  /** Of the entries. */
  bytes: number = 0;
  /**
   * Set while what is stored cannot be brought forward a stamp at a time. It will be one moment again once it has all
   * up to this stamp, or a later one.
   */
  wholeFrom: number | undefined = 0;
  private readonly entries: Pending[][];

  constructor(partitionCount: number) {
    this.streams = Array.from({ length: partitionCount }, (_, partition) => new Stream(partition, false, null));
    this.entries = this.streams.map(() => []);
  }

  get through(): number {
    return this.streams.reduce((lowest, { through }) => Math.min(lowest, through), Infinity);
  }

  want(partition: number, wantsFacts: boolean): void {
    const former = this.streams[partition];
    if (former.wantsFacts === wantsFacts) return;
    this.streams[partition] = new Stream(partition, wantsFacts, wantsFacts ? null : former.position);
    // Facts are let go only after the last entry that has any.
    this.skipTo(this.entries[partition].reduce((highest, { stamp }) => Math.max(highest, stamp), 0));
  }

  skipTo(stamp: number): void {
    this.wholeFrom = Math.max(this.wholeFrom ?? 0, stamp);
  }

  /** `clock` is the sender's. */
  add([partition, position, segments, entries]: PartitionNews, clock: number): void {
    this.streams[partition].position = position;
    if (segments !== null) {
      for (const { changes } of this.entries[partition].splice(0)) this.bytes -= ENTRY_BYTES + changes.length;
      this.segments.set(partition, segments);
      this.skipTo(clock);
    }
    for (const [stamp, changes] of entries) {
      this.entries[partition].push({ partition, stamp, changes });
      this.bytes += ENTRY_BYTES + changes.length;
    }
  }

  /** The entries up to a stamp, in the order of their stamps. Segments must have been taken first. */
  take(through: number): Pending[] {
    const due: Pending[] = [];
    this.entries.forEach((entries, partition) => {
      if (entries.length === 0) return;
      const later: Pending[] = (this.entries[partition] = []);
      for (const entry of entries) (entry.stamp <= through ? due : later).push(entry);
    });
    for (const { changes } of due) this.bytes -= ENTRY_BYTES + changes.length;
    due.sort((left, right) => left.stamp - right.stamp);

    return due;
  }
}
