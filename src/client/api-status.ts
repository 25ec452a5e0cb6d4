import type { Publication } from '../wire/loads.ts';
import type { MemoryReport } from '../wire/requests.ts';

export interface Status {
  readonly epoch: number;
  /** Every partition is served, with as many backups as the cluster's size allows, and nothing is moving. */
  readonly healthy: boolean;
  readonly partitions: number;
  /** Backups wanted for each partition. */
  readonly backups: number;
  /** Partitions with no leader, because every copy is gone. */
  readonly unavailable: readonly number[];
  readonly nodes: readonly NodeStatus[];
  /** They are no members, and have no bearing on `healthy`. */
  readonly analytics: readonly AnalyticsStatus[];
  /** What is published. The leader of partition 0 tells it, so it is empty while that node does not answer. */
  readonly datasets: readonly Publication[];
}

export interface NodeStatus {
  readonly id: string;
  readonly url: string;
  readonly pid: number;
  readonly zone: string | null;
  readonly state: 'active' | 'draining' | 'dropped';
  /** False if the node did not answer. Its memory and row counts are then zero. */
  readonly reachable: boolean;
  /** Partitions that it leads. */
  readonly leads: number;
  /** Partitions that it backs up. */
  readonly backs: number;
  readonly rssBytes: number;
  /** What its data takes, against its `--max-memory`. Null if it did not answer, or takes no writes. */
  readonly memory: MemoryReport | null;
  /** Messages that it has sent to other nodes to get or keep copies. */
  readonly joinMessages: number;
  readonly tables: Readonly<Record<string, TableStatus>>;
}

export interface AnalyticsStatus {
  readonly id: string;
  readonly url: string;
  readonly pid: number;
  readonly zone: string | null;
  /** Readers are sent only to those that are ready. */
  readonly state: 'loading' | 'ready';
  /** Partitions whose facts are read there. */
  readonly partitions: number;
  /** The stamp that it last said it had reached, and how far that is behind a member's clock. Null while it is loading. */
  readonly stamp: number | null;
  readonly lagMs: number | null;
  readonly rssBytes: number;
}

/** `led`, `backedUp` and `copies` count rows. */
export interface TableStatus {
  readonly led: number;
  readonly backedUp: number;
  readonly copies: number;
  readonly bytes: number;
  /** The part of `bytes` that copies take. */
  readonly copyBytes: number;
}

/** Where a row lives, by node id. */
export interface Location {
  readonly partition: number;
  /** Null while no node has the partition's data. */
  readonly leader: string | null;
  readonly backups: readonly string[];
}
