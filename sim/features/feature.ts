import type { Scene } from '../ambushes/scene.ts';
import type { Faults } from '../faults.ts';
import type { Setup } from '../setup.ts';
import type { Author } from '../workload/author.ts';
import type { Driver } from '../workload/driver.ts';
import type { Table } from '../workload/tables.ts';
import type { SimCluster } from '../world/cluster.ts';
import type { Dice } from '../world/dice.ts';
import type { World } from '../world/world.ts';

/** A part of the product that some seeds exercise, beside the plain reads and writes that all of them make. */
export interface Feature {
  readonly name: string;
  /** The share of seeds that draw it. */
  readonly share: number;
  /** Changes what the seed drew, before anything is built from it. */
  adjust?(setup: Setup, dice: Dice): Setup;
  /** Runs before any node starts. */
  join(stage: Stage): Activity;
}

/** What a trial lends to a feature. */
export interface Stage {
  readonly world: World;
  readonly cluster: SimCluster;
  /** The feature's own. */
  readonly dice: Dice;
  readonly setup: Setup;
  readonly faults: Faults;
  readonly scene: Scene;
  /** The tables, calls and history of the plain reads and writes. */
  readonly tables: readonly Table[];
  readonly author: Author;
  readonly driver: Driver;
}

/** Calls that race with each other and with a fault. */
export interface Burst {
  /** Starts the calls within a few round trips. It may be called again, to meet what the fault left. */
  launch(): void;
  /** The ids of the nodes at which a fault would hurt these calls most. */
  suspects(): readonly (string | null)[];
}

/** A feature's part in one trial, in the order of the calls. Any step fails the seed by throwing a `Violation`. */
export interface Activity {
  /** Made by `fact` and `dimension`, and added to the schema under names that no other feature uses. */
  readonly tables?: Readonly<Record<string, unknown>>;
  /** How many calls it has made. */
  readonly calls?: number;
  /** Clients are connected, the plain tables have their first rows, and no fault has struck. */
  start?(): Promise<void>;
  /** The trial deals its bursts among its activities, so that a seed costs about the same whatever it draws. */
  drawBurst?(): Burst;
  /** No call is open. The trial waits for this after the faults, and after each later step. */
  isIdle?(): boolean;
  /** The faults have stopped and the cluster has recovered, if perhaps without some partitions. */
  healed?(): Promise<void>;
  /** As `Ambush`. One activity's takes the place of the plain ambush in some seeds. */
  ambush?(): Promise<boolean>;
  /** The last calls, on a whole and healthy cluster. Nodes must then have nothing to tell each other. */
  finish?(): Promise<void>;
  /** The cluster is whole and quiet, and its stores have passed inspection. */
  inspect?(): Promise<void>;
  /** Judges what was recorded, also when a partition was lost. */
  check?(): void;
}
