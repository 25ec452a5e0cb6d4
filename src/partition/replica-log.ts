import { DiskFull } from '../base/disk.ts';
import type { Task } from '../cluster/work-queue.ts';
import type { Journal } from '../persistence/log/journal.ts';
import type { ClusterMap } from '../wire/cluster-map.ts';
import { encode } from '../wire/codec.ts';
import type { Footprints } from './footprints.ts';
import type { Entry, Position, Snapshot } from './messages.ts';
import type { RecentEntries } from './recent-entries.ts';
import { RECORD } from './records.ts';

export interface LogParts {
  readonly journal: Journal;
  readonly footprints: Footprints;
  readonly recent: RecentEntries;
  readonly location: string;
  /** The latest that the node knows. */
  map(): ClusterMap;
}

/** The one log in which all of a node's replicas record their changes. */
export class ReplicaLog {
  /** Of all the entries that this process has logged. */
  entryBytes: number = 0;
  /** Set by the present incarnation, to hear when `noRoom` changes. */
  onRoomChange: Task | undefined = undefined;
  private readonly parts: LogParts;
  private loggedMap: ClusterMap | undefined = undefined;
  private mapFile: number = 0;

  constructor(parts: LogParts) {
    this.parts = parts;
  }

  /** Equal for records that share a sync. */
  get batch(): number {
    return this.parts.journal.serial;
  }

  get isSynced(): boolean {
    return this.parts.journal.isSynced;
  }

  /** The node stamps nothing at or below this, even after a restart. */
  get syncedStamp(): number {
    return this.parts.journal.syncedStamp;
  }

  /** Why no new write may begin. Those under way still fit. */
  get noRoom(): string | null {
    return this.parts.journal.isFull ? new DiskFull(this.parts.location).message : null;
  }

  /** `term` and `length` are the replica's before the entry. */
  entry(entry: Entry, term: number, length: number): void {
    const { journal, footprints } = this.parts;
    this.noteMap();
    const body = encode(entry);
    journal.append(RECORD.entry, entry[0], term, length, body);
    footprints.note(RECORD.entry, entry[0], length + 1, body.length, journal.file);
    this.entryBytes += body.length;
  }

  /** Returns its size. */
  snapshot(kind: typeof RECORD.checkpoint | typeof RECORD.replacement, partition: number, snapshot: Snapshot): number {
    const { journal, footprints } = this.parts;
    this.noteMap();
    const body = encode(snapshot);
    journal.append(kind, partition, 0, 0, body);
    footprints.note(kind, partition, snapshot.position[1], body.length, journal.file);
    return body.length;
  }

  /** Runs the task once all that has been logged is durable: at once if it is. */
  afterSync(task: Task): void {
    if (this.isSynced) task();
    else this.parts.journal.afterSync(task);
  }

  /** Runs the task once the node's clock and ceiling, as they are now, are durable. A full disk leaves it unrun. */
  noteClock(task: Task): void {
    const { journal } = this.parts;
    if (journal.isFull) return;
    journal.touch();
    journal.afterSync(task);
  }

  /** The encoded entries that a replica at `position` lacks, if they are still at hand. */
  missedSince(partition: number, position: Position): Uint8Array[] | undefined {
    return this.parts.recent.since(partition, position, this.parts.journal.unsealed);
  }

  /** No partition needs a file before this one. */
  keepFrom(file: number): void {
    if (this.mapFile < file) this.loggedMap = undefined;
    this.noteMap();
    this.parts.journal.keepFrom(file);
  }

  /** With the map, the folders alone can stand in for a lost coordinator, and tell one that has gone back. */
  noteMap(): void {
    const map = this.parts.map();
    if (map === this.loggedMap) return;
    this.loggedMap = map;
    this.mapFile = this.parts.journal.file;
    this.parts.journal.append(RECORD.map, 0, 0, 0, encode(map));
  }
}
