import type { Cells } from '../schema/cell.ts';
import type { SchemaJSON } from '../schema/json.ts';
import type { Renames } from '../schema/renames.ts';

/** The leader of this partition sees each migration through. */
export const MIGRATION_PARTITION = 0;

/** Why a node sets aside what it was doing, or turns away a frame that was sent under an earlier map. */
export const SCHEMA_CHANGED = 'the schema has changed';

/** The message of a write that failed only because it was made for an earlier version of the schema. */
export const OUTDATED = 'the write was made for an earlier version of the schema';

/** Each is for one `version` of the schema. */
export type MigrateOrder = Begin | Await | Settle | Survey;

/** Starts a migration, unless the version has passed. Answer: as for `await`. */
export interface Begin {
  readonly kind: 'begin';
  readonly version: number;
  readonly id: string;
  readonly schema: SchemaJSON;
  readonly renames: Renames;
  readonly allowDrop: boolean;
}

/** Answer: the node's `ClusterMap`, once the version has passed or after half a second. */
export interface Await {
  readonly kind: 'await';
  readonly version: number;
}

/**
 * Answer: the leader's clock, once the partition's links and indexes are built and no write of an earlier version can
 * apply there any more; or null after half a second.
 */
export interface Settle {
  readonly kind: 'settle';
  readonly version: number;
}

/** Checks some of a table's rows against what is pending, and fails at one that breaks it. Answer: a `Surveyed`. */
export interface Survey {
  readonly kind: 'survey';
  readonly version: number;
  readonly table: number;
  readonly from: Bookmark | null;
}

/** A slot means the same only for as long as the partition has this leader and its rows have not been moved. */
export type Bookmark = readonly [term: number, moves: number, slot: number];

export interface Surveyed {
  /** Of all these rows, if the table has pending unique entries. */
  readonly keys: readonly Cells[];
  /** For each dimension row that some of them refer to and that may not exist, one of those that do. */
  readonly doubts: readonly (readonly [reference: number, key: Cells, target: Cells])[];
  /** Null at the end of the partition. */
  readonly next: Bookmark | null;
}
