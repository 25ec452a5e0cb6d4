/**
 * All that one study found, as plain JSON. The seed and the options decide every byte of it. Times are simulated
 * milliseconds, which count the network and timers but no processor time. Bytes are those of rows and their indexes.
 */
export interface Findings {
  readonly format: 1;
  readonly setup: Setup;
  /** In schema order. */
  readonly tables: readonly TableFindings[];
  /** Run: the nodes once the data was loaded and the cluster was quiet, before any fault. */
  readonly nodes: readonly NodeFindings[];
  /** Run, at the same moment. A partition's number is its position. */
  readonly partitions: readonly PartitionFindings[];
  /** Computed for the placement that ran: the dimension rows that most nodes copy, the hottest first. */
  readonly hotRows: readonly HotRow[];
  /** Computed, for each cluster size in rising order, the one asked for among them. */
  readonly sizes: readonly SizeFindings[];
  /** Run, one call at a time on a healthy cluster. */
  readonly operations: readonly OperationFindings[];
  readonly timeline: Timeline;
  readonly checks: readonly Check[];
}

/** `run` was measured on real nodes in the simulator; `computed` was worked out from the data. */
export type Source = 'run' | 'computed';

export interface Setup {
  /** The names of the schema's and the scenario's files, without their folders. */
  readonly schema: string;
  readonly scenario: string;
  /** The name of the data's folder, or null for generated rows. */
  readonly data: string | null;
  readonly seed: number;
  readonly nodes: number;
  /** 0 for no zones. */
  readonly zones: number;
  readonly backups: number;
  readonly partitions: number;
  /** One way. A frame takes between half of this and twice this. */
  readonly latencyMs: number;
  /** What each machine can send, in megabits a second. */
  readonly bandwidthMbps: number;
}

export interface TableFindings {
  readonly name: string;
  readonly kind: 'fact' | 'dimension';
  readonly key: readonly string[];
  readonly partitionBy: readonly string[];
  readonly references: readonly { readonly name: string; readonly to: string }[];
  readonly rows: number;
  /** Computed: the rows that some fact reaches. All of them, for a fact table. */
  readonly connectedRows: number;
  /** Run, summed over nodes. `copyBytes` is the part of `bytes` that copies take. */
  readonly copies: number;
  readonly bytes: number;
  readonly copyBytes: number;
}

export interface NodeFindings {
  /** Such as `n12`. */
  readonly name: string;
  readonly zone: string | null;
  /** Partitions. */
  readonly leads: number;
  readonly backs: number;
  /** Rows, of all tables. */
  readonly ledRows: number;
  readonly backupRows: number;
  readonly copies: number;
  /** These three add up to the node's memory for rows. `ledBytes` includes indexes. */
  readonly ledBytes: number;
  readonly backupBytes: number;
  readonly copyBytes: number;
}

export interface PartitionFindings {
  /** Node names. */
  readonly leader: string;
  readonly backups: readonly string[];
  readonly rows: number;
}

/** Each change to this row goes to `nodes` nodes. */
export interface HotRow {
  readonly table: string;
  readonly key: string;
  readonly nodes: number;
  /** Rows that refer to it directly. */
  readonly referrers: number;
}

export type StrategyName = 'denormalised' | 'partitioned' | 'replicated' | 'odc' | 'connected';

export interface SizeFindings {
  readonly nodes: number;
  /** Always the five, in the order of `StrategyName`. `connected` is firngrid's. */
  readonly strategies: readonly StrategyFindings[];
}

export interface StrategyFindings {
  readonly name: StrategyName;
  /** Dimension rows held besides their homes and backups, summed over nodes, by dimension table. */
  readonly copies: Readonly<Record<string, number>>;
  /** What those copies take, summed over nodes. */
  readonly copyBytes: number;
  /** All rows, backups and copies. */
  readonly meanNodeBytes: number;
  /** Messages between nodes to read one fact with all that it reaches. */
  readonly messagesPerJoin: number;
  /** Stored rows that change, besides its home and backups, when a dimension row does: the mean over all rows. */
  readonly writesPerDimensionUpdate: number;
}

export interface OperationFindings {
  /** Such as `get trade with its joins`. */
  readonly name: string;
  readonly calls: number;
  /** Means for a call. Frames between the client and nodes, both ways. */
  readonly clientMessages: number;
  /** Frames between nodes that carry more than a heartbeat or an acknowledgement. */
  readonly peerMessages: number;
  readonly bytes: number;
  readonly latencyMs: { readonly p50: number; readonly p99: number; readonly max: number };
}

export interface Timeline {
  readonly durationMs: number;
  readonly events: readonly TimelineEvent[];
  /** Evenly spaced, from the end of the load. */
  readonly samples: readonly Sample[];
}

export interface TimelineEvent {
  readonly atMs: number;
  /** `fault`: crash, lost zone, split. `change`: grow, shrink, heal. `recovered`: healthy again. `step`: the rest. */
  readonly kind: 'step' | 'fault' | 'change' | 'recovered';
  readonly text: string;
  /** For `recovered`: the time since the first fault or change after the cluster was last healthy. */
  readonly tookMs?: number;
}

export interface Sample {
  readonly atMs: number;
  /** Running node processes. */
  readonly nodes: number;
  /** Partitions whose leader is running, is not dropped, and can be reached by the client. */
  readonly servedPartitions: number;
  /** Those of them that also have all their backups. */
  readonly backedUpPartitions: number;
  /** The workload's calls that ended since the sample before, and the longest that one of them took. */
  readonly succeeded: number;
  readonly failed: number;
  readonly slowestMs: number;
}

export interface Check {
  /** Such as `no acknowledged write was lost`. */
  readonly promise: string;
  readonly kept: boolean;
  /** What was compared, or what went wrong. */
  readonly detail: string;
}
