import { type Channel, channel } from 'node:diagnostics_channel';

/** A SQL statement that ran in this process, however it ended. */
export interface StatementRun {
  readonly elapsedMs: number;
  /** Without `withValues`, each constant is a `?` and comments are left out. */
  describe(withValues: boolean): string;
}

/** A statement's joins and sorts run in its session, where the node's own timing does not see them. */
export const statementRuns: Channel = channel('firngrid:statement');
