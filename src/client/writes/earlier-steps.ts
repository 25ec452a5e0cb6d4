import { decode } from '../../wire/codec.ts';
import type { WriteResult } from '../../wire/requests.ts';
import { NOT_REMEMBERED, type Remembered, TRANSACT } from '../../wire/transactions.ts';
import type { Budget } from '../cluster-link.ts';
import type { Transactor } from '../transactions/transactor.ts';

// A plain write leaves its receipt with its rows, and a transaction where its idempotency key hashes to. So once a
// migration has made the one into the other, a call with a key looks in both places before it writes.

/** The result of a write to this partition under the key, whichever way it went. */
export async function recallWrite(
  transactor: Transactor,
  partition: number,
  key: string,
  budget: Budget,
  transactionKey: string = key,
): Promise<WriteResult | undefined> {
  const answer = await transactor.link.write<WriteResult | Remembered>(partition, [TRANSACT.recall], budget, key);
  if (typeof answer === 'object' && 'id' in answer) return decode(answer.result!) as WriteResult;
  return answer === NOT_REMEMBERED ? (await transactor.recall<WriteResult>(transactionKey, budget))?.result : answer;
}

/** The plain steps of a filtered write share one key, so as transactions they would be taken for each other. */
export function partitionKey(key: string, partition: number): string {
  return `${partition}:${key}`;
}

/** How many rows a filtered write has changed under the key, in each partition where it has run. */
export async function recallSteps(transactor: Transactor, key: string, budget: Budget): Promise<Map<number, number>> {
  const counts = await Promise.all(
    transactor.link.map.partitions.map((_, at) => recallWrite(transactor, at, key, budget, partitionKey(key, at))),
  );
  return new Map(counts.flatMap((count, partition) => (count === undefined ? [] : [[partition, count as number]])));
}
