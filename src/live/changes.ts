import { GridError } from '../base/errors.ts';
import { LIMITS } from '../base/limits.ts';
import { KEPT_FOR, type KeptChanges } from '../partition/kept-changes.ts';
import { afterAllCommit, type Leadership } from '../partition/leadership.ts';
import { MARK } from '../partition/ledger.ts';
import type { Replica } from '../partition/replica.ts';
import type { TableModel } from '../schema/model.ts';
import { droppedError, isHidden, isUsersTable } from '../schema/standing.ts';
import type { ChangesAnswer, ChangesAsked, ChangeSet } from '../wire/changes.ts';
import { earliestPrepared } from './frontier.ts';
import type { Surroundings } from './surroundings.ts';

const ANSWER_BYTES = 512 * 1024;
/** What looking at a set counts for, so that sets of other tables are skipped in bounded steps too. */
const SET_BYTES = 64;
/** How often, in stamps, a feed that goes on reading tells a partition's log so. */
const RENEW_AFTER = 60 * 1e6;

interface Reading {
  readonly partition: number;
  readonly kept: KeptChanges;
  position: number;
}

/** Calls `done` once the backups have all that the answer shows; with no answer if a partition was lost first. */
export function readChanges(
  { store, stamps }: Pick<Surroundings, 'store' | 'stamps'>,
  leaderships: readonly Leadership[],
  asked: ChangesAsked,
  done: (answer: ChangesAnswer | undefined) => void,
): void {
  const { stored } = store.schema;
  const [tables, positions] = checked(asked, stored, leaderships.length);
  const now = stamps.next();
  const readings = leaderships.map((leadership, at): Reading => {
    const { partition, term, replica } = leadership;
    const { kept } = replica;
    if (positions !== null && !kept.hasAll(tables, positions[at])) throw expired(partition);
    if (kept.wantedAt === 0 || now > kept.wantedAt + RENEW_AFTER) {
      const hidden = stored.filter(isHidden).map(({ index }) => index);
      leadership.append([partition, term, now, [], null, [MARK.keepChanges, hidden]]);
    }
    return { partition, kept, position: kept.keptFrom(positions?.[at] ?? kept.end) };
  });
  const sets: ChangeSet[] = [];
  const unread = readLowest(readings, new Set(tables), sets);
  const through = Math.min(stamps.latest, unread - 1, (earliestPrepared(leaderships)?.stamp ?? Infinity) - 1);
  const answer: ChangesAnswer = [through, readings.map(({ position }) => position), sets];
  afterAllCommit(leaderships, (committed) => done(committed ? answer : undefined));
}

/** Drops what is too old, and then the oldest until the rest fits the node's allowance. */
export function trimKeptChanges(
  replicas: readonly Replica[],
  { latest }: { readonly latest: number },
  maxMemory: number,
): void {
  const mostBytes = Math.min(LIMITS.keptChangesBytes, maxMemory / 4);
  let bytes = 0;
  for (const { kept } of replicas) {
    while (kept.oldest !== undefined && kept.oldest.stamp < latest - KEPT_FOR) kept.dropOldest();
    bytes += kept.byteLength;
  }
  if (bytes <= mostBytes) return;
  const keeping = replicas.map(({ kept }) => kept);
  let from = keeping.reduce((lowest, { oldest }) => Math.min(lowest, oldest?.stamp ?? latest), latest);
  while (bytes > mostBytes) {
    // A small share of the time that is covered, since taking the oldest one by one would look at every partition.
    from += Math.max(1, ((latest - from) * (bytes - mostBytes)) / bytes / 4);
    for (const kept of keeping) {
      bytes -= kept.byteLength;
      while (kept.oldest !== undefined && kept.oldest.stamp < from) kept.dropOldest();
      bytes += kept.byteLength;
    }
  }
}

/** Takes sets, lowest stamps first, until the answer is full. Returns the lowest stamp among those that are left. */
function readLowest(readings: readonly Reading[], tables: ReadonlySet<number>, into: ChangeSet[]): number {
  const floorOf = ({ kept, position }: Reading): number => kept.at(position)?.floor ?? Infinity;
  // Highest first, so that the next is taken from the end.
  const queue = readings.filter((reading) => floorOf(reading) < Infinity);
  queue.sort((left, right) => floorOf(right) - floorOf(left));
  for (let bytes = 0; bytes < ANSWER_BYTES && queue.length > 0; bytes += SET_BYTES) {
    const reading = queue.pop()!;
    const { stamp, table, isDelete, rows } = reading.kept.at(reading.position)!;
    if (tables.has(table)) {
      into.push([reading.partition, reading.position, stamp, table, isDelete, rows]);
      bytes += rows.length;
    }
    reading.position++;
    const floor = floorOf(reading);
    if (floor === Infinity) continue;
    let [low, high] = [0, queue.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (floorOf(queue[middle]) > floor) low = middle + 1;
      else high = middle;
    }
    queue.splice(low, 0, reading);
  }
  return queue.length === 0 ? Infinity : floorOf(queue.at(-1)!);
}

function checked(asked: ChangesAsked, stored: readonly TableModel[], partitionCount: number): ChangesAsked {
  const areCounts = (list: unknown, below: number): list is number[] =>
    Array.isArray(list) && list.every((item) => Number.isInteger(item) && item >= 0 && item < below);
  const [tables, positions] = Array.isArray(asked) ? asked : [];
  const hasPositions = areCounts(positions, Infinity) && positions.length === partitionCount;
  if (areCounts(tables, stored.length) && tables.length <= stored.length && (positions === null || hasPositions)) {
    const unfit = tables.map((table) => stored[table]).find((table) => !isUsersTable(table));
    if (unfit === undefined) return asked;
    if (unfit.standing === 'dropped') throw droppedError('table', unfit);
  }
  throw new GridError('INVALID_QUERY', 'the request is malformed, in its tables or positions');
}

function expired(partition: number): GridError {
  const cause = `the cursor is too old: partition ${partition} no longer keeps all the changes after it`;
  return new GridError('CURSOR_EXPIRED', `changes: ${cause}; start a new feed, and read the tables again`);
}
