import type { ClusterMap, Member, PartitionEntry } from './cluster-map.ts';
import { hashCells } from './hash.ts';

/** A node that follows the logs. It is no member, so nothing waits for it. */
export interface AnalyticsEntry extends Omit<Member, 'state'> {
  /** Readers are sent only to those that are ready. */
  readonly state: 'loading' | 'ready';
  /** The epoch at which it asked the others to load its share. It serves until they have. */
  readonly leavingSince?: number;
  /** It has loaded its part of the shares of those that were leaving at this epoch. */
  readonly inheritedAt?: number;
}

/** The term of a log's last entry, and the log's length. */
type Position = readonly [term: number, length: number];

/** How far an analytics node has read a partition's log; null for not at all. */
export type Cursor = readonly [partition: number, position: Position | null, wantsFacts: boolean];

/** What an analytics node says of itself each time that it asks. */
export interface AnalyticsProgress {
  /** It has been sent everything up to this stamp. */
  readonly received: number;
  /** The stamp at which it answers reads; 0 while it answers none. */
  readonly applied: number;
  readonly rssBytes: number;
}

/** With `rest`, it asks for more of the member's last answer to it. */
export type TailAsked = readonly [
  node: string,
  progress: AnalyticsProgress,
  cursors: readonly Cursor[],
  rest?: readonly [serial: number, offset: number],
];

/** Part of an encoded `TailAnswer`, since a partition may be larger than a frame. Null if that answer is no longer kept. */
export type TailPiece = readonly [serial: number, bytes: Uint8Array, hasMore: boolean] | null;

/** The encoded changes of one entry. */
export type TailEntry = readonly [stamp: number, changes: Uint8Array];

/** With `segments`, they take the place of all that went before. */
export type PartitionNews = readonly [
  partition: number,
  position: Position,
  segments: readonly Uint8Array[] | null,
  entries: readonly TailEntry[],
];

export interface TailAnswer {
  /** At or above every stamp in the answer. */
  readonly clock: number;
  /** The member will stamp nothing at or below this, in any partition that it comes to lead, also after a restart. */
  readonly promised: number;
  /** The partitions asked for have nothing more at or below this stamp, except those that it `skipped`. */
  readonly through: number;
  readonly skipped: readonly number[];
  readonly news: readonly PartitionNews[];
  /** There was more than fits one answer. */
  readonly isCut: boolean;
}

/** An analytics node as one member last heard of it. */
export interface AnalyticsReport {
  readonly id: string;
  readonly stamp: number;
  readonly lagMs: number;
  readonly rssBytes: number;
}

/** A stamp is the same moment on every analytics node, whichever has the partition, so terms never change. */
export const ANALYTICS_TERM = 1;

const BOTH = [0, 1];
const views = new WeakMap<ClusterMap, ClusterMap>();

/** Of these nodes, the one that has a partition's facts. Adding a node only takes partitions from the others. */
export function analystOf(ids: readonly string[], partition: number): string | null {
  let chosen: string | null = null;
  let highest = -Infinity;
  for (const id of ids) {
    const weight = hashCells([id, partition], BOTH);
    if (weight > highest) [chosen, highest] = [id, weight];
  }
  return chosen;
}

/** The map as a reader of analytics sees it: the ready analytics nodes are its members, and lead every partition. */
export function analyticsView(map: ClusterMap): ClusterMap {
  let view = views.get(map);
  if (view === undefined) {
    const ready = (map.analytics ?? []).filter(({ state }) => state === 'ready');
    const ids = ready.map(({ id }) => id);
    const partitions = map.partitions.map((_, partition): PartitionEntry => {
      const leader = analystOf(ids, partition);
      return { leader, term: ANALYTICS_TERM, inSync: leader === null ? [] : [leader] };
    });
    view = { ...map, members: ready.map((entry) => ({ ...entry, state: 'active' })), partitions };
    views.set(map, view);
  }
  return view;
}

export function isAnalyticsView({ members, analytics }: ClusterMap): boolean {
  return analytics?.some(({ id }) => id === members[0]?.id) === true;
}

export function analyticsEntryOf({ analytics }: ClusterMap, id: string): AnalyticsEntry | undefined {
  return analytics?.find((entry) => entry.id === id);
}
