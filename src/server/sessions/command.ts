import type { Column } from '../../sql/expression.ts';
import type { Prepared } from '../../sql/prepared.ts';
import type { Row, SqlType, Value } from '../../sql/values/value.ts';

export interface Answer {
  readonly rows: readonly Row[];
  /** What PostgreSQL reports on completion. For a SELECT it counts the rows `sent`. */
  tag(sent: number): string;
}

/** A statement of any kind, checked and ready to run in one session. */
export interface Command {
  readonly parameters: readonly SqlType[];
  /** Undefined if it gives no rows. */
  readonly columns: readonly Column[] | undefined;
  readonly writes: boolean;
  /** It may run in a block that has failed. */
  readonly recovers: boolean;
  /** It sets something until the block ends, so statements that come with it need one. */
  readonly isLocal?: boolean;
  /** Set while it is a SELECT whose last run was short and small, so that little is lost if it is run in vain. */
  quickRead?: Prepared | undefined;
  run(values: readonly Value[]): Promise<Answer>;
}
