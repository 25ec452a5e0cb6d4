import { GridError } from '../../base/errors.ts';
import { partitionOf } from '../../wire/hash.ts';
import { type Edit, MUTATE, type WriteResult } from '../../wire/requests.ts';
import type { WriteFilter } from '../cluster-link.ts';
import { type Backoff, backoffMs } from '../link/backoff.ts';
import { describeRow, hasCode } from '../link/call-error.ts';
import type { Link } from '../link/link.ts';
import type { Keyed, Revision } from './channel.ts';
import { refuseDropped } from './outdated.ts';
import type { TableParts } from './table-parts.ts';

const RACE: Backoff = { firstMs: 4, longestMs: 64 };
/** No row has it, so an update that expects it changes nothing. */
const NO_STAMP = 0;

/** Reads the row, runs the recipe, and writes the difference unless the row has changed meanwhile. */
export async function reviseStored(
  link: Link,
  { view: { table }, reader, shapes }: TableParts,
  { key, budget, idempotencyKey, filter }: Keyed,
  revision: Revision,
): Promise<WriteResult> {
  const { clock, random } = link.host;
  const partition = partitionOf(key, shapes.partitionPositions, link.map.partitions.length);
  const send = (stamp: number, edits: readonly Edit[], condition: WriteFilter | undefined): Promise<WriteResult> =>
    link.write(partition, [MUTATE.update, table.index, { key, stamp }, edits, true], budget, idempotencyKey, condition);

  for (let conflicts = 1; ; conflicts++) {
    const began = clock.monotonic();
    const current = await reader.getStamped(key, budget);
    let edits: readonly Edit[];
    try {
      if (!current) throw new GridError('NOT_FOUND', `${describeRow(table, key)} does not exist`);
      refuseDropped(table);
      edits = revision(current.row);
    } catch (failure) {
      if (idempotencyKey === undefined) throw failure;
      // A repeated call may find that its recipe no longer fits the row. It still gets the first call's result.
      return send(NO_STAMP, [], undefined).catch((error: unknown) => {
        throw hasCode(error, 'CONFLICT') || hasCode(error, 'NOT_FOUND') ? failure : error;
      });
    }
    try {
      return await send(current.stamp, edits, filter);
    } catch (error) {
      if (!hasCode(error, 'CONFLICT')) throw error;
    }
    // A try that the deadline would cut short could only end in doubt, so it is not begun.
    const now = clock.monotonic();
    const delayMs = backoffMs(RACE, conflicts, random);
    const subject = `the update of ${describeRow(table, key)} was not applied`;
    if (now + delayMs + 2 * (now - began) >= budget.deadline) {
      const cause = `other writes got in first ${conflicts} times, and the time ran out`;
      throw new GridError('CONFLICT', `${subject}: ${cause}`);
    }
    await link.pause(delayMs, budget, subject);
  }
}
