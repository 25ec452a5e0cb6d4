import type { ChangeSet } from '../../wire/changes.ts';
import type { Budget } from '../cluster-link.ts';
import type { Link } from '../link/link.ts';
import { FeedCursor, WHOLE } from './feed-cursor.ts';

/** With this much waiting for other partitions to catch up, only those are read. */
const ROOMY_BYTES = 4 * 1024 * 1024;

/** Fetches the partitions' kept changes, and hands them out in the order of their stamps. */
export class FeedReader {
  readonly cursor: FeedCursor;
  private readonly link: Link;
  private readonly tables: readonly number[];
  /** By partition: where to read on, the stamp up to which it has all been read, and what has not been given. */
  private readonly fetched: number[];
  private readonly through: number[];
  private readonly ungiven: number[][];
  private waiting: ChangeSet[] = [];
  private epoch: number = 0;

  constructor(link: Link, tables: readonly number[], cursor: FeedCursor) {
    this.link = link;
    this.tables = tables;
    this.cursor = cursor;
    this.fetched = [...cursor.positions];
    this.through = cursor.positions.map(() => 0);
    this.ungiven = cursor.positions.map(() => []);
  }

  static async fromNow(link: Link, tables: readonly number[], budget: Budget): Promise<FeedReader> {
    const all = [...link.map.partitions.keys()];
    const positions = all.map(() => 0);
    for (const [{ partitions }, [, ends]] of await link.changes(all, () => [tables, null], budget)) {
      partitions.forEach((partition, at) => (positions[partition] = ends[at]));
    }
    return new FeedReader(link, tables, new FeedCursor(link.map, positions));
  }

  /** Returns the sets that nothing can now come before, and whether to fetch again without a pause. */
  async fetch(budget: Budget): Promise<{ readonly sets: readonly ChangeSet[]; readonly isBusy: boolean }> {
    const { link, tables, fetched, through } = this;
    this.forgetIfMapChanged();
    const lowest = lowestOf(through);
    const hasRoom = this.waiting.reduce((bytes, set) => bytes + set[5].length, 0) < ROOMY_BYTES;
    const asked = [...through.keys()].filter((partition) => hasRoom || through[partition] === lowest);
    const answers = await link.changes(asked, (share) => [tables, share.map((at) => fetched[at])], budget);
    let hasMoved = false;
    for (const [{ partitions }, [reached, positions, sets]] of answers) {
      for (const set of sets) this.take(set);
      partitions.forEach((partition, at) => {
        hasMoved ||= positions[at] > fetched[partition];
        fetched[partition] = positions[at];
        through[partition] = reached;
        this.catchUp(partition);
      });
    }
    this.forgetIfMapChanged();
    const limit = lowestOf(through);
    const sets = this.waiting.filter((set) => set[2] <= limit);
    this.waiting = this.waiting.filter((set) => set[2] > limit);
    // Deletes go first, since a transaction may move a key to another partition.
    sets.sort((left, right) => left[2] - right[2] || Number(right[4]) - Number(left[4]));
    return { sets, isBusy: hasMoved || sets.length > 0 };
  }

  /** Call as each row is given: `rows` counts those of its set so far. */
  gave([partition, position]: ChangeSet, rows: number, isLast: boolean): void {
    const ungiven = this.ungiven[partition];
    if (!isLast || ungiven[0] !== position) this.cursor.give(partition, position, isLast ? WHOLE : rows);
    if (!isLast) return;
    ungiven.splice(ungiven.indexOf(position), 1);
    this.catchUp(partition);
  }

  private take(set: ChangeSet): void {
    const [partition, position] = set;
    if (this.cursor.rowsGiven(partition, position) === WHOLE) return;
    this.ungiven[partition].push(position);
    this.waiting.push(set);
  }

  private catchUp(partition: number): void {
    this.cursor.moveTo(partition, this.ungiven[partition][0] ?? this.fetched[partition]);
  }

  /** A new leader is not bound by the stamp that an old one gave. */
  private forgetIfMapChanged(): void {
    if (this.epoch !== this.link.latestEpoch) this.through.fill(0);
    this.epoch = this.link.latestEpoch;
  }
}

function lowestOf(stamps: readonly number[]): number {
  return stamps.reduce((lowest, stamp) => Math.min(lowest, stamp));
}
