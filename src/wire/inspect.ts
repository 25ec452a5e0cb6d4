import type { Cells } from '../schema/cell.ts';

export const INSPECT = { activity: 0, partitions: 1, row: 2 } as const;

/** What the console asks of one node. */
export type InspectOrder =
  /** Answer: its last `RECENT_SECONDS` whole seconds, each a `Second`, the oldest first. */
  | readonly [kind: typeof INSPECT.activity]
  /** Answer: `[partition, rows]` for each partition that it leads. */
  | readonly [kind: typeof INSPECT.partitions]
  /** Answer: a `Presence`. */
  | readonly [kind: typeof INSPECT.row, table: number, key: Cells];

export const RECENT_SECONDS = 60;

/** The upper ends of the buckets of latency. One more bucket takes what is slower still. */
export const LATENCY_BOUNDS_MS: readonly number[] = [
  0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000,
];

/** The reads and writes that a node answered in one second, as a count for each bucket of latency. */
export interface Second {
  readonly reads: readonly number[];
  readonly writes: readonly number[];
}

/** Whether one node has one row, and why. */
export interface Presence {
  /** Set if the row is in a partition that the node leads or backs up. */
  readonly stored: { readonly partition: number; readonly isLed: boolean } | null;
  readonly copy: Copy | null;
  /** How many of the dimension rows that the node leads refer to it. For those it keeps just the key. */
  readonly guards: number;
}

export interface Copy {
  /** How many of the facts that the node leads refer to it directly. */
  readonly facts: number;
  /** A shortest way from a led fact, ending with the row itself. Empty if no fact reaches it. */
  readonly path: readonly PathStep[];
}

export interface PathStep {
  readonly table: number;
  readonly key: Cells;
  /** The position of the table's reference that leads to the next step; null for the last. */
  readonly reference: number | null;
}
