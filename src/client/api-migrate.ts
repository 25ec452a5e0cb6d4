import type { SchemaChange } from '../schema/differences.ts';
import type { Renames } from '../schema/renames.ts';
import type { CallOptions } from './cluster-link.ts';

export type { SchemaChange };

/** `timeoutMs` bounds each wait for a sign of life, not the whole migration. */
export interface MigrateOptions extends CallOptions {
  /** Only list the changes. It does not look at the stored rows. */
  readonly dryRun?: boolean;
  /** Consent to lose whatever the new schema leaves out. */
  readonly allowDrop?: boolean;
  /** From a table's old name, or `table.column`, to the new name. Without it, a rename is a drop and an addition. */
  readonly renames?: Renames;
}

export interface MigrationReport {
  /** Empty if the cluster had the schema already. */
  readonly changes: readonly SchemaChange[];
  /** Whether this call changed the cluster's schema. */
  readonly applied: boolean;
}
