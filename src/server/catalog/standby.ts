import { type SqlFunction, sqlFunction } from '../../sql/functions/function.ts';
import { BOOL, TIMESTAMPTZ } from '../../sql/values/types.ts';

/** Gives the stamp that this analytics node has reached. */
export type Standby = () => number;

/** What PostgreSQL's tools ask to tell a replica, and its lag. */
export function standbyFunctions(standby: Standby | undefined): SqlFunction[] {
  const replayed = sqlFunction('pg_last_xact_replay_timestamp', [], TIMESTAMPTZ, () => standby?.() ?? null);
  return [
    sqlFunction('pg_is_in_recovery', [], BOOL, () => standby !== undefined),
    { ...replayed, routine: (types) => ({ ...replayed.routine(types), isVolatile: true }) },
  ];
}
