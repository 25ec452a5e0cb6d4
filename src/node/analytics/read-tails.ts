import { sumBy } from '../../base/sum.ts';
import { earliestPrepared } from '../../live/frontier.ts';
import type { Leadership } from '../../partition/leadership.ts';
import { isShared, type Tail } from '../../partition/tail.ts';
import { encodeReplica } from '../../storage/segment-format.ts';
import type { Cursor, PartitionNews, TailAnswer, TailEntry } from '../../wire/analytics.ts';
import type { Serving } from '../serving.ts';
import type { Promises } from './promises.ts';

/** Of entries, and of segments. It bounds how long one answer keeps the member from its clients. */
const ANSWER_BYTES = 1024 * 1024;
/** What looking at an entry counts for. */
const ENTRY_BYTES = 32;
const ENTRIES_PER_TURN = 32;

interface Reading {
  readonly partition: number;
  readonly tail: Tail;
  readonly wantsFacts: boolean;
  readonly first: number;
  next: number;
  readonly entries: TailEntry[];
}

/** What follows the cursors. It may leave only once the leaderships, which it returns too, have committed. */
export function readTails(
  { leaderships, stamps, store }: Serving,
  cursors: readonly Cursor[],
  isListed: boolean,
  promises: Promises,
): [TailAnswer, Leadership[]] {
  const clock = stamps.next();
  const answered: Leadership[] = [];
  const skipped: number[] = [];
  const readings: Reading[] = [];
  const news: PartitionNews[] = [];
  let segmentBytes = 0;
  let isCut = false;
  for (const [partition, position, wantsFacts] of cursors) {
    const leadership = leaderships.byPartition[partition];
    if (!isListed || leadership?.isOpen !== true) {
      skipped.push(partition);
      continue;
    }
    const { replica } = leadership;
    const first = position === null ? undefined : replica.tail!.passedBy(position);
    if (first !== undefined) {
      readings.push({ partition, tail: replica.tail!, wantsFacts, first, next: first, entries: [] });
    } else if (segmentBytes < ANSWER_BYTES) {
      const wanted = store
        .segmentsOf(partition)
        .filter(({ size, table }) => size > 0 && (wantsFacts || isShared(table)));
      const segments = wanted.map(encodeReplica);
      segmentBytes += sumBy(segments, ({ length }) => length);
      news.push([partition, replica.position, segments, []]);
    } else {
      isCut = true;
      skipped.push(partition);
      continue;
    }
    answered.push(leadership);
  }
  const promised = isListed ? promises.upTo(clock) : 0;
  const settled = Math.min(promised, (earliestPrepared(answered)?.stamp ?? Infinity) - 1);
  const through = readEvenly(readings, settled);
  for (const { partition, tail, first, next, entries } of readings)
    if (next > first) news.push([partition, tail.positionAfter(next), null, entries]);
  return [{ clock, promised, through, skipped, news, isCut: isCut || through < settled }, answered];
}

/** Takes entries from each tail in turn, as far as they bear on `settled`. Returns the stamp up to which it took all. */
function readEvenly(readings: readonly Reading[], settled: number): number {
  const floorOf = ({ tail, next }: Reading): number => tail.items[next]?.[1] ?? Infinity;
  const hasMore = (reading: Reading): boolean => floorOf(reading) <= settled;
  let open = readings.filter(hasMore);
  for (let bytes = 0; open.length > 0 && bytes < ANSWER_BYTES; open = open.filter(hasMore)) {
    for (const reading of open) {
      for (let count = 0; count < ENTRIES_PER_TURN && hasMore(reading); count++) {
        if (count > 0 && bytes >= ANSWER_BYTES) break;
        const [, , stamp, all, shared] = reading.tail.items[reading.next++];
        const changes = reading.wantsFacts ? all : shared;
        if (changes !== null) reading.entries.push([stamp, changes]);
        bytes += ENTRY_BYTES + (changes?.length ?? 0);
      }
    }
  }
  return open.reduce((through, reading) => Math.min(through, floorOf(reading) - 1), settled);
}
