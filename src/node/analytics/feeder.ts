import { TICK_MS } from '../../cluster/timing.ts';
import { afterAllCommit } from '../../partition/leadership.ts';
import type { Replica } from '../../partition/replica.ts';
import { Tail } from '../../partition/tail.ts';
import {
  analyticsEntryOf,
  type AnalyticsProgress,
  type AnalyticsReport,
  type Cursor,
  type TailAsked,
  type TailPiece,
} from '../../wire/analytics.ts';
import type { ClusterMap } from '../../wire/cluster-map.ts';
import { encode } from '../../wire/codec.ts';
import { OUTCOME } from '../../wire/requests.ts';
import { malformed, type Replies, type Serving } from '../serving.ts';
import { Promises } from './promises.ts';
import { readTails } from './read-tails.ts';

const MOST_TAIL_BYTES = 64 * 1024 * 1024;
const PIECE_BYTES = 4 * 1024 * 1024;
const SILENT_TICKS = 5000 / TICK_MS;

interface Listener {
  readonly since: number;
  progress: AnalyticsProgress | undefined;
  silentTicks: number;
  /** Its questions that wait for backups. */
  open: number;
  /** Its last answer, if that takes several pieces. */
  long?: readonly [serial: number, bytes: Uint8Array] | undefined;
}

/** What a member does for analytics nodes. While the map lists none, that is nothing. */
export class Feeder {
  mostTailBytes: number = MOST_TAIL_BYTES;
  pieceBytes: number = PIECE_BYTES;
  private readonly node: Serving;
  private readonly replicas: readonly Replica[];
  private readonly promises: Promises;
  private listeners: ReadonlyMap<string, Listener> = new Map();

  private answers: number = 0;

  constructor(node: Serving, replicas: readonly Replica[]) {
    this.node = node;
    this.replicas = replicas;
    this.promises = new Promises(node.stamps, replicas[0].log);
    for (const replica of replicas) replica.tail = undefined;
  }

  mapChanged(): void {
    const { view, store } = this.node;
    const earlier = this.listeners;
    this.listeners = new Map(
      view.map.analytics?.map(({ id, since }) => {
        const known = earlier.get(id);
        return [id, known?.since === since ? known : { since, progress: undefined, silentTicks: 0, open: 0 }];
      }),
    );
    const isWanted = this.listeners.size > 0;
    if (isWanted === earlier.size > 0) return;
    for (const replica of this.replicas) replica.tail = isWanted ? new Tail(store, replica.position) : undefined;
  }

  /** Without a lease it turns every question away, so it blames nobody for not asking. */
  tick(hasLease: boolean): void {
    if (this.listeners.size === 0) return;
    let received = Infinity;
    for (const listener of this.listeners.values()) {
      if (hasLease && listener.open === 0) listener.silentTicks++;
      received = Math.min(received, listener.progress?.received ?? 0);
    }
    this.trim(received);
  }

  /** Answers an `ASK.tail`. */
  answer(replies: Replies, id: number, asked: TailAsked): void {
    const [asker, progress, cursors, rest] = checked(asked, this.replicas.length);
    const { node } = this;
    const listener = this.listeners.get(asker);
    if (listener !== undefined) Object.assign(listener, { progress, silentTicks: 0 });
    if (rest !== undefined)
      return replies.reply(
        id,
        OUTCOME.ok,
        listener?.long?.[0] === rest[0] ? this.pieceOf(listener.long, rest[1]) : null,
      );
    if (listener !== undefined) listener.open++;
    const [answer, leaderships] = readTails(node, cursors, listener !== undefined, this.promises);
    afterAllCommit(leaderships, (committed) => {
      const skipped = committed ? answer.skipped : cursors.map(([partition]) => partition);
      const whole = [++this.answers, encode(committed ? answer : { ...answer, skipped, news: [] })] as const;
      if (listener !== undefined) {
        listener.open--;

        listener.long = whole[1].length > this.pieceBytes ? whole : undefined;
      }
      replies.reply(id, OUTCOME.ok, this.pieceOf(whole, 0));
    });
  }

  /** The next map without the analytics nodes that have stopped asking, if there are any. */
  withoutSilent(): ClusterMap | undefined {
    const { map } = this.node.view;
    const analytics = map.analytics?.filter(({ id }) => this.listeners.get(id)!.silentTicks < SILENT_TICKS);
    return analytics?.length === map.analytics?.length ? undefined : { ...map, epoch: map.epoch + 1, analytics };
  }

  report(): AnalyticsReport[] {
    const { view, stamps } = this.node;
    return [...this.listeners].flatMap(([id, { progress }]) => {
      if (!progress?.applied || analyticsEntryOf(view.map, id)?.state !== 'ready') return [];
      const lagMs = Math.max(0, Math.round((stamps.next() - progress.applied) / 1000));
      return { id, stamp: progress.applied, lagMs, rssBytes: progress.rssBytes };
    });
  }

  private pieceOf([serial, bytes]: NonNullable<Listener['long']>, offset: number): TailPiece {
    const end = offset + this.pieceBytes;
    return [serial, bytes.subarray(offset, end), end < bytes.length];
  }

  /** Drops what every listener has had, and then the older half of the rest until that fits. */
  private trim(received: number): void {
    for (let through = received; ;) {
      let bytes = 0;
      let oldest = Infinity;
      for (const { tail } of this.replicas) {
        tail!.dropThrough(through);
        bytes += tail!.bytes;
        oldest = Math.min(oldest, tail!.items[0]?.[2] ?? Infinity);
      }
      if (bytes <= this.mostTailBytes) return;
      through = Math.max(oldest, (oldest + this.node.stamps.latest) / 2);
    }
  }
}

function checked(asked: TailAsked, partitionCount: number): TailAsked {
  const areCounts = (list: readonly unknown[]): boolean => list.every(Number.isSafeInteger);
  const isCursor = (cursor: Cursor): boolean =>
    Array.isArray(cursor) &&
    Number.isInteger(cursor[0]) &&
    cursor[0] >= 0 &&
    cursor[0] < partitionCount &&
    (cursor[1] === null || (Array.isArray(cursor[1]) && areCounts([cursor[1][0], cursor[1][1]])));
  const [node, progress, cursors, rest] = Array.isArray(asked) ? asked : [];
  const isWhole =
    typeof node === 'string' &&
    areCounts([progress?.received, progress?.applied, progress?.rssBytes]) &&
    Array.isArray(cursors) &&
    cursors.length <= partitionCount &&
    cursors.every(isCursor) &&
    (rest === undefined || (Array.isArray(rest) && areCounts([rest[0], rest[1]])));
  if (!isWhole) throw malformed('cursors');
  return asked;
}
