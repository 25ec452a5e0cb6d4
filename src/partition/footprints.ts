import { RECORD } from './records.ts';

/** What each partition takes up in a node's log, and which files it needs. */
export class Footprints {
  /** Of each partition's latest snapshot, in all. */
  snapshotBytes: number = 0;
  /** Of the entries after those, in all. */
  entryBytes: number = 0;
  /** By partition: the first file that it needs, or Infinity while it is empty. */
  private readonly firstFiles: Float64Array;
  private readonly snapshots: Float64Array;
  private readonly entries: Float64Array;

  constructor(partitionCount: number) {
    this.firstFiles = new Float64Array(partitionCount).fill(Infinity);
    this.snapshots = new Float64Array(partitionCount);
    this.entries = new Float64Array(partitionCount);
  }

  /** `length` is the partition's after the record. */
  note(kind: number, partition: number, length: number, bytes: number, file: number): void {
    if (kind === RECORD.entry) {
      if (length === 1) this.firstFiles[partition] = file;
      this.entries[partition] += bytes;
      this.entryBytes += bytes;
      return;
    }
    this.firstFiles[partition] = length === 0 ? Infinity : file;
    this.snapshotBytes += bytes - this.snapshots[partition];
    this.snapshots[partition] = bytes;
    this.entryBytes -= this.entries[partition];
    this.entries[partition] = 0;
  }

  /** The first file that any partition needs, and the partitions that need it. */
  oldest(): { readonly file: number; readonly partitions: number[] } {
    const file = this.firstFiles.reduce((least, first) => Math.min(least, first));
    return { file, partitions: [...this.firstFiles.keys()].filter((partition) => this.needs(partition, file)) };
  }

  needs(partition: number, file: number): boolean {
    return this.firstFiles[partition] <= file;
  }
}
