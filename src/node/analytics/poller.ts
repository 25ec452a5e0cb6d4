import type { Cancel } from '../../base/host.ts';
import type { Link } from '../../client/link/link.ts';
import type { AnalyticsProgress, Cursor, TailAnswer, TailAsked } from '../../wire/analytics.ts';
import type { ClusterMap, Member } from '../../wire/cluster-map.ts';
import { decode } from '../../wire/codec.ts';
import type { Backlog, Stream } from './backlog.ts';

/** Between questions to one member. With an answer's size, it bounds the share of its time that goes to this node. */
const PAUSE_MS = 8;
const PATIENCE_MS = 30_000;

export interface PollerOwner {
  readonly id: string;
  progress(): AnalyticsProgress;
  /** The link's map may have changed too. */
  received(): void;
  failed(error: unknown): void;
}

interface Source {
  readonly since: number;
  /** Undefined until it has answered under the present schema. */
  promised: number | undefined;
  isAsked: boolean;
}

/** Asks every member for what follows in the logs that it leads, one question at a time each. */
export class Poller {
  /** When the last answer came, on the monotonic clock. */
  heardAt: number = -Infinity;
  private readonly link: Link;
  private readonly backlog: Backlog;
  private readonly owner: PollerOwner;
  private readonly sources: Map<string, Source> = new Map();
  private cancelPause: Cancel | undefined = undefined;

  constructor(link: Link, backlog: Backlog, owner: PollerOwner) {
    this.link = link;
    this.backlog = backlog;
    this.owner = owner;
  }

  /**
   * Nothing will ever commit at or below this stamp that the backlog has not had. Members that lead nothing count too:
   * one of them may be promoted, and must by then have a clock that is past it.
   */
  get frontier(): number {
    const { map, latestEpoch } = this.link;
    if (latestEpoch > map.epoch || hasAbsentHeir(map)) return 0;
    const clocks = usableMembers(map).map((member) => this.sourceOf(member).promised ?? 0);
    return Math.min(this.backlog.through, ...clocks);
  }

  poll(): void {
    const members = usableMembers(this.link.map);
    for (const id of this.sources.keys()) if (!members.some((member) => member.id === id)) this.sources.delete(id);
    for (const member of members) if (!this.sourceOf(member).isAsked) this.ask(member);
  }

  pollSoon(): void {
    this.cancelPause ??= this.link.host.clock.after(PAUSE_MS, () => {
      this.cancelPause = undefined;
      this.poll();
    });
  }

  /** A new schema holds of the rows only at stamps that members reach after they have it. */
  schemaChanged(): void {
    this.sources.clear();
  }

  stop(): void {
    this.cancelPause?.();
  }

  private sourceOf({ id, since }: Member): Source {
    let source = this.sources.get(id);
    if (source?.since !== since) this.sources.set(id, (source = { since, promised: undefined, isAsked: false }));
    return source;
  }

  private ask(member: Member): void {
    const { link, owner } = this;
    const source = this.sourceOf(member);
    const streams = this.backlog.streams.filter((_, at) => link.map.partitions[at].leader === member.id);
    const cursors = streams.map(({ partition, position, wantsFacts }): Cursor => [partition, position, wantsFacts]);
    source.isAsked = true;
    this.fetch(member.id, cursors).then(
      (answer) => {
        source.isAsked = false;
        if (link.closed || answer === undefined) return;
        this.receive(source, streams, cursors, answer);
        owner.received();
      },
      (error: unknown) => {
        source.isAsked = false;
        owner.failed(error);
      },
    );
  }

  /** Undefined if the member forgot its answer before it had sent it all. */
  private async fetch(member: string, cursors: readonly Cursor[]): Promise<TailAnswer | undefined> {
    const { link, owner } = this;
    const pieces: Uint8Array[] = [];
    let question: TailAsked = [owner.id, owner.progress(), cursors];
    for (let offset = 0; ;) {
      const piece = await link.tail(member, question, link.budget({ timeoutMs: PATIENCE_MS }));
      if (piece === null) return undefined;
      const [serial, bytes, hasMore] = piece;
      pieces.push(bytes);
      if (!hasMore) return decode(offset === 0 ? bytes : Buffer.concat(pieces)) as TailAnswer;
      question = [owner.id, owner.progress(), [], [serial, (offset += bytes.length)]];
    }
  }

  private receive(source: Source, streams: readonly Stream[], cursors: readonly Cursor[], answer: TailAnswer): void {
    const { backlog } = this;
    const { clock, promised, through, news, isCut } = answer;
    const skipped = new Set(answer.skipped);
    // Two members may have been asked for one partition, under different maps.
    const current = streams.filter(
      (stream, at) =>
        backlog.streams[stream.partition] === stream &&
        stream.position === cursors[at][1] &&
        !skipped.has(stream.partition),
    );
    const partitions = new Set(current.map(({ partition }) => partition));
    for (const each of news) if (partitions.has(each[0])) backlog.add(each, clock);
    for (const stream of current) stream.through = Math.max(stream.through, through);
    if (source.promised === undefined && backlog.wholeFrom !== undefined) backlog.skipTo(clock);
    source.promised = promised;
    this.heardAt = this.link.host.clock.monotonic();
    if (isCut) this.pollSoon();
  }
}

/** A node that is in sync may come back to lead, and nobody knows how far its clock has got. */
function hasAbsentHeir(map: ClusterMap): boolean {
  const usable = new Set(usableMembers(map).map(({ id }) => id));
  return map.partitions.some(({ inSync }) => inSync.some((id) => !usable.has(id)));
}

function usableMembers({ members }: ClusterMap): Member[] {
  return members.filter(({ state }) => state !== 'dropped');
}
