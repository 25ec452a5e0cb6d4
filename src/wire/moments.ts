import type { ByteWriter } from './byte-writer.ts';
import type { ClusterMap } from './cluster-map.ts';
import type { TableChange } from './transactions.ts';

/**
 * The moment that a read is to show. With neither `pinned` nor `asOf` the read is loose: the node picks a stamp of its
 * own. The answer then follows an `Interval`. A read that cannot be given its moment fails with CONFLICT.
 */
export interface When {
  readonly pinned?: Pinned;
  /** A stamp that every member's clock has passed. Versions come from the tables' history. */
  readonly asOf?: number;
  /** Writes to show as if they had been made. A table is named once at most. */
  readonly overlay?: readonly TableChange[];
  /** The prepared transaction that is repeating its reads. It fails rather than wait for another. */
  readonly validating?: string;
}

export type Pinned = readonly [stamp: number, generation: number];

/** An answer is true of every stamp from `since` to `until`. For a pinned read, `since` is the latest change it saw. */
export interface Interval {
  readonly since: number;
  readonly until: number;
  readonly generation: number;
}

export const PIN = { take: 0, hold: 1, release: 2, clock: 3 } as const;

/**
 * `take` starts keeping old versions under the client's number, `hold` renews that pin for the one stamp, and `clock`
 * only raises the node's clock to the stamp, durably if the node has a disk.
 */
export type PinOrder = readonly [kind: (typeof PIN)[keyof typeof PIN], pin: number, stamp: number];

/** Even after a restart, the member stamps nothing at or below `closedThrough`. */
export type MemberClock = readonly [stamp: number, generation: number, closedThrough: number];

const generations = new WeakMap<ClusterMap, number>();

/** It rises whenever a partition changes its leader. Stamps are comparable as moments only within one. */
export function generationOf(map: ClusterMap): number {
  let generation = generations.get(map);
  if (generation === undefined) {
    generation = map.partitions.reduce((highest, { term }) => Math.max(highest, term), 0);
    generations.set(map, generation);
  }
  return generation;
}

// An answer's head is the interval as three floats, then a count and the positions of the tables that the plan reads.
const INTERVAL_BYTES = 24;

/** Leaves room for the interval, which `writeInterval` fills in at the position that this returns. */
export function writeHead(out: ByteWriter, tables: readonly number[]): number {
  const start = out.skip(INTERVAL_BYTES + 4 + 4 * tables.length);
  out.view.setUint32(start + INTERVAL_BYTES, tables.length);
  for (let at = 0; at < tables.length; at++) out.view.setUint32(start + INTERVAL_BYTES + 4 + 4 * at, tables[at]);
  return start;
}

export function writeInterval({ view }: ByteWriter, start: number, { since, until, generation }: Interval): void {
  view.setFloat64(start, since);
  view.setFloat64(start + 8, until);
  view.setFloat64(start + 16, generation);
}

// Making a view of the frame costs more than copying a head does.
const headBytes = new Uint8Array(INTERVAL_BYTES);
const headView = new DataView(headBytes.buffer);

function wordAt(frame: Uint8Array, at: number): number {
  return (frame[at] << 24) | (frame[at + 1] << 16) | (frame[at + 2] << 8) | frame[at + 3];
}

export class Head implements Interval {
  readonly since: number;
  readonly until: number;
  readonly generation: number;
  readonly tables: number[] = [];
  /** Where the answer itself starts. */
  readonly end: number;

  constructor(frame: Uint8Array, start: number) {
    for (let at = 0; at < INTERVAL_BYTES; at++) headBytes[at] = frame[start + at];
    this.since = headView.getFloat64(0);
    this.until = headView.getFloat64(8);
    this.generation = headView.getFloat64(16);
    const first = start + INTERVAL_BYTES + 4;
    this.end = first + 4 * wordAt(frame, first - 4);
    if (!(this.end >= first && this.end <= frame.length)) throw new RangeError('the answer is cut short');
    for (let at = first; at < this.end; at += 4) this.tables.push(wordAt(frame, at));
  }
}
