import type { Grid } from '../../src/client/api.ts';
import type { Key, Schema, TableName } from '../../src/schema/index.ts';

export interface ClusterOptions {
  /** The same seed, options and code give the same run. Default 1. */
  readonly seed?: number;
  /** Default 3. */
  readonly nodes?: number;
  /** Nodes are dealt into `zone0`, `zone1` and so on. Default 0, for no zones. */
  readonly zones?: number;
  readonly backups?: number;
  readonly partitions?: number;
  /** One way. A frame takes between half of this and twice this. Default 0.25. */
  readonly latencyMs?: number;
  /** What each machine can send, in megabits a second. Default 10,000. */
  readonly bandwidthMbps?: number;
  /** The run fails once this much simulated time has passed. Default ten minutes. */
  readonly limitMs?: number;
}

/** What can be done to a simulated cluster. Nodes are named `n0`, `n1` and so on. Where none is named, the seed picks. */
export interface Controls<S extends Schema = Schema> {
  /** A client, connected from the start. */
  readonly grid: Grid<S>;
  /** Simulated milliseconds since the run began. */
  readonly now: number;
  /** Those that are running. */
  readonly nodes: readonly string[];
  /** Connects one more client. */
  connect(): Promise<Grid<S>>;
  /** The node that leads the row's partition. */
  leaderOf<N extends TableName<S>>(table: N, key: Key<S, N>): Promise<string>;
  sleep(ms: number): Promise<void>;
  /**
   * Waits until the nodes that are neither paused nor cut off serve every partition, with its backups, and nothing is
   * moving. Rejects if that takes more than `limitMs`, two minutes by default.
   */
  untilHealthy(limitMs?: number): Promise<void>;

  /** Ends the node's process, and its data with it. Returns its name. */
  crash(node?: string): string;
  /** Starts an empty node on the same machine, after crashing the one there if it still runs. */
  restart(node: string): Promise<void>;
  /** Freezes the node, as a long garbage collection would. Returns its name. */
  pause(node?: string): string;
  resume(node: string): void;
  /** Parts the node from every other, the clients and the coordinator. Returns its name. */
  cutOff(node?: string): string;
  /** Like `cutOff`, but these nodes still reach each other. */
  split(nodes: readonly string[]): void;
  /** Ends every cut and split. */
  heal(): void;
  /** The zone's machines lose power, so nothing closes their sockets. Returns their names. */
  loseZone(zone: string): string[];

  /** Starts nodes on new machines, and resolves to their names once they have joined. */
  grow(count?: number): Promise<string[]>;
  /** Drains the newest nodes, and resolves to their names once they have left. */
  shrink(count?: number): Promise<string[]>;
  /** Resolves once the node has handed its partitions over and left. */
  drain(node: string): Promise<void>;
}

export interface WorkloadOptions {
  /** 0 stops it. Default 200. */
  readonly callsPerSecond?: number;
  /** The share of calls that write. Default 0.3. */
  readonly writeShare?: number;
}

/** It has no client of its own, since the study must know every write to check the data. */
export interface Study<S extends Schema = Schema> extends Omit<Controls<S>, 'grid' | 'connect'> {
  /** Loads the data and measures the cluster at rest. Every scenario calls it once. */
  load(): Promise<void>;
  /** From now on, reads facts with their joins, deletes and inserts facts, and rewrites dimension rows. */
  workload(options?: WorkloadOptions): void;
}

/** The default export of a file given to `firngrid sim --scenario`. */
export type Scenario<S extends Schema = Schema> = (study: Study<S>) => Promise<void>;
