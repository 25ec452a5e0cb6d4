import { GridError, messageOf } from '../../base/errors.ts';
import type { Param } from '../../plan/plan.ts';
import type { ReadOptions } from '../api-query.ts';
import type { Reads } from '../cluster-link.ts';
import type { Link } from '../link/link.ts';
import { Execution } from './execution.ts';
import type { Moment } from './moment.ts';
import { backOff } from './pins.ts';
import type { Row } from './records.ts';
import { Scan, type ScanQuery } from './scanning.ts';

/** A scan's rows, all of one moment. It fetches one batch ahead of the consumer, and no further. */
export async function* scanRows(
  link: Link,
  shape: ScanQuery,
  bound: readonly Param[],
  options: ReadOptions,
  given: Reads | undefined,
): AsyncGenerator<Row, void, undefined> {
  const { signal, asOf } = options;
  const { table } = shape.query;
  const budget = link.budget(options);
  let hasEmitted = false;
  for (let attempt = 1; ; attempt++) {
    let own: Moment | undefined;
    if (asOf !== undefined) own = await link.moments.past(table, asOf, budget);
    else if (given === undefined) own = await link.moments.pin(budget);
    const reads = own?.reads ?? given!;
    const release = (): void => own?.release();
    try {
      const batches = new Scan(shape, new Execution(reads, bound.slice(), budget), options).batches();
      for (let batch = await batches.next(); !batch.done;) {
        const ahead = batches.next();
        // A failure is reported when the consumer gets that far, which it may never do.
        ahead.then(({ done }) => done && release(), release);
        for (const row of batch.value) {
          if (signal?.aborted) throw aborted(table.name, signal.reason);
          reads.renew?.();
          hasEmitted = true;
          yield row;
        }
        batch = await ahead;
      }
      return;
    } catch (error) {
      if (!own?.isBroken) throw error;
      if (hasEmitted) throw lost(table.name, error);
    } finally {
      release();
    }
    await backOff(link, attempt, budget, `cannot keep a snapshot of ${table.name}`);
  }
}

function aborted(table: string, cause: unknown): GridError {
  return new GridError('UNAVAILABLE', `cannot read ${table}: aborted (${messageOf(cause)})`, { cause });
}

function lost(table: string, cause: unknown): GridError {
  return new GridError('CONFLICT', `the scan of ${table} lost its snapshot: ${messageOf(cause)}; start it again`, {
    cause,
  });
}
