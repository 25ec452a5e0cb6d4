import { GridError } from '../../base/errors.ts';
import type { Budget } from '../cluster-link.ts';
import type { Transactor } from '../transactions/transactor.ts';

/** How a bulk call's rows are divided into steps. */
export interface Division {
  /** Of the schema, as the call began. */
  readonly version: number;
  /** Whether the rows' size or their references have a say, and not just their partitions. */
  readonly dependsOnSchema: boolean;
}

/**
 * A step is remembered by its rows, so a repeat that divided them otherwise would apply them again. This remembers the
 * first call's division under `key`, and refuses a repeat whose own a migration may have changed.
 */
export async function holdDivision(
  transactor: Transactor,
  key: string,
  division: Division,
  budget: Budget,
): Promise<void> {
  const first = await transactor.write(budget, `divided:${key}`, () => division);
  if (first.version === division.version || !(first.dependsOnSchema || division.dependsOnSchema)) return;
  const cause = 'this idempotencyKey was first used before a migration, which may divide the rows into other steps';
  throw new GridError('SCHEMA_MISMATCH', `${cause}, so those that are done cannot be told from the rest`);
}
